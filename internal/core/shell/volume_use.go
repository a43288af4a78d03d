package shell

import "io/fs"

// What follows is about a volume that has a size, or that passes from pod to pod.

// PageSize is the unit in which the kernel counts memory, and a tmpfs gives out room.
const PageSize = 4 << 10

// Pages returns how many pages of a tmpfs it takes to hold so many bytes.
func Pages(bytes int64) int64 { return bytes/PageSize + min(bytes%PageSize, 1) }

// keepToCapacity cuts a file that has just grown to what its volume has room for. It reports whether it had to.
func (p *proc) keepToCapacity(n *node) (cut bool) {
	v := n.volume
	if v.capacity <= 0 || !n.mode.IsRegular() || n.holdsUnknown() {
		return false
	}
	p.m.charge(2 * len(v.nodes))
	free := Pages(v.capacity)
	for _, other := range v.nodes {
		if other != n {
			free -= Pages(other.size())
		}
	}
	room := max(free, 0) * PageSize
	if n.size() <= room {
		return false
	}
	n.resize(room)
	return true
}

// GiveToGroup does to the files what a kubelet does for a pod with an fsGroup.
// It mirrors changeFilePermission in pkg/volume/volume_linux.go.
func (v *Volume) GiveToGroup(group int64) {
	v.grouped = true
	v.fsGroup = group
	for _, n := range v.nodes {
		if n.isLink() {
			continue
		}
		n.gid = group
		n.mode |= 0o660
		if n.isDir() {
			n.mode |= fs.ModeSetgid | 0o110
		}
	}
}

// Expose says that an unknown program may have written to the volume, so that any file may now be there, or have changed.
func (v *Volume) Expose() {
	v.opaque = true
	v.dropTombstones()
	for _, n := range v.nodes {
		n.exposed = true
	}
}

// RanUnknown reports whether an unknown program has run in the sandbox.
func (s *Sandbox) RanUnknown() bool { return s.foreign }
