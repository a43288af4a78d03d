package podworker

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// actions is what one sync does to the runtime. Containers are named by index.
type actions struct {
	killPod, createSandbox, resize bool
	kill                           []containerKill
	remove                         []int
	// start is in the order of starting: ephemeral, init, regular.
	start []int
}

// computeActions compares the spec with what was last observed.
// It mirrors computePodActions in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) computeActions() (a actions) {
	t := w.rt.Template
	switch {
	case w.status.Conditions[podstatus.AllRestarting].State == podstatus.True:
		return w.resetActions()
	case w.rt.Sandbox != fakeruntime.SandboxReady:
		return w.sandboxActions()
	}
	for i := t.Inits + t.Regulars; i < len(t.Containers); i++ {
		if w.rt.Slot(i).Current == nil {
			a.start = append(a.start, i)
		}
	}
	if !w.initActions(&a) {
		a.resize = a.resize || w.startsResized(a.start)
		return a
	}

	alive := false
	for i := range t.Regular() {
		spec := &t.Regular()[i]
		start := w.shouldStart(spec)
		if c := w.running(spec.Index); c != nil {
			kill, restart := w.faultOf(c, spec, &a)
			alive = alive || kill == nil
			if kill != nil {
				a.kill = append(a.kill, *kill)
				start = restart
			}
		}
		if start {
			a.start = append(a.start, spec.Index)
			alive = true
		}
	}
	if !alive {
		// Nothing is left for the sidecars to serve.
		return actions{killPod: true}
	}
	a.resize = a.resize || !w.actuated.SamePodLevel(t) || w.startsResized(a.start)
	return a
}

// startsResized reports whether the pod's cgroup must change before those containers start.
// It mirrors startingResizedContainer in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) startsResized(start []int) bool {
	t := w.rt.Template
	return slices.ContainsFunc(start, func(i int) bool {
		return i < t.Inits+t.Regulars && !w.actuated.Containers[i].SameCgroup(&t.Containers[i])
	})
}

// running returns the instance that was last seen running, or nil.
func (w *Worker) running(index int) *fakeruntime.Container {
	if c := w.rt.Slot(index).Current; c != nil && c.Observed() == nil {
		return c
	}
	return nil
}

// shouldStart reports whether a container is not running, and ought to be.
// It mirrors ShouldContainerBeRestarted in pkg/kubelet/container/helpers.go.
func (w *Worker) shouldStart(spec *podspec.Container) bool {
	c := w.rt.Slot(spec.Index).Current
	return !w.rt.Spec.Deleted && (c == nil || c.Observed() != nil && spec.RestartsAfter(c.Observed().Code))
}

// anyRegular reports whether the newest instance of some regular container passes a test.
func (w *Worker) anyRegular(test func(*fakeruntime.Container) bool) bool {
	for i := range w.rt.Template.Regulars {
		if c := w.rt.Slot(w.rt.Template.Inits + i).Current; c != nil && test(c) {
			return true
		}
	}
	return false
}

func exists(*fakeruntime.Container) bool { return true }

// anyInstance reports whether the runtime has any init or regular container.
func (w *Worker) anyInstance() bool {
	for i := range w.rt.Template.Inits + w.rt.Template.Regulars {
		if w.rt.Slot(i).Current != nil {
			return true
		}
	}
	return false
}

// resetActions removes every container, for a RestartAllContainers rule.
// It mirrors getContainersToReset in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) resetActions() (a actions) {
	t := w.rt.Template
	for n := range t.Inits + t.Regulars {
		i := (t.Inits + n) % (t.Inits + t.Regulars) // regular containers first
		if c := w.running(i); c != nil {
			a.kill = append(a.kill, containerKill{instance: c, message: "killing"})
		}
		if w.rt.Slot(i).Current != nil {
			a.remove = append(a.remove, i)
		}
	}
	return a
}

// sandboxActions starts the pod from the beginning, unless it has had its one run.
func (w *Worker) sandboxActions() actions {
	t, a := w.rt.Template, actions{killPod: true}
	if t.Spec.RestartPolicy == v1.RestartPolicyNever && w.anyInstance() {
		return a
	}
	for i := range t.Regular() {
		spec := &t.Regular()[i]
		c := w.rt.Slot(spec.Index).Current
		if spec.Policy != v1.ContainerRestartPolicyOnFailure || c == nil || c.Observed() == nil || c.Observed().Code != 0 {
			a.start = append(a.start, spec.Index)
		}
	}
	a.createSandbox = len(a.start) > 0
	if t.Inits > 0 {
		a.start = []int{0}
	}
	return a
}

