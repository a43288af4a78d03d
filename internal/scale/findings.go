package scale

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// findings are all that a step has seen, or its first part, the controller's start.
type findings struct {
	scalereport.Step
	// missed lists the objectives that failed, and trouble is what ended the step early.
	missed  []scalereport.Measure
	trouble error
	// slowestCall is the least that the p99 of the mutating calls can be. A histogram does not tell more.
	slowestCall float64
	// etcdShare is the part of the mutating calls' time that the API server waited for etcd.
	etcdShare float64
	// throttled is the number of the controller's requests that were in its rate limit, on average.
	throttled float64
	machine   cost.MachineLoad
	// budget is the controller's cores, or 0 for no bound. It shares the capacity with the other processes, unless it is apart.
	budget, capacity float64
	apart            bool
	// demand is the cores that the controller would need to keep up with the rate for good.
	demand float64
	// stateful is true if pods wait for the volume controllers.
	stateful bool
	profiles map[string][]byte
}

func newFindings(load int, options *Options) *findings {
	return &findings{
		Step:     scalereport.Step{Load: load, Latencies: map[scalereport.Measure]scalereport.Latency{}, Usage: map[scalereport.Component]scalereport.Usage{}},
		machine:  cost.MachineLoad{MemoryLeft: 1},
		budget:   float64(options.Budget.Cores),
		capacity: float64(options.Budget.Shared()),
		apart:    options.Budget.Apart(),
		profiles: map[string][]byte{},
	}
}

// adopt takes over what was seen during the start, for a step that got no further.
func (f *findings) adopt(start *findings) {
	maps.Copy(f.Latencies, start.Latencies)
	f.Usage = start.Usage
	f.QueueDepth = start.QueueDepth
	f.ThrottledShare = start.ThrottledShare
	f.MachineBusy = start.MachineBusy
	f.SimulatorLag = start.SimulatorLag
	f.slowestCall = start.slowestCall
	f.etcdShare = start.etcdShare
	f.throttled = start.throttled
	f.machine = start.machine
}

func (f *findings) judge(objectives map[scalereport.Measure]time.Duration) {
	f.missed = nil
	f.Missed = nil
	for _, m := range scalereport.Judged {
		l := f.Latencies[m]
		most := objectives[m].Seconds()
		missed := l.P99 > most
		if l.P99Is != "" {
			// Only the mutating calls are judged by a histogram. They have missed if their whole bucket is too slow.
			missed = f.slowestCall >= most
		}
		if most > 0 && missed {
			f.missed = append(f.missed, m)
			f.Missed = append(f.Missed, fmt.Sprintf("%s took %s at p99, and may take %s", m.Title(), f.p99(m), scalereport.Seconds(most)))
		}
	}
	// Short rounds would hide that, since each ends with time to work off what is left.
	if f.overBudget() {
		f.Missed = append(f.Missed, fmt.Sprintf("the controller needs %.2f cores to keep up, and has %.0f", f.demand, f.budget))
	}
	if death, ok := errors.AsType[*Death](f.trouble); ok {
		f.Missed = append(f.Missed, fmt.Sprintf("%s died (%s)", death.Component.Title(), death.How))
	} else if f.trouble != nil {
		f.Missed = append(f.Missed, f.trouble.Error())
	}
	f.Passed = f.Missed == nil
}

// p99 words a measure that was too slow.
func (f *findings) p99(m scalereport.Measure) string {
	if m == scalereport.MutatingCall && f.Latencies[m].P99Is != "" {
		return "over " + scalereport.Seconds(f.slowestCall)
	}
	l := f.Latencies[m]
	if l.Unfinished > 0 {
		l.P99Is = scalereport.Over
	}
	return p99Of(l)
}

func (f *findings) misses(measures ...scalereport.Measure) bool {
	return slices.ContainsFunc(measures, func(m scalereport.Measure) bool { return slices.Contains(f.missed, m) })
}

func (f *findings) overBudget() bool { return f.budget > 0 && f.demand > f.budget }

// crowded reports whether other programs took a good part of the cores that were kept for the controller.
func (f *findings) crowded() bool {
	const noticeable = 0.3
	usage, known := f.Usage[scalereport.Controller]
	return f.apart && known && f.machine.KeptBusy-usage.Cores/f.budget > noticeable
}

func (f *findings) saturated() bool {
	return f.MachineBusy >= cost.FullCPU || f.machine.Saturated() || f.crowded()
}
