package podworker

import "github.com/kubeletsim/kubeletsim/internal/core/simtime"

// A pod of a twin comes with a real kubelet's status, which no simulated
// command would lead to: it may be unready, crashing or pulling for reasons that
// only the real cluster has. So it is held. Its containers stay dormant and its
// status stands, until it is deleted, killed or changed, or loses its annotation.

// isHeld reports whether the pod is still held. One that was let go stays so.
func (w *Worker) isHeld() bool {
	w.held = w.held && w.state == syncing && w.pod.Rare().HeldAtBoot != "" && w.allocated.Spec.ActiveDeadlineSeconds == nil
	return w.held
}

// syncHeld only works out readiness again, which the node controller takes away while a node is silent.
func (w *Worker) syncHeld() {
	w.rt.Observe(w.now)
	status := w.status.Clone()
	status.SetReadiness(w.pod.Rare().Gates)
	w.publish(status, false)
	w.end()
	w.requeueAt = simtime.Never
}
