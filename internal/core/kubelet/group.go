// Package kubelet is one simulated node: its machine and runtime, and the
// kubelet that runs on it, with admission, the status manager, eviction and
// events. It does no I/O. Inputs are method calls, each followed by Step;
// outputs are taken with NextWrite, and their results come back through Done.
package kubelet

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Group is what the nodes of one process share.
type Group struct {
	fakeruntime.Shared
	Shape nodespec.Shape
	// Model is that of Shape.
	Model *nodespec.Model
	Owner nodespec.Owner
	Wall  simtime.Wall
	Churn []Churn
	// PodChurn is the same for its pods.
	PodChurn []PodChurn
	// PodAddresses serves the nodes that have no podCIDR.
	PodAddresses *ipam.Pool
	// PodPools returns the pools for the pods of a Node at those addresses. second is nil unless they are to have two.
	PodPools func(node *nodespec.Node, at nodespec.Placement) (first, second *ipam.Pool)
	// BesideKindnet is true once the cluster's real Nodes are known to run kindnet.
	BesideKindnet bool
	// KeepTaint is true if a Node that the group has run before keeps the simulated taint, or the lack of it.
	KeepTaint bool
	RealNodes nodespec.RealNodes
	// Warn is told what the user should know and no event can say.
	Warn func(message string)

	Counts Counts
}

// Churn is a fault that strikes at random.
type Churn struct {
	Kind        fault.Kind
	PerNodeHour float64
	For         time.Duration
	Devices     fault.Devices
}

// Counts are the group's running totals.
type Counts struct {
	Pods int
	// QueuedStatuses and QueuedEvents wait for their lane.
	QueuedStatuses, QueuedEvents int
	DroppedEvents                uint64
	Repairs                      uint64
}
