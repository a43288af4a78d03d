package podspec

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

// Kind is the part that a container plays in its pod.
type Kind uint8

// The kinds of container.
const (
	Init Kind = iota
	Sidecar
	Regular
	Ephemeral
)

// Container is one container of a Template.
type Container struct {
	*v1.Container
	Kind Kind
	// Index is its place in Template.Containers.
	Index int
	// FieldPath is how events point at it.
	FieldPath string
	// Policy is its own restart policy, or else the pod's.
	Policy v1.ContainerRestartPolicy
	// Source is its image, parsed.
	Source Image
	// Program is nil if the command line refers to variables, and so differs from pod to pod, or if
	// the template has no room for it. Compile then makes it.
	Program *shell.Program
	// Probes is indexed by behavior.ProbeKind; a probe that is not declared is nil.
	Probes             [3]*Probe
	PostStart, PreStop *Hook
	// EnvRefs are the indices in Template.Refs of what its environment is read from.
	EnvRefs  []int
	User     User
	Behavior *behavior.Container
	// Target is the index of the container whose processes an ephemeral one is to see, or nil.
	Target *int
	// Shown is Resources as the status of a running instance has them; see inheritLimits.
	Shown *v1.ResourceRequirements
	// podLimits are those of the pod as a whole.
	podLimits v1.ResourceList
}

// Probe is a probe, with its command if it has one.
type Probe struct {
	*v1.Probe
	Command Command
}

// Hook is a lifecycle hook, with its command if it has one.
type Hook struct {
	*v1.LifecycleHandler
	Command Command
}

// User is who a container runs as.
type User struct {
	v1.LinuxContainerUser
	// Refusal is why runAsNonRoot forbids it to run, if it does.
	Refusal string
}

func (t *Template) compileContainer(in *v1.Container, index int) Container {
	c := Container{
		Container: in,
		Index:     index,
		Policy:    v1.ContainerRestartPolicy(t.Spec.RestartPolicy),
		Source:    ParseImage(in.Image),
		Behavior:  t.behaviors.For(in.Name),
	}
	if in.RestartPolicy != nil {
		c.Policy = *in.RestartPolicy
	}
	list := "initContainers"
	switch {
	case index >= t.Inits+t.Regulars:
		c.Kind, list = Ephemeral, "ephemeralContainers"
		c.Target = t.indexOf(t.Spec.EphemeralContainers[index-t.Inits-t.Regulars].TargetContainerName)
	case index >= t.Inits:
		c.Kind, list = Regular, "containers"
	case in.RestartPolicy != nil && *in.RestartPolicy == v1.ContainerRestartPolicyAlways:
		c.Kind = Sidecar
	}
	c.FieldPath = "spec." + list + "{" + in.Name + "}"
	c.User = t.user(&c)
	c.inheritLimits(t.Spec.Resources)
	c.EnvRefs = t.compileEnv(in)

	if !c.expandsCommand() {
		c.Program = t.ahead(func() *shell.Program { return c.Compile(nil) })
	}
	c.Probes[behavior.Startup] = t.compileProbe(in, in.StartupProbe)
	c.Probes[behavior.Liveness] = t.compileProbe(in, in.LivenessProbe)
	c.Probes[behavior.Readiness] = t.compileProbe(in, in.ReadinessProbe)
	if in.Lifecycle != nil {
		c.PostStart, c.PreStop = t.compileHook(in, in.Lifecycle.PostStart), t.compileHook(in, in.Lifecycle.PreStop)
	}
	for _, rule := range in.RestartPolicyRules {
		t.CanRestartAll = t.CanRestartAll || rule.Action == v1.ContainerRestartRuleActionRestartAllContainers
	}
	return c
}

// ReadsEnvFile reports whether a variable comes from a file in a volume.
func (c *Container) ReadsEnvFile() bool {
	return slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return e.ValueFrom != nil && e.ValueFrom.FileKeyRef != nil })
}

