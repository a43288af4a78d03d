package fakeruntime

import (
	"crypto/sha256"
	"encoding/binary"
	"path"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// seen is what a pod has only once its processes look around.
type seen struct {
	volumes map[string]*shell.Volume
	reads   []read
	// news is set while the kubelet has yet to learn of a change in reads.
	news bool
	// diskParts are the parts of the node's disk that it has mounted.
	diskParts []*diskPart
	// shared are the things that the budget has it down as a user of.
	shared []any
	// projected is the memory of the projected volumes that were filled since the budget last looked.
	projected int
	// oomScores is nil until the pod is resized. Its keys are the containers' indices.
	oomScores map[int]oomScore
	// losses is what TakeLosses has to say.
	losses []string
	// pause is the sandbox's process, if the containers share its PID namespace.
	pause *shell.Container
}

func (p *Pod) see() *seen {
	if p.seen == nil {
		p.seen = &seen{}
	}
	return p.seen
}

// volume returns nil for one that nobody has looked at.
func (p *Pod) volume(name string) *shell.Volume {
	if p.seen == nil {
		return nil
	}
	return p.seen.volumes[name]
}

func (p *Pod) dropVolume(name string) {
	if p.seen != nil {
		delete(p.seen.volumes, name)
	}
}

func (p *Pod) volumeSpec(name string) *podspec.Volume {
	for i := range p.Template.Volumes {
		if v := &p.Template.Volumes[i]; v.Name == name {
			return v
		}
	}
	return nil
}

// Describe implements shell.Host. Volumes come into being here, so a pod whose
// programs never look at a file has none.
func (c *Container) Describe() shell.Environment {
	p, scope := c.pod, c.pod.Scope()
	env := c.environment(scope)
	e := shell.Environment{
		Hostname:               scope.Hostname(),
		WorkingDir:             c.Spec.WorkingDir,
		TerminationMessagePath: c.Spec.TerminationMessagePath,
		Env:                    podenv.List(env),
		UID:                    c.Spec.User.UID,
		GID:                    c.Spec.User.GID,
		Groups:                 c.Spec.User.SupplementalGroups,
		MemoryLimit:            c.Spec.Limit(v1.ResourceMemory),
		Addresses:              scope.PodIPs(),
		Kubelet:                (*onDemand)(c),
	}
	e.MoreVariables = scope.HasUnreadEnvFrom(c.Spec)
	e.UserFromImage = !p.Template.NamesUser(c.Spec)
	if sc := c.Spec.SecurityContext; sc != nil && sc.ReadOnlyRootFilesystem != nil {
		e.ReadOnlyRoot = *sc.ReadOnlyRootFilesystem
	}
	for i, mount := range c.Spec.VolumeMounts {
		v := p.volumeSpec(mount.Name)
		if v == nil {
			continue
		}
		m := shell.Mount{
			ID: int32(i), Path: path.Join("/", mount.MountPath), SubPath: podenv.SubPath(mount, env),
			ReadOnly: mount.ReadOnly || v.Projections != nil || v.Image != nil || v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ReadOnly,
		}
		switch {
		case p.hostPathOf(v) != nil:
			e.Mounts = append(e.Mounts, p.mountHostPath(p.hostPathOf(v), m)...)
			continue
		case v.IsToken():
			m.Volume = p.tokenVolume(v, scope)
		case v.Projections != nil && m.SubPath != "":
			m.Volume = p.newVolume(v, scope) // updates never reach a subPath
		default:
			m.Volume = p.ownVolume(v, scope)
		}
		e.Mounts = append(e.Mounts, m)
	}
	c.describeDoubt(&e)
	return e
}

// keepEnvironments precedes a change that running containers must not see, as they would if they first looked later.
func (p *Pod) keepEnvironments(affected func(*podspec.Container) bool) {
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.process != nil && affected(c.Spec) {
			c.process.Describe()
		}
	}
}

func (p *Pod) ownVolume(v *podspec.Volume, scope *podenv.Scope) *shell.Volume {
	volume := p.volume(v.Name)
	if volume != nil {
		return volume
	}
	if volume = p.newVolume(v, scope); p.see().volumes == nil {
		p.seen.volumes = map[string]*shell.Volume{}
	}
	p.seen.volumes[v.Name] = volume
	for _, slot := range p.slots {
		if c := slot.Current; c != nil {
			c.makeSubPaths(func(name string) bool { return name == v.Name })
		}
	}
	return volume
}

// makeSubPaths is for a container that starts. The volumes that do not exist yet catch up when they do.
func (p *Pod) makeSubPaths(now simtime.Time, c *Container) {
	if p.seen != nil && c.makeSubPaths(func(name string) bool { return p.volume(name) != nil }) {
		p.processes.Touch(now)
	}
}

