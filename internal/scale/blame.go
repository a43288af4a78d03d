package scale

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// flatOut is the share of its budget at which a controller, which also waits for answers, has none to spare.
	flatOut = 0.75
	// noticeableLag is where the simulator itself begins to warn.
	noticeableLag = 1.0
	// slowCall is a p99 at which a controller, which makes its calls one after another, mostly waits.
	slowCall = 0.5
)

// blame names what gave way in a step that has failed. Whatever starves the others is
// looked at first, because every component is slow on a full machine or a slow server.
func (f *findings) blame() (scalereport.Component, string) {
	if death, ok := errors.AsType[*Death](f.trouble); ok {
		return death.Component, "its process died"
	}
	if full, ok := errors.AsType[*NoRoom](f.trouble); ok {
		return full.Component, full.Error()
	}
	stalled, _ := errors.AsType[*disturb.Stall](f.trouble)
	_, unheard := errors.AsType[*disturb.Unanswered](f.trouble)
	_, busy := errors.AsType[*neverQuiet](f.trouble)
	controllerLate := busy || f.misses(scalereport.Reaction, scalereport.CatchUp) || stalled != nil && stalled.WaitsFor == scalereport.Controller
	p99 := func(m scalereport.Measure) float64 { return f.Latencies[m].P99 }
	at := f.p99
	manager, seen := f.Usage[scalereport.Controller]

	switch {
	case stalled != nil && stalled.Explained:
		return stalled.WaitsFor, stalled.Why
	case (controllerLate || f.misses(scalereport.Convergence)) && f.ThrottledShare > 0.5 && f.throttled > 0.5:
		// That wait is for tokens, which come no faster on a larger machine.
		return scalereport.RateLimit, fmt.Sprintf("its requests spent %.0f%% of their time waiting for --kube-api-qps", 100*f.ThrottledShare)
	case f.machine.MemoryLeft < cost.FullMemory:
		return scalereport.Host, fmt.Sprintf("only %.1f%% of its memory was free", 100*f.machine.MemoryLeft)
	case f.overBudget():
		return scalereport.Controller, fmt.Sprintf("it needs %.2f cores at this rate, and has %.0f", f.demand, f.budget)
	case f.budget > 0 && controllerLate && manager.Cores >= flatOut*f.budget:
		// No other component can have held back one that was working all the time.
		return scalereport.Controller, fmt.Sprintf("it took %.2f cores, of the %.0f that it has", manager.Cores, f.budget)
	case f.crowded():
		return scalereport.Host, "other programs ran on the controller's cores; stop them"
	case f.budget == 0 && f.MachineBusy >= cost.FullCPU && controllerLate && manager.Cores > f.capacity/2:
		return scalereport.Controller, fmt.Sprintf("it alone took %.1f of the machine's %.0f cores", manager.Cores, f.capacity)
	case f.MachineBusy >= cost.FullCPU:
		return scalereport.Host, fmt.Sprintf("its CPU was %.0f%% busy%s", 100*f.MachineBusy, f.hungriest())
	case f.SimulatorLag > noticeableLag && (!controllerLate || f.misses(scalereport.PodStartup)):
		return scalereport.Simulator, fmt.Sprintf("its loop ran %s late, with CPU to spare", scalereport.Seconds(f.SimulatorLag))
	case unheard, f.misses(scalereport.MutatingCall), f.slowestCall >= slowCall:
		if f.etcdShare > 0.5 {
			return scalereport.Etcd, fmt.Sprintf("mutating calls took %s at p99, and spent %.0f%% of their time in etcd", at(scalereport.MutatingCall), 100*f.etcdShare)
		}
		return scalereport.APIServer, fmt.Sprintf("mutating calls took %s at p99", at(scalereport.MutatingCall))
	case stalled != nil:
		return stalled.WaitsFor, stalled.Why
	case controllerLate && (!seen || f.Latencies[scalereport.QueueWait].Samples == 0):
		return scalereport.Controller, "it was late while the API server was quick; its metrics cannot be read, so the cause may be its rate limit"
	case controllerLate:
		return scalereport.Controller, fmt.Sprintf("up to %d items waited in its queues, for %s at p99, while the API server was quick", f.QueueDepth, at(scalereport.QueueWait))
	}

	// Pods or whole objects were slow: the stage that took longest has the blame.
	stages := []scalereport.Measure{scalereport.NodeStartup, scalereport.Scheduling, scalereport.Reaction}
	if f.misses(scalereport.PodStartup) {
		stages = stages[:2]
	}
	switch longest := slices.MaxFunc(stages, func(a, b scalereport.Measure) int { return cmp.Compare(p99(a), p99(b)) }); {
	case longest == scalereport.Reaction:
		return scalereport.Controller, fmt.Sprintf("it took %s at p99 to react", at(longest))
	case f.stateful && f.QueueDepth > 0 && p99(scalereport.QueueWait) > 2:
		return scalereport.Controller, fmt.Sprintf("pods waited for their volumes, whose controllers' queues held items for %s at p99", at(scalereport.QueueWait))
	case longest == scalereport.Scheduling:
		return scalereport.Scheduler, fmt.Sprintf("pods waited %s at p99 for a node", at(longest))
	default:
		return scalereport.Simulator, fmt.Sprintf("pods took %s at p99 to start on their nodes", at(longest))
	}
}

func (f *findings) hungriest() string {
	ours := 0.0
	for _, usage := range f.Usage {
		ours += usage.Cores
	}
	if len(f.Usage) == len(scalereport.Processes) && ours < f.capacity/3 {
		return fmt.Sprintf(", though the cluster took only %.2f cores; stop other programs", ours)
	}
	process := slices.MaxFunc(scalereport.Processes, func(a, b scalereport.Component) int { return cmp.Compare(f.Usage[a].Cores, f.Usage[b].Cores) })
	if cores := f.Usage[process].Cores; cores > 0 {
		return fmt.Sprintf(", and %s took the most, at %.2f cores", process.Title(), cores)
	}
	return ""
}
