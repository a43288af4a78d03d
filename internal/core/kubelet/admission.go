package kubelet

import (
	"cmp"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// admission lets pods onto the node, one at a time and oldest first.
type admission struct {
	node  *Node
	queue []*pod
	// nodeRead and preemption are what the first pod of the queue may wait for.
	nodeRead   nodeRead
	preemption *preemption
	// resizePreemption makes room for a critical pod's resize. Nothing else is decided meanwhile.
	resizePreemption *preemption
	// resizeAt is when the resizes that wait are next tried.
	resizeAt simtime.Time
	// reviewAt is when the held pods are next looked at.
	reviewAt simtime.Time
}

// queueing is where a pod stands with admission.
type queueing uint8

const (
	// notQueued is a pod that admission has not been given, or has decided on.
	notQueued queueing = iota
	queued
	// held is a pod that was not meant for a simulated node. It waits outside the queue.
	held
)

// nodeRead is the one fresh read of the Node that a pod gets before it is refused for the Node's labels.
type nodeRead uint8

const (
	readNotAsked nodeRead = iota
	readWanted
	readDone
)

func newAdmission(n *Node) admission {
	return admission{node: n, resizeAt: simtime.Never, reviewAt: simtime.Never}
}

func (a *admission) add(p *pod) {
	if p.queueing != queued {
		p.queueing = queued
		a.queue = append(a.queue, p)
	}
}

func (a *admission) deadline() simtime.Time {
	if plan := cmp.Or(a.preemption, a.resizePreemption); plan != nil {
		return min(a.reviewAt, plan.giveUpAt)
	}
	return min(a.resizeAt, a.reviewAt)
}

// step decides on the queued pods until one has to wait, and tries the resizes that are due.
// It mirrors HandlePodAdditions in pkg/kubelet/kubelet.go.
func (a *admission) step() {
	if a.reviewAt <= a.node.now {
		a.review()
	}
	if a.resizePreemption != nil {
		a.resize()
	}
	for len(a.queue) > 0 && a.resizePreemption == nil && a.nodeRead != readWanted && (!a.node.listing.relisting || a.preemption != nil) {
		p := a.queue[0]
		decided := true
		if p.existence != dropped && p.worker == nil {
			p.guard(func() { decided = a.decide(p) })
		}
		if !decided {
			break
		}
		a.pop()
	}
	if a.resizeAt <= a.node.now && a.preemption == nil {
		a.resize()
	}
}

func (a *admission) pop() {
	if p := a.queue[0]; p.queueing == queued {
		p.queueing = notQueued
	}
	a.nodeRead = readNotAsked
	a.preemption = nil
	a.queue = a.queue[1:]
	if len(a.queue) == 0 {
		a.queue = nil
	}
}

// decide starts, rejects or holds a pod. It returns false if that must wait.
// It mirrors AddPod in pkg/kubelet/allocation/allocation_manager.go.
func (a *admission) decide(p *pod) bool {
	if a.preemption != nil {
		if !a.preemption.step(a.node.now) {
			return false
		}
		p.startWorker(false)
		return true
	}
	if podspec.Terminal(p.api.Phase) || p.held() {
		p.startWorker(false)
		return true
	}
	// The worker of a deleted pod starts nothing, and lets the pod go.
	if !p.api.Deleted && a.strayed(p) {
		a.hold(p)
		return true
	}
	t := cmp.Or(p.allocated, p.api.Template)
	refusal, short := a.check(p, t)
	switch {
	case refusal.reason == "":
		p.startWorker(false)
	case refusal.reason == nodeAffinity && a.nodeRead == readNotAsked:
		// The label that it wants may be newer than our copy of the Node.
		a.nodeRead = readWanted
		return false
	case len(short) > 0 && t.Critical():
		a.preemption, refusal = planPreemption(a.node.pods, t, short)
		if a.preemption != nil {
			return a.decide(p)
		}
		fallthrough
	default:
		p.reject(refusal.reason, refusal.message)
	}
	return true
}

// compareFlags puts false before true.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
