// Command image packs a static kubeletsim into a container image, with no daemon and no base image.
// The archive is both an OCI layout and what "docker save" writes, so docker, podman, ctr, kind, crane and skopeo all read it.
package main

import (
	"archive/tar"
	"bytes"
	_ "crypto/sha256" // for package digest
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func main() {
	binary := flag.String("binary", "", "the program, built for Linux with CGO_ENABLED=0")
	arch := flag.String("arch", "amd64", "its GOARCH")
	name := flag.String("name", "", "the image's name and tag")
	out := flag.String("out", "", "the archive to write")
	flag.Parse()
	program, err := os.ReadFile(*binary)
	var image []byte
	if err == nil {
		image, err = pack(program, *arch, *name)
	}
	if err == nil {
		err = os.WriteFile(*out, image, 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

// archive holds the contents of files by their names.
type archive map[string][]byte

// tar gives the files no times or owners, so that the same program gives the same image.
func (a archive) tar(mode int64) (_ []byte, err error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(a)) {
		headerErr := writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(a[name]))})
		_, contentErr := writer.Write(a[name])
		err = errors.Join(err, headerErr, contentErr)
	}
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

func encode(value any) []byte {
	content, _ := json.Marshal(value) // Each is plain data.
	return content
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

func (a archive) addBlob(mediaType string, content []byte) oci.Descriptor {
	d := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	a[blobPath(d)] = content
	return d
}

func pack(program []byte, arch, name string) ([]byte, error) {
	named, err := reference.ParseDockerRef(name)
	tagged, hasTag := named.(reference.NamedTagged)
	if err != nil || !hasTag {
		return nil, fmt.Errorf("%q is no name for an image; write it like registry.example/kubeletsim:1", name)
	}
	content, err := archive{"kubeletsim": program}.tar(0o755)
	if err != nil {
		return nil, err
	}

	a, platform, version := archive{}, oci.Platform{OS: "linux", Architecture: arch}, specs.Versioned{SchemaVersion: 2}
	layer := a.addBlob(oci.MediaTypeImageLayer, content)
	config := a.addBlob(oci.MediaTypeImageConfig, encode(oci.Image{
		Platform: platform, RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest}},
		Config: oci.ImageConfig{User: "65532:65532", Entrypoint: []string{"/kubeletsim"}, Env: []string{"PATH=/"}},
	}))
	manifest := a.addBlob(oci.MediaTypeImageManifest, encode(oci.Manifest{Versioned: version, MediaType: oci.MediaTypeImageManifest, Config: config, Layers: []oci.Descriptor{layer}}))
	manifest.Platform, manifest.Annotations = &platform, map[string]string{oci.AnnotationRefName: tagged.Tag(), "io.containerd.image.name": tagged.String()}
	a[oci.ImageLayoutFile] = encode(oci.ImageLayout{Version: oci.ImageLayoutVersion})
	a[oci.ImageIndexFile] = encode(oci.Index{Versioned: version, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{manifest}})
	a["manifest.json"] = encode([]map[string]any{
		{"Config": blobPath(config), "RepoTags": []string{reference.FamiliarString(tagged)}, "Layers": []string{blobPath(layer)}},
	})
	return a.tar(0o644)
}
