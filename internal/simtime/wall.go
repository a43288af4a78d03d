package simtime

import (
	"slices"
	"time"
)

// Wall translates between Time and the wall clock, which can step. Timers run
// on Time, so a step neither fires nor stalls them; timestamps in the API
// follow the wall clock, and one that was written before a step stays as it
// was. The zero Wall has never stepped.
type Wall struct {
	steps []step
}

type step struct {
	since Time
	skew  time.Duration
}

// minStep keeps clock-reading noise and NTP's slewing from counting as steps.
const minStep = 2 * time.Second

// Sync takes a reading of both clocks, and returns by how much the wall clock
// has stepped since the last one, if it has.
func (w *Wall) Sync(now Time, wall time.Time) time.Duration {
	change := wall.Sub(w.Stamp(now))
	if change.Abs() < minStep {
		return 0
	}
	// Whole seconds, so that a Time cut to seconds stays so on the wall.
	w.steps = append(w.steps, step{since: now, skew: wall.Sub(now.Std()).Round(time.Second)})
	return change
}

// Stamp returns what the wall clock showed at t.
func (w *Wall) Stamp(t Time) time.Time {
	for _, s := range slices.Backward(w.steps) {
		if t >= s.since {
			return t.Add(s.skew).Std()
		}
	}
	return t.Std()
}

// Time is the inverse of Stamp.
func (w *Wall) Time(stamp time.Time) Time {
	for _, s := range slices.Backward(w.steps) {
		if t := From(stamp).Add(-s.skew); !stamp.IsZero() && t >= s.since {
			return t
		}
	}
	return From(stamp)
}
