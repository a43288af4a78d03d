package shell

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/simtime"
)

// Volume is a tree of files in memory. Containers share it, and it outlives them.
type Volume struct {
	nodes []*node // sorted by path
	// bytes is the memory that the nodes hold.
	bytes                              int
	fsGroup                            int64
	grouped, memory, opaque, projected bool
}

// node is a file, a directory, a symbolic link, or the tombstone of one.
type node struct {
	path   string  // within the volume, from "/"
	volume *Volume // nil if it is unlinked, or part of the image
	// The content is skipped zero bytes and then data, so that a large file is cheap.
	skipped  int64
	data     []byte
	uid, gid int64
	modTime  simtime.Time
	mode     fs.FileMode
	removed  bool
	// borrowed is set while data belongs to the caller of Project.
	borrowed bool
	// assumed is set if we only suppose that it exists. It passes for a file and for a directory.
	assumed bool
}

// NewVolume returns an empty volume.
func NewVolume(o VolumeOptions) *Volume {
	v := &Volume{memory: o.Memory, opaque: o.Opaque}
	if o.FSGroup != nil {
		v.grouped, v.fsGroup = true, *o.FSGroup
	}
	return v
}

// Project replaces the content, as the update of a ConfigMap does. It keeps each
// Data and never writes to it. Call Touch on the sandbox afterwards.
func (v *Volume) Project(files []File) {
	for _, n := range v.nodes {
		n.volume = nil
	}
	v.nodes, v.bytes, v.projected = nil, 0, true
	for _, f := range files {
		n := &node{path: path.Join("/", f.Path), data: f.Data, borrowed: true, mode: f.Mode.Perm(), uid: f.UID, gid: v.fsGroup}
		if v.grouped {
			n.mode |= 0o440
		}
		v.put(n)
		for dir := path.Dir(n.path); dir != "/" && v.get(dir) == nil; dir = path.Dir(dir) {
			v.put(&node{path: dir, mode: fs.ModeDir | 0o755, gid: v.fsGroup})
		}
	}
}

// Size is the total length of the files, in bytes.
func (v *Volume) Size() int64 {
	var size int64
	for _, n := range v.nodes {
		size += n.size()
	}
	return size
}

// ReadFile returns the content of a plain file, if there is one. v may be nil.
func (v *Volume) ReadFile(name string) (string, bool) {
	n := v.get(path.Join("/", name))
	if n == nil || n.removed || !n.mode.IsRegular() {
		return "", false
	}
	return n.content(), true
}

func (v *Volume) search(name string) (int, bool) {
	return slices.BinarySearchFunc(v.nodes, name, func(n *node, name string) int { return strings.Compare(n.path, name) })
}

func (v *Volume) get(name string) *node {
	if v != nil {
		if i, ok := v.search(name); ok {
			return v.nodes[i]
		}
	}
	return nil
}

// below returns everything under dir.
func (v *Volume) below(dir string) []*node {
	if v == nil {
		return nil
	}
	dir = strings.TrimSuffix(dir, "/")
	from, self := v.search(dir + "/")
	if self {
		from++
	}
	to, _ := v.search(dir + "0") // the character after the slash
	return v.nodes[from:to]
}

func (v *Volume) put(n *node) {
	i, found := v.search(n.path)
	if found {
		v.release(v.nodes[i])
		v.nodes[i] = n
	} else {
		v.nodes = slices.Insert(v.nodes, i, n)
	}
	n.volume = v
	v.bytes += n.memory()
}

// release unlinks n. Whoever has it open can go on reading, unless it is large.
func (v *Volume) release(n *node) {
	v.bytes -= n.memory()
	n.volume = nil
	if !n.borrowed && len(n.data) > chunkSize {
		n.data = nil
	}
}

func (v *Volume) deleteFunc(del func(*node) bool) bool {
	before := len(v.nodes)
	v.nodes = slices.DeleteFunc(v.nodes, func(n *node) bool {
		if !del(n) {
			return false
		}
		v.release(n)
		return true
	})
	return len(v.nodes) < before
}

// dropTombstones keeps only those that hide a file of the image.
func (v *Volume) dropTombstones() bool {
	return v.deleteFunc(func(n *node) bool { return n.removed && imageFiles[n.path] == nil })
}

// top is the directory at a mount point.
func (v *Volume) top() *node {
	n := &node{mode: fs.ModeDir | 0o777, gid: v.fsGroup}
	if v.grouped {
		n.mode |= fs.ModeSetgid
	}
	if v.memory {
		n.mode |= fs.ModeSticky
	}
	return n
}

func (n *node) size() int64     { return n.skipped + int64(len(n.data)) }
func (n *node) isDir() bool     { return n.mode.IsDir() }
func (n *node) isLink() bool    { return n.mode&fs.ModeSymlink != 0 }
func (n *node) content() string { return string(n.data) }

func (n *node) memory() int {
	if n.borrowed {
		return len(n.path)
	}
	return len(n.path) + len(n.data)
}

func (n *node) setContent(skipped int64, data []byte) {
	before := n.memory()
	n.skipped, n.data, n.borrowed = skipped, data, false
	if n.volume != nil {
		n.volume.bytes += n.memory() - before
	}
}

// writeAt keeps only the end of a large file, so that a log can grow for ever.
func (n *node) writeAt(offset int64, text string) {
	if n.volume == nil {
		return
	}
	skipped, data := n.skipped, n.data
	if n.borrowed {
		data = slices.Clone(data)
	}
	switch at := offset - skipped; {
	case at < 0:
		return
	case at > int64(len(data)):
		skipped, data = offset, []byte(text)
	default:
		data = append(data, text[copy(data[at:], text):]...)
	}
	if len(data) > 2*maxFileKept {
		drop := len(data) - maxFileKept
		skipped, data = skipped+int64(drop), slices.Clone(data[drop:])
	}
	n.setContent(skipped, data)
}

// resize cuts the file short, or makes it all zeros of a greater length.
func (n *node) resize(size int64) {
	if keep := size - n.skipped; keep >= 0 && keep <= int64(len(n.data)) {
		n.setContent(n.skipped, slices.Clone(n.data[:keep]))
	} else {
		n.setContent(size, nil)
	}
}
