// Package disturb disturbs a standing load at a given rate, as a test's file says, and
// times how a controller reacts and how the load converges. Its times come from its own watches.
package disturb

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// Config is what a Driver needs.
type Config struct {
	REST     *rest.Config
	Workload *testfile.Workload
	// Seed picks the copies and the nodes.
	Seed int64
	// Stall is how long it waits while nothing moves.
	Stall  time.Duration
	Timers NodeTimers
	// Progress takes a line for the user.
	Progress func(format string, args ...any)
}

// NodeTimers are the node controller's.
type NodeTimers struct {
	Grace, MonitorPeriod time.Duration
	// EvictionRate is in nodes a second.
	EvictionRate float64
}

// Driver disturbs one load. Call its methods one at a time.
type Driver struct {
	Config
	objects dynamic.Interface
	client  *apiclient.Client
	random  *rand.Rand
	toldAt  time.Time

	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	// mu guards the tracker and the turns.
	mu      sync.Mutex
	tracker *tracker
	turns   *turns
}

// mostWatched bounds the copies that are disturbed, and so watched. The driver then costs the same at any load.
const mostWatched = 1000

// Start returns once its watches are open. The caller must Close the result.
func Start(ctx context.Context, config Config) (*Driver, error) {
	d := &Driver{Config: config, random: rand.New(rand.NewPCG(uint64(config.Seed), 0)), toldAt: time.Now()}
	d.REST = rest.CopyConfig(config.REST)
	d.REST.QPS = -1
	d.REST.WarningHandler = rest.NoWarnings{}
	var err error
	d.objects, err = dynamic.NewForConfig(d.REST)
	if err != nil {
		return nil, err
	}
	d.client, err = apiclient.New(apiclient.Config{REST: d.REST})
	if err != nil {
		return nil, err
	}

	w := config.Workload
	indexes := d.random.Perm(w.Copies)
	// An outage can strike any copy, and in somebody's cluster all must be seen to converge.
	if !w.FailsNodes && !w.Params.Confine {
		indexes = indexes[:min(len(indexes), mostWatched)]
	}
	d.tracker = newTracker(w, indexes)
	var units []*unit
	for _, index := range indexes {
		units = append(units, d.tracker.units[index])
	}
	d.turns = newTurns(w.Disturbances, units)

	ctx, d.stopWatching = context.WithCancel(ctx)
	err = d.watch(ctx, indexes)
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close ends the watches.
func (d *Driver) Close() {
	d.stopWatching()
	d.watching.Wait()
	d.client.Close()
}

// Cycle is the number of disturbances after which the mix repeats.
func (d *Driver) Cycle() int { return len(d.turns.cycle) }

// Settle waits until all watched copies have converged.
func (d *Driver) Settle(ctx context.Context) error {
	d.locked(d.tracker.settle)
	return d.await(ctx, "waiting for the objects to converge", func(time.Time) bool { return len(d.tracker.pending) == 0 })
}

// Round makes so many disturbances, evenly over a time, whether or not the controller keeps up. Then it
// waits until all have converged, or until one of the objectives is lost. It returns samples also with an error.
func (d *Driver) Round(ctx context.Context, count int, over time.Duration, objectives map[scalereport.Measure]time.Duration) (samples Samples, err error) {
	w := &window{}
	if d.Workload.HasClaims {
		w.mounting = attachCycles
	}
	d.locked(func(time.Time) { d.tracker.window = w })
	defer d.locked(func(now time.Time) {
		samples = w.samples(now)
		d.tracker.window = nil
	})
	if d.Workload.FailsNodes {
		return samples, d.failNodes(ctx, over)
	}
	lost := func(now time.Time) bool { return len(objectives) > 0 && w.samples(now).lost(count, objectives) }
	err = d.spread(ctx, count, over, lost)
	if err != nil {
		return samples, err
	}
	return samples, d.await(ctx, "waiting for the objects to converge", func(now time.Time) bool { return len(d.tracker.pending) == 0 || lost(now) })
}

// spread returns when the API server has answered all of the requests. It falls behind only if every copy is busy.
func (d *Driver) spread(ctx context.Context, count int, over time.Duration, lost func(time.Time) bool) error {
	requests, going := errgroup.WithContext(ctx)
	requests.Go(func() error {
		began := time.Now()
		for i := range count {
			err := cost.Sleep(going, time.Until(began.Add(over*time.Duration(i)/time.Duration(count))))
			if err != nil {
				return err
			}
			var tr *trial
			err = d.await(going, "waiting for a copy to disturb", func(now time.Time) bool {
				tr = d.nextTrial(now)
				return tr != nil || lost(now)
			})
			if tr == nil {
				return err
			}
			requests.Go(func() error { return d.carryOut(going, tr) })
		}
		return nil
	})
	return requests.Wait()
}

// nextTrial returns nil if every copy is busy. The caller holds the lock.
func (d *Driver) nextTrial(now time.Time) *trial {
	u, move := d.turns.take()
	if u == nil {
		return nil
	}
	return d.tracker.begin(now, u, move)
}

// Poke disturbs up to n copies while the controller is down. The result waits until it has reacted to all, and returns when it last did.
func (d *Driver) Poke(ctx context.Context, n int) (await func(ctx context.Context, limit time.Duration) (last time.Time, finished bool, err error), _ error) {
	var trials []*trial
	// A move that no controller reacts to shows nothing, so the turns go on until there is one that it does.
	for timed := false; len(trials) < n || !timed && len(trials) < d.Cycle(); {
		var tr *trial
		d.locked(func(now time.Time) { tr = d.nextTrial(now) })
		if tr == nil {
			break
		}
		err := d.carryOut(ctx, tr)
		if err != nil {
			return nil, err
		}
		trials = append(trials, tr)
		timed = timed || tr.move.Reacted != nil
	}
	return func(ctx context.Context, limit time.Duration) (last time.Time, finished bool, _ error) {
		giveUp := time.Now().Add(limit)
		err := d.poll(ctx, "waiting for the controller to catch up", func(now time.Time) (bool, error) {
			finished = true
			for _, tr := range trials {
				finished = finished && !tr.reacted.IsZero()
				if tr.reacted.After(last) {
					last = tr.reacted
				}
			}
			return finished || now.After(giveUp), nil
		})
		return last, finished, err
	}, nil
}

// locked gives f the tracker.
func (d *Driver) locked(f func(now time.Time)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	f(time.Now())
}

// poll gives done the tracker until it is satisfied, and now and then tells the user what it is doing.
func (d *Driver) poll(ctx context.Context, doing string, done func(now time.Time) (bool, error)) (err error) {
	const pollEvery, tellEvery = 50 * time.Millisecond, 10 * time.Second
	for began := time.Now(); ; {
		finished, pending := false, 0
		d.locked(func(now time.Time) {
			finished, err = done(now)
			pending = len(d.tracker.pending)
		})
		if finished || err != nil {
			return err
		}
		if min(time.Since(d.toldAt), time.Since(began)) > tellEvery {
			d.toldAt = time.Now()
			d.Progress("%s; %d in flux", doing, pending)
		}
		err = cost.Sleep(ctx, pollEvery)
		if err != nil {
			return err
		}
	}
}

// await is a poll that ends with a *Stall if nothing moves.
func (d *Driver) await(ctx context.Context, doing string, done func(now time.Time) bool) error {
	began := time.Now()
	return d.poll(ctx, doing, func(now time.Time) (bool, error) {
		if done(now) {
			return true, nil
		}
		if min(now.Sub(began), now.Sub(d.tracker.movedAt)) > d.Stall {
			return false, d.tracker.diagnose()
		}
		return false, nil
	})
}
