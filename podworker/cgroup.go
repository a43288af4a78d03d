package podworker

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
)

// shownResources returns the pod-level resources. Once the API says that the
// pod runs, a kubelet reads them back from its cgroup.
// It mirrors convertToAPIPodLevelResourcesStatus in pkg/kubelet/kubelet_pods.go.
func (w *Worker) shownResources() *v1.ResourceRequirements {
	if w.resuming && w.status.Template == w.rt.Template {
		return w.status.Resources
	}
	if !w.known().shownRunning && w.rt.Spec.Phase != v1.PodRunning {
		return w.rt.Template.Effective
	}
	switch state := w.cgroup(); {
	case state == cgroupIntact, w.status.Phase == v1.PodRunning:
		// Where there is nothing to read, a status of a running pod keeps what the one before it had.
		return w.actuated.CgroupWhile(w.rt.Template)
	case state == cgroupThrottled:
		return w.unlessShown(w.rt.Template.WithoutShares())
	default:
		return w.unlessShown(w.rt.Template.WithoutCgroup())
	}
}

// unlessShown returns the status's own resources if they are the same, since statuses compare those by identity.
func (w *Worker) unlessShown(resources *v1.ResourceRequirements) *v1.ResourceRequirements {
	if equality.Semantic.DeepEqual(resources, w.status.Resources) {
		return w.status.Resources
	}
	return resources
}

type cgroupState uint8

const (
	cgroupIntact cgroupState = iota
	cgroupThrottled
	cgroupGone
)

// cgroup returns what is left of the pod's. The housekeeping may get to that of a stopped pod before its last sync.
// It removes it, or takes its share of the CPU away if the volumes are still there.
// It mirrors cleanupOrphanedPodCgroups in pkg/kubelet/kubelet_pods.go.
func (w *Worker) cgroup() cgroupState {
	switch {
	case w.profile().SettledOnly:
		return cgroupIntact
	case !w.mounted && w.lostPower():
		// Only a sync that gets as far as the volumes makes it again.
		return cgroupGone
	case w.state != terminated:
		return cgroupIntact
	}
	unmountedAt := w.known().unmountedAt
	switch visit := w.host.Loops().Housekeeping.AtOrBefore(w.now - 1); {
	case visit >= unmountedAt:
		return cgroupGone
	case visit >= unmountedAt.Add(-w.unmountTime()):
		return cgroupThrottled
	default:
		return cgroupIntact
	}
}

// lostPower reports whether a reboot has ended the pod's containers.
func (w *Worker) lostPower() bool {
	for i := range w.rt.Template.Containers {
		if c := w.rt.Slot(i).Current; c != nil && c.Exit != nil && c.Exit.Reason == fakeruntime.LostPower {
			return true
		}
	}
	return false
}
