package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// sure is the number of standard deviations from which a function's rise is no accident among a few hundred functions.
	sure = 4
	// probable is enough where another witness has shown that something rose.
	probable = 2.5
	// weighty is the part of all CPU that a rise must make up, if it is only probable. Among many small functions one always is.
	weighty = 0.09
	// enoughSamples in a CPU profile show a function that adds a tenth.
	enoughSamples = 100
	// wobble is how much a function's share changes by itself, as caches and contention do.
	wobble = 1.3
	// mostFunctions are listed in a report.
	mostFunctions = 5
)

// pair is one kind of profile of two steps. Its methods work on nil, which shows nothing.
type pair struct {
	from, to *tally
	// slowdown is how many times as long the same work took in the second.
	slowdown float64
}

func newPair(from, to *tally) *pair {
	if from == nil || to == nil {
		return nil
	}
	return &pair{from: from, to: to, slowdown: 1}
}

// view chooses tally.self or tally.under.
type view func(*tally) map[place]float64

func self(t *tally) map[place]float64  { return t.self }
func under(t *tally) map[place]float64 { return t.under }

// values returns what a place took for a disturbance in each step, as it was measured.
func (p *pair) values(v view, at place) (from, to float64) {
	if p == nil {
		return 0, 0
	}
	return v(p.from)[at] * p.from.weight, v(p.to)[at] * p.to.weight
}

// gain returns what a place has added, at the machine's first speed, as a part of all that the first step took.
func (p *pair) gain(v view, at place) float64 {
	if p == nil {
		return 0
	}
	from, to := p.values(v, at)
	return (to/p.slowdown - from) / (p.from.total * p.from.weight)
}

// rose reports whether a place has gained more than sampling and wobble explain. The square root
// of a count of samples has a standard deviation of one half, whatever the count.
func (p *pair) rose(v view, at place, deviations float64) bool {
	if p == nil {
		return false
	}
	expected := wobble * p.slowdown * p.from.weight / p.to.weight
	excess := math.Sqrt(v(p.to)[at]) - math.Sqrt(expected*v(p.from)[at])
	return excess > deviations*math.Sqrt(1+expected)/2
}

func (p *pair) reversed() *pair {
	if p == nil {
		return nil
	}
	return &pair{from: p.to, to: p.from, slowdown: 1 / p.slowdown}
}

// risen returns the gain of the controller's own functions that rose by so many standard deviations.
func (p *pair) risen(deviations float64) float64 {
	if p == nil {
		return 0
	}
	var together, widest float64
	for at := range p.to.under {
		if at.own && p.rose(self, at, deviations) {
			together += p.gain(self, at)
		}
		// A rise may be spread so thinly that only a caller shows it.
		if at.own && p.rose(under, at, deviations) {
			widest = max(widest, p.gain(under, at))
		}
	}
	return max(together, widest)
}

// shift is how the profiles differ from one step to another.
type shift struct{ cpu, bytes *pair }

// newShift compares two steps. Unless they ran side by side, it takes the machine's change of speed
// from the work that has no code of the controller in it, and is the same for each disturbance.
func newShift(from, to *scalereport.Cost, sideBySide bool) shift {
	s := shift{
		cpu:   newPair(newTally(from.Profiles.CPU, cpuSamples, from.Disturbances()), newTally(to.Profiles.CPU, cpuSamples, to.Disturbances())),
		bytes: newPair(newTally(from.Profiles.Heap, allocSamples, from.Disturbances()), newTally(to.Profiles.Heap, allocSamples, to.Disturbances())),
	}
	if p := s.cpu; p != nil && !sideBySide && min(p.from.ballast, p.to.ballast) >= enoughSamples/4 {
		p.slowdown = p.to.ballast * p.to.weight / (p.from.ballast * p.from.weight)
	}
	return s
}

func (s shift) reversed() shift { return shift{cpu: s.cpu.reversed(), bytes: s.bytes.reversed()} }

// telling reports whether the CPU profiles would have shown a function that rose.
func (s shift) telling() bool {
	return s.cpu != nil && min(s.cpu.from.total, s.cpu.to.total) >= enoughSamples
}

// net returns the part by which the controller's own functions have raised its CPU. One that was only renamed adds nothing.
func (s shift) net(deviations float64) float64 {
	return s.cpu.risen(deviations) - s.cpu.reversed().risen(probable)
}

// score ranks places. Allocations count too, since their collection is charged to nobody, and since they are samples of their own.
func (s shift) score(v view, at place) float64 {
	const bytesWorth = 0.1
	return s.cpu.gain(v, at) + bytesWorth*s.bytes.gain(v, at)
}

// ranked returns the places that have gained, the greatest first.
func (s shift) ranked(v view, keep func(place) bool) []place {
	all := map[place]float64{}
	for _, p := range []*pair{s.cpu, s.bytes} {
		if p != nil {
			maps.Copy(all, v(p.to))
		}
	}
	maps.DeleteFunc(all, func(at place, _ float64) bool { return s.score(v, at) <= 0 || !keep(at) })
	return slices.SortedFunc(maps.Keys(all), func(a, b place) int {
		return cmp.Or(cmp.Compare(s.score(v, b), s.score(v, a)), cmp.Compare(a.function, b.function))
	})
}

// functions returns those that account for a rise, the greatest first.
func (s shift) functions() []scalereport.FunctionChange {
	rising := func(v view, own bool) []place {
		return s.ranked(v, func(at place) bool {
			probably := s.cpu.rose(v, at, probable) && s.cpu.gain(v, at) >= weighty
			return at.own == own && (probably || s.cpu.rose(v, at, sure) || s.bytes.rose(v, at, sure))
		})
	}
	// A function that makes up less of its caller's rise is only one of many under it.
	const goodPart = 0.2
	found := rising(self, true)
	callers := rising(under, true)
	if len(callers) > 0 && (len(found) == 0 || s.score(self, found[0]) < goodPart*s.score(under, callers[0])) {
		return s.describe(under, s.narrowest(callers))
	}
	if len(found) == 0 {
		found = rising(self, false)
	}
	const mentionFrom = 0.03
	if len(found) > 0 {
		least := mentionFrom * s.score(self, found[0])
		found = slices.DeleteFunc(found, func(at place) bool { return s.score(self, at) < least })
	}
	return s.describe(self, found[:min(len(found), mostFunctions)]...)
}

// narrowest returns the innermost of the ranked callers that still holds most of the rise. That is the one that takes the least.
func (s shift) narrowest(callers []place) place {
	const most = 0.6
	least := most * s.score(under, callers[0])
	callers = slices.DeleteFunc(callers, func(at place) bool { return s.score(under, at) < least })
	p := cmp.Or(s.cpu, s.bytes)
	return slices.MinFunc(callers, func(a, b place) int {
		return cmp.Or(cmp.Compare(p.to.under[a], p.to.under[b]), cmp.Compare(p.to.depth[b], p.to.depth[a]))
	})
}

func (s shift) describe(v view, all ...place) (changes []scalereport.FunctionChange) {
	for _, at := range all {
		change := scalereport.FunctionChange{Name: at.function}
		change.CPUSeconds[0], change.CPUSeconds[1] = s.cpu.values(v, at)
		change.AllocatedBytes[0], change.AllocatedBytes[1] = s.bytes.values(v, at)
		changes = append(changes, change)
	}
	return changes
}
