package probes_test

import (
	"time"

	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/probes"
)

// naive takes every tick, as the worker in pkg/kubelet/prober does. It ignores Wake and Outcome.Until.
type naive struct {
	probes.Config
	tick                            simtime.Time
	began, triggered, held, stopped bool
	attempt                         prober.Attempt
	instance                        uint64
	result, last                    probe.Result
	run                             int32
}

func (n *naive) Wake(simtime.Time)    {}
func (n *naive) Trigger(simtime.Time) { n.triggered = true }

func (n *naive) Result(instance uint64) probe.Result {
	if n.stopped || instance != n.instance {
		return ""
	}
	return n.result
}

func (n *naive) Deadline() simtime.Time {
	switch {
	case n.stopped:
		return simtime.Never
	case n.attempt != nil:
		return n.attempt.Deadline()
	case n.triggered && n.began:
		return 0
	}
	return n.tick
}

func (n *naive) Step(now simtime.Time, target prober.Target) {
	if n.attempt != nil {
		outcome, _ := n.attempt.Poll(now)
		n.attempt = nil
		n.count(outcome, target)
		return
	}
	if n.triggered && n.began {
		n.triggered, n.tick = false, now
	}
	for n.began = true; n.tick <= now; {
		n.tick = n.tick.Add(time.Duration(n.Spec.PeriodSeconds) * time.Second)
	}
	c := target.Status()
	if n.stopped = c.PodEnded; n.stopped || c.Instance == 0 {
		return
	}
	if c.Instance != n.instance {
		n.instance, n.result, n.held = c.Instance, "", false
		if c.Sidecar && c.Started && n.Kind == behavior.Startup {
			n.set(probe.Success, target)
		}
		if !c.Inherited {
			n.set([]probe.Result{behavior.Startup: probe.Unknown, behavior.Liveness: probe.Success, behavior.Readiness: probe.Failure}[n.Kind], target)
		}
	}
	switch {
	case n.held:
	case !c.Running:
		n.set(probe.Failure, target)
		n.stopped = c.Ended
	case int32(now.Sub(c.StartedAt).Seconds()) < n.Spec.InitialDelaySeconds:
	case c.Started && n.Kind == behavior.Startup, !c.Started && n.Kind != behavior.Startup:
	default:
		n.attempt = target.Probe(now)
	}
}

func (n *naive) count(outcome prober.Outcome, target prober.Target) {
	if target.Report(outcome); outcome.Err != nil {
		return
	}
	result := outcome.Result
	if result == probe.Warning {
		result = probe.Success
	}
	if n.run++; result != n.last {
		n.last, n.run = result, 1
	}
	if result == probe.Failure && n.run < n.Spec.FailureThreshold || result == probe.Success && n.run < n.Spec.SuccessThreshold {
		return
	}
	n.set(result, target)
	if n.Kind == behavior.Startup || n.Kind == behavior.Liveness && result == probe.Failure {
		n.held, n.run = true, 0
	}
}

func (n *naive) set(result probe.Result, target prober.Target) {
	if result != n.result {
		n.result = result
		target.Changed(n.instance, result)
	}
}
