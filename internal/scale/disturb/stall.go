package disturb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Stall is the error of a load that has stopped on its way.
type Stall struct {
	copies int
	// WaitsFor is who has the next move, and Why says how that shows.
	WaitsFor scalereport.Component
	Why      string
	// Explained is true if a pod's status gives the cause, which is then no matter of speed.
	Explained bool
}

func (s *Stall) Error() string { return fmt.Sprintf("%d objects stopped converging", s.copies) }

// Unanswered is the error of a request that an overloaded API server never carried out.
type Unanswered struct{ Err error }

func (u *Unanswered) Error() string { return u.Err.Error() }

// diagnose finds who holds up the copies that have not converged.
func (t *tracker) diagnose() *Stall {
	s := &Stall{copies: len(t.pending), WaitsFor: scalereport.Controller}
	for _, u := range slices.SortedFunc(maps.Keys(t.pending), func(a, b *unit) int { return a.index - b.index }) {
		if s.Why == "" {
			s.Why = fmt.Sprintf("copy %d waited for it after %s, with no pod on its way", u.index, u.trial.move.Name)
			if u.trial.trouble != nil {
				s.Why += " (" + usertext.Excerpt(u.trial.trouble.Error(), 200) + ")"
			}
		}
		for _, p := range u.pods {
			switch {
			case p.stage == podLive && !p.firstReady.IsZero() && p.trouble == "":
			case p.trouble != "":
				// The nodes are the simulator's, and so is what their pods do.
				s.WaitsFor = scalereport.Simulator
				s.Why = fmt.Sprintf("pod %s cannot run on its nodes: %s", p.name, strings.TrimRight(p.trouble, ". "))
				s.Explained = true
				return s
			case p.node == "":
				s.WaitsFor = scalereport.Scheduler
				s.Why = fmt.Sprintf("pod %s was never given a node", p.name)
			case p.stage < podEnded && s.WaitsFor != scalereport.Scheduler:
				s.WaitsFor = scalereport.Simulator
				s.Why = fmt.Sprintf("pod %s neither became ready nor ended", p.name)
			}
		}
	}
	return s
}
