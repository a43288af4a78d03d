package simtime

import "time"

// Ticker stands for a loop that fires at Phase and every Period before and
// after it. Nothing runs at its ticks: callers ask for the one that they need,
// so a loop with nothing to do costs nothing. With no Period it fires at once.
type Ticker struct {
	Phase  Time
	Period time.Duration
}

// AtOrAfter returns the first tick that is not before t.
func (k Ticker) AtOrAfter(t Time) Time {
	if k.Period == 0 || t == Never {
		return t
	}
	wait := k.Phase.Sub(t) % k.Period
	if wait < 0 {
		wait += k.Period
	}
	return t.Add(wait)
}

// After returns the first tick that is later than t, or t if there is no Period.
func (k Ticker) After(t Time) Time {
	if k.Period == 0 {
		return t
	}
	return k.AtOrAfter(t.Add(1))
}

// AtOrBefore returns the last tick that is not after t.
func (k Ticker) AtOrBefore(t Time) Time { return k.After(t).Add(-k.Period) }
