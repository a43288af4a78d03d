// Package podworker mirrors the kubelet's worker for one pod, on a simulated
// clock: its three one-way states (sync, terminating, terminated), what it does
// to the containers, and the status that it publishes.
//
// Like the kubelet it is level-triggered. An update, a probe result or a
// change in the runtime only asks for a sync. A sync waits for a fresh look at
// the runtime, publishes the status of what it saw, and only then acts.
//
// The package is part of kubeletsim's core. Its exported names are no promise, and
// may change in any release. Programs that want simulated nodes use package kubeletsim.
package podworker

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Host is what a worker needs from its kubelet. None of its methods may call back into the worker.
type Host interface {
	// Record takes an event about the pod.
	Record(event.Event)
	// Published says that Status has a new version.
	Published()
	// LookUp asks for one of the template's Refs. Worker.Answer must follow, later.
	LookUp(ref int)
	// Attached reports whether the Node's status shows a volume as in use and as attached.
	Attached(v1.UniqueVolumeName) bool
	// MountedByOther reports whether another pod of the node has the PersistentVolume of that name mounted.
	MountedByOther(volume string) bool
	// NodeLabels returns those of the Node, as the kubelet last saw it.
	NodeLabels() map[string]string
	// DeviceHealth returns that of one of the pod's devices.
	DeviceHealth(*podstatus.Grant, v1.ResourceID) v1.ResourceHealthStatus
	// Loops returns the timing of the kubelet.
	Loops() *profile.Loops
}

// Config is what a worker starts from.
type Config struct {
	Host    Host
	Runtime *fakeruntime.Pod
	Pod     *podspec.Pod
	// Allocated is the pod's template with the resources that it was admitted with.
	Allocated *podspec.Template
	// Status is the pod's status as the API has it.
	Status podstatus.Status
	// Resumed is true if the simulator restarted but the kubelet, as far as the
	// cluster can tell, did not. The worker then takes up where Status leaves off.
	Resumed bool
	// Held is true if the pod is to stay as Status says, until it ends or changes.
	Held bool
}

// Kill is a kubelet's own decision to stop a pod.
type Kill struct {
	// GraceSeconds shortens the grace period if it is positive.
	GraceSeconds    int64
	Reason, Message string
	// Disruption is the message of the DisruptionTarget condition, if the pod gets one.
	Disruption string
}

type state uint8

const (
	syncing state = iota
	terminating
	terminated
	finished
)

// Worker runs one pod. After any other call, call Step.
type Worker struct {
	host Host
	rt   *fakeruntime.Pod
	now  simtime.Time
	// pod and allocated are the newest; rt.Spec and rt.Template are those of the last sync.
	pod       *podspec.Pod
	allocated *podspec.Template
	// actuated is the template whose resources the pod's cgroup has.
	actuated *podspec.Template
	status   podstatus.Status

	// op is the sync that is under way, if one is.
	op *operation
	// freshAt is the first look at the runtime after the last sync; the next cannot begin before.
	freshAt, requeueAt simtime.Time
	probes             []probeWorker
	trouble            *trouble

	// pullMillis is how long the pod has waited for images.
	pullMillis uint32

	syncs, runtimeVersion uint32
	lookUps               uint16
	state                 state
	// pending is true if a sync is asked for, and again if one more is; see askForSync.
	pending, again bool
	mounted        bool
	// reported is true once the kubelet has a status of its own for the pod.
	reported bool
	// resuming is true during the first sync after a restart of the simulator.
	resuming bool
	// held is true while the pod stays as its status says; see hold.go.
	held bool
}

// trouble is what a worker needs only when something is amiss or changing.
type trouble struct {
	containers []containerTrouble
	pulls      []pullBackOff
	kill       *Kill
	// removed is true if the pod is gone from the API.
	removed bool
	// passedInit is true if the regular containers were due to run when the pod was stopped.
	passedInit bool
	// shownRunning is true if the API had the phase Running then, in the worker's copy of the pod.
	shownRunning bool
	// mountRetryAt is when a mount that failed is tried again, after mountBackOff.
	mountBackOff time.Duration
	mountRetryAt simtime.Time
	populator    populator
	// unmountedAt is when the volumes of a pod that has stopped are gone.
	unmountedAt simtime.Time

	resizePending, resizeInProgress *podstatus.Resize
}

var noTrouble trouble

// known returns the worker's trouble for reading, and allocates nothing.
func (w *Worker) known() *trouble {
	if w.trouble == nil {
		return &noTrouble
	}
	return w.trouble
}

// note returns the worker's trouble for writing.
func (w *Worker) note() *trouble {
	if w.trouble == nil {
		w.trouble = &trouble{}
	}
	return w.trouble
}

