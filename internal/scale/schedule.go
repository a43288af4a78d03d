package scale

import (
	"math"
	"time"
)

// longestRound keeps rounds short, so that a window has enough of them to show their spread.
const longestRound = 7 * time.Second

// schedule divides a step's window into equal rounds.
type schedule struct {
	rounds int
	// Each round makes count disturbances, evenly over length.
	count  int
	length time.Duration
	// warmUp is the number of disturbances, at the same rate, that go before the rounds and are not measured.
	warmUp int
}

// newSchedule gives each round whole cycles of the test's disturbances, so that all rounds do the same work.
func (o *Options) newSchedule(load, cycle int) schedule {
	rounds := int((o.Window + longestRound - 1) / longestRound)
	wholeCycles := func(count float64) int { return cycle * max(1, int(math.Round(count/float64(cycle)))) }
	switch {
	case o.Test.FailsNodes:
		return schedule{rounds: 1, count: 1, length: o.Window}
	case o.Disturbed > 0:
		total := int(math.Ceil(o.Disturbed*float64(load) - 1e-9))
		if rounds == 1 || total < rounds*cycle {
			return schedule{rounds: 1, count: total, length: o.Window}
		}
		return schedule{rounds: rounds, count: wholeCycles(float64(total) / float64(rounds)), length: o.Window / time.Duration(rounds)}
	}
	total := o.Rate * o.Window.Seconds()
	s := schedule{count: wholeCycles(total / float64(rounds))}
	s.rounds = min(rounds, max(1, int(math.Round(total/float64(s.count)))))
	s.length = time.Duration(float64(s.count) / o.Rate * float64(time.Second))
	s.warmUp = wholeCycles(float64(s.count) / 3)
	return s
}

// restLength returns for how long idleness is measured at a time. That is whole periods of
// a resync, since a part of one holds all of its burst of work or none, and the rounds would get the error.
func restLength(window, resync time.Duration) time.Duration {
	// The reading is scaled up to a round's length, and with it any chance work that a moment happens to hold.
	const shortest, longest = 2 * time.Second, 15 * time.Second
	length := min(max(window/8, shortest), longest)
	if resync == 0 {
		return length
	}
	periods := max(1, length/resync)
	return periods * resync
}

// rate is in disturbances a second.
func (s schedule) rate() float64 {
	if s.length == 0 {
		return 0
	}
	return math.Round(1000*float64(s.count)/s.length.Seconds()) / 1000
}
