package probes_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/probes"
)

const (
	start = simtime.Time(1e18)
	grain = 100 * time.Millisecond
)

func at(seconds float64) simtime.Time {
	return start.Add(time.Duration(seconds * 1e9).Round(grain))
}

// worker is what probes.Worker and naive have in common.
type worker interface {
	Step(simtime.Time, prober.Target)
	Deadline() simtime.Time
	Wake(simtime.Time)
	Trigger(simtime.Time)
	Result(uint64) probe.Result
}

// world is a container, and a log of all that the rest of a kubelet can see of its probe.
type world struct {
	worker
	kind    behavior.ProbeKind
	now     simtime.Time
	status  prober.Status
	outcome prober.Outcome
	latency time.Duration
	probes  int
	log     []string
}

type script map[simtime.Time]func(*world)

type attempt struct {
	outcome prober.Outcome
	ends    simtime.Time
}

func (a attempt) Poll(now simtime.Time) (prober.Outcome, bool) { return a.outcome, now >= a.ends }
func (a attempt) Deadline() simtime.Time                       { return a.ends }
func (a attempt) Abandon(simtime.Time)                         {}

func (w *world) Status() prober.Status { return w.status }

func (w *world) Probe(now simtime.Time) prober.Attempt {
	w.probes++
	return attempt{w.outcome, now.Add(w.latency)}
}

func (w *world) Report(o prober.Outcome) {
	if o.Result != probe.Success {
		w.note("event")
	}
}

func (w *world) Changed(_ uint64, result probe.Result) {
	w.note(string(result))
	// As in package podworker, the result goes into the status before Step returns.
	if started := result == probe.Success; w.kind == behavior.Startup && started != w.status.Started {
		w.status.Started = started
		w.Wake(w.now)
	}
}

func (w *world) note(what string) { w.log = append(w.log, fmt.Sprint(w.now.Sub(start), " ", what)) }

func (w *world) play(s script, end simtime.Time) {
	for w.now = start; w.now <= end; w.now = w.now.Add(grain) {
		if change := s[w.now]; change != nil {
			change(w)
		}
		for w.Deadline() <= w.now {
			w.Step(w.now, w)
		}
	}
}

func trigger(w *world) { w.Trigger(w.now) }

func runs(w *world) {
	w.status.Instance, w.status.Running, w.status.StartedAt = w.status.Instance+1, true, w.now.Truncate()
	w.Wake(w.now)
}

func answers(result probe.Result) func(*world) {
	return func(w *world) {
		w.outcome = prober.Outcome{Result: result, Until: simtime.Never}
		w.Wake(w.now)
	}
}

func TestTranscripts(t *testing.T) {
	fails, passes := answers(probe.Failure), answers(probe.Success)
	for name, c := range map[string]struct {
		kind             behavior.ProbeKind
		delay, successes int32
		script           script
		want             string
		probes           int
	}{
		"ticks count from the worker's start, not the container's": {
			kind: behavior.Readiness, script: script{at(3): runs}, want: "10s failure, 10s success", probes: 1,
		},
		"the initial delay filters ticks": {
			kind: behavior.Readiness, delay: 18, script: script{at(3): runs}, want: "10s failure, 30s success", probes: 1,
		},
		"a trigger probes at once and moves the ticks": {
			kind: behavior.Readiness, successes: 3, script: script{at(3): runs, at(3.5): trigger},
			want: "3.5s failure, 23.5s success", probes: 3,
		},
		"failures count only in a row, and each is an event": {
			kind: behavior.Liveness, script: script{at(0): runs, at(5): fails, at(15): passes, at(25): fails},
			want: "0s success, 10s event, 30s event, 40s event, 40s failure", probes: 5,
		},
		"a new instance ends the hold": {
			kind: behavior.Liveness, script: script{at(0): runs, at(1): fails, at(41): passes, at(45): runs},
			want: "0s success, 10s event, 20s event, 20s failure, 50s success", probes: 4,
		},
		"a startup probe runs although the status inherited started from the last instance": {
			kind: behavior.Startup, script: script{at(0): runs}, want: "0s unknown, 10s success", probes: 1,
		},
		"a tick that passes during a slow success is taken if the success has expired": {
			kind: behavior.Readiness,
			script: script{
				at(0):  func(w *world) { w.latency, w.outcome.Until = 13*time.Second, at(12); runs(w) },
				at(12): func(w *world) { w.latency, w.outcome = 0, prober.Outcome{Result: probe.Failure} },
				at(14): passes,
			},
			want: "0s failure, 13s success, 13s event", probes: 3,
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &v1.Probe{PeriodSeconds: 10, InitialDelaySeconds: c.delay, SuccessThreshold: max(c.successes, 1), FailureThreshold: 2}
			w := &world{
				worker: new(probes.New(probes.Config{Kind: c.kind, Spec: spec, FirstTick: start})), kind: c.kind,
				status: prober.Status{Started: true}, outcome: prober.Outcome{Result: probe.Success, Until: simtime.Never},
			}
			w.play(c.script, at(600))
			if got := strings.Join(w.log, ", "); got != c.want || w.probes != c.probes {
				t.Errorf("got %q in %d probes, want %q in %d", got, w.probes, c.want, c.probes)
			}
			if w.Deadline() != simtime.Never {
				t.Error("a settled worker still has a deadline")
			}
		})
	}
}

