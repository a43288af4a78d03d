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
func (w *Worker) noteStart(next *podstatus.Status) {
	if !w.reported || w.status.Phase != v1.PodPending || next.Phase != v1.PodRunning || w.state != syncing {
		return
	}
	r := w.rt.Runtime()
	if r.Starts == nil {
		r.Starts = &usage.Starts{}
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
