package fakeruntime

import (
	"io/fs"
	"path"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// disk is the parts of a node's file system that pods have mounted, least recently mounted first.
// It outlives those pods, so it has a memory budget of its own, as they do.
type disk struct {
	parts []*diskPart
	// forgotten remembers, roughly, the paths of the parts that were dropped with files in them.
	// What lies there is unknown from then on, and so is it after a false yes.
	forgotten [64]uint64
}

func (d *disk) forgottenBit(name string) (word *uint64, bit uint64) {
	hash := draw.Key(0).Of(name).Uint64()
	return &d.forgotten[hash>>6%uint64(len(d.forgotten))], 1 << (hash & 63)
}

// mayHaveForgotten reports whether name may lie in a part that was dropped.
func (d *disk) mayHaveForgotten(name string) bool {
	for ; name != "/"; name = path.Dir(name) {
		word, bit := d.forgottenBit(name)
		if *word&bit != 0 {
			return true
		}
	}
	return false
}

type diskPart struct {
	path   string
	volume *shell.Volume
	// users counts the pods that have it mounted.
	users int
}

// maxDiskParts is the number of parts beyond which a node forgets those that no pod has had mounted for longest.
const maxDiskParts = 256

// Memory implements budget.Holder.
func (d *disk) Memory() (memory int) {
	for _, part := range d.parts {
		memory += part.volume.Memory()
	}
	return memory
}

// Shed implements budget.Holder.
func (d *disk) Shed(simtime.Time) {
	for _, part := range largest(slices.Values(d.parts), func(part *diskPart) int { return part.volume.Memory() }) {
		part.volume.Shed()
	}
}

// Close gives back what a node that is gone has of its group's.
func (r *Runtime) Close() {
	if r.disk != nil {
		r.Budget.Forget(r.disk)
	}
}

func (p *Pod) useDiskPart(part *diskPart) {
	if s := p.see(); !slices.Contains(s.diskParts, part) {
		s.diskParts = append(s.diskParts, part)
		part.users++
	}
}

func (p *Pod) unmountHostPaths() {
	if p.seen != nil {
		for _, part := range p.seen.diskParts {
			part.users--
		}
	}
}

// startsEmpty reports whether a real node would have nothing at a hostPath but what pods put there.
func startsEmpty(name string, kind v1.HostPathType) bool {
	switch kind {
	case v1.HostPathUnset:
		return shell.WithinAny(name, "/tmp", "/var/tmp")
	case v1.HostPathDirectoryOrCreate, v1.HostPathFileOrCreate:
		return shell.WithinAny(name, "/var/tmp") || name != "/" &&
			!shell.WithinAny(name, "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/proc", "/root", "/run", "/sbin", "/sys", "/usr", "/var")
	default:
		return false
	}
}

// mountHostPath completes m, and adds a mount for each part of the disk that lies inside it.
func (p *Pod) mountHostPath(source *v1.HostPathVolumeSource, m shell.Mount) []shell.Mount {
	r := p.runtime
	if r.disk == nil {
		r.disk = &disk{}
	}
	name, kind := path.Join("/", source.Path), v1.HostPathUnset
	if source.Type != nil {
		kind = *source.Type
	}
	part := r.diskPart(name, startsEmpty(name, kind))
	p.useDiskPart(part)
	from, _ := shell.Within(name, part.path)
	if !part.volume.Opaque() {
		mode := fs.ModeDir | 0o755
		if kind == v1.HostPathFileOrCreate {
			mode = 0o644
		} else if name == "/tmp" || name == "/var/tmp" {
			mode |= fs.ModeSticky | 0o777
		}
		part.volume.Create(shell.File{Path: from, Mode: mode})
	}
	if m.SubPath != "" {
		part.volume.MakeSubPath(from, m.SubPath)
	}
	name = path.Join(name, m.SubPath)
	m.Volume, m.SubPath = part.volume, path.Join(from, m.SubPath)
	mounts := []shell.Mount{m}
	for _, inner := range r.disk.parts {
		if rest, ok := shell.Within(inner.path, name); ok && inner != part {
			p.useDiskPart(inner)
			mounts = append(mounts, shell.Mount{Path: path.Join(m.Path, rest), Volume: inner.volume, ID: m.ID, ReadOnly: m.ReadOnly})
		}
	}
	return mounts
}

// diskPart returns the part that holds name. What starts empty does not join a part whose content is unknown.
func (r *Runtime) diskPart(name string, empty bool) *diskPart {
	d := r.disk
	best := &diskPart{}
	for _, part := range d.parts {
		if _, ok := shell.Within(name, part.path); ok && len(part.path) > len(best.path) && (part.path == name || !empty || !part.volume.Opaque()) {
			best = part
		}
	}
	if best.volume == nil {
		empty = empty && !d.mayHaveForgotten(name)
		best = &diskPart{path: name, volume: shell.NewVolume(shell.VolumeOptions{Opaque: !empty, Shared: empty})}
		scope := podenv.Scope{NodeName: r.NodeName, NodeIP: r.NodeIP}
		for _, f := range [...][2]string{{shell.HostsFile, scope.NodeHosts()}, {shell.ResolverFile, podenv.NodeResolver}, {"/etc/hostname", r.NodeName + "\n"}} {
			if rest, ok := shell.Within(f[0], name); ok {
				best.volume.Create(shell.File{Path: rest, Data: []byte(f[1]), Mode: 0o644})
			}
		}
	}
	surplus := len(d.parts) - maxDiskParts
	d.parts = slices.DeleteFunc(d.parts, func(part *diskPart) bool {
		if surplus >= 0 && part.users == 0 && part != best {
			surplus--
			if part.volume.Size() > 0 {
				word, bit := d.forgottenBit(part.path)
				*word |= bit
			}
			return true
		}
		return part == best
	})
	d.parts = append(d.parts, best)
	return best
}
