package analysis

import (
	"cmp"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Heaviest returns the controller's own functions that took the most, each with the libraries that it calls.
func Heaviest(profiles scalereport.Profiles) []scalereport.FunctionCost {
	const most = 10
	sinceNothing := func(data []byte, sampleType string) *pair {
		t := newTally(data, sampleType, 1)
		if t == nil {
			return nil
		}
		return newPair(&tally{total: t.total, weight: t.weight}, t)
	}
	s := shift{cpu: sinceNothing(profiles.CPU, cpuSamples), bytes: sinceNothing(profiles.Heap, allocSamples)}
	own := s.ranked(self, func(at place) bool { return at.own })
	costs := []scalereport.FunctionCost{}
	for _, f := range s.describe(self, own[:min(len(own), most)]...) {
		costs = append(costs, scalereport.FunctionCost{Name: f.Name, CPUSeconds: f.CPUSeconds[1], AllocatedBytes: f.AllocatedBytes[1]})
	}
	slices.SortStableFunc(costs, func(a, b scalereport.FunctionCost) int { return cmp.Compare(b.CPUSeconds, a.CPUSeconds) })
	return costs
}
