package engine

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// chores are the requests that tidy up after Nodes that the engine does not run.
type chores struct {
	queue timerq.FIFO[request.Request]
	// pausedUntil is 0 unless the server could not be reached.
	pausedUntil simtime.Time
}

const choreRetry = 5 * time.Second

func (c *chores) add(r request.Request) { c.queue.Push(r) }

func (c *chores) deadline() simtime.Time {
	if c.pausedUntil == 0 {
		return simtime.Never
	}
	return c.pausedUntil
}

func (c *chores) advance(now simtime.Time) {
	if c.pausedUntil <= now {
		c.pausedUntil = 0
	}
}

func (c *chores) next(now simtime.Time) (Job, bool) {
	if c.queue.Len() == 0 || c.pausedUntil != 0 {
		return Job{}, false
	}
	return Job{Request: c.queue.Pop(), Queued: now}, true
}

func (c *chores) done(now simtime.Time, r request.Request, result request.Result) {
	if result.Outcome == request.Unavailable {
		c.queue.Push(r)
		c.pausedUntil = now.Add(max(choreRetry, result.RetryAfter))
	}
}
