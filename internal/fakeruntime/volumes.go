package fakeruntime

import (
	"path"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/podenv"
	"github.com/kubeletsim/kubeletsim/internal/podspec"
	"github.com/kubeletsim/kubeletsim/internal/shell"
	"github.com/kubeletsim/kubeletsim/internal/simtime"
)

// Describe implements shell.Host. Volumes come into being here, so a pod whose
// programs never look at a file has none.
func (c *Container) Describe() shell.Environment {
	p, scope := c.pod, c.pod.Scope()
	// An object may have gone since the start; then the variables are simply missing.
	env, _ := scope.Env(c.Spec)
	e := shell.Environment{
		Hostname:               scope.Hostname(),
		WorkingDir:             c.Spec.WorkingDir,
		TerminationMessagePath: c.Spec.TerminationMessagePath,
		Env:                    podenv.List(env),
		UID:                    c.Spec.User.UID,
		GID:                    c.Spec.User.GID,
		Groups:                 c.Spec.User.SupplementalGroups,
		MemoryLimit:            c.Spec.Resources.Limits.Memory().Value(),
		Addresses:              []string{p.IP.String()},
	}
	if sc := c.Spec.SecurityContext; sc != nil && sc.ReadOnlyRootFilesystem != nil {
		e.ReadOnlyRoot = *sc.ReadOnlyRootFilesystem
	}
	for _, mount := range c.Spec.VolumeMounts {
		i := slices.IndexFunc(p.Template.Volumes, func(v podspec.Volume) bool { return v.Name == mount.Name })
		if i < 0 {
			continue
		}
		v := &p.Template.Volumes[i]
		e.Mounts = append(e.Mounts, shell.Mount{
			Path:     mount.MountPath,
			SubPath:  mount.SubPath + podspec.Expand(mount.SubPathExpr, env),
			ReadOnly: mount.ReadOnly || v.Projections != nil || v.Image != nil,
			Volume:   p.volume(v, scope),
		})
	}
	return e
}

func (p *Pod) volume(v *podspec.Volume, scope *podenv.Scope) *shell.Volume {
	build := func() *shell.Volume { return p.newVolume(v, scope) }
	switch {
	case v.IsToken():
		return p.runtime.tokens.Get(p.Spec.Namespace, build)
	case v.HostPath != nil:
		return getOrBuild(&p.runtime.hostPaths, path.Clean(v.HostPath.Path), build)
	default:
		return getOrBuild(&p.volumes, v.Name, build)
	}
}

func getOrBuild(volumes *map[string]*shell.Volume, name string, build func() *shell.Volume) *shell.Volume {
	if *volumes == nil {
		*volumes = map[string]*shell.Volume{}
	}
	if (*volumes)[name] == nil {
		(*volumes)[name] = build()
	}
	return (*volumes)[name]
}

func inMemory(dir *v1.EmptyDirVolumeSource) bool { return dir.Medium == v1.StorageMediumMemory }

func (p *Pod) newVolume(v *podspec.Volume, scope *podenv.Scope) *shell.Volume {
	var options shell.VolumeOptions
	if sc := p.Template.Spec.SecurityContext; sc != nil && v.HostPath == nil && !v.IsToken() {
		options.FSGroup = sc.FSGroup
	}
	switch {
	case v.EmptyDir != nil:
		options.Memory = inMemory(v.EmptyDir)
	case v.Projections != nil:
		options.Memory, options.Opaque = v.ConfigMap == nil, scope.Opaque(v)
	default:
		options.Opaque = true
	}
	volume := shell.NewVolume(options)
	project(volume, v, scope)
	return volume
}

// project keeps the old content where the kubelet's remount would fail.
func project(volume *shell.Volume, v *podspec.Volume, scope *podenv.Scope) {
	if files, err := scope.Files(v); err == nil && v.Projections != nil {
		volume.Project(files)
	}
}

// Projected returns the projected volumes that a program has looked at: the
// only ones whose updates anybody could notice.
func (p *Pod) Projected() (seen []*podspec.Volume) {
	for i := range p.Template.Volumes {
		if v := &p.Template.Volumes[i]; v.Projections != nil && p.volumes[v.Name] != nil {
			seen = append(seen, v)
		}
	}
	return seen
}

// Reproject brings projected volumes up to date with Spec and Objects.
func (p *Pod) Reproject(now simtime.Time) {
	for _, v := range p.Projected() {
		project(p.volumes[v.Name], v, p.Scope())
		p.processes.Touch(now)
	}
}

// DiskVolumes yields each emptyDir on disk that counts towards a limit, with the bytes that it holds.
// It follows every step of a pod, so it adds up the files of no other.
func (p *Pod) DiskVolumes(yield func(*podspec.Volume, int64) bool) {
	for i := range p.Template.Volumes {
		v := &p.Template.Volumes[i]
		if dir := v.EmptyDir; dir == nil || inMemory(dir) || dir.SizeLimit == nil && p.Template.StorageLimit == nil {
			continue
		}
		if content := p.volumes[v.Name]; content != nil && !yield(v, content.Size()) {
			return
		}
	}
}

// DiskUsage returns the bytes in a running container's writable layer and its log.
func (c *Container) DiskUsage() int64 {
	if c.process == nil {
		return 0
	}
	return c.process.DiskUsage()
}

// emptyDirs is a Pod as podenv.EmptyDirs.
type emptyDirs Pod

func (d *emptyDirs) ReadFile(volume, name string) (string, bool) {
	return d.volumes[volume].ReadFile(name)
}

// Uncertain is so if a program that we cannot follow mounts the volume. It is also so for a
// container that has started before, since a restart of the simulator empties the volume.
func (d *emptyDirs) Uncertain(volume string, container int) bool {
	for _, slot := range d.slots {
		c := slot.Current
		if c != nil && (!c.known() || len(c.Spec.Program.NotUnderstood()) > 0) &&
			slices.ContainsFunc(c.Spec.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly }) {
			return true
		}
	}
	return (*Pod)(d).Slot(container).created > 0
}

// Unmount frees the pod's volumes and what they were made from.
func (p *Pod) Unmount() { p.volumes, p.Objects = nil, nil }
