package engine

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// chores are the requests about Nodes that the engine does not run.
type chores struct {
	// urgent goes before queue. Its requests rest on something that was just read.
	urgent, queue timerq.FIFO[request.Request]
	// pausedUntil is 0 unless the server could not be reached.
	pausedUntil simtime.Time
}

const choreRetry = 5 * time.Second

func (c *chores) add(r request.Request)       { c.queue.Push(r) }
func (c *chores) addUrgent(r request.Request) { c.urgent.Push(r) }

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
	switch {
	case c.urgent.Len() > 0:
		return Job{Request: c.urgent.Pop(), Queued: now, chore: true}, true
	case c.queue.Len() > 0 && c.pausedUntil == 0:
		return Job{Request: c.queue.Pop(), Queued: now, chore: true}, true
	default:
		return Job{}, false
	}
}

// choreDone takes the answer to a chore, and repeats one that may not have reached the server.
func (e *Engine) choreDone(now simtime.Time, r request.Request, result request.Result) {
	if result.Outcome != request.Unavailable {
		switch list, ok := r.(*request.ListPods); {
		case !ok:
		case e.unlisted[list.Node]:
			e.peerListed(now, list.Node, result)
		default:
			e.surplusListed(now, list.Node, result)
		}
		return
	}
	if removal, ok := r.(*request.RemoveNode); ok && e.surplus.leaving[removal.Name] != nil {
		// The Node is still there, and may get a pod during the pause.
		r = &request.ListPods{Node: removal.Name}
	}
	e.chores.add(r)
	e.chores.pausedUntil = now.Add(max(choreRetry, result.RetryAfter))
}
