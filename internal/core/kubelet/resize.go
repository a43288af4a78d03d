package kubelet

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const resizeRetry = 3 * time.Minute

// roomFreed retries the deferred resizes, because a pod has given up its share of the node.
func (a *admission) roomFreed() {
	if a.resizeAt != simtime.Never {
		a.resizeAt = a.node.now
	}
}

// resize allocates the new resources of each pod that admission takes with them, and defers the others.
// It mirrors retryPendingResizes in pkg/kubelet/allocation/allocation_manager.go.
func (a *admission) resize() {
	n := a.node
	if a.resizePreemption != nil {
		done := a.resizePreemption.step(n.now)
		if !done {
			return
		}
		a.resizePreemption = nil
	}
	a.resizeAt = simtime.Never
	for _, p := range a.pendingResizes() {
		want := p.worker.Pod().Template
		refusal, short := a.check(p, want)
		if len(short) > 0 && want.Critical() {
			a.resizePreemption, refusal = planPreemption(n.pods, want, short)
		}
		switch {
		case a.resizePreemption != nil:
			a.resize()
			return
		case refusal.reason != "":
			p.worker.DeferResize(n.now, refusal.reason, refusal.message)
			a.resizeAt = n.now.Add(resizeRetry)
		default:
			p.allocated = want
			p.worker.AcceptResize(n.now)
		}
		n.timers.Set(p, n.now)
	}
}

// pendingResizes returns the pods whose spec asks for other resources than they have, in the order of their turns.
// It mirrors sortPendingResizes in pkg/kubelet/allocation/allocation_manager.go.
func (a *admission) pendingResizes() (waiting []*pod) {
	for _, p := range a.node.pods {
		if p.active() && !p.worker.Pod().Template.SameResources(p.allocated) {
			waiting = append(waiting, p)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *pod) int {
		return cmp.Or(
			compareFlags(a.grows(), b.grows()),
			cmp.Compare(b.allocated.Priority(), a.allocated.Priority()),
			compareFlags(a.allocated.QOS != v1.PodQOSGuaranteed, b.allocated.QOS != v1.PodQOSGuaranteed),
			cmp.Compare(a.deferredSince(), b.deferredSince()),
		)
	})
	return waiting
}

// deferredSince returns simtime.Never for a resize that has not been tried yet.
func (p *pod) deferredSince() simtime.Time {
	if pending := p.worker.Status().ResizePending; pending != nil {
		return pending.Since
	}
	return simtime.Never
}

// grows reports whether a resize asks for more of anything.
// It mirrors isResizeIncreasingRequests in pkg/kubelet/allocation/allocation_manager.go.
func (p *pod) grows() bool {
	return slices.ContainsFunc(p.worker.Pod().Template.Demand, func(want podspec.Amount) bool {
		has, _ := podspec.Find(p.allocated.Demand, want.Name)
		return want.Value > has
	})
}
