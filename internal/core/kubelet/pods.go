package kubelet

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
	"github.com/kubeletsim/kubeletsim/podworker"
)

// pod is a node's record of one pod. It is the pod's podworker.Host.
type pod struct {
	timerq.Timer
	node *Node
	api  *podspec.Pod
	// allocated is nil until the pod is admitted. Like the kubelet's checkpoint, it outlasts a restart.
	allocated *podspec.Template
	runtime   fakeruntime.Pod
	// Exactly one of worker and seed is set. seed is the status that the next worker starts from.
	worker *podworker.Worker
	seed   *podstatus.Status
	// apiReady is the Ready condition in the API, which the node controller changes behind a kubelet's back.
	apiReady podstatus.Condition
	delivery delivery
	events   event.Log

	// listing is the number of the last list that had the pod.
	listing   uint16
	existence existence
	hearing   hearing
	queueing  queueing
	// scheduled is true if a scheduler chose the node, and false if the pod named it.
	scheduled bool
	// writtenPhase is the index in phases of the one that we last wrote. As a string it would take the pod past a size class of the heap.
	writtenPhase int8
}

// existence is how far a pod's removal has come. It only moves forward.
type existence uint8

const (
	// inAPI is a pod that the API server has.
	inAPI existence = iota
	// gone is one that the API server no longer has, though the kubelet has yet to hear so.
	gone
	// removed is one whose worker has been told, and is cleaning up.
	removed
	// dropped is one that the node has forgotten. Queues may still point to it.
	dropped
)

// hearing says whether the kubelet has seen the latest version of a pod.
type hearing uint8

const (
	heard hearing = iota
	// unheard is a pod in Node.news.
	unheard
)

func (p *pod) codec() podstatus.Codec {
	n := p.node
	return podstatus.Codec{
		Pod: p.api, HostIP: n.runtime.NodeIP, SecondHostIP: n.runtime.Second.NodeIP, Wall: &n.group.Wall,
		OnWindows: n.machine.OS == nodespec.Windows, StopSignals: n.group.Profile.StopSignals,
	}
}

// SetPod takes a new pod, or a new version of one.
func (n *Node) SetPod(now simtime.Time, in request.Pod) {
	n.now = now
	p := n.byUID[in.UID]
	switch {
	case p == nil && slices.Contains(n.listing.deleted, in.UID):
		return
	case p == nil:
		p = n.addPod(in)
	case in.ResourceVersion <= p.api.ResourceVersion:
		p.listing = n.listing.number
		return
	case p.overtakenBy(in):
		p.drop()
		p = n.addPod(in)
	}
	p.api = in.InOrderOf(p.api)
	p.listing = n.listing.number
	for i := range in.Status.Conditions {
		if c := &in.Status.Conditions[i]; c.Type == v1.PodReady {
			p.apiReady = p.codec().ConditionOf(c)
		}
	}
	p.delivery.observe(in.ResourceVersion, podstatus.DigestOf(in.Status))
	p.retryStale()
	p.followFaults()
	p.announce()
}

func (n *Node) addPod(in request.Pod) *pod {
	p := &pod{node: n, api: in.Pod}
	// A binding sets this condition. A pod that names its node gets it only from the kubelet.
	p.scheduled = slices.ContainsFunc(in.Status.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodScheduled })
	n.pods = append(n.pods, p)
	n.byUID[in.UID] = p
	n.group.Counts.Pods++
	n.schedulePodChurn()
	p.runtime.Init(&n.runtime, in.Pod)
	p.seed = &podstatus.Status{Summary: podstatus.Summary{Template: in.Template}}
	p.delivery.echo = podstatus.DigestOf(in.Status)
	p.guard(func() {
		images := n.runtime.Images.Version
		*p.seed = p.codec().Restore(in.Status, &p.runtime)
		if len(p.seed.Containers) == 0 {
			return
		}
		p.allocated = p.seed.Template
		p.runtime.RestoreChanges(&n.group.Wall, behavior.ParseChanges(in.Rare().Changed))
		if n.showsOtherHost(in.Status) && !podspec.Terminal(in.Phase) {
			p.followNodeAddress()
		}
		// The restored status counts as sent, even if its last writer worded it differently.
		p.delivery.sent = podstatus.DigestOf(p.codec().Render(p.seed))
		if n.kubelet != nil && n.kubelet.imagesVersion == images && len(n.api.Images) > 0 {
			n.kubelet.imagesVersion = n.runtime.Images.Version
		}
		if !n.listing.done && (n.faults.off || slices.ContainsFunc(p.seed.Containers, func(c podstatus.Container) bool {
			return c.Running() && c.Instance.StartedAt < n.faults.lostPowerAt
		})) {
			p.runtime.PowerOff(n.now)
		}
	})
	return p
}