func TestResumeAndStop(t *testing.T) {
	spec := &v1.Probe{PeriodSeconds: 10, SuccessThreshold: 1, FailureThreshold: 1}
	p := probes.New(probes.Config{Kind: behavior.Readiness, Spec: spec, FirstTick: start})
	p.Resume(1, probe.Success)
	w := &world{worker: &p, kind: behavior.Readiness, status: prober.Status{Started: true}, outcome: prober.Outcome{Result: probe.Success}}
	w.play(script{at(0): runs}, at(30))
	if len(w.log) > 0 || p.Result(1) != probe.Success || p.Result(2) != "" {
		t.Errorf("a resumed worker told %q, and has %q for its instance and %q for another", w.log, p.Result(1), p.Result(2))
	}
	p.Stop(w.now)
	p.Wake(w.now)
	p.Trigger(w.now)
	if !p.Stopped() || p.Result(1) != "" || p.Deadline() != simtime.Never {
		t.Error("a stopped worker has a result or a deadline")
	}
}

// randomScript changes the container's status and health every few seconds.
func randomScript(r *rand.Rand, kind behavior.ProbeKind, end simtime.Time) script {
	s, triggers := script{}, r.IntN(2) == 0
	for now := start; now < end; {
		next := now.Add(time.Duration(1+r.IntN(80)) * grain)
		a, b := r.IntN(4) == 0, r.IntN(30) == 0
		outcome := prober.Outcome{Result: probe.Success, Until: simtime.Never}
		// A trigger would wait for a probe that only the naive worker makes, so steady ones are instant then.
		var latency time.Duration
		if !triggers {
			latency = time.Duration(r.IntN(9)) * grain
		}
		switch n := r.IntN(12); {
		case n < 3 || now == start:
			s[now] = func(w *world) { w.status.Inherited = a; runs(w) }
		case n == 3:
			s[now] = func(w *world) {
				w.status.Running, w.status.Ended, w.status.PodEnded = false, b && a, b && !a
				w.Wake(w.now)
			}
		case n == 4 && kind != behavior.Startup:
			s[now] = func(w *world) { w.status.Started = !a; w.Wake(w.now) }
		case n == 5 && triggers:
			s[now] = trigger
		case n == 6: // a success that says when it ends, and then ends without a Wake
			outcome.Until = next
			s[now] = func(w *world) { w.outcome, w.latency = outcome, latency; w.Wake(w.now) }
			s[next] = func(w *world) { w.outcome = prober.Outcome{Result: probe.Failure} }
			next = next.Add(time.Duration(1+r.IntN(80)) * grain)
		default:
			if r.IntN(2) == 0 {
				outcome = []prober.Outcome{
					{Result: probe.Failure, Until: simtime.Never}, {Result: probe.Warning, Until: simtime.Never},
					{Result: probe.Unknown, Err: errors.New("no such port")}, {Result: probe.Success},
				}[r.IntN(4)]
				latency = time.Duration(r.IntN(40)) * grain
			}
			s[now] = func(w *world) { w.outcome, w.latency = outcome, latency; w.Wake(w.now) }
		}
		now = next
	}
	return s
}

func TestSkippingTicksChangesNothing(t *testing.T) {
	var made, naiveMade int
	for seed := range uint64(1500) {
		r, end := rand.New(rand.NewPCG(seed, 0)), at(120)
		c := probes.Config{Kind: behavior.ProbeKind(r.IntN(3)), FirstTick: start.Add(time.Duration(r.IntN(50)) * grain), Spec: &v1.Probe{
			PeriodSeconds: 1 + r.Int32N(4), InitialDelaySeconds: r.Int32N(3) * 2, SuccessThreshold: 1 + r.Int32N(3), FailureThreshold: 1 + r.Int32N(3),
		}}
		s := randomScript(r, c.Kind, end)
		got := world{
			kind: c.Kind, status: prober.Status{Started: c.Kind != behavior.Startup, Sidecar: r.IntN(2) == 0},
			outcome: prober.Outcome{Result: probe.Success, Until: simtime.Never},
		}
		want := got
		got.worker, want.worker = new(probes.New(c)), &naive{Config: c, tick: c.FirstTick}
		got.play(s, end)
		want.play(s, end)
		if last := got.status.Instance; !slices.Equal(got.log, want.log) || got.Result(last) != want.Result(last) {
			t.Fatalf("seed %d:\n got %q, then %q\nwant %q, then %q", seed, got.log, got.Result(last), want.log, want.Result(last))
		}
		made, naiveMade = made+got.probes, naiveMade+want.probes
	}
	if made >= naiveMade {
		t.Errorf("%d probes, against %d without skipping", made, naiveMade)
	}
}
