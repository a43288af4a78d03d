// Package request is all that the core asks of an API server, as plain data.
// A request is immutable once it has left the core, and its Result comes back
// as an input.
package request

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Lane is a class of requests with a budget of its own. A node has at most one
// request in flight in each. Lower lanes go first.
type Lane uint8

// The lanes. The first two are the heartbeats, and share a connection that nothing else uses.
const (
	Leases Lane = iota
	Nodes
	Statuses
	LookUps
	Events
	Lanes
)

func (l Lane) String() string {
	return [...]string{"leases", "nodes", "statuses", "lookups", "events"}[l]
}

// Request is one of the types below.
type Request interface{ Lane() Lane }

// RenewLease makes or renews a node's Lease.
type RenewLease struct {
	Node    string
	NodeUID types.UID
	Time    time.Time
	// Duration is in whole seconds.
	Duration time.Duration
	// Version is the Lease's, from the last Result, or 0 if it is not known.
	Version uint64
	// UID and Shared are the LeaseUID and the SharedLease of that Result.
	UID    types.UID
	Shared *coordinationv1.Lease
	// Due is when the renewal should have gone out.
	Due simtime.Time
}

// Register creates a Node.
type Register struct{ Node *v1.Node }

// GetNode reads a Node past all caches.
type GetNode struct{ Name string }

// MarkNode changes a Node's labels, annotations and, if Taints is not nil, taints. A ProviderID is for a Node that has none.
type MarkNode struct {
	Name string
	UID  types.UID
	// IfVersion, if not 0, is the version that the Node must still have.
	IfVersion           uint64
	Labels, Annotations map[string]string
	Taints              []v1.Taint
	ProviderID          string
}

// NodeStatus reports on a Node. Parts of Status that are empty stay as they are.
type NodeStatus struct {
	Name   string
	UID    types.UID
	Status v1.NodeStatus
	// Labels are those of the kubelet's that it puts right.
	Labels map[string]string
	// ClearInUse empties volumesInUse, and Withdrawn removes allocatable resources.
	ClearInUse bool
	Withdrawn  []v1.ResourceName
}

// RemoveNode deletes a Node, its pods and its Lease.
type RemoveNode struct {
	Name string
	UID  types.UID
}

// RemoveLease deletes the Lease of a Node that is gone, if it is still that Node's.
type RemoveLease struct {
	Node    string
	NodeUID types.UID
}

// ListPods reads the pods of a node that was adopted after the watch had passed them.
type ListPods struct{ Node string }

// PodStatus replaces the kubelet's part of a pod's status.
type PodStatus struct {
	Pod    *podspec.Pod
	Status *v1.PodStatus
	// IfVersion, unless it is 0, makes the write a Conflict if the pod has another resource version.
	IfVersion uint64
}

// MarkPod changes a pod's annotations. An empty value removes one.
type MarkPod struct {
	Pod *podspec.Pod
	// IfVersion, if not 0, is the version that the pod must still have.
	IfVersion   uint64
	Annotations map[string]string
}

// DeletePod is the final DELETE.
type DeletePod struct{ Pod *podspec.Pod }

// LookUp reads the object behind Pod.Template.Refs[Ref].
type LookUp struct {
	Pod *podspec.Pod
	Ref int
	// Last is the answer before, or nil. A certificate takes several look-ups, and names the Node's UID.
	Last    *podspec.Object
	NodeUID types.UID
}

// Event creates an event or, if its count is above one, updates it.
type Event struct{ *v1.Event }

// Lane implements Request.
func (*RenewLease) Lane() Lane { return Leases }

// Lane implements Request.
func (*Register) Lane() Lane { return Nodes }

// Lane implements Request.
func (*GetNode) Lane() Lane { return LookUps }

// Lane implements Request.
func (*MarkNode) Lane() Lane { return Nodes }

// Lane implements Request.
func (*NodeStatus) Lane() Lane { return Nodes }

// Lane implements Request.
func (*RemoveNode) Lane() Lane { return LookUps }

// Lane implements Request.
func (*RemoveLease) Lane() Lane { return LookUps }

// Lane implements Request.
func (*ListPods) Lane() Lane { return LookUps }

// Lane implements Request.
func (*PodStatus) Lane() Lane { return Statuses }

// Lane implements Request.
func (*DeletePod) Lane() Lane { return Statuses }

// Lane implements Request.
func (*MarkPod) Lane() Lane { return LookUps }

// Lane implements Request.
func (*LookUp) Lane() Lane { return LookUps }

// Lane implements Request.
func (Event) Lane() Lane { return Events }

// Outcome is how a request ended.
type Outcome uint8

// The outcomes.
const (
	OK Outcome = iota
	// Gone means that the object does not exist.
	Gone
	// Conflict means that it has changed, or exists already.
	Conflict
	// Refused means that the server will not take the request as it is.
	Refused
	// Unavailable means that the server could not be reached or was too busy.
	// The request may have taken effect all the same.
	Unavailable
)

// Result is the answer to a request.
type Result struct {
	Outcome Outcome
	Err     error
	// RetryAfter is how long the server asked to be left alone.
	RetryAfter time.Duration
	// Login is how long the request waited for a credential plugin, and so was not with the server.
	Login time.Duration
	// Version is that of the pod or Lease after a write.
	Version uint64
	// LeaseUID is that of the Lease that was renewed.
	LeaseUID types.UID
	// SharedLease is the Lease that was renewed, if others have put something on it that the next renewal must keep.
	SharedLease *coordinationv1.Lease
	// Node, Object and Pods answer the requests about those.
	Node   *nodespec.Node
	Object *podspec.Object
	Pods   []Pod
}

// Pod is a pod as a watch or a list shows it.
type Pod struct {
	*podspec.Pod
	Node string
	// Status is looked at once, and not kept.
	Status *v1.PodStatus
}
