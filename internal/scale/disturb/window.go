package disturb

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// window collects what happens while a round is measured.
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

// Sample is one timing. If it has not finished, it is the time so far.
type Sample struct {
	time.Duration
	Unfinished bool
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

func once(at *time.Time, now time.Time) {
	if at.IsZero() {
		*at = now
	}
}

type times map[scalereport.Measure][]Sample

func (s times) add(m scalereport.Measure, one Sample) { s[m] = append(s[m], one) }

func (w *window) samples(now time.Time) times {
	all := times{scalereport.MutatingCall: w.calls}
	for _, tr := range w.trials {
		if s, ok := tr.reaction(now); ok {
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
		if all.add(scalereport.Scheduling, between(p.created, p.bound, now, 0)); !p.bound.IsZero() {
			all.add(scalereport.NodeStartup, p.startup(p.bound, now, w.mounting))
		}
	}
	if w.outage != nil {
		w.outage.addSamples(all, now)
	}
	return all
}

// lost reports whether so many samples are over the objective that no end of the round could save the p99.
func lost(list []Sample, planned int, objective time.Duration) bool {
	over := 0
	for _, s := range list {
		if s.Duration > objective {
			over++
		}
	}
	return objective > 0 && over > max(planned, len(list))/100
}