// New returns the worker of a pod that the kubelet has just learnt of.
func New(now simtime.Time, c Config) *Worker {
	w := &Worker{
		host: c.Host, rt: c.Runtime, now: now, pod: c.Pod, allocated: c.Allocated, actuated: c.Runtime.Template,
		status: c.Status, held: c.Held, pending: true, freshAt: now, requeueAt: simtime.Never,
	}
	if s := &w.status; s.ResizePending != nil || s.ResizeInProgress != nil {
		w.note().resizePending, w.note().resizeInProgress = s.ResizePending, s.ResizeInProgress
	}
	running := slices.ContainsFunc(w.status.Containers, func(c podstatus.Container) bool { return c.Running() })
	switch {
	case podspec.Terminal(c.Pod.Phase) && w.neverRan() && c.Host.Loops().Started != 0:
		// A kubelet does not know what the one before it rejected, and so cleans up after such a pod as after any other.
		w.endRejected()
	case podspec.Terminal(c.Pod.Phase) && !running && w.lostAddress():
		// A new kubelet has a last sync for each pod that has ended. Only the loss of the address shows of that.
		w.note().passedInit = w.status.PassedInit()
		w.enter(terminated)
	case podspec.Terminal(c.Pod.Phase) && !running:
		w.rt.StopSandbox(now)
		w.state = finished
		w.reported = true
	case c.Resumed && len(w.status.Containers) > 0:
		w.resume()
	}
	w.noticeEnd()
	return w
}

// lostAddress reports whether the status shows an address that only an earlier kubelet knew.
func (w *Worker) lostAddress() bool {
	known, _ := w.podIPs()
	lost := w.rt.Sandbox == fakeruntime.SandboxStopped && w.status.PodIP.IsValid() && !known.IsValid()
	return lost && !w.held && !w.profile().SettledOnly
}

// Status returns the newest status. The caller must not keep or change it.
func (w *Worker) Status() *podstatus.Status { return &w.status }

// Pod returns the newest version of the pod that the worker was given.
func (w *Worker) Pod() *podspec.Pod { return w.pod }

// Ending reports whether the pod is past its time of running.
func (w *Worker) Ending() bool { return w.state > syncing }

// Stopped reports whether the pod's containers have stopped for good.
func (w *Worker) Stopped() bool { return w.state >= terminated }

// Finished reports whether the worker has nothing left to do, ever.
func (w *Worker) Finished() bool { return w.state == finished }

// Update gives the worker a new version of its pod.
// It mirrors UpdatePod in pkg/kubelet/pod_workers.go.
func (w *Worker) Update(pod *podspec.Pod, allocated *podspec.Template) {
	old := w.pod
	if allocated != w.allocated {
		w.retryAssumedMounts(allocated)
	}
	changed := allocated != w.allocated || pod.Generation != old.Generation || pod.Metadata != old.Metadata || pod.Deleted != old.Deleted
	if changed || w.reconcilesReadiness(pod) {
		w.askForSync()
	}
	w.pod, w.allocated = pod, allocated
	if w.op == nil && !w.pending {
		w.rt.Spec = pod // lets go of the old version
	}
	// A change to the status alone does not reach a worker. So a phase that another
	// client wrote ends the pod only if a sync comes before the status manager's repair.
	if w.pending {
		w.noticeEnd()
	}
}

// reconcilesReadiness reports whether a new version of the status of a pod with readiness gates calls for a sync. A kubelet
// works out what Ready should be, but forgets the sidecars' statuses. For a pod that has any, it never agrees with the API.
// It mirrors NeedToReconcilePodReadiness in pkg/kubelet/status/status_manager.go.
func (w *Worker) reconcilesReadiness(pod *podspec.Pod) bool {
	gates := pod.Rare().Gates
	if len(gates) == 0 || pod.ResourceVersion == w.pod.ResourceVersion {
		return false
	}
	return !slices.Equal(gates, w.pod.Rare().Gates) || w.SyncsForEachStatus()
}

// SyncsForEachStatus reports whether any change to the pod's status in the API causes a sync; see reconcilesReadiness.
func (w *Worker) SyncsForEachStatus() bool {
	return len(w.allocated.Spec.ReadinessGates) > 0 && w.allocated.HasSidecars() && !w.profile().SettledOnly
}

// askForSync is an update for the worker. An idle worker takes one at once, and then waits for a fresh
// look at the runtime. So that sync does not answer an update that comes during the wait.
// It mirrors podWorkerLoop in pkg/kubelet/pod_workers.go.
func (w *Worker) askForSync() {
	w.again = w.again || w.pending && w.op == nil && w.now < w.freshAt
	w.pending = true
}

// Resync asks for a sync, as if the pod's spec had changed.
func (w *Worker) Resync() {
	w.pending = true
	w.noticeEnd()
}

// Remove says that the pod is gone from the API. Its containers are still stopped in order.
func (w *Worker) Remove() {
	w.note().removed = true
	w.noticeEnd()
}

// Kill stops the pod, and fails it with the kubelet's reason.
// It mirrors killPodNow in pkg/kubelet/pod_workers.go.
func (w *Worker) Kill(k Kill) {
	if w.state == syncing {
		w.note().kill = &k
		w.noticeEnd()
	}
}

// firstHousekeeping is how long after admitting its pods a new kubelet looks for those that should not be in the runtime.
const firstHousekeeping = 2 * time.Second