// followNodeAddress has a restored status written again, because the Node's address has changed since.
func (p *pod) followNodeAddress() {
	p.delivery.echo = 0
	if p.api.Template.Spec.HostNetwork && p.seed.PodIP.IsValid() {
		p.seed.PodIP = p.node.runtime.NodeIP
		p.seed.SecondPodIP = p.runtime.SecondIP()
		p.runtime.IP = p.node.runtime.NodeIP
	}
}

// RemovePod takes the news that a pod is gone from the API.
func (n *Node) RemovePod(now simtime.Time, uid types.UID) {
	n.now = now
	if n.listing.wanted {
		n.listing.deleted = append(n.listing.deleted, uid)
	}
	switch p := n.byUID[uid]; {
	case p == nil:
	case p.worker == nil:
		p.drop()
	default:
		p.existence = max(p.existence, gone)
		p.announce()
	}
}

// announce queues the pod's latest version for the kubelet, if one runs.
func (p *pod) announce() {
	if p.hearing == heard && p.node.kubelet != nil {
		p.hearing = unheard
		p.node.news = append(p.node.news, p)
	}
}

// hearPods is the kubelet's pod watch. A partition holds it up, but cannot keep
// a resumed kubelet from the pods that it had all along.
// It mirrors syncLoopIteration in pkg/kubelet/kubelet.go.
func (n *Node) hearPods() {
	k := n.kubelet
	news := n.news
	if len(news) == 0 {
		return
	}
	n.news = nil
	var added []*pod
	for _, p := range news {
		p.hearing = heard
		switch {
		case p.existence == dropped:
		case p.worker == nil && k.resumed && p.allocated != nil:
			p.startWorker(true)
		case n.faults.partitioned:
			p.announce()
		case p.worker == nil:
			added = append(added, p)
		default:
			p.update()
		}
	}
	slices.SortStableFunc(added, func(a, b *pod) int { return cmp.Compare(a.api.Created, b.api.Created) })
	for _, p := range added {
		k.admission.add(p)
	}
}

func (p *pod) startWorker(resumed bool) {
	n := p.node
	status := *p.seed
	// The API has no conditions for a rejected pod, even if the last kubelet was about to add them.
	if len(status.Containers) > 0 && (p.apiReady.State != podstatus.Absent || !podspec.Terminal(p.api.Phase)) {
		status.Conditions[podstatus.Ready] = p.apiReady
	}
	p.allocate()
	if !p.held() {
		status.Devices = p.grantDevices(status.Devices, resumed)
	}
	p.worker = podworker.New(n.now, podworker.Config{
		Host: p, Runtime: &p.runtime, Pod: p.api, Allocated: p.allocated, Status: status, Resumed: resumed, Held: p.held(),
	})
	p.seed = nil
	if !resumed {
		p.reportProblems(nil)
	}
	n.checkDelivery(p)
	n.timers.Set(p, n.now)
}

// held reports whether the pod is a twin's that stays as its status says. The real kubelet has admitted it.
func (p *pod) held() bool { return p.allocated != nil && p.api.Rare().HeldAtBoot == p.node.bootID }

// allocate follows the pod's spec in everything but its resources, which need admission.
// It mirrors UpdatePodFromAllocation in pkg/kubelet/allocation/allocation_manager.go.
func (p *pod) allocate() {
	switch want := p.api.Template; {
	case p.allocated == nil, want.SameResources(p.allocated):
		p.allocated = want
	default:
		p.allocated = want.WithResourcesOf(p.allocated)
		p.node.kubelet.admission.resizeAt = p.node.now
	}
}

// update gives the worker a new version of its pod, or the news that it is gone.
// It mirrors HandlePodRemoves in pkg/kubelet/kubelet.go.
// It mirrors HandlePodUpdates in pkg/kubelet/kubelet.go.
func (p *pod) update() {
	n := p.node
	old := p.worker.Pod()
	if p.api.Template != old.Template {
		p.allocate()
		if p.allocated == p.api.Template {
			p.worker.DeferResize(n.now, "", "")
		}
	}
	p.reportProblems(old)
	p.worker.Update(p.api, p.allocated)
	p.echoDisruption(old)
	if podspec.Terminal(p.api.Phase) && !p.worker.Ending() && p.yieldsPhase() {
		p.worker.Resync()
	}
	if p.api.Deleted && !old.Deleted && p.api.HasFinalizers {
		p.worker.AdoptRejected(n.kubelet.loops.Housekeeping.After(n.now))
	}
	if p.existence != inAPI {
		p.existence = removed
		p.worker.Remove()
		n.kubelet.admission.roomFreed()
	}
	n.checkDelivery(p)
	n.timers.Set(p, n.now)
}

