package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// findings are all that a step has seen.
type findings struct {
	scalereport.Step
	// missed lists the objectives that failed, and trouble is what ended the step early.
	missed  []scalereport.Measure
	trouble error
	// etcdShare is the part of the mutating calls' time that the API server waited for etcd.
	etcdShare float64
	// throttled is the number of the controller manager's requests that were in its rate limit, on average.
	throttled float64
	// capacity is the number of cores that the processes share, and memoryLeft the share of memory that was free.
	capacity, memoryLeft float64
	// stateful is true if pods wait for the volume controllers.
	stateful bool
	profiles map[string][]byte
}

// step returns an error only if the measurement itself did not work.
func (r *run) step(ctx context.Context, load int) (*findings, error) {
	began := time.Now()
	r.load = load
	f := &findings{
		Step:     scalereport.Step{Load: load, Latencies: map[scalereport.Measure]scalereport.Latency{}, Usage: map[scalereport.Component]scalereport.Usage{}},
		stateful: r.Test.Claims || r.Template.HasClaims(), memoryLeft: 1,
	}
	f.trouble = r.measure(ctx, f)
	if f.trouble != nil && ctx.Err() != nil {
		f.trouble = context.Cause(ctx)
	}
	if f.trouble != nil && !failsStep(f.trouble) {
		return nil, f.trouble
	}
	f.judge(r.Objectives)
	if !f.Passed {
		f.Blame, f.Evidence = f.blame()
	}
	f.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	return f, nil
}

// failsStep tells a cluster that gives way from a test that does not work.
func failsStep(err error) bool {
	_, stalled := errors.AsType[*stall](err)
	return stalled || endsSearch(err)
}

// endsSearch reports whether a step has left the cluster unfit for another.
func endsSearch(err error) bool {
	_, died := errors.AsType[*Death](err)
	_, overloaded := errors.AsType[unanswered](err)
	return died || overloaded
}

func (r *run) measure(ctx context.Context, f *findings) error {
	r.tell("bringing the load into place")
	if err := r.resize(ctx, cmp.Or(r.fixedSize, f.Load)); err != nil {
		if failsStep(err) && ctx.Err() == nil {
			// Nothing is timed, but the blame needs to know what the components are doing.
			_ = r.observe(ctx, f, shortestProfile, func() error { return nil })
		}
		return err
	}
	if err := r.awaitQuiet(ctx); err != nil {
		return err
	}

	w := &window{}
	if f.stateful {
		w.mounting = attachCycles
	}
	r.locked(func(time.Time) { r.tracker.window = w })
	err := r.observe(ctx, f, r.profileTime(), func() error {
		defer r.locked(func(now time.Time) { f.Latencies, r.tracker.window = w.samples(now).latencies(), nil })
		if r.Test.FailsNodes {
			return r.failNodes(ctx, f.Load)
		}
		return r.disturbShare(ctx, w)
	})
	if f.judge(r.Objectives); err != nil || !f.Passed || r.Restart == nil {
		return err
	}

	// The figures of the window stand, unless it is the restart that fails.
	restart := &findings{Step: scalereport.Step{Latencies: map[scalereport.Measure]scalereport.Latency{}, Usage: map[scalereport.Component]scalereport.Usage{}}}
	err = r.observe(ctx, restart, 0, func() error { return r.catchUp(ctx, f) })
	if f.judge(r.Objectives); err != nil || !f.Passed {
		f.ThrottledShare, f.throttled, f.MachineBusy, f.SimulatorLag = restart.ThrottledShare, restart.throttled, restart.MachineBusy, restart.SimulatorLag
		f.Usage[scalereport.Controller], f.QueueDepth = restart.Usage[scalereport.Controller], restart.QueueDepth
		if wait, seen := restart.Latencies[scalereport.QueueWait]; seen {
			f.Latencies[scalereport.QueueWait] = wait
		}
	}
	return err
}

