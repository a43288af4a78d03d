package podstatus

import (
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// lastExit returns the exit that the container is in, or is waiting after.
func (c *Container) lastExit() *fakeruntime.Termination {
	if c.Waiting != nil {
		return c.Last
	}
	return c.Terminated
}

// ComputePhase derives the phase from the containers. Once the pod is stopped,
// restart policies count for nothing and exit codes alone decide. initialized
// says that a regular container exists in the current sandbox.
// It mirrors getPhase in pkg/kubelet/kubelet_pods.go.
func (s *Status) ComputePhase(stopped, initialized bool) v1.PodPhase {
	var pending, running, restarts, failed bool
	for i := range s.Containers {
		c, spec := &s.Containers[i], &s.Template.Containers[i]
		exit := c.lastExit()
		again := exit != nil && (spec.RestartsAfter(exit.Code) || exit.Reason == RestartingAll)
		neverRan := c.Waiting != nil && exit == nil
		switch spec.Kind {
		case podspec.Init:
			if exit != nil && exit.Code != 0 && !again {
				return v1.PodFailed
			}
			pending = pending || exit == nil
		case podspec.Sidecar:
			pending = pending || neverRan || c.Running() && !c.Started && !initialized
			running = running || c.Running()
		case podspec.Regular:
			pending = pending || neverRan
			running = running || c.Running()
			// One that waits has not succeeded, whatever its last exit code.
			restarts = restarts || again
			failed = failed || exit != nil && (exit.Code != 0 || c.Waiting != nil)
		case podspec.Ephemeral:
		}
	}
	switch {
	case pending:
		return v1.PodPending
	case running, restarts && !stopped:
		return v1.PodRunning
	case failed:
		return v1.PodFailed
	default:
		return v1.PodSucceeded
	}
}

var vanished = &fakeruntime.Termination{
	Code: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
}

// Terminate makes the last status of a pod whose worker has finished: what was
// due to run and did not is marked as lost, and the phase is terminal.
// passedInit says whether the regular containers were due.
// It mirrors TerminatePod in pkg/kubelet/status/status_manager.go.
func (s *Status) Terminate(passedInit bool) {
	if !podspec.Terminal(s.Phase) {
		s.Phase = v1.PodFailed
	}
	if len(s.Containers) == 0 {
		return
	}
	reached := min(1, s.Template.Inits)
	for i := range s.Template.Inits {
		if c := &s.Containers[i]; c.Waiting == nil || c.Last != nil {
			reached = i + 1
		}
	}
	due := [][]Container{s.Containers[:reached]}
	if passedInit {
		due = append(due, s.regular())
	}
	for _, list := range due {
		for i := range list {
			if c := &list[i]; c.Terminated == nil {
				c.Waiting, c.Terminated = nil, vanished
			}
		}
	}
}

// PassedInit reports whether the init containers have let the regular ones run.
// It mirrors hasPodInitialized in pkg/kubelet/status/status_manager.go.
func (s *Status) PassedInit() bool {
	if s.Template.Inits == 0 {
		return true
	}
	for _, c := range s.regular() {
		if c.Waiting == nil || c.Last != nil {
			return true
		}
	}
	last := s.Template.Inits - 1
	c := &s.Containers[last]
	if s.Template.Containers[last].Kind == podspec.Sidecar {
		return c.Running() && c.Started
	}
	return c.Last != nil && c.Last.Code == 0 || c.Terminated != nil && c.Terminated.Code == 0
}

// Fail marks a pod that its kubelet has decided to stop. The reason lasts only
// if the containers' exit codes then give the same phase.
func (s *Status) Fail(reason, message, disruption string) {
	s.Phase, s.Verdict = v1.PodFailed, &Reason{reason, message}
	if disruption != "" {
		s.Disruption = &Reason{v1.PodReasonTerminationByKubelet, disruption}
	}
}
