package scale

import (
	"context"
	"fmt"
	"time"
)

const (
	pollEvery = 100 * time.Millisecond
	tellEvery = 10 * time.Second
)

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// locked gives f the tracker.
func (r *run) locked(f func(now time.Time)) {
	r.tracker.Lock()
	defer r.tracker.Unlock()
	f(time.Now())
}

// poll gives done the tracker until it is satisfied, and now and then tells the user what it is doing.
func (r *run) poll(ctx context.Context, doing string, done func(now time.Time) (bool, error)) (err error) {
	for finished, pending := false, 0; ; {
		r.locked(func(now time.Time) {
			finished, err = done(now)
			pending = r.tracker.pending
		})
		if finished || err != nil {
			return err
		}
		if time.Since(r.toldAt) > tellEvery && pending > 0 {
			r.tell("%s; %d in flux", doing, pending)
		} else if time.Since(r.toldAt) > tellEvery {
			r.tell("%s", doing)
		}
		if err := sleep(ctx, pollEvery); err != nil {
			return err
		}
	}
}

// await is a poll that ends with a *stall if nothing moves.
func (r *run) await(ctx context.Context, doing string, done func(now time.Time) bool) error {
	began := time.Now()
	return r.poll(ctx, doing, func(now time.Time) (bool, error) {
		if done(now) {
			return true, nil
		}
		if min(now.Sub(began), now.Sub(r.tracker.movedAt)) > r.Stall {
			return false, r.tracker.diagnose()
		}
		return false, nil
	})
}

func (r *run) converge(ctx context.Context) error {
	return r.await(ctx, "waiting for the objects to converge", func(time.Time) bool { return r.tracker.pending == 0 })
}

func (r *run) tell(format string, args ...any) {
	r.toldAt = time.Now()
	r.Progress("load %d: %s", r.load, fmt.Sprintf(format, args...))
}
