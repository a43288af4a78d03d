package kubelet

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// overBudget is the reason of the event that says what a pod has lost to the simulator's memory budget.
const overBudget = "SimulatorOverBudget"

// WakePod asks for a step of a pod that another has had an effect on. The node's Step must follow.
func (n *Node) WakePod(now simtime.Time, uid types.UID) {
	if p := n.byUID[uid]; p != nil {
		n.timers.Set(p, now)
	}
}

func (p *pod) reportLosses() {
	for _, loss := range p.runtime.TakeLosses() {
		p.Record(event.Event{Warning: true, Reason: overBudget, Message: "The pod keeps more memory than kubeletsim has for it, so " + loss})
	}
}