// initActions advances the init containers by one, and keeps the sidecars
// running. It reports whether the regular containers may run.
// It mirrors computeInitContainerActions in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func (w *Worker) initActions(a *actions) bool {
	t := w.rt.Template
	initialized := t.Inits == 0 || w.anyRegular((*fakeruntime.Container).Active)
	// Everything before the furthest container that exists has had its turn.
	furthest := t.Inits
	for !initialized && furthest > 0 && w.rt.Slot(furthest-1).Current == nil {
		furthest--
	}
	passed := true
	for i := range furthest {
		spec, c := &t.Containers[i], w.rt.Slot(i).Current
		switch {
		case spec.Kind == podspec.Sidecar:
			passed = w.sidecarActions(spec, a)
		case initialized || i < furthest-1:
		case c.Observed() == nil:
			passed = false
			w.resizeAction(c, spec, a)
		case c.Observed().Code == 0:
			passed = true
		case w.shouldStart(spec):
			a.start = append(a.start, i)
			passed = false
		default:
			*a = actions{killPod: true}
			return false
		}
	}
	if !initialized && passed && furthest < t.Inits {
		a.start = append(a.start, furthest)
		return false
	}
	return initialized || passed
}

// sidecarActions reports whether the sidecar has started, so that the next container may.
func (w *Worker) sidecarActions(spec *podspec.Container, a *actions) bool {
	c := w.running(spec.Index)
	if c == nil {
		a.start = append(a.start, spec.Index)
		return false
	}
	restart := func(why string, cause *podspec.Probe) {
		a.kill = append(a.kill, w.newKill(c, "Init container "+spec.Name+" "+why, cause))
		a.start = append(a.start, spec.Index)
	}
	if startup := spec.Probes[behavior.Startup]; startup != nil {
		result := w.probeResult(c, behavior.Startup)
		if result == probe.Failure {
			restart("failed startup probe", startup)
		}
		if result != probe.Success {
			return false
		}
	}
	switch {
	case c.Spec.Image != spec.Image:
		restart("definition changed", nil)
	case w.probeResult(c, behavior.Liveness) == probe.Failure:
		restart("failed liveness probe", spec.Probes[behavior.Liveness])
	default:
		w.resizeAction(c, spec, a)
	}
	return true
}

// faultOf returns the kill that a running regular container is due, if any, and whether a start follows.
func (w *Worker) faultOf(c *fakeruntime.Container, spec *podspec.Container, a *actions) (*containerKill, bool) {
	var why string
	var cause *podspec.Probe
	restart := spec.Policy != v1.ContainerRestartPolicyNever
	switch {
	case c.Spec.Image != spec.Image:
		why, restart = "definition changed", true
	case w.probeResult(c, behavior.Liveness) == probe.Failure:
		why, cause = "failed liveness probe", spec.Probes[behavior.Liveness]
	case w.probeResult(c, behavior.Startup) == probe.Failure:
		why, cause = "failed startup probe", spec.Probes[behavior.Startup]
	default:
		w.resizeAction(c, spec, a)
		return nil, false
	}
	if restart {
		why += ", will be restarted"
	}
	return new(w.newKill(c, "Container "+spec.Name+" "+why, cause)), restart
}

// resizeAction resizes a running container in place, or restarts it if its policy says so.
// It mirrors computePodResizeAction in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) resizeAction(c *fakeruntime.Container, spec *podspec.Container, a *actions) {
	if c.Spec.SameCgroup(spec) {
		return
	}
	a.resize = true
	if slices.ContainsFunc(spec.ResizePolicy, func(p v1.ContainerResizePolicy) bool {
		return p.RestartPolicy == v1.RestartContainer && c.Spec.CgroupDiffers(spec, p.ResourceName)
	}) {
		a.kill = append(a.kill, w.newKill(c, "Container "+spec.Name+" resize requires restart", nil))
		a.start = append(a.start, spec.Index)
	}
}