// disturbShare keeps its pace whatever the cluster does: a test that waited for a slow controller would spare it.
func (r *run) disturbShare(ctx context.Context, w *window) error {
	objects := r.tracker.objects
	chosen := r.random.Perm(len(objects))[:int(math.Ceil(r.Disturbed*float64(len(objects))-1e-9))]
	r.tell("disturbing %d over %v", len(chosen), r.Window)
	var checkedAt time.Time
	hopeless := false
	giveUp := func(now time.Time) bool {
		if now.Sub(checkedAt) > time.Second && !hopeless {
			checkedAt = now
			all := w.samples(now)
			hopeless = lost(all[scalereport.Reaction], len(chosen), r.Objectives[scalereport.Reaction]) ||
				lost(all[scalereport.Convergence], len(chosen), r.Objectives[scalereport.Convergence])
		}
		return hopeless
	}

	requests, going := errgroup.WithContext(ctx)
	began := time.Now()
	for i, index := range chosen {
		if sleep(going, time.Until(began.Add(r.Window*time.Duration(i)/time.Duration(len(chosen))))) != nil {
			break
		}
		var tr *trial
		r.locked(func(now time.Time) {
			tr = r.tracker.begin(now, objects[index], r.Test.disturbances[i%len(r.Test.disturbances)])
		})
		requests.Go(func() error { return r.disturb(going, tr) })
	}
	if err := errors.Join(requests.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	return r.await(ctx, "waiting for the objects to converge", func(now time.Time) bool { return r.tracker.pending == 0 || giveUp(now) })
}

// catchUp changes a few objects while the controller manager is down. A new one takes
// all objects in no particular order, so the last of the few shows when it is nearly through.
func (r *run) catchUp(ctx context.Context, f *findings) error {
	const oneIn, most = 20, 10
	objects := r.tracker.objects
	var trials []*trial
	var started time.Time
	r.tell("restarting the controller manager")
	err := r.Restart(ctx, func() error {
		r.locked(func(now time.Time) {
			for _, i := range r.random.Perm(len(objects))[:min(1+len(objects)/oneIn, most)] {
				trials = append(trials, r.tracker.begin(now, objects[i], r.Test.disturbances[0]))
			}
		})
		err := inParallel(ctx, len(trials), func(ctx context.Context, i int) error { return r.disturb(ctx, trials[i]) })
		started = time.Now()
		return err
	})
	if err != nil {
		return err
	}
	objective := r.Objectives[scalereport.CatchUp]
	var last sample
	err = r.await(ctx, "waiting for the controller manager to catch up", func(now time.Time) bool {
		last = sample{}
		for _, tr := range trials {
			if s := between(started, tr.reacted, now, 0); tr.disturbance != settle {
				last = sample{max(last.Duration, s.Duration), last.unfinished || s.unfinished}
			}
		}
		return !last.unfinished || objective > 0 && last.Duration > objective
	})
	f.Latencies[scalereport.CatchUp] = samples{scalereport.CatchUp: {last}}.latencies()[scalereport.CatchUp]
	return err
}

func (f *findings) judge(objectives map[scalereport.Measure]time.Duration) {
	f.missed, f.Missed = nil, nil
	for _, m := range scalereport.Judged {
		if l, most := f.Latencies[m], objectives[m].Seconds(); most > 0 && l.P99 > most {
			f.missed = append(f.missed, m)
			f.Missed = append(f.Missed, fmt.Sprintf("%s took %s at p99, and may take %s", m.Title(), scalereport.Seconds(l.P99), scalereport.Seconds(most)))
		}
	}
	if death, ok := errors.AsType[*Death](f.trouble); ok {
		f.Missed = append(f.Missed, fmt.Sprintf("%s died (%s)", death.Component.Title(), death.How))
	} else if f.trouble != nil {
		f.Missed = append(f.Missed, f.trouble.Error())
	}
	f.Passed = f.Missed == nil
}

func (f *findings) misses(measures ...scalereport.Measure) bool {
	return slices.ContainsFunc(measures, func(m scalereport.Measure) bool { return slices.Contains(f.missed, m) })
}
