// Package podspec is the compact form of a pod as the API server has it. What
// pods of one workload share is a Template, held once; a Pod is the rest.
// Both are immutable once built, and so can pass between goroutines.
package podspec

import (
	"fmt"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Pod is one version of one pod.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	Template        *Template
	ResourceVersion uint64
	Generation      int64
	Created         simtime.Time
	// DeletionGrace is in seconds, and means something only if Deleted.
	DeletionGrace int64
	// Phase is the API's, which may lag behind the kubelet's.
	Phase v1.PodPhase
	// Metadata changes when the labels or annotations do.
	Metadata      uint32
	Deleted       bool
	HasFinalizers bool
	// OfDaemonSet is true if a DaemonSet controls the pod.
	OfDaemonSet bool
	// Disregarded is true if somebody else writes the pod's status.
	Disregarded bool
	Job         JobKind

	tokenSuffix [tokenSuffixLen]byte
	rare        *Rare
}

// Rare is what most pods do not have.
type Rare struct {
	Hostname string
	// OSLabel is the pod's own kubernetes.io/os label.
	OSLabel string
	// HeldAtBoot is the boot ID of the node during which the pod stays as its status says; see HoldAnnotation.
	HeldAtBoot string
	// Names holds, by index in Template.Refs, the names that differ from pod to pod.
	Names map[int]string
	// Labels and Annotations are kept only for the downward API.
	Labels, Annotations map[string]string
	// BackedByDRA lists the extended resources that the pod gets from a claim that the scheduler has made.
	BackedByDRA []v1.ResourceName
	// Gates has the status of each readiness gate's condition, or "" if there is none.
	Gates []v1.ConditionStatus
	// Disrupted is true if a pod with readiness gates has the condition DisruptionTarget.
	Disrupted bool
	// Reason and Message are those of the API's status.
	Reason, Message string
	// Problems are the kubeletsim.dev annotations that could not be used.
	Problems []behavior.Problem
	// Faults is nil unless the pod has their annotations.
	Faults *fault.PodState
	// Changed is the value of behavior.ChangedAnnotation.
	Changed string
}

var nothingRare Rare

// Rare returns the pod's rare parts, which the caller must not change.
func (p *Pod) Rare() *Rare {
	if p.rare == nil {
		return &nothingRare
	}
	return p.rare
}

// String is how the kubelet names a pod in its messages.
func (p *Pod) String() string { return fmt.Sprintf("%s_%s(%s)", p.Name, p.Namespace, p.UID) }

// VolumeName returns this pod's name for a volume of its template.
func (p *Pod) VolumeName(name string) string {
	if name == tokenVolume {
		return tokenVolume + string(p.tokenSuffix[:])
	}
	return name
}

// RefName returns the name of the object behind Template.Refs[i]. It is empty
// for a ResourceClaim that has not been made yet.
func (p *Pod) RefName(i int) string {
	if name := p.Template.Refs[i].Name; name != "" {
		return name
	}
	return p.Rare().Names[i]
}

// Terminal reports whether a phase is one that a pod never leaves.
func Terminal(phase v1.PodPhase) bool { return phase == v1.PodSucceeded || phase == v1.PodFailed }
