// Package disturb disturbs a standing load at a given rate, and times the controller from watches.
package disturb

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// mostUnits bounds the units that are watched and disturbed. They are drawn from
// the whole load, so the driver costs the machine the same at any size.
const mostUnits = 500

// Config describes a load that stands in a cluster.
type Config struct {
	REST     *rest.Config
	Workload *testfile.Workload
	Seed     int64
	// Stall is how long the driver waits while nothing moves.
	Stall  time.Duration
	Timers NodeTimers
	// Progress takes a line for the user.
	Progress func(format string, args ...any)
}

// Driver disturbs one load. Call one of its methods at a time.
type Driver struct {
	Config
	client    kubernetes.Interface
	resources map[string]dynamic.NamespaceableResourceInterface
	operator  operate.Cluster
	manifest  *preload.Manifest
	applier   *preload.Applier
	random    *rand.Rand

	stopWatching context.CancelFunc
	watching     sync.WaitGroup

	mu     sync.Mutex
	toldAt time.Time
	tracker
}

// Samples are what a round has timed.
type Samples struct {
	// Made is the number of its disturbances.
	Made  int
	Times map[scalereport.Measure][]Sample
}

// Start opens the watches. The caller must call Close.
func Start(ctx context.Context, config Config) (*Driver, error) {
	config.REST = rest.CopyConfig(config.REST)
	config.REST.QPS = -1
	config.REST.WarningHandlerWithContext = apiclient.NewWarnings()
	client, err := apiclient.New(apiclient.Config{REST: config.REST})
	if err != nil {
		return nil, err
	}
	d := &Driver{
		Config: config, client: client.Typed(), operator: operate.Cluster{Client: client}, random: rand.New(rand.NewPCG(uint64(config.Seed), 0)),
		tracker: tracker{workload: config.Workload, byNumber: map[string]*unit{}, pods: map[types.UID]*pod{}},
	}
	copies := config.Workload.Copies
	for _, number := range d.random.Perm(copies)[:min(copies, mostUnits)] {
		u := newUnit(number)
		d.units = append(d.units, u)
		d.byNumber[strconv.Itoa(number)] = u
	}
	ctx, d.stopWatching = context.WithCancel(ctx)
	d.manifest, err = preload.NewManifest(config.Workload.Objects)
	if err == nil {
		d.applier, err = preload.NewApplier(config.REST)
	}
	if err == nil {
		err = d.watch(ctx)
	}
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
	d.operator.Client.Close()
}

// Cycle is the number of disturbances after which their mix repeats.
func (d *Driver) Cycle() int { return len(d.Workload.Test.Disturbances) }

// Settle returns when the units have converged.
func (d *Driver) Settle(ctx context.Context) error {
	d.locked(d.expectRest)
	return d.converge(ctx)
}

func (d *Driver) converge(ctx context.Context) error {
	return d.await(ctx, "waiting for the objects to converge", func(time.Time) bool { return d.pending == 0 })
}

// Round makes count disturbances, evenly over a time, and waits until their units have converged or an objective
// is lost. It keeps its pace whatever the cluster does, since a test that waited for a slow controller would spare it.
func (d *Driver) Round(ctx context.Context, count int, over time.Duration, objectives map[scalereport.Measure]time.Duration) (samples Samples, err error) {
	err = d.converge(ctx)
	if err != nil {
		return samples, err
	}
	w := &window{}
	if template := d.Workload.Params.Template; d.Workload.Test.Storage || template != nil && template.HasClaims() {
		w.mounting = attachCycles
	}
	d.locked(func(time.Time) { d.window = w })
	defer d.locked(func(now time.Time) {
		samples = Samples{Made: len(w.trials), Times: w.samples(now)}
		if w.outage != nil {
			// The whole outage is one disturbance, so that its cost shows against the number of nodes.
			samples.Made = 1
		}
		d.window = nil
	})
	if d.Workload.Test.FailsNodes {
		return samples, d.failNodes(ctx, over)
	}

	var checkedAt time.Time
	hopeless := false
	giveUp := func(now time.Time) bool {
		if now.Sub(checkedAt) > time.Second && !hopeless {
			checkedAt = now
			all := w.samples(now)
			hopeless = lost(all[scalereport.Reaction], count, objectives[scalereport.Reaction]) ||
				lost(all[scalereport.Convergence], count, objectives[scalereport.Convergence])
		}
		return hopeless
	}
	requests, going := errgroup.WithContext(ctx)
	began := time.Now()
	var warnOnce sync.Once
	for i := range count {
		due := began.Add(time.Duration(float64(over) * float64(i) / float64(count)))
		if cost.Sleep(going, time.Until(due)) != nil {
			break
		}
		requests.Go(func() error {
			var tr *trial
			err := d.await(going, "waiting for an object that is at rest", func(now time.Time) bool {
				tr = d.begin(now, d.Workload.Test.Disturbances[i%d.Cycle()])
				return tr != nil || giveUp(now)
			})
			if tr == nil {
				return err
			}
			if time.Since(due) > 2*time.Second {
				warnOnce.Do(func() { d.Progress("disturbances are late, since too few objects are at rest") })
			}
			return d.carryOut(going, tr)
		})
	}
	err = errors.Join(requests.Wait(), context.Cause(ctx))
	if err != nil {
		return samples, err
	}
	return samples, d.await(ctx, "waiting for the objects to converge", func(now time.Time) bool { return d.pending == 0 || giveUp(now) })
}

// Poke gives n units the test's first disturbance, while the controller is down. The function that
// it returns waits for at most limit, and tells when the controller has reacted to the last of them.
func (d *Driver) Poke(ctx context.Context, n int) (func(ctx context.Context, limit time.Duration) (last time.Time, finished bool, err error), error) {
	var trials []*trial
	for range n {
		var tr *trial
		d.locked(func(now time.Time) { tr = d.begin(now, d.Workload.Test.Disturbances[0]) })
		if tr == nil {
			break
		}
		trials = append(trials, tr)
		err := d.carryOut(ctx, tr)
		if err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, limit time.Duration) (last time.Time, finished bool, err error) {
		began := time.Now()
		err = d.poll(ctx, "waiting for the controller to catch up", func(now time.Time) (bool, error) {
			finished = true
			for _, tr := range trials {
				finished = finished && !tr.reacted.IsZero()
				if tr.reacted.After(last) {
					last = tr.reacted
				}
			}
			return finished || now.Sub(began) > limit, nil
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
	const pollEvery, tellEvery = 50 * time.Millisecond, 15 * time.Second
	began := time.Now()
	for finished := false; ; {
		d.locked(func(now time.Time) {
			finished, err = done(now)
			if now.Sub(began) > tellEvery && now.Sub(d.toldAt) > tellEvery {
				d.toldAt = now
				d.Progress("%s; %d in flux", doing, d.pending)
			}
		})
		if finished || err != nil {
			return err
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
		if min(now.Sub(began), now.Sub(d.movedAt)) > d.Stall {
			return false, d.diagnose()
		}
		return false, nil
	})
}
