package podworker

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A kubelet's sync is a function that blocks. Here it is a chain of steps, and
// each step ends by saying how the chain goes on: with then, sleep, block or end.
type step func(*Worker)

// operation is one sync, in any of the three states, and its local variables.
type operation struct {
	next step
	// wakeAt is when next runs. If blocked, it also runs at every Step before that.
	wakeAt  simtime.Time
	blocked bool
	began   simtime.Time

	// mountedAt is the earliest time at which the volume manager has mounted the pod's volumes.
	mountedAt simtime.Time

	actions actions
	// acted and failed say whether the runtime was asked for anything, and whether any of it failed.
	acted, failed, pullFailed bool
	// configured is set once the sandbox's configuration has been worked out for the starts.
	configured bool
	// backOffEnds is when the first crash back-off that stopped a start is over.
	backOffEnds simtime.Time

	// starting is the container that is being started, and instance what has come of it.
	starting *podspec.Container
	instance *fakeruntime.Container
	hook     prober.Attempt

	// pulling is the container or volume whose image is being ensured, and imageProblem why that failed.
	pulling      *podspec.Container
	pull         *fakeruntime.Pull
	pullAskedAt  simtime.Time
	imageProblem *podstatus.Reason
	// volumeImages has the imageProblem of each of Template.ImageVolumes so far.
	volumeImages []*podstatus.Reason

	kills []containerKill
	// after is where a wait for kills, an image or look-ups goes on.
	after step
}

func (w *Worker) then(next step) { w.sleep(0, next) }

func (w *Worker) sleep(d time.Duration, next step) { w.sleepUntil(w.now.Add(d), next) }

func (w *Worker) sleepUntil(at simtime.Time, next step) {
	w.op.next, w.op.wakeAt, w.op.blocked = next, at, false
}

// block runs the same step again when anything happens, and at the latest at a time.
func (w *Worker) block(until simtime.Time) {
	w.op.wakeAt = until
	w.op.blocked = true
}

// proceed runs the next step if it may, and reports whether the chain moved.
func (w *Worker) proceed() bool {
	op := w.op
	if !op.blocked && op.wakeAt > w.now {
		return false
	}
	op.next(w)
	return w.op != op || !op.blocked
}

// begin starts a sync on the newest pod and a fresh look at the runtime.
// It mirrors startPodSync in pkg/kubelet/pod_workers.go.
func (w *Worker) begin() {
	w.noticeEnd()
	w.op = &operation{began: w.now, backOffEnds: simtime.Never}
	// The relist that ends a worker's wait also sends an event for each change that it finds.
	found := w.pending && w.syncs > 0 && w.latency().Relist > 0 && w.rt.Unobserved() <= w.freshAt
	w.pending = w.again || found
	w.again = false
	w.requeueAt = simtime.Never
	w.syncs++
	w.rt.Sync(w.now, w.pod, w.allocated)
	if w.isHeld() {
		w.then((*Worker).syncHeld)
		return
	}
	if w.rt.Dormant() {
		w.lookUp(w.neededRefs(), (*Worker).revive)
	} else {
		w.then((*Worker).dispatch)
	}
}

// revive gives restored containers their processes back. A long replay leaves room for other pods between its slices.
func (w *Worker) revive() {
	done := w.rt.Revive(w.now, w.host.Loops().LastAlive)
	if !done {
		w.sleep(time.Millisecond, (*Worker).revive)
		return
	}
	w.wakeProbes()
	w.then((*Worker).dispatch)
}

// dispatch runs the sync that belongs to the state of the worker.
// It mirrors podWorkerLoop in pkg/kubelet/pod_workers.go.
func (w *Worker) dispatch() {
	w.rt.Observe(w.lastLook())
	switch w.state {
	case syncing:
		w.syncPod()
	case terminating:
		w.syncTerminating()
	default:
		w.syncTerminated()
	}
}

// lastLook returns the time of the relist whose findings the sync has. What has happened since is news for a later one.
func (w *Worker) lastLook() simtime.Time {
	if w.syncs == 1 {
		return w.now
	}
	return max(w.freshAt, w.host.Loops().Relist.AtOrBefore(w.now))
}

const (
	resyncInterval = time.Minute
	errorInterval  = 10 * time.Second
	requeueJitter  = 0.5
)

// end finishes the sync, and queues the next.
// It mirrors completeWork in pkg/kubelet/pod_workers.go.
func (w *Worker) end() {
	op := w.op
	w.op = nil
	w.resuming = false
	w.freshAt = w.host.Loops().Relist.After(w.now)
	if op.acted && !op.failed {
		w.freshAt = min(w.freshAt, w.now.Add(w.latency().RelistOnDemand))
	}

	var wait time.Duration
	switch {
	case op.backOffEnds != simtime.Never:
		wait = min(max(op.backOffEnds.Sub(w.now), 0), resyncInterval)
	case op.failed:
		wait = errorInterval
	case w.steady():
		return
	default:
		wait = resyncInterval
	}
	w.requeue(wait)
}

func (w *Worker) requeue(wait time.Duration) {
	w.requeueAt = w.now.Add(w.rt.Key().Of("requeue").N(uint64(w.syncs)).Jitter(wait, requeueJitter))
}

// steady reports whether the periodic sync could do nothing that anybody sees,
// and so can be left out. It would only wake unready probes, refresh volumes, and try claims again.
func (w *Worker) steady() bool {
	for i := range w.status.Containers {
		if c := &w.status.Containers[i]; c.Started && !c.Ready && w.status.Template.Containers[i].Kind != podspec.Init {
			return false
		}
	}
	awaitsClaims := w.state == syncing && w.rt.Sandbox != fakeruntime.SandboxReady && len(w.rt.Template.Spec.ResourceClaims) > 0
	return len(w.rt.Followed()) == 0 && !awaitsClaims
}

// lookUp reads objects afresh, and goes on when all have answered.
func (w *Worker) lookUp(refs []int, after step) {
	w.request(refs)
	w.op.after = after
	w.then((*Worker).awaitAnswers)
}

func (w *Worker) request(refs []int) {
	if !w.profile().LookUps {
		return
	}
	for _, ref := range refs {
		w.lookUps++
		w.host.LookUp(ref)
	}
}

func (w *Worker) awaitAnswers() {
	if w.lookUps > 0 {
		w.block(simtime.Never)
	} else {
		w.then(w.op.after)
	}
}

// Answer ends a look-up that the worker asked its Host for. o is nil if the
// API server could not be asked; like a kubelet's cache, the last answer then holds.
func (w *Worker) Answer(now simtime.Time, ref int, o *podspec.Object) {
	w.lookUps--
	if w.state == finished {
		return
	}
	if o == nil && w.rt.Object(ref) == nil && !w.rt.Dormant() && !w.rt.Awaited(ref) {
		o = &podspec.Object{Problem: "failed to sync " + w.rt.Template.Refs[ref].Kind.String() + " cache: timed out waiting for the condition"}
	}
	w.rt.SetObject(now, ref, w.allocated.Completed(ref, o))
}
