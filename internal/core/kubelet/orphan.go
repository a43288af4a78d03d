package kubelet

import "github.com/kubeletsim/kubeletsim/internal/core/simtime"

// Orphan says that the Node has been deleted. Its kubelet goes on running and finishing
// the pods that it has, but has no Node to report on, and does not register again.
func (n *Node) Orphan() {
	n.orphaned = true
	n.faults.churnAt = simtime.Never
}

// Orphaned reports whether the Node has been deleted.
func (n *Node) Orphaned() bool { return n.orphaned }

// RunsPods reports whether a kubelet of this process has pods to look after.
func (n *Node) RunsPods() bool { return n.claimed && n.kubelet != nil && len(n.pods) > 0 }
