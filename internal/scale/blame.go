package scale

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// stall is the error of a load that has stopped on its way.
type stall struct {
	objects int
	// waitsFor is who has the next move, and why says how that shows.
	waitsFor scalereport.Component
	why      string
	// explained is true if a pod's status gives the cause, which is then no matter of speed.
	explained bool
}

func (s *stall) Error() string { return fmt.Sprintf("%d objects stopped converging", s.objects) }

// diagnose finds who holds up the objects that have not converged.
func (t *tracker) diagnose() *stall {
	s := &stall{objects: t.pending, waitsFor: scalereport.Controller, why: "objects waited for it, with no pod on its way"}
	for _, o := range t.objects {
		for _, p := range o.pods {
			closed := o.altered && t.test.barePods()
			switch {
			case o.trial == nil, p.stage == podLive && (p.ready || closed && !p.firstReady.IsZero()):
			case p.trouble != "":
				// The nodes are the simulator's, and so is what their pods do.
				s.waitsFor, s.why, s.explained = scalereport.Simulator, fmt.Sprintf("pod %s cannot run on its nodes: %s", p.name, strings.TrimRight(p.trouble, ". ")), true
				return s
			case p.node == "":
				s.waitsFor, s.why = scalereport.Scheduler, fmt.Sprintf("pod %s was never given a node", p.name)
			case p.stage < podEnded && s.waitsFor != scalereport.Scheduler:
				s.waitsFor, s.why = scalereport.Simulator, fmt.Sprintf("pod %s neither became ready nor ended", p.name)
			}
		}
	}
	return s
}

const (
	fullMachine = 0.9
	fullMemory  = 0.03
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
	stalled, _ := errors.AsType[*stall](f.trouble)
	_, unheard := errors.AsType[unanswered](f.trouble)
	controllerLate := f.misses(scalereport.Reaction, scalereport.CatchUp) || stalled != nil && stalled.waitsFor == scalereport.Controller
	p99 := func(m scalereport.Measure) float64 { return f.Latencies[m].P99 }
	at := func(m scalereport.Measure) string { return scalereport.Seconds(p99(m)) }
	manager, seen := f.Usage[scalereport.Controller]

	switch {
	case stalled != nil && stalled.explained:
		return stalled.waitsFor, stalled.why
	case (controllerLate || f.misses(scalereport.Convergence)) && f.ThrottledShare > 0.5 && f.throttled > 0.5:
		// That wait is for tokens, which come no faster on a larger machine.
		return scalereport.RateLimit, fmt.Sprintf("its requests spent %.0f%% of their time waiting for --kube-api-qps", 100*f.ThrottledShare)
	case f.memoryLeft < fullMemory:
		return scalereport.Host, fmt.Sprintf("only %.1f%% of its memory was free", 100*f.memoryLeft)
	case f.MachineBusy >= fullMachine && controllerLate && manager.Cores > f.capacity/2:
		return scalereport.Controller, fmt.Sprintf("the controller manager alone took %.1f of the machine's %.0f cores", manager.Cores, f.capacity)
	case f.MachineBusy >= fullMachine:
		return scalereport.Host, fmt.Sprintf("its CPU was %.0f%% busy%s", 100*f.MachineBusy, f.hungriest())
	case f.SimulatorLag > noticeableLag && (!controllerLate || f.misses(scalereport.PodStartup)):
		return scalereport.Simulator, fmt.Sprintf("its loop ran %s late, with CPU to spare", scalereport.Seconds(f.SimulatorLag))
	case unheard, f.misses(scalereport.MutatingCall), p99(scalereport.MutatingCall) > slowCall:
		if f.etcdShare > 0.5 {
			return scalereport.Etcd, fmt.Sprintf("mutating calls took %s at p99, and spent %.0f%% of their time in etcd", at(scalereport.MutatingCall), 100*f.etcdShare)
		}
		return scalereport.APIServer, fmt.Sprintf("mutating calls took %s at p99", at(scalereport.MutatingCall))
	case stalled != nil:
		return stalled.waitsFor, stalled.why
	case controllerLate && !seen:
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
	case f.stateful && f.QueueDepth > 0 && p99(scalereport.QueueWait) > 1:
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
