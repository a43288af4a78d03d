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
	// readAt is the time of the last Sync.
	readAt Time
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
	w.readAt = now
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

// Time is the inverse of Stamp. After a step back the wall clock shows some
// times twice; Time returns the last of them that has already come.
func (w *Wall) Time(stamp time.Time) Time {
	if len(w.steps) == 0 || stamp.IsZero() {
		return From(stamp)
	}
	until := w.readAt.Add(minStep)
	for _, s := range slices.Backward(w.steps) {
		if t := From(stamp).Add(-s.skew); s.since.Truncate() <= t && t < until {
			return max(t, s.since) // the API cuts stamps to seconds
		}
		until = s.since
	}
	if t := From(stamp); t < until {
		return t
	}
	// The clock has never shown it: it is still to come, or was stepped over.
	return From(stamp).Add(-w.steps[len(w.steps)-1].skew)
}
