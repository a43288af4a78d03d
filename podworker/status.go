package podworker

import (
	"cmp"
	"net/netip"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const removedMessage = "The container is removed because RestartAllContainers in place"

var (
	removedWaiting = &podstatus.Reason{Reason: podstatus.RestartingAll, Message: removedMessage}
	removedExit    = &fakeruntime.Termination{Code: 137, Reason: podstatus.RestartingAll, Message: removedMessage}
	presumedExit   = &fakeruntime.Termination{
		Reason:  "Completed",
		Message: "Unable to get init container status from container runtime and pod has been initialized, treat it as exited normally",
	}
	deadlineExceeded = &podstatus.Reason{Reason: "DeadlineExceeded", Message: "Pod was active on the node longer than the specified deadline"}
)

// generate builds the status of what was last observed. stopped says that the
// containers have been stopped for good.
// It mirrors generateAPIPodStatus in pkg/kubelet/kubelet_pods.go.
func (w *Worker) generate(stopped bool) podstatus.Status {
	pod, t, old := w.rt.Spec, w.rt.Template, &w.status
	s := podstatus.Status{
		Summary: podstatus.Summary{
			Template: t, Resources: w.shownResources(), Generation: pod.Generation, Disruption: old.Disruption,
		},
		Containers: make([]podstatus.Container, len(t.Containers)),
	}
	s.PodIP, s.SecondPodIP = w.podIPs()
	s.Devices = w.devices(stopped)
	restartingAll := w.restartingAll()
	for i := range s.Containers {
		s.Containers[i] = w.containerStatus(&t.Containers[i], restartingAll)
	}
	w.setPhase(&s, stopped)
	for i := range s.Containers {
		w.setProbed(&s.Containers[i], &t.Containers[i])
	}
	if !stopped {
		s.ResizePending, s.ResizeInProgress = w.known().resizePending, w.known().resizeInProgress
	}
	s.Conditions[podstatus.SandboxReady] = podstatus.SandboxCondition(w.rt.Sandbox)
	s.Conditions[podstatus.Initialized] = s.InitializedCondition(old.Conditions[podstatus.Initialized])
	s.SetReadiness(pod.Rare().Gates)
	s.Conditions[podstatus.Scheduled].State = podstatus.True
	s.Conditions[podstatus.AllRestarting] = s.AllRestartingCondition(restartingAll && w.anyInstance())
	return s
}

// publish hands a status to the status manager, if it is news or force is set.
// It mirrors updateStatusInternal in pkg/kubelet/status/status_manager.go.
func (w *Worker) publish(s podstatus.Status, force bool) {
	s.Follow(&w.status, w.now)
	if w.reported && !force && s.Equal(&w.status) {
		return
	}
	w.noteStart(&s)
	w.status = s
	w.reported = true
	w.host.Published()
	w.wakeProbes()
}

// podIPs returns the pod's addresses. On the host's network it keeps those that it has shown, though the Node's may change.
// It mirrors generateAPIPodStatus in pkg/kubelet/kubelet_pods.go.
func (w *Worker) podIPs() (first netip.Addr, second *netip.Addr) {
	second = w.rt.SecondIP()
	if !w.rt.Template.Spec.HostNetwork {
		return w.rt.IP, second
	}
	first = cmp.Or(w.status.PodIP, w.rt.Runtime().NodeIP)
	if w.status.SecondPodIP != nil || second == nil || second.Is4() == first.Is4() {
		return first, w.status.SecondPodIP
	}
	return first, second
}

func (w *Worker) setPhase(s *podstatus.Status, stopped bool) {
	pod, old := w.rt.Spec, &w.status
	s.Phase = s.ComputePhase(stopped, w.anyRegular((*fakeruntime.Container).Active))
	switch {
	case podspec.Terminal(s.Phase):
	case podspec.Terminal(old.Phase):
		s.Phase = old.Phase
	case podspec.Terminal(pod.Phase):
		s.Phase = pod.Phase
	}
	if s.Phase == old.Phase {
		s.Verdict = old.Verdict
		if api := pod.Rare(); s.Verdict == nil && api.Reason+api.Message != "" {
			s.Verdict = &podstatus.Reason{Reason: api.Reason, Message: api.Message}
		}
	}
	if podspec.Terminal(pod.Phase) {
		s.Phase = pod.Phase
	}
	if w.activeDeadline() <= w.now {
		w.tell(nil, deadlineExceeded.Reason, deadlineExceeded.Message)
		if pod.Phase != v1.PodSucceeded && !w.succeededBefore() {
			s.Phase, s.Verdict = v1.PodFailed, deadlineExceeded
		}
	}
}

// succeededBefore reports whether Succeeded may be on its way to the API, and so must stand.
func (w *Worker) succeededBefore() bool { return w.Stopped() && w.status.Phase == v1.PodSucceeded }

// activeDeadline returns when activeDeadlineSeconds runs out.
// It mirrors pastActiveDeadline in pkg/kubelet/active_deadline.go.
func (w *Worker) activeDeadline() simtime.Time {
	seconds := w.allocated.Spec.ActiveDeadlineSeconds
	if seconds == nil || w.status.StartTime == 0 {
		return simtime.Never
	}
	// A kubelet's cache has whole seconds, and so its deadlines do.
	return w.status.StartTime.Truncate().Add(simtime.Seconds(*seconds))
}

// restartingAll reports whether a RestartAllContainers rule has fired and is not yet done with.
// It mirrors ShouldAllContainersRestart in pkg/kubelet/container/helpers.go.
func (w *Worker) restartingAll() bool {
	t := w.rt.Template
	if !t.CanRestartAll {
		return false
	}
	for i := range t.Inits + t.Regulars {
		if c := w.rt.Slot(i).Current; c != nil && c.Observed() != nil &&
			t.Containers[i].Rule(c.Observed().Code) == v1.ContainerRestartRuleActionRestartAllContainers {
			return true
		}
	}
	return w.status.Conditions[podstatus.AllRestarting].State == podstatus.True
}

// containerStatus builds the status of one container, but for what its probes say.
// It mirrors convertToAPIContainerStatuses in pkg/kubelet/kubelet_pods.go.
func (w *Worker) containerStatus(spec *podspec.Container, restartingAll bool) podstatus.Container {
	old := podstatus.Container{Waiting: podstatus.ContainerCreating, NoMounts: true}
	if spec.Index < len(w.status.Containers) {
		old = w.status.Containers[spec.Index]
	}
	var c podstatus.Container
	if slot := w.rt.Slot(spec.Index); slot.Current != nil {
		c = presentStatus(slot, &old)
	} else {
		c = w.absentStatus(spec, &old, restartingAll)
	}
	// The reason why a start failed shows only while another start is due.
	if reason := w.waitingReason(spec.Index); reason != nil && w.shouldStart(spec) && !w.initDone(spec, &c) {
		if c.Terminated != nil {
			c.Last = c.Terminated
		}
		c.Waiting, c.Terminated = reason, nil
	}
	return c
}

func (w *Worker) initDone(spec *podspec.Container, c *podstatus.Container) bool {
	instance := w.rt.Slot(spec.Index).Current
	return spec.Kind <= podspec.Sidecar && c.Terminated != nil && c.Terminated.Code == 0 && (instance != nil || c.Terminated == presumedExit)
}

func presentStatus(slot fakeruntime.Slot, old *podstatus.Container) podstatus.Container {
	instance := slot.Current
	c := podstatus.Container{
		Instance: instance, Actuated: instance.Spec, Terminated: instance.Observed(), Last: old.Last,
		Restarts: max(instance.Attempt, old.Restarts), NoMounts: old.NoMounts,
	}
	switch {
	case slot.Previous != nil:
		c.Last = slot.Previous.Exit
	case old.Instance != instance && old.Terminated != nil:
		c.Last = old.Terminated
	}
	if c.Running() {
		c.Started = old.Started
	}
	return c
}

// absentStatus is for a container of which the runtime has no instance: not yet, or no longer.
func (w *Worker) absentStatus(spec *podspec.Container, old *podstatus.Container, restartingAll bool) podstatus.Container {
	c := podstatus.Container{Waiting: podstatus.ContainerCreating, Last: old.Last, Restarts: old.Restarts}
	if w.rt.Template.Inits > 0 {
		c.Waiting = podstatus.PodInitializing
	}
	if old.Terminated != nil {
		c = *old
	}
	switch {
	case restartingAll && old.Waiting == nil:
		c.Waiting, c.Terminated, c.Last = removedWaiting, nil, removedExit
		c.Restarts++
	case spec.Kind == podspec.Init && c.Waiting != nil && w.anyRegular(exists):
		c.Waiting, c.Terminated = nil, presumedExit
	}
	return c
}
