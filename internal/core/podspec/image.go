package podspec

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"k8s.io/kubernetes/pkg/util/parsers"
)

// Image is an image reference as the runtime resolves it. Its digest and size
// are made up from its name, so they are the same on every node and in every run.
type Image struct {
	// Name is the full form, such as docker.io/library/busybox:latest.
	Name string
	// ID is the repository and its digest.
	ID   string
	Size int64
	// Invalid is the parser's complaint, if the reference is malformed.
	Invalid string
	// Present is the message of the event for an image that needs no pull.
	Present string
}

// ParseImage resolves a reference.
func ParseImage(reference string) Image {
	repo, tag, digest, err := parsers.ParseImageName(reference)
	if err != nil {
		return Image{Name: reference, Invalid: err.Error()}
	}
	image := Image{
		Name:    repo + ":" + tag,
		Present: fmt.Sprintf("Container image %q already present on machine and can be accessed by the pod", reference),
	}
	if digest != "" {
		image.Name = repo + "@" + digest
	}
	sum := sha256.Sum256([]byte(image.Name))
	if digest == "" {
		digest = "sha256:" + hex.EncodeToString(sum[:])
	}
	image.ID = repo + "@" + digest
	image.Size = 2<<20 + int64(binary.BigEndian.Uint32(sum[:])%(64<<20))
	return image
}

// Exists reports whether a registry has the image: all do, but those whose
// names say that they do not.
func (i *Image) Exists() bool {
	registry, _, _ := strings.Cut(i.Name, "/")
	host, _, _ := strings.Cut(registry, ":")
	return !strings.HasSuffix(host, ".invalid") && !strings.HasPrefix(host, "invalid.")
}

// base returns the last part of the repository's name.
func (i *Image) base() string {
	repo, _, _ := strings.Cut(i.ID, "@")
	return path.Base(repo)
}
