package shell

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Volume is a tree of files in memory. Containers share it, and it outlives them.
type Volume struct {
	nodes []*node // sorted by path
	// capacity is that of VolumeOptions.
	capacity int64
	// bytes is the memory that the nodes hold.
	bytes                                      int
	fsGroup                                    int64
	grouped, memory, opaque, projected, shared bool
	// incomplete is set once it has forgotten files, so that any name may be one of theirs.
	incomplete bool
}

// node is a file, a directory, a symbolic link, or the tombstone of one.
type node struct {
	path   string  // within the volume, from "/"
	volume *Volume // nil if it is unlinked, or part of the image
	// writer stands for the pod that changed it last.
	writer *meter
	// The content is skipped bytes and then data, so that a large file is cheap.
	skipped  int64
	data     []byte
	uid, gid int64
	modTime  simtime.Time
	mode     fs.FileMode
	removed  bool
	// lost is set if the skipped bytes are unknown. Otherwise they are zeros.
	lost bool
	// exposed is set if an unknown program has run since it was last written anew.
	exposed bool
	// borrowed is set while data belongs to the caller of Project.
	borrowed bool
	// assumed is set if we only suppose that it exists. It passes for a file and for a directory.
	assumed bool
	// deferred is that of a File.
	deferred bool
}

// NewVolume returns an empty volume.
func NewVolume(o VolumeOptions) *Volume {
	v := &Volume{memory: o.Memory, capacity: o.Capacity, opaque: o.Opaque, shared: o.Shared}
	if o.FSGroup != nil {
		v.grouped, v.fsGroup = true, *o.FSGroup
	}
	return v
}

// Project replaces the content, as the update of a ConfigMap does. It keeps each
// Data and never writes to it. opaque says that there may be more files. Call
// Touch on the sandbox afterwards.
func (v *Volume) Project(files []File, opaque bool) {
	for _, n := range v.nodes {
		n.volume = nil
	}
	v.nodes, v.bytes, v.projected, v.opaque, v.incomplete = nil, 0, true, opaque, false
	for _, f := range files {
		n := &node{path: path.Join("/", f.Path), data: f.Data, borrowed: !f.Own, mode: f.Mode.Perm(), uid: f.UID, gid: v.fsGroup}
		dirMode := fs.ModeDir | 0o755
		if n.deferred = f.Deferred; v.grouped {
			n.mode, dirMode = n.mode|0o440, dirMode|fs.ModeSetgid
		}
		v.put(n)
		v.makeParents(n.path, dirMode)
	}
}

func (v *Volume) makeParents(name string, mode fs.FileMode) {
	for dir := path.Dir(name); dir != "/" && !v.has(dir); dir = path.Dir(dir) {
		v.put(&node{path: dir, mode: mode, gid: v.fsGroup})
	}
}

func (v *Volume) has(name string) bool {
	n := v.get(name)
	return n != nil && !n.removed
}

// Create makes a file or, by its Mode, a directory, unless the path is taken.
// With the Path "", the volume itself is that.
func (v *Volume) Create(f File) {
	name := path.Join("/", f.Path)
	if v.has(name) || len(name) > maxPath {
		return
	}
	v.makeRoom(strings.Count(name, "/"))
	v.put(&node{path: name, data: f.Data, borrowed: true, mode: f.Mode, gid: v.fsGroup})
	if !f.Mode.IsDir() {
		f.Mode = fs.ModeDir | 0o755
	}
	v.makeParents(name, f.Mode)
}

// MakeSubPath makes the directory for a subPath as a kubelet does, with the mode of the
// directory that the volume is mounted from. In an opaque volume it may be a file, so it is left unknown.
func (v *Volume) MakeSubPath(from, subPath string) {
	top := cmp.Or(v.get(path.Join("/", from)), v.top())
	if top.isDir() && !v.opaque && !v.projected {
		v.Create(File{Path: path.Join(from, subPath), Mode: top.mode})
	}
}

// Opaque reports whether the volume may hold files that we do not know of.
func (v *Volume) Opaque() bool { return v.opaque }

// Memory is the number of bytes that the volume keeps. v may be nil.
func (v *Volume) Memory() int {
	if v == nil {
		return 0
	}
	return v.bytes + nodeMemory*len(v.nodes)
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
		n.lose()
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

func (n *node) isDir() bool  { return n.mode.IsDir() }
func (n *node) isLink() bool { return n.mode&fs.ModeSymlink != 0 }
