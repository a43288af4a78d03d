package shell

import (
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// meter is what a sandbox has once its processes have done work that is worth remembering.
type meter struct {
	// work is what has been done since the last Settle.
	work    int
	account budget.Work
	// heldUntil is the end of the latest hold, and heldFor the length of all holds together.
	heldUntil simtime.Time
	heldFor   time.Duration
	// sessions are the consoles of the clients that have not gone yet.
	sessions []*console
}

func (s *Sandbox) metered() *meter {
	if s.meter == nil {
		s.meter = &meter{}
	}
	return s.meter
}

// Charge counts work that was done for the sandbox's processes.
func (s *Sandbox) Charge(work int) { s.metered().work += work }

// Unsettled returns the work since the last Settle.
func (s *Sandbox) Unsettled() time.Duration { return time.Duration(s.metered().work) }

// Waive forgets the work since the last Settle, though not that there was some.
func (s *Sandbox) Waive() {
	if s.meter != nil {
		s.meter.work = min(s.meter.work, 1)
	}
}

// Settle draws the work since the last call from the budgets, and reports whether there was any.
//
// A sandbox that has overdrawn them is held: nothing in it runs, and its sleeps last so much longer.
// So its scripts do what they would have done, in the same order, and only later.
func (s *Sandbox) Settle(now simtime.Time, g *budget.Group) bool {
	m := s.meter
	if m == nil || m.work == 0 {
		return false
	}
	resume := m.account.Settle(now, g, time.Duration(m.work))
	m.work = 0
	if from := max(now, m.heldUntil); resume > from {
		s.postpone(now, resume.Sub(from))
		m.heldUntil = resume
	}
	if m.account.IsNegligible() && len(m.sessions) == 0 && s.isDormant() {
		s.meter = nil // or each idle pod would keep one after its first probe
	}
	return true
}

func (s *Sandbox) isDormant() bool {
	for c := s.first; c != nil; c = c.next {
		if c.machine != nil {
			return false
		}
	}
	return true
}

// Release ends a hold early, for what has a deadline that no hold moves, such as a grace period.
// The work stays booked, so the sandbox's next hold is the longer for it.
func (s *Sandbox) Release(now simtime.Time) {
	if m := s.meter; m != nil && m.heldUntil > now {
		s.postpone(now, now.Sub(m.heldUntil))
		m.heldUntil = now
	}
}

// Held returns the length of all holds together, and the end of the latest, which may lie ahead.
func (s *Sandbox) Held() (total time.Duration, until simtime.Time) {
	if s.meter == nil {
		return 0, 0
	}
	return s.meter.heldFor, s.meter.heldUntil
}

// postpone moves all that the processes wait for by d. A negative d takes back part of the last move.
func (s *Sandbox) postpone(now simtime.Time, d time.Duration) {
	s.meter.heldFor += d
	var jobs []*job
	for c := s.first; c != nil; c = c.next {
		if c.machine == nil {
			continue
		}
		jobs = jobs[:0]
		for _, p := range c.machine.procs {
			if d < 0 && !p.postponed {
				continue
			}
			p.postponed = true
			p.wake = max(p.wake.Add(d), min(p.wake, now))
			if j := p.job; !slices.Contains(jobs, j) {
				jobs = append(jobs, j)
				j.ranAt = j.ranAt.Add(d)
				j.parkedUntil = j.parkedUntil.Add(d)
			}
		}
	}
}
