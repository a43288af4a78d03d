package prober

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A pod that has used up its budget of work is held back for a while. A real one is not, so no
// probe may fail for it: probes go by the pod's own clock, which stands still while it is held.

// probeWork is the kubelet's own work for a probe. That for a pod's first freeContainers
// is part of what any pod costs, and is not counted, so that most pods need no account.
const probeWork, freeContainers = 15_000, 2

// podTimer runs out after some time on a pod's own clock.
type podTimer struct {
	pod *fakeruntime.Pod
	// due is on that clock.
	due simtime.Time
}

func newPodTimer(now simtime.Time, pod *fakeruntime.Pod, d time.Duration) podTimer {
	total, until := pod.Held()
	return podTimer{pod: pod, due: max(now, until).Add(-total).Add(d)}
}

// deadline moves on whenever the pod is held again.
func (t podTimer) deadline() simtime.Time {
	total, _ := t.pod.Held()
	return t.due.Add(total)
}

// catchUpTime returns how long a pod needs to get as far as it would have been at this tick of a probe.
func catchUpTime(now simtime.Time, pod *fakeruntime.Pod, c *fakeruntime.Container, spec *podspec.Probe) time.Duration {
	total, until := pod.Held()
	period := simtime.Seconds(int64(max(spec.PeriodSeconds, 1)))
	delay := simtime.Seconds(int64(spec.InitialDelaySeconds))
	switch {
	case until > c.StartedAt && now <= c.StartedAt.Add(delay).Add(period):
		return min(total, delay+period)
	case until > now.Add(-period):
		return min(total, period)
	}
	return 0
}

// delayed is an attempt that starts when its pod has caught up.
type delayed struct {
	timer podTimer
	start func(now simtime.Time) Attempt
	// started is nil until then.
	started Attempt
}

func (d *delayed) Poll(now simtime.Time) (Outcome, bool) {
	if d.started == nil {
		if now < d.timer.deadline() {
			return Outcome{}, false
		}
		d.started = d.start(now)
	}
	return d.started.Poll(now)
}

func (d *delayed) Deadline() simtime.Time {
	if d.started == nil {
		return d.timer.deadline()
	}
	return d.started.Deadline()
}

func (d *delayed) Abandon(now simtime.Time) {
	if d.started != nil {
		d.started.Abandon(now)
	}
}
