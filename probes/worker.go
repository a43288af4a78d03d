// Package probes mirrors the kubelet's probe workers on a simulated clock: the
// phase of their ticks, their thresholds, and when they hold back.
//
// A worker whose next ticks could change nothing does not take them. It sleeps
// until its last success may expire, or until Wake tells it that the container
// has changed, and then goes on in its old phase.
//
// The package is part of kubeletsim's core, and is driven by package podworker.
// Its exported names are no promise, and may change in any release. Programs that
// want simulated nodes use package kubeletsim.
package probes

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Config describes one probe.
type Config struct {
	Kind behavior.ProbeKind
	Spec *v1.Probe
	// FirstTick is when it first runs.
	FirstTick simtime.Time
}

// Worker runs one probe of one container, through all of its restarts.
type Worker struct {
	spec *v1.Probe
	// phase is any one tick; next is when Step is needed.
	phase, next, lastTick simtime.Time
	attempt               prober.Attempt

	// instance is the one that the result is about.
	instance uint64
	// run counts the equal verdicts in a row.
	run  int32
	kind behavior.ProbeKind
	// result is what the kubelet acts on, and last the newest verdict.
	result, last verdict
	onHold       bool
	stopped      bool
	// triggered and woken are calls that came while an attempt was under way.
	triggered, woken bool
}

type verdict uint8

const (
	noVerdict verdict = iota
	unknown
	success
	failure
)

var (
	results        = [...]probe.Result{unknown: probe.Unknown, success: probe.Success, failure: probe.Failure}
	initialVerdict = [...]verdict{behavior.Startup: unknown, behavior.Liveness: success, behavior.Readiness: failure}
)

// New returns a worker that has not yet seen its container.
// It mirrors newWorker in pkg/kubelet/prober/worker.go.
func New(c Config) Worker {
	return Worker{spec: c.Spec, kind: c.Kind, phase: c.FirstTick, next: c.FirstTick, lastTick: c.FirstTick - 1}
}

// Result returns the result for one instance of the container, or "" if there is none.
func (w *Worker) Result(instance uint64) probe.Result {
	if w.stopped || w.instance != instance {
		return ""
	}
	return results[w.result]
}

// Resume gives the worker the result that an earlier process had reached.
func (w *Worker) Resume(instance uint64, result probe.Result) {
	w.instance, w.result = instance, failure
	switch result {
	case probe.Success:
		w.result = success
	case probe.Unknown:
		w.result = unknown
	}
}

// Deadline returns when Step is next needed, unless the container changes first.
func (w *Worker) Deadline() simtime.Time {
	if w.attempt != nil {
		return w.attempt.Deadline()
	}
	return w.next
}

// Stopped reports whether the worker has ended.
func (w *Worker) Stopped() bool { return w.stopped }

// Stop ends the worker, and drops its result.
func (w *Worker) Stop(now simtime.Time) {
	if w.attempt != nil {
		w.attempt.Abandon(now)
	}
	w.stopped = true
	w.attempt = nil
	w.next = simtime.Never
}

// Trigger runs the probe at once, and moves its ticks to start from now.
func (w *Worker) Trigger(now simtime.Time) {
	switch {
	case w.stopped:
	case w.attempt != nil || w.lastTick < w.phase && now < w.phase:
		w.triggered = true
	default:
		w.phase, w.next = now, now
	}
}

// Wake must be called whenever the container's status, or anything that the
// probe could see, has changed.
func (w *Worker) Wake(now simtime.Time) {
	if w.attempt != nil {
		w.woken = true
	} else if !w.stopped {
		w.next = min(w.next, w.tickAfter(max(now-1, w.lastTick)))
	}
}

func (w *Worker) tickAfter(t simtime.Time) simtime.Time {
	period := time.Duration(max(w.spec.PeriodSeconds, 1)) * time.Second
	return max(w.phase, simtime.Ticker{Phase: w.phase, Period: period}.After(t))
}

// Step does what is due at now.
// It mirrors run in pkg/kubelet/prober/worker.go.
func (w *Worker) Step(now simtime.Time, target prober.Target) {
	if w.attempt == nil {
		if w.next > now {
			return
		}
		// The target may call Wake or Trigger from here on, and that must stand.
		w.lastTick = now
		w.next = simtime.Never
		if again, probes := w.prepare(now, target); !probes || w.stopped {
			w.sleep(now, again)
			return
		}
		w.attempt = target.Probe(now)
	}
	outcome, done := w.attempt.Poll(now)
	if !done {
		return
	}
	w.attempt = nil
	w.sleep(now, w.count(outcome, target))
}

// sleep skips the ticks before a time. A tick that passed during an attempt is
// taken at once, as with a Go ticker.
func (w *Worker) sleep(now, until simtime.Time) {
	if w.woken || until <= now {
		until = 0
	}
	triggered := w.triggered
	w.triggered, w.woken = false, false
	switch {
	case w.stopped:
	case triggered:
		w.Trigger(now)
	default:
		w.next = max(now, min(w.next, w.tickAfter(max(until-1, w.lastTick))))
	}
}

// prepare decides whether this tick probes. If not, it returns the first time
// at which a tick might, should nothing else change.
// It mirrors doProbe in pkg/kubelet/prober/worker.go.
func (w *Worker) prepare(now simtime.Time, target prober.Target) (again simtime.Time, probes bool) {
	c := target.Status()
	if c.PodEnded {
		w.Stop(now)
		return simtime.Never, false
	}
	if c.Instance == 0 {
		return simtime.Never, false
	}
	if c.Instance != w.instance {
		w.instance = c.Instance
		w.result = noVerdict
		w.onHold = false
		if c.Sidecar && c.Started && w.kind == behavior.Startup {
			w.set(success, target)
		}
		// A container that is older than its kubelet keeps its standing until a probe says otherwise.
		if !c.Inherited {
			w.set(initialVerdict[w.kind], target)
		}
	}
	if w.onHold {
		return simtime.Never, false
	}
	if !c.Running {
		w.set(failure, target)
		if c.Ended {
			w.Stop(now)
		}
		return simtime.Never, false
	}
	if from := c.StartedAt.Add(simtime.Seconds(int64(w.spec.InitialDelaySeconds))); now < from {
		return from, false
	}
	// The startup probe runs until the container has started, and the others only then.
	return simtime.Never, c.Started != (w.kind == behavior.Startup)
}

// count applies the thresholds, and returns when the next tick that matters is.
// It mirrors doProbe in pkg/kubelet/prober/worker.go.
func (w *Worker) count(outcome prober.Outcome, target prober.Target) simtime.Time {
	target.Report(outcome)
	if outcome.Err != nil {
		return 0
	}
	got, threshold := failure, w.spec.FailureThreshold
	if outcome.Result == probe.Success || outcome.Result == probe.Warning {
		got, threshold = success, w.spec.SuccessThreshold
	}
	if got != w.last {
		w.last, w.run = got, 0
	}
	w.run = min(w.run+1, threshold)
	if w.run < threshold {
		return 0
	}
	w.set(got, target)
	if w.kind == behavior.Startup || w.kind == behavior.Liveness && got == failure {
		// The verdict stands until there is a new instance.
		w.onHold = true
		w.run = 0
		return simtime.Never
	}
	if outcome.Result != probe.Success {
		return 0 // each failure and each warning is an event
	}
	return outcome.Until
}

func (w *Worker) set(v verdict, target prober.Target) {
	if v != w.result {
		w.result = v
		target.Changed(w.instance, results[v])
	}
}
