package loop

import (
	"context"
	"errors"
	"slices"
	"sync"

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
	// ended is nil until the loop runs.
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
	var ended chan struct{}
	l.Call(func(*engine.Engine, simtime.Time) {
		if ended = l.calls.ended; ready() {
			close(w.done)
		} else {
			l.calls.waiters[w] = struct{}{}
		}
	})
	select {
	case <-w.done:
	case <-ended:
	case <-ctx.Done():
	}
	l.Call(func(*engine.Engine, simtime.Time) { delete(l.calls.waiters, w) })
	select {
	case <-ended:
		return ErrStopped
	default:
		return ctx.Err()
	}
}

// Directory lists the loops that are running under a context. It lets the
// command serve the nodes of simulators whose API has no word of loops.
type Directory struct {
	mu    sync.Mutex
	loops []*Loop
}

type directoryKey struct{}

// Context returns the context under which a Loop is listed while it runs.
func (d *Directory) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, directoryKey{}, d)
}

// Loops returns those that are running.
func (d *Directory) Loops() []*Loop {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.loops)
}

// open lets calls in, until the result is called.
func (l *Loop) open(ctx context.Context) func() {
	ended := make(chan struct{})
	l.Call(func(*engine.Engine, simtime.Time) { l.calls.ended = ended })
	d, ok := ctx.Value(directoryKey{}).(*Directory)
	if !ok {
		d = &Directory{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loops = append(d.loops, l)
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.loops = slices.DeleteFunc(d.loops, func(other *Loop) bool { return other == l })
		close(ended)
	}
}
