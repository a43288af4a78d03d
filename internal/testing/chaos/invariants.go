package chaos

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

func isRunning(c v1.ContainerStatus) bool { return c.State.Running != nil }

// breach returns the promise of a kubelet that one write to a pod breaks, or "".
func breach(before, after *v1.Pod) string {
	was, is := &before.Status, &after.Status
	switch {
	case podspec.Terminal(was.Phase) && is.Phase != was.Phase:
		return "a terminal phase changed"
	case podspec.Terminal(is.Phase) && slices.ContainsFunc(scenario.AllContainers(is), isRunning):
		return "a container runs in a terminal pod"
	case was.StartTime != nil && !was.StartTime.Equal(is.StartTime):
		return "the start time changed"
	case is.ObservedGeneration < was.ObservedGeneration || is.ObservedGeneration > after.Generation:
		return "the observed generation fell, or is ahead"
	}
	for _, old := range scenario.AllContainers(was) {
		for _, c := range scenario.AllContainers(is) {
			if c.Name == old.Name && c.RestartCount < old.RestartCount {
				return "the restart count of " + c.Name + " fell"
			}
			if c.Name == old.Name && endChanged(old, c) {
				return "the end of an instance of " + c.Name + " changed"
			}
		}
	}
	for _, c := range is.ContainerStatuses {
		if c.Ready && !isRunning(c) {
			return c.Name + " is ready and does not run"
		}
		if init := unfinishedInit(after, c.State.Running); init != "" {
			return c.Name + " started before " + init + " had ended"
		}
	}
	return ""
}

// endChanged reports whether two statuses of a container disagree about an instance that the first shows as ended.
func endChanged(before, after v1.ContainerStatus) bool {
	ends := func(c v1.ContainerStatus) []*v1.ContainerStateTerminated {
		both := []*v1.ContainerStateTerminated{c.State.Terminated, c.LastTerminationState.Terminated}
		return slices.DeleteFunc(both, func(end *v1.ContainerStateTerminated) bool { return end == nil || end.ContainerID == "" })
	}
	for _, was := range ends(before) {
		if isRunning(after) && after.ContainerID == was.ContainerID {
			return true
		}
		for _, is := range ends(after) {
			if is.ContainerID == was.ContainerID && (is.ExitCode != was.ExitCode || !is.FinishedAt.Equal(&was.FinishedAt)) {
				return true
			}
		}
	}
	return false
}

func unfinishedInit(pod *v1.Pod, running *v1.ContainerStateRunning) string {
	for i, c := range pod.Status.InitContainerStatuses {
		policy, exit := pod.Spec.InitContainers[i].RestartPolicy, c.State.Terminated
		if running == nil || policy != nil && *policy == v1.ContainerRestartPolicyAlways {
			continue
		}
		if exit == nil || exit.ExitCode != 0 || running.StartedAt.Before(&exit.FinishedAt) {
			return c.Name
		}
	}
	return ""
}
