// Package loop drives an engine with the wall clock and a real API server.
package loop

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Server is an API server, as a Loop uses it.
type Server interface {
	// Watch sends inputs until ctx ends. It never gives up.
	Watch(ctx context.Context, send func(engine.Input))
	// Do carries out a request from a node, or from none. It is called from many goroutines at once.
	Do(ctx context.Context, node string, r request.Request) request.Result
}

// Loop runs an Engine on one goroutine, and its requests on a few others for each lane.
type Loop struct {
	server Server
	clock  clock.PassiveClock
	began  time.Time

	// mu lets Stats and Call in between two turns of the loop.
	mu     sync.Mutex
	engine *engine.Engine
	lanes  [request.Lanes]lane
	meter  meter
	calls  calls

	answers chan answer
	workers sync.WaitGroup
}

type answer struct {
	engine.Job
	request.Result
	// sentAt is when the loop let the request go, and took how long it then was with the server.
	sentAt simtime.Time
	took   time.Duration
}

const (
	// tick is the precision of timers. Each wake-up of an idle process costs as
	// much as a request does, so timers that are close share one.
	tick = 10 * time.Millisecond
	// turn bounds the inputs and the nodes that the loop takes before it looks at the heartbeats again.
	turn = 128
)

// New returns a loop that reads the wall clock from wall, to follow its steps.
func New(e *engine.Engine, server Server, wall clock.PassiveClock) *Loop {
	l := &Loop{engine: e, server: server, clock: wall, began: time.Now()}
	room := 0
	for i := range l.lanes {
		l.lanes[i].init(request.Lane(i))
		room += l.lanes[i].most
	}
	l.answers = make(chan answer, room)
	l.calls = calls{made: make(chan struct{}, 1), waiters: map[*waiter]struct{}{}, ended: make(chan struct{})}
	return l
}

func (l *Loop) now() simtime.Time { return simtime.From(l.began).Add(time.Since(l.began)) }

// Run returns when ctx ends, with nil, or when the engine cannot go on. It leaves no goroutine behind.
func (l *Loop) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer l.workers.Wait()
	defer cancel()
	defer close(l.calls.ended)
	l.calls.running.Store(true)
	defer l.calls.running.Store(false)

	inputs := make(chan engine.Input, turn)
	l.workers.Go(func() {
		l.server.Watch(ctx, func(in engine.Input) {
			select {
			case inputs <- in:
			case <-ctx.Done():
			}
		})
	})
	timer, timerAt := time.NewTimer(time.Hour), simtime.Never
	defer timer.Stop()
	for {
		var in engine.Input
		var first *answer
		select {
		case <-ctx.Done():
			return nil
		case in = <-inputs:
		case a := <-l.answers:
			first = &a
		case <-l.calls.made:
		case <-timer.C:
			timerAt = simtime.Never
		}
		next, err := l.turn(ctx, in, first, inputs)
		if err != nil {
			return err
		}
		now := l.now()
		if next > now {
			next = simtime.Ticker{Period: tick}.AtOrAfter(next)
		}
		if next < timerAt {
			timerAt = next
			timer.Reset(next.Sub(now))
		}
	}
}

// turn takes what has come, does what is due, and sends what it may. It returns the next deadline.
func (l *Loop) turn(ctx context.Context, in engine.Input, first *answer, inputs <-chan engine.Input) (simtime.Time, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, now := l.engine, l.readClocks()
	l.meter.lag(now, e.Deadline())

	if first != nil {
		l.finish(now, *first)
	}
	for range len(l.answers) {
		l.finish(now, <-l.answers)
	}
	if in != nil {
		e.Apply(now, in)
	}
	for range len(inputs) {
		e.Apply(now, <-inputs)
	}
	e.Advance(now, turn)
	l.dispatch(ctx, now)
	l.calls.review()
	l.meter.busy += l.now().Sub(now)
	l.review(now)
	return min(e.Deadline(), l.lanes[request.LookUps].resumesAt(now)), e.Err()
}

// readClocks returns the time, and follows a step of the wall clock.
func (l *Loop) readClocks() simtime.Time {
	// Round strips the monotonic reading.
	before, wall, now := l.now(), l.clock.Now().Round(0), l.now()
	if now.Sub(before) > tick {
		return now // the process was held up between the readings, which would look like a step
	}
	if step := l.engine.Wall().Sync(now, wall); step != 0 {
		l.engine.Warn(fmt.Sprintf("The wall clock stepped by %v. Timestamps follow it; timers do not.", step.Round(time.Second)))
	}
	return now
}

func (l *Loop) dispatch(ctx context.Context, now simtime.Time) {
	for i := range l.lanes {
		lane := &l.lanes[i]
		for lane.inFlight < int(lane.window) && lane.pausedUntil <= now {
			job, ok := l.engine.Next(now, request.Lane(i))
			if !ok {
				break
			}
			l.meter.sent(now, job)
			if lane.inFlight++; lane.inFlight > lane.workers {
				lane.workers++
				l.workers.Go(func() { l.work(ctx, lane.jobs) })
			}
			lane.peak = max(lane.peak, lane.inFlight)
			lane.jobs <- answer{Job: job, sentAt: now}
		}
	}
}

// work is one of a lane's senders. They are kept while they are needed, because
// a new goroutine would have to grow its stack again.
func (l *Loop) work(ctx context.Context, jobs <-chan answer) {
	for {
		select {
		case <-ctx.Done():
			return
		case a := <-jobs:
			if a.Request == nil {
				return
			}
			began := time.Now()
			a.Result = l.server.Do(ctx, a.From(), a.Request)
			a.took = time.Since(began) - a.Login
			l.answers <- a
		}
	}
}

func (l *Loop) finish(now simtime.Time, a answer) {
	l.lanes[a.Lane()].inFlight--
	l.meter.answered(now, a)
	l.adapt(now, a)
	l.engine.Done(now, a.Job, a.Result)
}
