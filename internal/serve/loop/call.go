package loop

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ErrStopped is the end of a call to a Loop that does not run.
var ErrStopped = errors.New("the simulator has stopped")

// calls is how other goroutines get at the engine.
type calls struct {
	// made asks for a turn.
	made    chan struct{}
	waiters map[*waiter]struct{}
	running atomic.Bool
	// ended is closed when Run returns.
	ended chan struct{}
}

type waiter struct {
	ready func() bool
	done  chan struct{}
}

func (c *calls) review() {
	for w := range c.waiters {
		if w.ready() {
			delete(c.waiters, w)
			close(w.done)
		}
	}
}

// Call runs f between two turns of the loop, which waits for it: f must be short,
// and do no I/O. If it changes a node, it must tell the engine with Touch.
func (l *Loop) Call(f func(e *engine.Engine, now simtime.Time)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due := l.engine.Deadline()
	if f(l.engine, l.now()); l.engine.Deadline() < due {
		select {
		case l.calls.made <- struct{}{}:
		default:
		}
	}
}

// Await returns once ready has held. It is asked after every turn of the loop, so it must cost next to nothing.
func (l *Loop) Await(ctx context.Context, ready func() bool) error {
	w := &waiter{ready, make(chan struct{})}
	l.Call(func(*engine.Engine, simtime.Time) {
		if ready() {
			close(w.done)
		} else {
			l.calls.waiters[w] = struct{}{}
		}
	})
	select {
	case <-w.done:
	case <-l.calls.ended:
	case <-ctx.Done():
	}
	l.Call(func(*engine.Engine, simtime.Time) { delete(l.calls.waiters, w) })
	select {
	case <-l.calls.ended:
		return ErrStopped
	default:
		return ctx.Err()
	}
}

// Running reports whether Run has begun and not yet returned.
func (l *Loop) Running() bool { return l.calls.running.Load() }
