package kubelet

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// admission lets pods onto the node, one at a time and oldest first.
type admission struct {
	queue []*pod
	// wantsNode is true while the first pod waits for a fresh read of the Node,
	// and askedNode from then until its verdict.
	wantsNode, askedNode bool
	// preemption is set while the first pod waits for room.
	preemption *preemption
	// resizeAt is when the resizes that wait are next tried.
	resizeAt simtime.Time
}

const resizeRetry = 3 * time.Minute

func (a *admission) init() { a.resizeAt = simtime.Never }

func (a *admission) add(p *pod) {
	if !p.waiting {
		p.waiting, a.queue = true, append(a.queue, p)
	}
}

func (a *admission) deadline() simtime.Time {
	if a.preemption != nil {
		return min(a.resizeAt, a.preemption.giveUpAt)
	}
	return a.resizeAt
}

func (n *Node) admit() {
	a := &n.kubelet.admission
	for len(a.queue) > 0 && !a.wantsNode && (!n.listing.relisting || a.preemption != nil) {
		p, decided := a.queue[0], true
		if !p.dropped && p.worker == nil {
			p.guard(func() { decided = n.decide(p) })
		}
		if !decided {
			break
		}
		p.waiting, a.askedNode, a.preemption = false, false, nil
		if a.queue = a.queue[1:]; len(a.queue) == 0 {
			a.queue = nil
		}
	}
	if a.resizeAt <= n.now {
		n.resize()
	}
}

// decide starts or rejects a pod, unless that must wait.
func (n *Node) decide(p *pod) bool {
	a := &n.kubelet.admission
	if a.preemption != nil {
		if !n.preempt(a.preemption) {
			return false
		}
		p.startWorker(false)
		return true
	}
	if podspec.Terminal(p.api.Phase) {
		p.startWorker(false)
		return true
	}
	t := cmp.Or(p.allocated, p.api.Template)
	refusal, short := n.check(p, t)
	switch {
	case refusal.reason == "":
		p.startWorker(false)
	case refusal.reason == nodeAffinity && !a.askedNode:
		// The label that it wants may be newer than our copy of the Node.
		a.wantsNode, a.askedNode = true, true
		return false
	case len(short) > 0 && t.Critical():
		if a.preemption, refusal = n.planPreemption(t, short); a.preemption != nil {
			return n.decide(p)
		}
		fallthrough
	default:
		p.reject(refusal.reason, refusal.message)
	}
	return true
}

// roomFreed follows a pod's giving up its share of the node.
func (n *Node) roomFreed() {
	if a := &n.kubelet.admission; a.resizeAt != simtime.Never {
		a.resizeAt = n.now
	}
}

// resize allocates the new resources of each pod that they fit, and defers the others.
func (n *Node) resize() {
	var waiting []*pod
	for _, p := range n.pods {
		if p.active() && !p.worker.Pod().Template.SameResources(p.allocated) {
			waiting = append(waiting, p)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *pod) int {
		return cmp.Or(
			compareFlags(a.grows(), b.grows()),
			cmp.Compare(b.allocated.Priority(), a.allocated.Priority()),
			compareFlags(a.allocated.QOS != v1.PodQOSGuaranteed, b.allocated.QOS != v1.PodQOSGuaranteed),
		)
	})
	a := &n.kubelet.admission
	a.resizeAt = simtime.Never
	for _, p := range waiting {
		want := p.worker.Pod().Template
		if short := n.shortages(p, want); len(short) > 0 {
			refusal := short[0].refusal()
			p.worker.DeferResize(n.now, refusal.reason, refusal.message)
			a.resizeAt = n.now.Add(resizeRetry)
		} else {
			p.allocated = want
			p.worker.AcceptResize(n.now)
		}
		n.timers.Set(p, n.now)
	}
}

func (p *pod) grows() bool {
	return slices.ContainsFunc(p.worker.Pod().Template.Demand, func(want podspec.Amount) bool {
		has, _ := podspec.Find(p.allocated.Demand, want.Name)
		return want.Value > has
	})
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
