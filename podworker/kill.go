package podworker

import (
	"cmp"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// containerKill is the stopping of one container: preStop, its turn, SIGTERM, SIGKILL.
type containerKill struct {
	instance *fakeruntime.Container
	message  string
	// grace is what is left of the grace period when the stage began.
	grace time.Duration
	stage killStage
	since simtime.Time
	hook  prober.Attempt
}

type killStage uint8

const (
	announce killStage = iota
	preStop
	awaitTurn
	signalled
	stopped
)

// minGrace is what a container gets between the two signals, however late it is.
const minGrace = 2 * time.Second

// newKill uses the grace period of the probe that is the cause, if it has one.
// It mirrors setTerminationGracePeriod in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func (w *Worker) newKill(c *fakeruntime.Container, message string, cause *podspec.Probe) containerKill {
	grace := w.graceSeconds()
	if cause != nil && cause.TerminationGracePeriodSeconds != nil && !w.rt.Spec.Deleted {
		grace = *cause.TerminationGracePeriodSeconds
	}
	return containerKill{instance: c, message: message, grace: simtime.Seconds(grace)}
}

// killPod stops all containers at once, and then the sandbox.
// It mirrors killPodWithSyncResult in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) killPod(graceSeconds int64, after step) {
	var kills []containerKill
	for i := range w.rt.Template.Containers {
		if c := w.running(i); c != nil {
			kills = append(kills, containerKill{instance: c, message: "Stopping container " + c.Spec.Name, grace: simtime.Seconds(graceSeconds)})
		}
	}
	orderAsScheduled(kills)
	w.killContainers(kills, func(w *Worker) {
		// A new kubelet also has to free the network of a sandbox that died without it.
		foundDead := w.rt.Sandbox == fakeruntime.SandboxStopped && w.state == terminating && !w.mounted && !w.resuming
		if w.rt.Sandbox != fakeruntime.SandboxReady && !foundDead {
			w.then(after)
			return
		}
		w.sleep(w.latency().StopSandbox, func(w *Worker) {
			w.rt.StopSandbox(w.now)
			w.then(after)
		})
	})
}

// orderAsScheduled gives kills the order in which a kubelet announces them, which decides whose events a limit drops. It starts
// a goroutine for each, the newest container's first, and Go runs the last of them ahead of the others.
func orderAsScheduled(kills []containerKill) {
	if len(kills) < 2 {
		return
	}
	slices.SortStableFunc(kills, func(a, b containerKill) int { return cmp.Compare(a.instance.StartedAt, b.instance.StartedAt) })
	slices.Reverse(kills[1:])
}

// killContainers stops containers side by side, and goes on when all have stopped.
// It mirrors killContainersWithSyncResult in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func (w *Worker) killContainers(kills []containerKill, after step) {
	w.op.kills = kills
	w.op.after = after
	w.then((*Worker).awaitKills)
}

func (w *Worker) awaitKills() {
	kills := w.op.kills
	for moved := true; moved; {
		moved = false
		for i := range kills {
			moved = w.advanceKill(&kills[i]) || moved
		}
	}
	next, done := simtime.Never, true
	for i := range kills {
		next = min(next, kills[i].deadline())
		done = done && kills[i].stage == stopped
	}
	if done {
		w.then(w.op.after)
	} else {
		w.block(next)
	}
}

func (k *containerKill) deadline() simtime.Time {
	switch {
	case k.stage == stopped:
		return simtime.Never
	case k.stage == signalled && k.instance.Exit != nil:
		return k.instance.ReportedAt()
	case k.hook != nil:
		return min(k.since.Add(k.grace), k.hook.Deadline())
	default:
		return k.since.Add(k.grace)
	}
}

// advanceKill reports whether the kill came to a new stage.
// It mirrors killContainer in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func (w *Worker) advanceKill(k *containerKill) bool {
	c := k.instance
	late := w.now >= k.since.Add(k.grace)
	if k.stage == signalled && late {
		c.Kill(w.now)
	}
	// A hook that outlasts the grace period goes on, and fails when its container dies.
	if k.hook != nil {
		if outcome, done := k.hook.Poll(w.now); done {
			k.hook = nil
			if outcome.Err != nil {
				w.warn(c.Spec, "FailedPreStopHook", "PreStopHook failed")
			} else {
				w.noteFallback(outcome)
			}
		}
	}
	switch k.stage {
	case announce:
		w.tell(c.Spec, "Killing", k.message)
		if c.Spec.PreStop != nil && k.grace > 0 {
			k.hook = prober.Hook(w.now, w.rt, c, c.Spec.PreStop)
		}
		k.since = w.now
	case preStop:
		if k.hook != nil && !late {
			return false
		}
	case awaitTurn:
		if !w.hasTurn(k) && !late {
			return false
		}
	case signalled:
		if c.Exit == nil || w.now < c.ReportedAt() {
			return false
		}
	case stopped:
		return false
	}
	// The kubelet counts in whole seconds.
	k.grace -= w.now.Sub(k.since).Truncate(time.Second)
	k.since = w.now
	k.stage++
	if k.stage == signalled {
		k.grace = max(k.grace, minGrace)
		c.Stop(w.now)
	}
	return true
}

// hasTurn holds a sidecar back until the regular containers, and the sidecars after it, have stopped.
// It mirrors waitForTurn in pkg/kubelet/kuberuntime/kuberuntime_termination_order.go.
func (w *Worker) hasTurn(k *containerKill) bool {
	own := k.instance.Spec
	return own.Kind != podspec.Sidecar || !slices.ContainsFunc(w.op.kills, func(other containerKill) bool {
		spec := other.instance.Spec
		return other.stage != stopped && spec.Index > own.Index && (spec.Kind == podspec.Regular || spec.Kind == podspec.Sidecar)
	})
}
