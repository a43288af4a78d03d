package podworker

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// noteStart precedes the publishing of a status. If it is the first to show that the pod has run, the kubelet's histograms get that.
// It mirrors ObservedPodOnWatch in pkg/kubelet/util/pod_startup_latency_tracker.go.
// It mirrors SyncPod in pkg/kubelet/kubelet.go.
func (w *Worker) noteStart(next *podstatus.Status) {
	hasRun := w.status.Phase == v1.PodPending && next.Phase == v1.PodRunning
	if w.state != syncing || podspec.Terminal(next.Phase) || w.reported && !hasRun {
		return
	}
	r := w.rt.Runtime()
	if r.Starts == nil {
		r.Starts = &usage.Starts{}
	}
	if !w.reported {
		// A kubelet also counts its first sync of each pod, which follows at once on seeing it.
		r.Starts.SinceSeen.Observe(0)
		return
	}
	total := w.now.Sub(w.rt.Spec.Created)
	excluded := time.Duration(w.pullMillis) * time.Millisecond
	for i := range min(next.Template.Inits, len(next.Containers)) {
		ended := next.Containers[i].Terminated
		if ended != nil && next.Template.Containers[i].Kind == podspec.Init {
			excluded += ended.FinishedAt.Sub(ended.StartedAt)
		}
	}
	r.Starts.SinceSeen.Observe(w.now.Sub(next.StartTime))
	r.Starts.SinceCreated.Observe(total)
	r.Starts.SLI.Observe(total - excluded)
}
