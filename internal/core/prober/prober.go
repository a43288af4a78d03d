// Package prober runs single probes and lifecycle hooks against the fake
// runtime. Verdicts come from the kubelet's own k8s.io/kubernetes/pkg/probe,
// which is fed by stand-ins that live in memory: nothing is ever dialled.
package prober

import (
	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Target is a container, as a probe worker needs it.
type Target interface {
	// Status returns what the status manager has, not what the runtime has.
	Status() Status
	Probe(now simtime.Time) Attempt
	// Report is told every outcome, and Changed every new result.
	Report(Outcome)
	Changed(instance uint64, result probe.Result)
}

// Status is what a probe worker reads of a pod's status.
type Status struct {
	// Instance tells one instance of the container from the next; 0 is none.
	Instance  uint64
	StartedAt simtime.Time
	Running   bool
	Started   bool
	Sidecar   bool
	// Inherited is true if the instance was running well before the kubelet was.
	Inherited bool
	// Ended and PodEnded are true if the container, or its pod, will never run again.
	Ended, PodEnded bool
}

// Attempt is a probe or a hook that is under way.
type Attempt interface {
	// Poll returns the outcome, once there is one. Call it at Deadline, and
	// whenever the pod's processes have run.
	Poll(now simtime.Time) (Outcome, bool)
	Deadline() simtime.Time
	Abandon(now simtime.Time)
}

// Outcome is the end of an Attempt.
type Outcome struct {
	Result probe.Result
	Output string
	// Err is set if the probe could not be run; then it counts for nothing.
	Err error
	// Until is how long a new attempt would end the same way, if nothing in the pod changes.
	Until simtime.Time
}

// known is an attempt whose outcome is settled, and only takes time.
type known struct {
	Outcome
	at simtime.Time
}

func (k *known) Poll(now simtime.Time) (Outcome, bool) { return k.Outcome, now >= k.at }
func (k *known) Deadline() simtime.Time                { return k.at }
func (k *known) Abandon(simtime.Time)                  {}

// Probe starts one of a container's probes.
func Probe(now simtime.Time, pod *fakeruntime.Pod, c *fakeruntime.Container, kind behavior.ProbeKind) Attempt {
	wait := catchUpTime(now, pod, c, c.Spec.Probes[kind])
	if wait == 0 {
		return start(now, pod, c, kind)
	}
	return &delayed{timer: newPodTimer(now, pod, wait), start: func(now simtime.Time) Attempt { return start(now, pod, c, kind) }}
}

func start(now simtime.Time, pod *fakeruntime.Pod, c *fakeruntime.Container, kind behavior.ProbeKind) Attempt {
	if c.Spec.Index >= freeContainers {
		pod.Charge(probeWork)
	}
	spec := c.Spec.Probes[kind]
	timeout := simtime.Seconds(int64(max(spec.TimeoutSeconds, 1)))
	var peer peer = c
	if pass, until, set := c.ScriptedProbe(now, kind); set && c.Exit == nil {
		switch {
		case spec.Exec == nil:
			peer = scriptedPeer{pass: pass, hung: c.Hung(now), until: until}
		case c.Hung(now):
			return &known{judgeProbe("", timedOut(spec.Exec.Command, timeout)), now.Add(timeout)}
		default:
			return scriptedExec(now.Add(pod.Runtime().Profile.Latency.Exec), pass, until)
		}
	}
	net := network{now: now, pod: pod, container: c.Spec, peer: peer, timeout: timeout}
	switch {
	case spec.Exec != nil:
		return startExec(now, pod, c, spec.Command, spec.Exec.Command, timeout, judgeProbe)
	case spec.HTTPGet != nil:
		return net.finish(net.httpProbe(spec.HTTPGet))
	case spec.TCPSocket != nil:
		return net.finish(net.tcpProbe(spec.TCPSocket))
	case spec.GRPC != nil:
		return net.finish(net.grpcProbe(spec.GRPC))
	default:
		// A kind of probe that is newer than we are. What we cannot judge passes.
		return &known{Outcome{Result: probe.Success, Until: simtime.Never}, now}
	}
}
