package disturb

import (
	"fmt"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Stall is the error of a load that has stopped on its way.
type Stall struct {
	Objects int
	// WaitsFor is who has the next move, and Why says how that shows.
	WaitsFor scalereport.Component
	Why      string
	// Explained is true if a pod's status gives the cause, which is then no matter of speed.
	Explained bool
}

func (s *Stall) Error() string { return fmt.Sprintf("%d objects stopped converging", s.Objects) }

// diagnose finds who holds up the units that have not converged.
func (t *tracker) diagnose() error {
	if t.pending == 0 {
		return fmt.Errorf("no unit of %s has an object that the next disturbance could be done to; check its target", t.workload.Test.Name)
	}
	s := &Stall{Objects: t.pending, WaitsFor: scalereport.Controller, Why: "objects waited for it, with no pod on its way"}
	for _, u := range t.units {
		if u.trial == nil {
			continue
		}
		if u.trial.unreadable != nil && s.WaitsFor == scalereport.Controller {
			s.Why = fmt.Sprintf("objects waited for it, or a condition of the test is wrong: %v", u.trial.unreadable)
		}
		for _, uid := range u.objects.uids() {
			switch p := t.pods[uid]; {
			case p == nil, p.stage == podLive && p.ready, p.stage >= podEnded:
			case p.trouble != "":
				// The nodes are the simulator's, and so is what their pods do.
				s.WaitsFor = scalereport.Simulator
				s.Why = fmt.Sprintf("pod %s cannot run on its nodes: %s", p.name, strings.TrimRight(p.trouble, ". "))
				s.Explained = true
				return s
			case p.node == "":
				s.WaitsFor = scalereport.Scheduler
				s.Why = fmt.Sprintf("pod %s was never given a node", p.name)
			case s.WaitsFor != scalereport.Scheduler:
				s.WaitsFor = scalereport.Simulator
				s.Why = fmt.Sprintf("pod %s neither became ready nor ended", p.name)
			}
		}
	}
	return s
}
