package fakeruntime

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// disk is the parts of a node's file system that pods have mounted, least recently mounted first. Each
// part has limits of its own, so that a pod that fills one does not harm the users of another.
type disk struct{ parts []diskPart }

type diskPart struct {
	path   string
	volume *shell.Volume
}

// Beyond these limits a node forgets the parts that were mounted longest ago.
const maxDiskParts, maxDiskBytes = 256, 16 << 20

// under returns the rest of name, if it is dir or lies in it.
func under(name, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return rest, ok && (rest == "" || rest[0] == '/')
}

func underAny(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, ok := under(name, dir)
		return ok
	})
}

// startsEmpty reports whether a real node would have nothing at a hostPath but what pods put there.
func startsEmpty(name string, kind v1.HostPathType) bool {
	switch kind {
	case v1.HostPathUnset:
		return underAny(name, "/tmp", "/var/tmp")
	case v1.HostPathDirectoryOrCreate, v1.HostPathFileOrCreate:
		return underAny(name, "/var/tmp") || name != "/" &&
			!underAny(name, "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/lib64", "/opt", "/proc", "/root", "/run", "/sbin", "/sys", "/usr", "/var")
	default:
		return false
	}
}

// mountHostPath completes m, and adds a mount for each part of the disk that lies inside it.
func (r *Runtime) mountHostPath(source *v1.HostPathVolumeSource, m shell.Mount) []shell.Mount {
	if r.disk == nil {
		r.disk = &disk{}
	}
	name, kind := path.Join("/", source.Path), v1.HostPathUnset
	if source.Type != nil {
		kind = *source.Type
	}
	part := r.diskPart(name, startsEmpty(name, kind))
	from, _ := under(name, part.path)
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
		if rest, ok := under(inner.path, name); ok && inner != part {
			mounts = append(mounts, shell.Mount{Path: path.Join(m.Path, rest), Volume: inner.volume, ID: m.ID, ReadOnly: m.ReadOnly})
		}
	}
	return mounts
}

// diskPart returns the part that holds name. What starts empty does not join a part whose content is unknown.
func (r *Runtime) diskPart(name string, empty bool) diskPart {
	d := r.disk
	var best diskPart
	for _, part := range d.parts {
		if _, ok := under(name, part.path); ok && len(part.path) > len(best.path) && (part.path == name || !empty || !part.volume.Opaque()) {
			best = part
		}
	}
	if best.volume == nil {
		best = diskPart{name, shell.NewVolume(shell.VolumeOptions{Opaque: !empty, Shared: empty})}
		scope := podenv.Scope{NodeName: r.NodeName, NodeIP: r.NodeIP}
		for _, f := range [...][2]string{{shell.HostsFile, scope.NodeHosts()}, {shell.ResolverFile, podenv.NodeResolver}, {"/etc/hostname", r.NodeName + "\n"}} {
			if rest, ok := under(f[0], name); ok {
				best.volume.Create(shell.File{Path: rest, Data: []byte(f[1]), Mode: 0o644})
			}
		}
	}
	d.parts = append(slices.DeleteFunc(d.parts, func(part diskPart) bool { return part == best }), best)
	bytes := 0
	for i, part := range slices.Backward(d.parts) {
		if bytes += part.volume.Memory(); part != best && (bytes > maxDiskBytes || len(d.parts)-i > maxDiskParts) {
			d.parts = slices.Delete(d.parts, 0, i+1)
			break
		}
	}
	return best
}
