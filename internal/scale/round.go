package scale

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// calmAfterRound is how long the controller must be quiet before a round's work counts as done.
const calmAfterRound = 400 * time.Millisecond

// warmUp finds what measuring and idleness cost. Then it lets the controller do
// what it does only once, such as fetching tokens and opening connections.
func (s *stage) warmUp() error {
	err := s.measureIdleness()
	if err == nil && s.ledger.idleCores() > cost.FlatOut && !s.hasStandingWork {
		// The lull was only a pause. If the rest of its start passed for idleness, that would be taken out of every round.
		s.ledger.idle = cost.Usage{}
		err = s.awaitQuiet()
		if err == nil {
			err = s.measureIdleness()
		}
	}
	if err != nil {
		return err
	}
	s.watch = s.observe()
	s.tell("disturbing %v a second, in %d rounds of %d", s.schedule.rate(), s.schedule.rounds, s.schedule.count)
	s.tail = 2 * time.Second
	if s.Test.FailsNodes {
		s.tail += s.cluster.Timers.Grace
	}
	if s.meter == nil || s.schedule.warmUp == 0 {
		return nil
	}
	length := s.schedule.length * time.Duration(s.schedule.warmUp) / time.Duration(s.schedule.count)
	began := time.Now()
	_, err = s.driver.Round(s.ctx, s.schedule.warmUp, length, nil)
	if err != nil {
		return err
	}
	_, err = s.awaitLull(calmAfterRound)
	s.tail = time.Since(began) - length
	return err
}

func (s *stage) measureIdleness() error {
	if s.meter != nil {
		s.tell("measuring the idle controller")
		s.meter.Calibrate(s.ctx)
	}
	return s.rest()
}

// rest measures the controller while nothing is disturbed.
func (s *stage) rest() error {
	if s.meter != nil {
		length := restLength(s.Window, s.cluster.Workload.Resync)
		s.idleDuring(func() { _ = cost.Sleep(s.ctx, length) })
	}
	return s.ctx.Err()
}

// idleDuring calls wait, and counts that time as the controller's idleness.
func (s *stage) idleDuring(wait func()) {
	if s.meter == nil || s.over() {
		wait()
		return
	}
	span := s.meter.Begin(s.ctx, 0)
	wait()
	used, err := span.End(s.ctx)
	// Whatever has gone wrong shows again in the next round.
	if err == nil {
		s.ledger.idle.Add(used, 1)
	}
}

// round disturbs the load, and measures the controller until it has done all that comes of that.
func (s *stage) round(index int) error {
	if index >= s.schedule.rounds {
		return nil
	}
	if s.meter == nil {
		_, err := s.disturb()
		return err
	}
	span := s.meter.Begin(s.ctx, s.schedule.length+s.tail)
	began := time.Now()
	var peeking sync.WaitGroup
	var seen glimpse
	peeking.Go(func() { seen = s.peek(span) })
	made, err := s.disturb()
	converged := time.Now()
	s.judge(s.Objectives)
	if err == nil && !s.over() {
		var lull cost.Lull
		lull, err = s.awaitLull(calmAfterRound)
		s.ledger.backlog = max(s.ledger.backlog, lull.At.Sub(converged))
		s.tail = max(0, lull.At.Sub(began)-s.schedule.length)
	}
	peeking.Wait()
	s.QueueDepth = max(s.QueueDepth, seen.queued)
	s.addSamples(map[scalereport.Measure][]disturb.Sample{scalereport.InformerLag: seen.lags})
	used, endErr := span.End(s.ctx)
	if endErr != nil {
		return errors.Join(err, fmt.Errorf("reading the controller's costs: %w", endErr))
	}
	s.ledger.rounds = append(s.ledger.rounds, used)
	// A round that was given up has left work undone, so its cost would be too low.
	if err != nil || s.over() {
		made = 0
	}
	s.ledger.made = append(s.ledger.made, made)
	return err
}

// disturb returns how many disturbances it has made.
func (s *stage) disturb() (int, error) {
	var giveUpAt map[scalereport.Measure]time.Duration
	if s.searches() {
		giveUpAt = s.Objectives
	}
	samples, err := s.driver.Round(s.ctx, s.schedule.count, s.schedule.length, giveUpAt)
	s.addSamples(samples.Times)
	return samples.Made, err
}

func (s *stage) addSamples(more map[scalereport.Measure][]disturb.Sample) {
	for measure, list := range more {
		s.samples[measure] = append(s.samples[measure], list...)
		var times []time.Duration
		unfinished := 0
		for _, sample := range s.samples[measure] {
			times = append(times, sample.Duration)
			if sample.Unfinished {
				unfinished++
			}
		}
		if len(times) > 0 {
			latency := scalereport.Summarize(times)
			latency.Unfinished = unfinished
			s.Latencies[measure] = latency
		}
	}
}
