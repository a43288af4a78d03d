package disturb

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Sample is one timing. If it has not finished, it is the time so far.
type Sample struct {
	time.Duration
	Unfinished bool
}

// Samples are what a round has shown.
type Samples struct {
	// Made counts the disturbances.
	Made  int
	Times map[scalereport.Measure][]Sample
}

func (s Samples) add(m scalereport.Measure, one Sample) { s.Times[m] = append(s.Times[m], one) }

func once(at *time.Time, now time.Time) {
	if at.IsZero() {
		*at = now
	}
}

// between returns the time from start to end, less an allowance. Two watches can deliver out of order, so it may come to zero.
func between(start, end, now time.Time, allowance time.Duration) Sample {
	s := Sample{Unfinished: end.IsZero()}
	if s.Unfinished {
		end = now
	}
	s.Duration = max(0, end.Sub(start)-allowance)
	return s
}

// window collects what happens during a round.
type window struct {
	trials []*trial
	// pods are those that were made in it.
	pods   []*pod
	outage *outage
	// mounting is the time that fixed timers may add to a pod's start.
	mounting time.Duration
	// calls are the times of the test's own mutating requests.
	calls []Sample
}

// attachCycles covers a claim that moves: the old node reports that it no longer uses the
// volume, and the new one that it does, each with its next status.
const attachCycles = 2 * 10 * time.Second

func (w *window) samples(now time.Time) Samples {
	all := Samples{Made: len(w.trials), Times: map[scalereport.Measure][]Sample{scalereport.MutatingCall: w.calls}}
	for _, tr := range w.trials {
		if s, timed := tr.reaction(now); timed {
			all.add(scalereport.Reaction, s)
		}
		if !tr.asked.IsZero() {
			all.add(scalereport.Convergence, between(tr.asked, tr.converged, now, 0))
		}
	}
	for _, p := range w.pods {
		// One that is deleted before it starts, or that has no node to run on, says nothing about start-up.
		if p.started.IsZero() && p.stage != podLive || w.outage != nil && w.outage.holdsUp(p) {
			continue
		}
		all.add(scalereport.PodStartup, p.startup(p.created, now, w.mounting))
		all.add(scalereport.Scheduling, between(p.created, p.bound, now, 0))
		if !p.bound.IsZero() {
			all.add(scalereport.NodeStartup, p.startup(p.bound, now, w.mounting))
		}
	}
	if w.outage != nil {
		all.Made = 1
		w.outage.addSamples(all, now)
	}
	return all
}

// lost reports whether so many samples are over an objective that no end of the round could save its p99.
func (s Samples) lost(planned int, objectives map[scalereport.Measure]time.Duration) bool {
	for measure, objective := range objectives {
		over := 0
		for _, one := range s.Times[measure] {
			if one.Duration > objective {
				over++
			}
		}
		if objective > 0 && over > max(planned, len(s.Times[measure]))/100 {
			return true
		}
	}
	return false
}