func (c *Container) makeSubPaths(in func(volume string) bool) (made bool) {
	var env map[string]string
	for _, mount := range c.Spec.VolumeMounts {
		if mount.SubPath == "" && mount.SubPathExpr == "" || !in(mount.Name) {
			continue
		}
		if env == nil && mount.SubPathExpr != "" {
			env, _ = c.pod.Scope().Env(c.Spec)
		}
		c.pod.volume(mount.Name).MakeSubPath("", podenv.SubPath(mount, env))
		made = true
	}
	return made
}

// tokenVolume shares the service account's volume between the pods that see the same in it.
func (p *Pod) tokenVolume(v *podspec.Volume, scope *podenv.Scope) *shell.Volume {
	files, _ := scope.Files(v)
	content := make([]byte, 0, 256)
	numbers := func(list ...int64) {
		for _, n := range list {
			content = binary.AppendVarint(content, n)
		}
	}
	if group := p.fsGroup(); group != nil {
		numbers(1, *group)
	} else {
		numbers(0)
	}
	for _, ref := range v.Refs {
		if o := p.Object(ref); o == nil || o.Unknown {
			numbers(-1)
		}
	}
	for _, f := range files {
		numbers(int64(len(f.Path)), int64(len(f.Data)), int64(f.Mode), f.UID)
		content = append(append(content, f.Path...), f.Data...)
	}
	return p.runtime.tokenVolumes.Get(sha256.Sum256(content), func() *shell.Volume { return p.newVolume(v, scope) })
}

func inMemory(dir *v1.EmptyDirVolumeSource) bool { return dir.Medium == v1.StorageMediumMemory }

func (p *Pod) fsGroup() *int64 {
	if sc := p.Template.Spec.SecurityContext; sc != nil {
		return sc.FSGroup
	}
	return nil
}

func (p *Pod) newVolume(v *podspec.Volume, scope *podenv.Scope) *shell.Volume {
	if content := p.contentOf(v); content != nil {
		return p.mountContent(content)
	}
	options := shell.VolumeOptions{FSGroup: p.fsGroup()}
	switch {
	case v.EmptyDir != nil:
		options.Memory = inMemory(v.EmptyDir)
		if limit := v.EmptyDir.SizeLimit; options.Memory && limit != nil {
			options.Capacity = limit.Value()
		}
	case v.Projections != nil:
		options.Memory = v.ConfigMap == nil
	default:
		options.Opaque = true
	}
	volume := shell.NewVolume(options)
	if v.Projections != nil {
		p.project(volume, v, scope)
	}
	return volume
}

// project fills a projected volume. A pod can have thousands, each with a large object, and the budget
// only looks between steps. So those that are filled beyond it in one step are left unknown.
func (p *Pod) project(volume *shell.Volume, v *podspec.Volume, scope *podenv.Scope) {
	if !v.IsToken() && p.see().projected > budget.PodMemory {
		volume.Project(nil, true)
		return
	}
	// It was mounted, so an object that cannot be used now left some content.
	files, err := scope.Files(v)
	volume.Project(files, err != nil || scope.Opaque(v))
	if !v.IsToken() {
		p.seen.projected += volume.Memory()
		p.Charge(4 * volume.Memory())
	}
}

// Reproject brings the projected volumes that exist up to date with Spec and Objects.
// Each keeps its content where the kubelet's remount would fail.
func (p *Pod) Reproject(now simtime.Time) {
	if p.seen == nil {
		return
	}
	changed := false
	for i := range p.Template.Volumes {
		v := &p.Template.Volumes[i]
		if volume := p.volume(v.Name); volume != nil && v.Projections != nil {
			scope := p.Scope()
			if _, err := scope.Files(v); err == nil {
				p.project(volume, v, scope)
				changed = true
			}
		}
	}
	if changed {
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
		if content := p.volume(v.Name); content != nil && !yield(v, content.Size()) {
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
	return (*Pod)(d).volume(volume).ReadFile(name)
}

// Uncertain is so if a program that we cannot follow mounts the volume. It is also so for a
// container that has started before, and after a restart of the simulator, which empties the volume.
func (d *emptyDirs) Uncertain(volume string, container int) bool {
	for _, slot := range d.slots {
		c := slot.Current
		if c != nil && (!c.known() || len(c.Spec.Program.NotUnderstood()) > 0) &&
			slices.ContainsFunc(c.Spec.VolumeMounts, func(m v1.VolumeMount) bool { return m.Name == volume && !m.ReadOnly }) {
			return true
		}
	}
	return d.restored || (*Pod)(d).Slot(container).created > 0
}

// Unmount frees the pod's volumes and what they were made from.
func (p *Pod) Unmount() {
	p.leaveShared()
	p.unmountHostPaths()
	p.seen, p.Objects = nil, nil
}
