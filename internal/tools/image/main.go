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
	"os"
	"path"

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

// archive is a tar file with no times or owners, so that the same program gives the same image. It keeps its first error.
type archive struct {
	bytes.Buffer
	tar *tar.Writer
	err error
}

func newArchive() *archive {
	a := &archive{}
	a.tar = tar.NewWriter(&a.Buffer)
	return a
}

func (a *archive) add(name string, mode int64, content []byte) {
	headerErr := a.tar.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
	_, err := a.tar.Write(content)
	a.err = errors.Join(a.err, headerErr, err)
}

func (a *archive) json(value any) []byte {
	content, err := json.Marshal(value)
	a.err = errors.Join(a.err, err)
	return content
}

func blobPath(d oci.Descriptor) string {
	return path.Join(oci.ImageBlobsDir, d.Digest.Algorithm().String(), d.Digest.Encoded())
}

func (a *archive) addBlob(mediaType string, content []byte) oci.Descriptor {
	d := oci.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	a.add(blobPath(d), 0o644, content)
	return d
}

func (a *archive) close() ([]byte, error) {
	err := errors.Join(a.err, a.tar.Close())
	return a.Bytes(), err
}

func pack(program []byte, arch, name string) ([]byte, error) {
	named, err := reference.ParseDockerRef(name)
	tagged, hasTag := named.(reference.NamedTagged)
	if err != nil || !hasTag {
		return nil, fmt.Errorf("%q is no name for an image; write it like registry.example/kubeletsim:1", name)
	}
	files := newArchive()
	files.add("kubeletsim", 0o755, program)
	content, err := files.close()
	if err != nil {
		return nil, err
	}

	a, platform, version := newArchive(), oci.Platform{OS: "linux", Architecture: arch}, specs.Versioned{SchemaVersion: 2}
	layer := a.addBlob(oci.MediaTypeImageLayer, content)
	config := a.addBlob(oci.MediaTypeImageConfig, a.json(oci.Image{
		Platform: platform, RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest}},
		Config: oci.ImageConfig{User: "65532:65532", Entrypoint: []string{"/kubeletsim"}, Env: []string{"PATH=/"}},
	}))
	manifest := a.addBlob(oci.MediaTypeImageManifest, a.json(oci.Manifest{Versioned: version, MediaType: oci.MediaTypeImageManifest, Config: config, Layers: []oci.Descriptor{layer}}))
	manifest.Platform, manifest.Annotations = &platform, map[string]string{oci.AnnotationRefName: tagged.Tag(), "io.containerd.image.name": tagged.String()}
	a.add(oci.ImageLayoutFile, 0o644, a.json(oci.ImageLayout{Version: oci.ImageLayoutVersion}))
	a.add(oci.ImageIndexFile, 0o644, a.json(oci.Index{Versioned: version, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{manifest}}))
	a.add("manifest.json", 0o644, a.json([]map[string]any{
		{"Config": blobPath(config), "RepoTags": []string{reference.FamiliarString(tagged)}, "Layers": []string{blobPath(layer)}},
	}))
	return a.close()
}
