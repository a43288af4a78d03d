// Package podstatus is the compact form of the part of a pod's status that its
// kubelet owns, and the plain functions that derive its phase and conditions.
// A v1.PodStatus is built from it only to be sent.
package podstatus

import (
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Status is a pod's status as its kubelet has it. Copy it with Clone.
type Status struct {
	Summary
	// Containers follows Template.Containers. It is empty for a rejected pod.
	Containers []Container
}

// Summary is the part of a Status that is not about one container.
type Summary struct {
	// Template has the resources that are allocated.
	Template *podspec.Template
	// Resources is the pod-level resources that are shown.
	Resources  *v1.ResourceRequirements
	Phase      v1.PodPhase
	Verdict    *Reason
	Generation int64
	StartTime  simtime.Time
	PodIP      netip.Addr
	// SecondPodIP is nil for a pod with one address. Off the host's network it is the runtime's.
	SecondPodIP *netip.Addr
	Conditions  [conditionTypes]Condition
	// Disruption is the message of the kubelet's own DisruptionTarget condition.
	Disruption *Reason
	// Devices is nil for most pods.
	Devices *Devices
	// ResizePending and ResizeInProgress are nil unless those conditions are set.
	ResizePending, ResizeInProgress *Resize
}

// Reason is a reason and a message. It is immutable.
type Reason struct{ Reason, Message string }

// Resize is one of the two resize conditions. It is immutable.
type Resize struct {
	Reason
	Generation    int64
	Probed, Since simtime.Time
}

// Container is one container's status.
type Container struct {
	// Instance is the newest one that the kubelet has seen, or nil.
	Instance *fakeruntime.Container
	// Actuated has the resources that the instance is shown with.
	Actuated *podspec.Container
	// The container is waiting if Waiting is set, else terminated if Terminated
	// is set, and else running.
	Waiting    *Reason
	Terminated *fakeruntime.Termination
	Last       *fakeruntime.Termination
	Restarts   int32
	Ready      bool
	Started    bool
	// NoMounts is true if the kubelet found the instance and no status of it. It knows the mounts only from a status.
	NoMounts bool
}

// Running reports whether the container is shown as running.
func (c *Container) Running() bool { return c.Waiting == nil && c.Terminated == nil }

// The default reasons to wait.
var (
	ContainerCreating = &Reason{Reason: "ContainerCreating"}
	PodInitializing   = &Reason{Reason: "PodInitializing"}
)

// RestartingAll is the reason of a container that a RestartAllContainers rule removed.
const RestartingAll = "RestartingAllContainers"

// Clone returns a copy that can be changed.
func (s *Status) Clone() Status {
	return Status{Summary: s.Summary, Containers: slices.Clone(s.Containers)}
}

// Equal reports whether a kubelet would see no need to send other after s.
// It mirrors isPodStatusByKubeletEqual in pkg/kubelet/status/status_manager.go.
func (s *Status) Equal(other *Status) bool {
	a, b := s.Summary, other.Summary
	for i := range a.Conditions {
		if !a.Conditions[i].sameAs(b.Conditions[i]) {
			return false
		}
	}
	if !sameReason(a.Verdict, b.Verdict) || !sameReason(a.Disruption, b.Disruption) {
		return false
	}
	a.Conditions, a.Verdict, a.Disruption = b.Conditions, b.Verdict, b.Disruption
	return a == b && slices.EqualFunc(s.Containers, other.Containers, func(a, b Container) bool {
		same := sameReason(a.Waiting, b.Waiting)
		a.Waiting = b.Waiting
		return same && a == b
	})
}

func sameReason(a, b *Reason) bool { return a == b || a != nil && b != nil && *a == *b }

// Follow gives s the times that carry over from the status before it.
// It mirrors updateLastTransitionTime in pkg/kubelet/status/status_manager.go.
func (s *Status) Follow(old *Status, now simtime.Time) {
	s.StartTime = old.StartTime
	if s.StartTime == 0 {
		s.StartTime = now
	}
	s.Generation = max(s.Generation, old.Generation)
	for i := range s.Conditions {
		if c := &s.Conditions[i]; c.State == old.Conditions[i].State {
			c.Since = old.Conditions[i].Since
		} else {
			c.Since = now
		}
	}
}
