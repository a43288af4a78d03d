package budget

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// bucket is a token bucket that can be overdrawn. Its zero value is full.
type bucket struct{ fullAt simtime.Time }

// take returns the time from which the work is paid for. Those who take later wait behind it.
func (b *bucket) take(now simtime.Time, work, rate, burst time.Duration) simtime.Time {
	earnedIn := func(work time.Duration) time.Duration {
		return time.Duration(float64(work) / float64(rate) * float64(time.Second))
	}
	b.fullAt = max(b.fullAt, now).Add(earnedIn(work))
	return max(now, b.fullAt.Add(-earnedIn(burst)))
}

// Work is one pod's account of work. Its zero value owes nothing.
type Work struct {
	// debt is the work beyond FreeRate that is not booked yet, as of settledAt.
	debt      time.Duration
	settledAt simtime.Time
	own       bucket
	// paidAt is when the last booking is paid for.
	paidAt simtime.Time
}

// Settle takes the work that the pod has just done, and returns when the pod may go on.
//
// A pod waits for its previous booking, and not for the one that it makes now. So busy pods take
// turns, and a pod that needs less than one turn in each round never waits, however busy the others are.
func (w *Work) Settle(now simtime.Time, g *Group, work time.Duration) (resume simtime.Time) {
	if now > w.settledAt {
		earned := now.Sub(w.settledAt) / (time.Second / FreeRate)
		w.debt = max(0, w.debt-earned)
		w.settledAt = now
	}
	w.debt += work
	if w.debt < quantum {
		return now
	}
	resume = max(now, w.paidAt)
	parts := time.Duration(g.parts())
	byPod := w.own.take(now, w.debt, PodRate, PodBurst)
	byGroup := g.work.take(now, w.debt, ProcessRate/parts, ProcessBurst/parts)
	w.paidAt = max(byPod, byGroup)
	g.done += w.debt
	w.debt = 0
	return resume
}

// IsNegligible reports whether the account may be dropped: it has never booked, and owes less than a probe costs in any case.
func (w *Work) IsNegligible() bool { return w.paidAt == 0 && w.debt < 10*time.Microsecond }
