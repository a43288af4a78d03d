package scale

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// ledger is what the controller has taken during a step.
type ledger struct {
	startSeconds, startCPUSeconds float64
	// idle adds up all the times at which nothing was disturbed.
	idle cost.Usage
	// made holds the disturbances of each of the rounds, or 0 for one that did not run to its end.
	rounds  []cost.Usage
	made    []int
	backlog time.Duration
}

func (l *ledger) idleCores() float64 {
	if l.idle.Seconds == 0 {
		return 0
	}
	return l.idle.CPUSeconds / l.idle.Seconds
}

// cost takes idleness out of each round, and divides by its disturbances. It returns nil if no round could be measured.
func (l *ledger) cost(rate float64) *scalereport.Cost {
	c := &scalereport.Cost{
		Rate: rate, IdleCores: l.idleCores(), BacklogSeconds: l.backlog.Seconds(),
		StartSeconds: l.startSeconds, StartCPUSeconds: l.startCPUSeconds,
	}
	var profiles []scalereport.Profiles
	for i, used := range l.rounds {
		if l.made[i] == 0 || used.CPUSeconds == 0 {
			continue
		}
		round := scalereport.Round{Disturbances: l.made[i]}
		if used.Syncs > 0 {
			round.SyncSeconds = used.SyncSeconds / used.Syncs
		}
		if l.idle.Seconds > 0 {
			used.Add(l.idle, -used.Seconds/l.idle.Seconds)
		}
		each := func(total float64) float64 { return max(0, total) / float64(round.Disturbances) }
		round.CPUSeconds = each(used.CPUSeconds)
		round.AllocatedBytes = each(used.AllocatedBytes)
		round.Allocations = each(used.Allocations)
		round.Requests = each(used.Requests)
		round.Syncs = each(used.Syncs)
		c.Rounds = append(c.Rounds, round)
		c.HeapBytes = used.HeapBytes
		profiles = append(profiles, used.Profiles)
	}
	if len(c.Rounds) == 0 {
		return nil
	}
	c.Profiles = cost.Merge(profiles...)
	return c
}