// HasSubPath reports whether it mounts only a part of some volume.
func (c *Container) HasSubPath() bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.SubPath != "" || m.SubPathExpr != "" })
}

// HasSubPathExpr reports whether such a part is named by its variables.
func (c *Container) HasSubPathExpr() bool {
	return slices.ContainsFunc(c.VolumeMounts, func(m v1.VolumeMount) bool { return m.SubPathExpr != "" })
}

// ReadsResources reports whether a variable shows a request or a limit.
func (c *Container) ReadsResources() bool {
	return slices.ContainsFunc(c.Env, func(e v1.EnvVar) bool { return e.ValueFrom != nil && e.ValueFrom.ResourceFieldRef != nil })
}

// The users of images that are asked not to run as root: an unknown one's is as
// in distroless images, and pause's as in its Dockerfile.
const nonRoot, pauseUser = 65532, 65535

func (t *Template) user(c *Container) User {
	pod := cmp.Or(t.Spec.SecurityContext, &v1.PodSecurityContext{})
	own := cmp.Or(c.SecurityContext, &v1.SecurityContext{})
	uid, gid := cmp.Or(own.RunAsUser, pod.RunAsUser), cmp.Or(own.RunAsGroup, pod.RunAsGroup)
	mustNotBeRoot := *cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot, new(false))

	var u User
	switch {
	case uid != nil:
		if u.UID = *uid; mustNotBeRoot && u.UID == 0 {
			u.Refusal = "container's runAsUser breaks non-root policy"
		}
	case mustNotBeRoot && c.Source.base() == "pause":
		u.UID, u.GID = pauseUser, pauseUser
	case mustNotBeRoot && (c.Source.base() == "busybox" || c.Source.base() == "agnhost"):
		u.Refusal = "container has runAsNonRoot and image will run as root"
	case mustNotBeRoot:
		u.UID, u.GID = nonRoot, nonRoot
	}
	if gid != nil {
		u.GID = *gid
	}
	groups := slices.Clone(pod.SupplementalGroups)
	if pod.FSGroup != nil {
		groups = append(groups, *pod.FSGroup)
	}
	slices.Sort(groups)
	if groups = slices.Compact(groups); !slices.Contains(groups, u.GID) {
		groups = slices.Insert(groups, 0, u.GID)
	}
	u.SupplementalGroups = groups
	return u
}

// SandboxUser returns who the sandbox's own process runs as.
func (t *Template) SandboxUser() int64 {
	if pod := t.Spec.SecurityContext; pod != nil && pod.RunAsUser != nil {
		return *pod.RunAsUser
	}
	return pauseUser
}

// NamesUser reports whether the spec says whom a container runs as, which is otherwise up to its image.
func (t *Template) NamesUser(c *Container) bool {
	pod, own := t.Spec.SecurityContext, c.SecurityContext
	return pod != nil && pod.RunAsUser != nil || own != nil && own.RunAsUser != nil
}

// Rule returns the action of the first restart rule that matches an exit code, or "".
func (c *Container) Rule(code int32) v1.ContainerRestartRuleAction {
	for _, rule := range c.RestartPolicyRules {
		if on := rule.ExitCodes; on != nil && slices.Contains(on.Values, code) == (on.Operator == v1.ContainerRestartRuleOnExitCodesOpIn) {
			return rule.Action
		}
	}
	return ""
}

// RestartsAfter reports whether rules and policy ask for a restart after an exit code.
func (c *Container) RestartsAfter(code int32) bool {
	switch {
	case c.Rule(code) != "":
		return true
	case c.Policy == v1.ContainerRestartPolicyOnFailure:
		return code != 0
	default:
		return c.Policy != v1.ContainerRestartPolicyNever
	}
}

// StopSignal returns the one in the spec, or else SIGTERM.
func (c *Container) StopSignal() v1.Signal {
	if c.Lifecycle == nil || c.Lifecycle.StopSignal == nil {
		return v1.SIGTERM
	}
	return *c.Lifecycle.StopSignal
}
