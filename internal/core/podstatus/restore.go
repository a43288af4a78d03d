package podstatus

import (
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Restore reads the status of a pod that is seen for the first time. If a
// kubelet has reported on it, that rebuilds its sandbox and containers in rt.
func (k Codec) Restore(in *v1.PodStatus, rt *fakeruntime.Pod) Status {
	t := k.Pod.Template
	s := Status{Summary: Summary{Template: t, Phase: k.Pod.Phase, Generation: in.ObservedGeneration}}
	if in.Reason != "" || in.Message != "" {
		s.Verdict = &Reason{in.Reason, in.Message}
	}
	for i := range in.Conditions {
		k.restoreCondition(&s, &in.Conditions[i])
	}
	if in.StartTime != nil {
		s.StartTime = k.Wall.Time(in.StartTime.Time)
	}
	if len(in.ContainerStatuses) == 0 {
		return s
	}

	found := match(t, in)
	s.Template = allocated(t, found, in, s.ResizePending != nil)
	s.Devices = restoreDevices(found)
	rt.Template = s.Template
	s.Resources = s.Template.Effective
	if in.Resources != nil && !equality.Semantic.DeepEqual(in.Resources, s.Resources) {
		s.Resources = s.Template.Cgroup
	}
	s.PodIP, _ = netip.ParseAddr(in.PodIP)
	k.restoreSandbox(&s, found, rt)
	if len(in.PodIPs) > 1 {
		second, _ := netip.ParseAddr(in.PodIPs[1].IP) // The API server has checked it.
		rt.RestoreSecondIP(second)
		s.SecondPodIP = &second
	}
	if !t.Spec.HostNetwork {
		s.SecondPodIP = rt.SecondIP()
	}

	actual := actuated(s.Template, found)
	s.Containers = make([]Container, len(found))
	// Containers wait for the init containers before them. So one that started
	// before those had passed, or that a reboot ended, ran in an earlier sandbox.
	var passedAt simtime.Time
	for i, status := range found {
		spec := &actual.Containers[i]
		exit := k.termination(status.State.Terminated)
		if status.State.Waiting != nil {
			exit = k.termination(status.LastTerminationState.Terminated)
		}
		stale := exit != nil && spec.Kind <= podspec.Regular && (exit.FinishedAt < passedAt || exit.Reason == fakeruntime.LostPower)
		s.Containers[i] = k.restoreContainer(status, spec, rt, stale)
		if stale && spec.Kind != podspec.Regular && rt.Sandbox == fakeruntime.SandboxReady {
			rt.Remove(i) // as the kubelet did when it made that sandbox
		}
		if spec.Kind == podspec.Init {
			passedAt = simtime.Never
			if !stale && exit != nil && exit.Code == 0 {
				passedAt = exit.FinishedAt
			}
		}
	}
	return s
}

// ConditionOf converts one condition.
func (k Codec) ConditionOf(in *v1.PodCondition) Condition {
	c := Condition{State: False, Since: k.Wall.Time(in.LastTransitionTime.Time)}
	if in.Status == v1.ConditionTrue {
		c.State = True
	}
	if in.Reason != "" || in.Message != "" {
		c.Why = &Reason{in.Reason, in.Message}
	}
	return c
}

func (k Codec) restoreCondition(s *Status, in *v1.PodCondition) {
	resize := func() *Resize {
		return &Resize{
			Reason: Reason{in.Reason, in.Message}, Generation: in.ObservedGeneration,
			Probed: k.Wall.Time(in.LastProbeTime.Time), Since: k.Wall.Time(in.LastTransitionTime.Time),
		}
	}
	switch i := slices.Index(conditionNames[:], in.Type); {
	case i >= 0:
		s.Conditions[i] = k.ConditionOf(in)
	case in.Type == v1.PodResizePending:
		s.ResizePending = resize()
	case in.Type == v1.PodResizeInProgress:
		s.ResizeInProgress = resize()
	}
}

// match returns each container's status, or an empty one, in the template's order.
func match(t *podspec.Template, in *v1.PodStatus) []*v1.ContainerStatus {
	found := make([]*v1.ContainerStatus, len(t.Containers))
	for i := range found {
		found[i] = &v1.ContainerStatus{}
		for _, list := range [...][]v1.ContainerStatus{in.InitContainerStatuses, in.ContainerStatuses, in.EphemeralContainerStatuses} {
			if j := slices.IndexFunc(list, func(c v1.ContainerStatus) bool { return c.Name == t.Containers[i].Name }); j >= 0 {
				found[i] = &list[j]
			}
		}
	}
	return found
}

// allocated returns the template with the resources that the pod has been given.
func allocated(t *podspec.Template, found []*v1.ContainerStatus, in *v1.PodStatus, resizePending bool) *podspec.Template {
	if !resizePending {
		return t
	}
	podLevel := t.Spec.Resources
	if podLevel != nil && in.Resources != nil {
		podLevel = in.Resources
	}
	return t.Derive(func(i int, c *v1.Container) {
		if found[i].Resources != nil {
			c.Resources = v1.ResourceRequirements{Requests: found[i].AllocatedResources, Limits: found[i].Resources.Limits}
		}
	}, podLevel)
}

// actuated returns the template as its containers run: the spec may have been
// given another image or other resources since.
func actuated(t *podspec.Template, found []*v1.ContainerStatus) *podspec.Template {
	// Only an image whose ID is one of ours is known to be named as we would name it.
	otherImage := func(i int) bool {
		in := found[i]
		return in.ImageID != "" && in.Image != t.Containers[i].Source.Name && podspec.ParseImage(in.Image).ID == in.ImageID
	}
	otherResources := func(i int) bool {
		in := found[i]
		with := func(resources *v1.ResourceRequirements) *podspec.Container {
			return &podspec.Container{Container: &v1.Container{Resources: *resources}}
		}
		return in.State.Running != nil && in.Resources != nil && !with(t.Containers[i].Shown).SameResources(with(in.Resources))
	}
	for i := range found {
		if !otherImage(i) && !otherResources(i) {
			continue
		}
		return t.Derive(func(i int, c *v1.Container) {
			if otherImage(i) {
				c.Image = found[i].Image
			}
			if otherResources(i) {
				c.Resources = *found[i].Resources
			}
		}, t.Spec.Resources)
	}
	return t
}

func (k Codec) restoreSandbox(s *Status, found []*v1.ContainerStatus, rt *fakeruntime.Pod) {
	running := slices.ContainsFunc(found, func(c *v1.ContainerStatus) bool { return c.State.Running != nil })
	switch c := s.Conditions[SandboxReady]; {
	case running && c.State != False, c.State == True && s.PodIP.IsValid():
		rt.RestoreSandbox(fakeruntime.SandboxReady, s.PodIP)
	case sameReason(c.Why, stoppedSandbox), podspec.Terminal(s.Phase) && !sameReason(c.Why, noSandbox),
		slices.ContainsFunc(found, func(c *v1.ContainerStatus) bool { return c.ContainerID != "" }):
		rt.RestoreSandbox(fakeruntime.SandboxStopped, s.PodIP)
	}
	// A sandbox whose address was never reported is made again, and nobody can tell.
}

func (k Codec) restoreContainer(in *v1.ContainerStatus, spec *podspec.Container, rt *fakeruntime.Pod, stale bool) Container {
	c := Container{
		Terminated: k.termination(in.State.Terminated), Last: k.termination(in.LastTerminationState.Terminated),
		Restarts: in.RestartCount, Ready: in.Ready, Started: in.Started != nil && *in.Started,
	}
	past := fakeruntime.Past{ID: fakeruntime.ParseID(in.ContainerID), Spec: spec, Attempt: in.RestartCount, Exit: c.Terminated, Stale: stale}
	previous := c.Last
	switch {
	case in.State.Running != nil:
		past.StartedAt = k.Wall.Time(in.State.Running.StartedAt.Time)
		// Another simulator's status may leave this out.
		c.Started = c.Started || c.Ready
		past.Ready, past.Started = c.Ready, c.Started
	case c.Terminated != nil:
	case in.State.Waiting != nil:
		c.Waiting = &Reason{in.State.Waiting.Reason, in.State.Waiting.Message}
		// The newest instance is then the one that the last state tells of.
		past.Exit = c.Last
		previous = nil
	default:
		c.Waiting = ContainerCreating
	}
	if past.Exit != nil {
		past.StartedAt = past.Exit.StartedAt
	}
	if in.State.Running == nil && past.StartedAt == 0 {
		rt.RestoreCount(spec.Index, in.RestartCount)
		return c // it never ran, or was removed
	}
	if previous != nil && previous.StartedAt != 0 {
		rt.RestoreContainer(fakeruntime.Past{
			ID: previous.ID, Spec: spec, Attempt: max(0, past.Attempt-1), StartedAt: previous.StartedAt, Exit: previous, Stale: stale,
		})
	}
	c.Instance, c.Actuated = rt.RestoreContainer(past), spec
	return c
}

func (k Codec) termination(in *v1.ContainerStateTerminated) *fakeruntime.Termination {
	if in == nil {
		return nil
	}
	t := &fakeruntime.Termination{
		ID: fakeruntime.ParseID(in.ContainerID), Code: in.ExitCode, Reason: in.Reason, Message: in.Message,
		StartedAt: k.Wall.Time(in.StartedAt.Time), FinishedAt: k.Wall.Time(in.FinishedAt.Time),
	}
	if in.StartedAt.Unix() == 0 {
		t.StartedAt = fakeruntime.NeverStarted
	}
	return t
}
