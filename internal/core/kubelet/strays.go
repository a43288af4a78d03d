package kubelet

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// No kubelet does what this file does. A stranger's pod that tolerates every
// taint can be scheduled to a simulated node, and its owner would take its
// status for the truth. Such a pod is held: it gets an event, and no status.

const (
	notMeantForSimulation = "SimulatedNode"
	// reviewPeriod also keeps a held pod's event from expiring.
	reviewPeriod = time.Minute
)

// strayed reports whether a pod is to be held. One that has begun to run never is.
func (a *admission) strayed(p *pod) bool {
	return p.scheduled && p.allocated == nil && !p.api.OfDaemonSet &&
		a.node.group.RealNodes.Strayed(&p.api.Template.Spec, a.node.kubelet.heard)
}

func (a *admission) hold(p *pod) {
	p.queueing = held
	p.Record(event.Event{
		Warning: true, Reason: notMeantForSimulation,
		Message: "Not starting the pod: node " + a.node.name + " is simulated, and the pod tolerates its taint only by a wildcard. " + nodespec.StrayCure,
	})
	a.reviewAt = min(a.reviewAt, a.node.now.Add(reviewPeriod))
}

// review queues the held pods again. A new version of one is queued as it comes.
func (a *admission) review() {
	a.reviewAt = simtime.Never
	for _, p := range a.node.pods {
		if p.queueing == held {
			a.add(p)
		}
	}
}