// reportProblems names the annotations that cannot be used, each once.
func (p *pod) reportProblems(old *podspec.Pod) {
	for _, problem := range p.api.Rare().Problems {
		if old == nil || !slices.Contains(old.Rare().Problems, problem) {
			p.Record(event.Event{
				Warning: true, Reason: invalidAnnotation,
				Message: fmt.Sprintf("Ignoring annotation %q: %s", problem.Annotation, problem.Message),
			})
		}
	}
}

// active reports whether the pod holds its share of the node.
// It mirrors isPodInactive in pkg/kubelet/kubelet_pods.go.
func (p *pod) active() bool {
	if p.worker == nil || p.existence >= removed || p.worker.Stopped() || p.worker.Rejected() {
		return false
	}
	return p.worker.Ending() || !podspec.Terminal(p.api.Phase)
}

// stepPods reports whether any pod was due.
func (n *Node) stepPods() (stepped bool) {
	for {
		p, due := n.timers.Due(n.now)
		if !due {
			return stepped
		}
		stepped = true
		p.guard(p.step)
	}
}

func (p *pod) step() {
	n, w := p.node, p.worker
	if w == nil || n.faults.runtimeDown {
		// Containers go on without a kubelet.
		p.runtime.Advance(n.now)
		p.runtime.FailDemands(n.now)
		p.rest(p.runtime.Deadline())
		return
	}
	stopped, finished := w.Stopped(), w.Finished()
	w.Step(n.now)
	p.reportLosses()
	p.noteRetuning()
	p.rest(w.Deadline())
	if !stopped && w.Stopped() {
		n.kubelet.admission.roomFreed()
	}
	if !finished && w.Finished() {
		n.volumesChanged(p)
	}
	if w.Finished() && p.existence == removed {
		p.drop()
	} else if !w.Stopped() {
		n.kubelet.eviction.watchStorage(p)
	}
}

// rest sets the pod's timer after a step. A script that has fallen behind catches up in slices, between other work.
func (p *pod) rest(until simtime.Time) {
	if now := p.node.now; until <= now {
		until = now.Add(time.Millisecond)
	}
	p.node.timers.Set(p, until)
}

// guard runs f. If that panics, only this pod fails, and the process goes on.
func (p *pod) guard(f func()) {
	defer func() {
		cause := recover()
		if cause == nil {
			return
		}
		n := p.node
		n.group.Warn(fmt.Sprintf("Failing pod %s, which kubeletsim could not handle; please report this: %v\n%s", p.api, cause, debug.Stack()))
		p.runtime.Discard()
		p.seed = &podstatus.Status{Summary: podstatus.Summary{Template: p.api.Template}}
		p.worker, p.allocated = nil, nil
		n.timers.Set(p, simtime.Never)
		if n.kubelet != nil {
			p.reject("SimulatorError", fmt.Sprint(cause))
		}
	}()
	f()
}

// reject fails a pod that was not admitted.
// It mirrors rejectPod in pkg/kubelet/kubelet.go.
func (p *pod) reject(reason, message string) {
	p.startWorker(false)
	p.worker.Reject(reason, message)
}

func (n *Node) wakePods() {
	for _, p := range n.pods {
		n.timers.Set(p, n.now)
	}
}

// abandon keeps of a pod what outlasts its kubelet.
func (p *pod) abandon() {
	if p.worker != nil {
		p.worker.Abandon(p.node.now)
		p.seed = new(p.worker.Status().Clone())
		p.worker = nil
		// A terminal phase that was withheld is forgotten.
		if shown := p.shownPhase(); !podspec.Terminal(shown) {
			p.seed.Phase = shown
			p.seed.Verdict, p.seed.Disruption = nil, nil
		}
	}
	p.runtime.ForgetStoppedAddress()
	p.events = event.Log{}
	p.delivery.queued = false
	p.queueing = notQueued
	p.runtime.FailDemands(p.node.now)
	p.node.timers.Set(p, p.runtime.Deadline())
	if p.existence != inAPI {
		p.drop()
	}
}

// drop forgets a pod.
func (p *pod) drop() {
	n := p.node
	p.runtime.StopSandbox(n.now)
	p.runtime.Close()
	p.existence = dropped
	n.timers.Set(p, simtime.Never)
	n.volumesChanged(p)
	delete(n.byUID, p.api.UID)
	n.pods = slices.DeleteFunc(n.pods, func(other *pod) bool { return other == p })
	n.group.Counts.Pods--
	n.schedulePodChurn()
	if p.hearing == unheard {
		n.news = slices.DeleteFunc(n.news, func(other *pod) bool { return other == p })
	}
}

// Loops implements podworker.Host.
func (p *pod) Loops() *profile.Loops { return &p.node.kubelet.loops }
