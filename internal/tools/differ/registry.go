package main

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// registryAddress is where node.sh has containerd look for every image.
const registryAddress = "127.0.0.1:5000"

// registry serves busybox, pause and agnhost under any repository and tag. Each holds BusyBox.
type registry struct {
	blobs     map[digest.Digest][]byte
	manifests map[string]digest.Digest
}

func newRegistry(programs string) (*registry, error) {
	r := &registry{blobs: map[digest.Digest][]byte{}, manifests: map[string]digest.Digest{}}
	for name, config := range map[string]oci.ImageConfig{
		"busybox": {Cmd: []string{"sh"}},
		"pause":   {Entrypoint: []string{"/pause"}},
		"agnhost": {Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}},
	} {
		files, err := layer(programs, config.Entrypoint)
		if err != nil {
			return nil, fmt.Errorf("making the image %s: %w", name, err)
		}
		config.Env = []string{"PATH=/bin:/"}
		root := r.store(oci.MediaTypeImageLayer, files)
		image := r.storeJSON(oci.MediaTypeImageConfig, oci.Image{
			Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH}, Config: config,
			RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{root.Digest}},
		})
		r.manifests[name] = r.storeJSON(oci.MediaTypeImageManifest, oci.Manifest{
			Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest, Config: image, Layers: []oci.Descriptor{root},
		}).Digest
	}
	return r, nil
}

func (r *registry) store(mediaType string, data []byte) oci.Descriptor {
	id := digest.FromBytes(data)
	r.blobs[id] = data
	return oci.Descriptor{MediaType: mediaType, Digest: id, Size: int64(len(data))}
}

func (r *registry) storeJSON(mediaType string, value any) oci.Descriptor {
	data, _ := json.Marshal(value) // The types of the image format hold nothing that can fail to marshal.
	return r.store(mediaType, data)
}

// layer returns an archive of BusyBox and further programs.
func layer(programs string, further []string) ([]byte, error) {
	applets, err := exec.Command(filepath.Join(programs, "busybox"), "--list").Output()
	if err != nil {
		return nil, err
	}
	headers := []tar.Header{
		{Typeflag: tar.TypeDir, Name: "bin", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "etc", Mode: 0o755},
		{Typeflag: tar.TypeDir, Name: "tmp", Mode: 0o1777},
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			headers = append(headers, tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"})
		}
	}
	var b bytes.Buffer
	archive := tar.NewWriter(&b)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
	}
	for _, name := range append([]string{"/bin/busybox"}, further...) {
		data, err := os.ReadFile(filepath.Join(programs, path.Base(name)))
		if err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: int64(len(data))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(data); err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return b.Bytes(), err
}

// ServeHTTP answers for paths that end in NAME/manifests/REFERENCE or NAME/blobs/DIGEST.
func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	id := digest.Digest(path.Base(request.URL.Path))
	if r.blobs[id] == nil {
		id = r.manifests[path.Base(path.Dir(path.Dir(request.URL.Path)))]
	}
	if r.blobs[id] == nil {
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", oci.MediaTypeImageManifest)
	w.Header().Set("Docker-Content-Digest", id.String())
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(r.blobs[id]))
}
