package fakeruntime

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podenv"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// This file holds what containerd and runc refuse on any Linux host and with any image, in their words.

const (
	runcFailed  = "failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: "
	cannotStart = "unable to start container process: "
	duringInit  = cannotStart + "error during container init: "

	// runcMemory is what runc's own process uses before it becomes the container's, in bytes.
	runcMemory = 2_584_576
)

func isTooSmall(memoryLimit int64) bool { return 0 < memoryLimit && memoryLimit < runcMemory }

// sandboxProblem returns why the runtime cannot start the pod's sandbox, or nil.
func (p *Pod) sandboxProblem() error {
	sc, limit := p.Template.Spec.SecurityContext, p.Template.MemoryLimit
	id := func() string { return newID(p.Key().Of(string(p.Spec.UID))).Bare() }
	var cause string
	switch {
	case p.runtime.Windows:
		return nil
	case sc != nil && sc.RunAsGroup != nil && sc.RunAsUser == nil:
		cause = fmt.Sprintf(`failed to generate sandbox container spec options: failed to generate user string: `+
			`user group "%d" is specified without user`, *sc.RunAsGroup)
	case isTooSmall(limit) && limit < shell.PageSize:
		// This is what comes of "128m", which is less than a byte.
		class := strings.TrimPrefix(strings.ToLower(string(p.Template.QOS)), "guaranteed")
		cgroup := path.Join("/sys/fs/cgroup/memory/kubepods", class, "pod"+string(p.Spec.UID), id())
		cause = runcFailed + cannotStart + "unable to apply cgroup configuration: mkdir " + cgroup + ": cannot allocate memory"
	case isTooSmall(limit):
		cause = runcFailed + cannotStart + "container init was OOM-killed (memory limit too low?)"
	default:
		return nil
	}
	return fmt.Errorf("rpc error: code = Unknown desc = failed to start sandbox %q: %s", id(), cause)
}

// CreateProblem returns why the runtime refuses to make a container, or "".
func (p *Pod) CreateProblem(spec *podspec.Container) string {
	if spec.Target == nil || p.Template.Spec.HostPID || p.Template.SharesProcesses() {
		return ""
	}
	target := p.Slot(*spec.Target).Current
	if target == nil || target.Exit == nil {
		return ""
	}
	refused := newID(p.key(spec, 0).Of(string(p.Spec.UID)))
	return fmt.Sprintf("failed to generate container %q spec: failed to generate spec opts: invalid target container: "+
		"container %q is not running - in state CONTAINER_EXITED", refused.Bare(), target.ID.Bare())
}

// setUpProblem returns why runc fails before it comes to the instance's command, or "".
func (c *Container) setUpProblem() string {
	if c.pod.runtime.Windows {
		return ""
	}
	if dir := c.Spec.WorkingDir; dir != "" && !path.IsAbs(dir) {
		return "Cwd must be an absolute path"
	}
	for _, mount := range c.Spec.VolumeMounts {
		if mountPoint(mount) == "/" {
			return cannotStart + "error closing exec fds: open /proc/self/fd: no such file or directory"
		}
		problem := c.mountProblem(mount)
		if problem == "" {
			continue
		}
		if v := c.pod.volumeSpec(mount.Name); v != nil {
			return fmt.Sprintf("%serror mounting %q to rootfs at %q: %s", duringInit, podenv.VolumePath(c.pod.Spec, v), mountPoint(mount), problem)
		}
	}
	if limit := c.Spec.Limit(v1.ResourceMemory); isTooSmall(limit) {
		return fmt.Sprintf("%serror setting cgroup config for procHooks process: unable to set memory limit to %d (current usage: %d, peak usage: %[3]d)",
			duringInit, limit, runcMemory)
	}
	if pair := c.variableWithZeroByte(); pair != "" {
		return fmt.Sprintf(`%senvironment variable value can't contain null(\x00): %q`, duringInit, pair)
	}
	return ""
}

func mountPoint(mount v1.VolumeMount) string { return path.Join("/", mount.MountPath) }

// replaceableInProc are the files of /proc that runc lets a mount cover.
var replaceableInProc = []string{
	"cpuinfo", "diskstats", "loadavg", "meminfo", "net/dev", "slabinfo", "stat", "swaps", "sys/crypto/fips_enabled", "sys/kernel/ns_last_pid", "uptime",
}

func (c *Container) mountProblem(mount v1.VolumeMount) string {
	point := mountPoint(mount)
	onNode := func() string {
		return "/run/containerd/io.containerd.runtime.v2.task/k8s.io/" + c.ID.Bare() + "/rootfs" + point
	}
	if point == "/proc" {
		return fmt.Sprintf("%q cannot be mounted because it is not of type proc", onNode())
	}
	if rest, inside := strings.CutPrefix(point, "/proc/"); inside && !slices.Contains(replaceableInProc, rest) {
		return fmt.Sprintf("%q cannot be mounted because it is inside /proc", onNode())
	}
	if outer := c.mountAround(point); outer != nil && outer.ReadOnly && c.pod.staysEmpty(outer.Name) {
		return fmt.Sprintf("mkdir %s: read-only file system", onNode())
	}
	return ""
}

// mountAround returns the innermost mount in which a mount point lies, or nil.
func (c *Container) mountAround(point string) (around *v1.VolumeMount) {
	for i := range c.Spec.VolumeMounts {
		mount := &c.Spec.VolumeMounts[i]
		if len(mount.MountPath) >= len(point) {
			continue
		}
		outer := mountPoint(*mount)
		if strings.HasPrefix(point, outer+"/") && (around == nil || len(outer) > len(mountPoint(*around))) {
			around = mount
		}
	}
	return around
}

// staysEmpty reports whether a volume is an emptyDir in which neither a container nor the kubelet can have made a directory.
func (p *Pod) staysEmpty(volume string) bool {
	v := p.volumeSpec(volume)
	return v != nil && v.EmptyDir != nil && !p.writesTo(v)
}

// variableWithZeroByte returns NAME=value, or "". runc's message would put the value of a Secret
// into events and the status. So if the container reads any Secret, the value is left out.
func (c *Container) variableWithZeroByte() string {
	suspect := slices.ContainsFunc(c.Spec.Env, func(e v1.EnvVar) bool { return strings.Contains(e.Value, "\x00") })
	secret := false
	for _, ref := range c.Spec.EnvRefs {
		secret = secret || c.pod.Template.Refs[ref].Kind == podspec.Secret
		if o := c.pod.Object(ref); o != nil {
			for _, value := range o.Data {
				suspect = suspect || bytes.IndexByte(value, 0) >= 0
			}
		}
	}
	if !suspect {
		return ""
	}
	// The kubelet has checked that there is an environment.
	env, _ := c.pod.Scope().Env(c.Spec)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case !strings.Contains(env[name], "\x00"):
		case secret:
			return name + "=..."
		default:
			return name + "=" + env[name]
		}
	}
	return ""
}
