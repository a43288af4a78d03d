// Package simtime is the core's notion of time: a number that the caller
// supplies, so that the same code runs on the wall clock and on a simulated one.
package simtime

import (
	"math"
	"time"
)

// Time is nanoseconds since the Unix epoch on a clock that never steps.
// The zero Time means "not set".
type Time int64

const (
	// Never is later than every Time: the deadline of something that has none.
	Never Time = math.MaxInt64
	// Forever is the Duration that leads to Never.
	Forever time.Duration = math.MaxInt64
)

// From converts a time.Time. One before the epoch, such as the zero value, is
// not set; one after the year 2262 is Never. The API allows both.
func From(t time.Time) Time {
	return Time(max(0, t.Sub(time.Unix(0, 0))))
}

// Add returns t+d. It saturates at Never, because users write "sleep 1e18".
func (t Time) Add(d time.Duration) Time {
	if t == Never || d > 0 && t > Never-Time(d) {
		return Never
	}
	return t + Time(d)
}

// Sub returns t-u.
func (t Time) Sub(u Time) time.Duration { return time.Duration(t - u) }

// Truncate cuts t to whole seconds, as the API does.
func (t Time) Truncate() Time { return t - t%Time(time.Second) }

// Std converts t to UTC, and keeps its zero value zero.
func (t Time) Std() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(t)).UTC()
}

// Seconds converts a count of seconds from a pod spec, saturating at Forever.
func Seconds(n int64) time.Duration {
	const most = int64(Forever / time.Second)
	if n > most {
		return Forever
	}
	return time.Duration(max(n, -most)) * time.Second
}
