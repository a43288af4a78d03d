package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// stage is one side's step while it runs.
type stage struct {
	*Options
	*findings
	side    *Side
	cluster *Cluster
	driver  *disturb.Driver
	// meter is nil if the controller cannot be read.
	meter *cost.Meter
	// ctx also ends when a component of the cluster dies.
	ctx context.Context
	end context.CancelCauseFunc

	// startedAt is when the controller was started.
	startedAt time.Time
	// hasStandingWork is true if it has stayed busy ever since, but with CPU to spare.
	hasStandingWork bool
	// start is what was seen while it started.
	start    *findings
	schedule schedule
	watch    *observation
	samples  map[scalereport.Measure][]disturb.Sample
	ledger   ledger
	// tail is how long the last round went on after its last disturbance.
	tail time.Duration
}

// measure runs one step on each side. The sides' clusters stand side by side, and take their rounds
// in turn, so that a machine whose speed drifts treats them alike. It returns an error only if the
// measuring itself did not work.
func measure(ctx context.Context, options *Options, sides []*Side, load int) ([]*stage, error) {
	began := time.Now()
	var stages []*stage
	for _, side := range sides {
		s := &stage{Options: options, findings: newFindings(load, options), side: side, samples: map[scalereport.Measure][]disturb.Sample{}}
		s.ctx, s.end = context.WithCancelCause(ctx)
		defer s.close()
		stages = append(stages, s)
		s.attempt(s.open)
		if _, full := errors.AsType[*NoRoom](s.trouble); full && len(sides) > 1 {
			// That is no fault of the build that came second.
			return nil, fmt.Errorf("a comparison needs room for two clusters: %w", s.trouble)
		}
		s.attempt(s.startController)
		if s.broken() {
			return nil, s.trouble
		}
	}
	for _, s := range stages {
		s.attempt(s.warmUp)
	}
	takeTurns(stages)
	for _, s := range stages {
		if s.broken() {
			return nil, s.trouble
		}
		s.conclude()
		s.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	}
	return stages, context.Cause(ctx)
}

// takeTurns runs the rounds in the order ABBA. One side's round is the other's time of idleness.
func takeTurns(stages []*stage) {
	rounds := 0
	for _, s := range stages {
		rounds = max(rounds, s.schedule.rounds)
	}
	order := slices.Clone(stages)
	for round := range rounds {
		for i, s := range order {
			turn := func() { s.attempt(func() error { return s.round(round) }) }
			if len(order) == 1 {
				turn()
			} else {
				order[1-i].idleDuring(turn)
			}
		}
		slices.Reverse(order)
	}
	// Work that comes now and then is more likely to be seen at two times than at one.
	for _, s := range stages {
		s.attempt(s.rest)
	}
}

// over reports whether the rest of the step is to be left out. A search needs no more of a step that has failed.
func (s *stage) over() bool { return s.trouble != nil || s.searches() && len(s.Missed) > 0 }

// broken reports whether the step has ended for a reason that says nothing about the load.
func (s *stage) broken() bool { return s.trouble != nil && !failsStep(s.trouble) }

// attempt does a part of the step, unless that is over, and judges what has been seen so far.
func (s *stage) attempt(part func() error) {
	if s.over() {
		return
	}
	s.trouble = part()
	if s.trouble != nil {
		// A request often fails a moment before the death that caused it is known.
		if !failsStep(s.trouble) && s.cluster != nil {
			_ = cost.Sleep(s.ctx, time.Second)
		}
		if s.ctx.Err() != nil {
			s.trouble = context.Cause(s.ctx)
		}
	}
	s.judge(s.Objectives)
}

// failsStep tells a cluster that gives way from a test that does not work.
func failsStep(err error) bool {
	_, stalled := errors.AsType[*disturb.Stall](err)
	_, full := errors.AsType[*NoRoom](err)
	_, busy := errors.AsType[*neverQuiet](err)
	return stalled || full || busy || breaksCluster(err)
}

func breaksCluster(err error) bool {
	_, died := errors.AsType[*Death](err)
	_, overloaded := errors.AsType[*disturb.Unanswered](err)
	return died || overloaded
}

// open brings the load into place.
func (s *stage) open() (err error) {
	s.tell("bringing the load into place")
	s.cluster, err = s.side.Provide(s.ctx, s.Load)
	if death, died := errors.AsType[*Death](err); died && len(s.side.Report.Steps) == 0 {
		// The cause is more likely a wrong argument than the load.
		return death.Err
	}
	if err != nil {
		return err
	}
	go func() {
		select {
		case death := <-s.cluster.Died:
			s.end(death)
		case <-s.ctx.Done():
		}
	}()
	s.stateful = s.cluster.Workload.HasClaims
	s.driver, err = disturb.Start(s.ctx, disturb.Config{
		REST: s.cluster.REST, Workload: s.cluster.Workload, Seed: s.Seed, Stall: s.Stall, Timers: s.cluster.Timers, Progress: s.tell,
	})
	if err != nil {
		return err
	}
	s.schedule = s.newSchedule(s.Load, s.driver.Cycle())
	return nil
}

func (s *stage) close() {
	if s.watch != nil {
		s.watch.stop()
	}
	if s.driver != nil {
		s.driver.Close()
	}
	s.end(nil)
	if s.cluster != nil {
		s.cluster.Close()
	}
}

// conclude turns what was seen into the report's step.
func (s *stage) conclude() {
	if s.watch != nil {
		s.digestController(s.ledger.rounds, s.meter)
		s.watch.finish(s.ctx, s.findings)
	}
	s.Cost = s.ledger.cost(s.schedule.rate())
	if s.Cost != nil {
		s.demand = s.Cost.IdleCores + meanCPU(s.Cost.Rounds)*s.Cost.Rate
		s.profiles[scalereport.CPUProfileFile] = s.Cost.Profiles.CPU
		s.profiles[scalereport.HeapProfileFile] = s.Cost.Profiles.Heap
	}
	if s.Cost == nil && len(s.ledger.rounds) > 0 {
		// A round that was given up still shows where the time went.
		s.profiles[scalereport.CPUProfileFile] = s.ledger.rounds[0].Profiles.CPU
		s.profiles[scalereport.HeapProfileFile] = s.ledger.rounds[0].Profiles.Heap
	}
	if s.start != nil && s.watch == nil {
		s.adopt(s.start)
	}
	s.judge(s.Objectives)
	s.Saturated = s.saturated()
	if s.Passed {
		return
	}
	witness := s.findings
	if s.start != nil && s.trouble == nil && len(s.Missed) == 1 && s.misses(scalereport.CatchUp) {
		witness = s.start
		witness.missed = s.missed
	}
	s.Blame, s.Evidence = witness.blame()
}

func (s *stage) tell(format string, args ...any) {
	s.Progress("%s: %s", strings.TrimSpace(fmt.Sprint(s.side.Name, " load ", s.Load)), fmt.Sprintf(format, args...))
}
