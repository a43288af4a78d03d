package kubelet

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// A process goes on writing statuses until it sees that another has claimed its
// Node, and its last writes may arrive after the other has listed the pods. An
// end that it has reported must stand. So an end is only written over a version that
// its writer has seen. For a while the new process writes everything in that way, and
// starts afresh from a version that tells it of an end.

// overlap is for how long after a takeover writes of the earlier process are expected.
const overlap = time.Minute

// contested reports whether the earlier process may still write the pod's status.
func (p *pod) contested() bool {
	takenOver := p.node.runtime.TakenOver
	return p.api.Created <= takenOver && p.node.now < takenOver.Add(overlap)
}

// newestVersion returns the pod's resource version, or that of our last write if the watch has yet to show it.
func (p *pod) newestVersion() uint64 { return max(p.api.ResourceVersion, p.delivery.awaited) }

// precondition returns the resource version that the write of a status is to insist on, or 0.
func (p *pod) precondition(status *v1.PodStatus) uint64 {
	if !p.contested() && podstatus.CountEnds(status) == p.delivery.ends {
		return 0
	}
	return p.newestVersion()
}

// overtakenBy reports whether a new version of the pod has an end of a container that the earlier process reported.
func (p *pod) overtakenBy(in request.Pod) bool {
	if !p.contested() || p.existence != inAPI || in.ResourceVersion <= p.newestVersion() {
		return false
	}
	status := p.seed
	if p.worker != nil {
		status = p.worker.Status()
	}
	return podstatus.ShowsOtherEnd(in.Status, p.codec().Render(status))
}

// conflicted follows a write whose precondition failed. It is sent again as soon as the newer version is here.
func (p *pod) conflicted(written *request.PodStatus) {
	p.delivery.stale = true
	if p.api.ResourceVersion > written.IfVersion {
		p.retryStale()
	}
}

func (p *pod) retryStale() {
	if p.delivery.stale && p.worker != nil && p.existence == inAPI {
		p.delivery.stale = false
		p.Published()
	}
}
