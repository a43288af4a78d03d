package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

func TestTheIndexLeadsToTheProgram(t *testing.T) {
	g := NewWithT(t)
	unpack := func(data []byte) map[string][]byte {
		files := map[string][]byte{}
		for r := tar.NewReader(bytes.NewReader(data)); ; {
			header, err := r.Next()
			if errors.Is(err, io.EOF) {
				return files
			}
			g.Expect(err).NotTo(HaveOccurred())
			files[header.Name], err = io.ReadAll(r)
			g.Expect(err).NotTo(HaveOccurred())
		}
	}
	packed, err := pack([]byte("program"), "arm64", "registry.example/a:1")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(pack([]byte("program"), "arm64", "registry.example/a:1")).To(Equal(packed))
	files := unpack(packed)
	blob := func(d oci.Descriptor) []byte {
		content := files["blobs/sha256/"+d.Digest.Encoded()]
		g.Expect([]any{digest.FromBytes(content), int64(len(content))}).To(Equal([]any{d.Digest, d.Size}))
		return content
	}
	var index oci.Index
	var manifest oci.Manifest
	var image oci.Image
	g.Expect(json.Unmarshal(files["index.json"], &index)).To(Succeed())
	g.Expect(json.Unmarshal(blob(index.Manifests[0]), &manifest)).To(Succeed())
	g.Expect(json.Unmarshal(blob(manifest.Config), &image)).To(Succeed())
	g.Expect(image).To(And(HaveField("Architecture", "arm64"), HaveField("Config.User", "65532:65532")))
	g.Expect(unpack(blob(manifest.Layers[0]))).To(HaveKeyWithValue(image.Config.Entrypoint[0][1:], []byte("program")))
	g.Expect(string(files["manifest.json"])).To(ContainSubstring(`"RepoTags":["registry.example/a:1"]`))
	g.Expect(pack(nil, "amd64", "Not a name")).Error().To(MatchError(ContainSubstring("write it like")))
}
