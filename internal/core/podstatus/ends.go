package podstatus

import (
	"slices"

	v1 "k8s.io/api/core/v1"
)

// ShowsOtherEnd reports whether theirs tells of the end of a container that ours lacks, or tells differently.
func ShowsOtherEnd(theirs, ours *v1.PodStatus) bool {
	own := containerStatuses(ours)
	for _, c := range containerStatuses(theirs) {
		end := c.State.Terminated
		if end == nil {
			end = c.LastTerminationState.Terminated
		}
		known := slices.ContainsFunc(own, func(o v1.ContainerStatus) bool {
			if o.Name != c.Name || o.RestartCount < c.RestartCount {
				return false
			}
			return isPast(&o, &c) || sameEnd(end, o.State.Terminated) || sameEnd(end, o.LastTerminationState.Terminated)
		})
		if end != nil && !known {
			return true
		}
	}
	return false
}

// CountEnds returns a number that grows whenever one of the pod's containers ends or is restarted.
func CountEnds(s *v1.PodStatus) (ends uint32) {
	for _, list := range [...][]v1.ContainerStatus{s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses} {
		for i := range list {
			c := &list[i]
			ends += 2 * uint32(c.RestartCount)
			if c.State.Terminated != nil || c.State.Waiting != nil && c.LastTerminationState.Terminated != nil {
				ends++
			}
		}
	}
	return ends
}

func containerStatuses(s *v1.PodStatus) []v1.ContainerStatus {
	return slices.Concat(s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses)
}

// isPast reports whether a container has gone on since an older status of it, and so may have forgotten the end in that.
func isPast(c, older *v1.ContainerStatus) bool {
	return c.RestartCount > older.RestartCount || c.RestartCount == older.RestartCount && older.State.Running != nil
}

func sameEnd(a, b *v1.ContainerStateTerminated) bool {
	return a != nil && b != nil && a.ContainerID == b.ContainerID && a.ExitCode == b.ExitCode && a.FinishedAt.Equal(&b.FinishedAt)
}