// Reject fails a pod that was not admitted, in place of its first Step. If it has
// a sandbox from an earlier kubelet, the housekeeping stops it, and only then does the phase show.
// It mirrors rejectPod in pkg/kubelet/kubelet.go.
func (w *Worker) Reject(reason, message string) {
	w.warn(nil, reason, message)
	w.state = finished
	var devices *podstatus.Devices
	if w.rt.Sandbox != fakeruntime.NoSandbox {
		w.enter(terminating)
		w.freshAt = w.now.Add(firstHousekeeping)
		devices = w.status.Devices
	}
	w.publish(podstatus.Status{Summary: podstatus.Summary{
		Template: w.allocated, Devices: devices, Phase: v1.PodFailed, Generation: w.pod.Generation,
		Verdict: &podstatus.Reason{Reason: reason, Message: "Pod was rejected: " + message},
	}}, true)
}

// Rejected reports whether the status is still that of Reject. The pod then has no share of the node, even if it has a sandbox.
func (w *Worker) Rejected() bool {
	return len(w.status.Containers) == 0 && w.status.Phase == v1.PodFailed
}

// neverRan reports whether the status is that of a rejected pod, and a kubelet's later additions to it are wanted.
func (w *Worker) neverRan() bool { return len(w.status.Containers) == 0 && !w.profile().SettledOnly }

// AdoptRejected ends a rejected pod that has been deleted. It had no worker, and gets one from the housekeeping at that time.
// It mirrors filterTerminalPodsToDelete in pkg/kubelet/kubelet_pods.go.
func (w *Worker) AdoptRejected(at simtime.Time) {
	if w.state == finished && w.neverRan() {
		w.endRejected()
		w.freshAt = at
	}
}

// endRejected has the last sync of a pod with nothing to stop, which so never holds a share of the node.
func (w *Worker) endRejected() {
	w.note().passedInit = w.allocated.Inits == 0
	w.enter(terminated)
}

// Abandon ends the worker as the death of its kubelet does: the containers go on.
func (w *Worker) Abandon(now simtime.Time) {
	w.now = now
	w.stopProbes(func(*probeWorker) bool { return true })
}

// enter moves on to a later state, whose sync is then due.
func (w *Worker) enter(next state) {
	w.state = next
	w.pending = true
}

// noticeEnd begins the pod's termination if anything calls for it.
func (w *Worker) noticeEnd() {
	t := w.known()
	if w.state == syncing && (w.pod.Deleted || podspec.Terminal(w.pod.Phase) || t.removed || t.kill != nil) {
		w.enter(terminating)
	}
}

// Deadline returns when Step is next needed.
func (w *Worker) Deadline() simtime.Time {
	if w.state == finished {
		return simtime.Never
	}
	if w.rt.HasDemands() {
		return w.now
	}
	next := min(w.rt.Deadline(), w.known().populator.deadline())
	for i := 0; i < len(w.probes) && !w.rt.Dormant(); i++ {
		next = min(next, w.probes[i].Deadline())
	}
	if w.op != nil {
		return min(next, w.op.wakeAt)
	}
	return min(next, w.nextSync())
}

// nextSync returns when the worker, if idle, has cause to sync and may.
func (w *Worker) nextSync() simtime.Time {
	if w.pending {
		return w.freshAt
	}
	loops := w.host.Loops()
	changed := w.rt.Unobserved()
	if changed > w.freshAt {
		changed = loops.Relist.AtOrAfter(changed)
	}
	return max(w.freshAt, min(changed, loops.Queue.AtOrAfter(min(w.requeueAt, w.activeDeadline()))))
}

// maxRounds bounds the work at one instant. With no latencies, a pod can
// restart all of its containers over and over while no time passes.
const maxRounds = 256

// Step does all that is due at now.
func (w *Worker) Step(now simtime.Time) {
	w.now = now
	for round := 0; w.state != finished && w.advance(); round++ {
		if round >= maxRounds+8*len(w.allocated.Containers) && w.op == nil {
			w.freshAt = now.Add(time.Second)
		}
	}
}

// advance takes one step, and reports whether there may be another.
func (w *Worker) advance() bool {
	w.rt.Advance(w.now)
	if w.rt.HasDemands() {
		w.meetDemands()
	}
	if version := w.rt.Version(); version != w.runtimeVersion {
		w.runtimeVersion = version
		w.wakeProbes()
	}
	if w.known().populator.deadline() <= w.now {
		w.populate()
	}
	if w.op == nil && w.nextSync() <= w.now {
		w.begin()
	}
	return w.op != nil && w.proceed() || w.stepProbes()
}

func (w *Worker) latency() *profile.Latencies { return &w.profile().Latency }
func (w *Worker) profile() *profile.Profile   { return w.rt.Runtime().Profile }

// tell and warn record an event about a container, or with nil about the pod.
func (w *Worker) tell(c *podspec.Container, reason, message string) {
	w.record(false, c, reason, message)
}
func (w *Worker) warn(c *podspec.Container, reason, message string) {
	w.record(true, c, reason, message)
}

func (w *Worker) record(warning bool, c *podspec.Container, reason, message string) {
	e := event.Event{Warning: warning, Reason: reason, Message: message}
	if c != nil {
		e.FieldPath = c.FieldPath
	}
	w.host.Record(e)
}
