// Package nodespec is the compact form of a Node as the API server has it, the
// marks that say whose it is, and the shape of the Nodes that a group makes.
package nodespec

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// The indices of Node.Conditions, in the order in which a kubelet lists them.
const (
	MemoryPressure = iota
	DiskPressure
	PIDPressure
	Ready
	conditionTypes
)

// ConditionTypes names the conditions that a kubelet owns.
var ConditionTypes = [conditionTypes]v1.NodeConditionType{v1.NodeMemoryPressure, v1.NodeDiskPressure, v1.NodePIDPressure, v1.NodeReady}

// Condition is one of them; its Status is empty if the Node does not have it.
type Condition struct {
	Status          v1.ConditionStatus
	Reason, Message string
	Since           time.Time
}

// Node is one version of one Node. It is immutable.
type Node struct {
	// A heartbeat reads only these three. They stand together, since in a large group it fetches them from memory.
	Name      string
	UID       types.UID
	FaultSeen string

	ResourceVersion uint64
	Labels          map[string]string
	Taints          []v1.Taint
	// SecondPodCIDR is that of the other family, if the Node has two.
	PodCIDR, SecondPodCIDR netip.Prefix
	Unschedulable          bool
	HasProviderID          bool

	Conditions [conditionTypes]Condition
	Heartbeat  time.Time
	Placement
	// Addresses holds them all, those of Placement too.
	Addresses   []v1.NodeAddress
	MaxVolumes  int32
	Allocatable []podspec.Amount
	// Capacity is nil if it is the same as Allocatable.
	Capacity        v1.ResourceList
	BootID          string
	Images          []string
	InUse, Attached []v1.UniqueVolumeName
	// Description stands for what Machine.Describe writes, and ImagesDigest for the whole list of images.
	Description, ImagesDigest Digest
	// Origin is nil for a Node that a group made, and for a real one.
	Origin *Origin

	Marks
	// Selected is true if the group's selectors ask to adopt it.
	Selected bool
	// Disregarded is true if somebody else writes the Node's status.
	Disregarded bool
	Fault       string
	// Devices is the value of DevicesAnnotation.
	Devices string
	Chaos   *kwok.Chaos
	// FromKWOK is true if the Node was made for KWOK, or KWOK has run it.
	FromKWOK bool
	// SuggestsKindnet is true if the Node, should it be a real one, probably runs kindnet.
	SuggestsKindnet bool
}

// Convert keeps parts of in; the caller must not change it afterwards.
func Convert(in *v1.Node, selector *Selector) *Node {
	n := &Node{
		Name: in.Name, UID: in.UID, ResourceVersion: podspec.ParseVersion(in.ResourceVersion),
		Labels: in.Labels, Taints: in.Spec.Taints, Unschedulable: in.Spec.Unschedulable,
		Allocatable: podspec.Amounts(in.Status.Allocatable),
		BootID:      in.Status.NodeInfo.BootID,
		InUse:       in.Status.VolumesInUse,
		Marks:       marksOf(in),
		Selected:    selector.matches(in),
		Disregarded: kwok.Disregard{}.Matches(&in.ObjectMeta),
		Chaos:       kwok.ChaosOf(in),
		Fault:       in.Annotations[fault.Annotation],
		FaultSeen:   in.Annotations[fault.SeenAnnotation],
		Devices:     in.Annotations[DevicesAnnotation],
	}
	n.MaxVolumes = MaxVolumesOf(in)
	noted := !n.Copied && in.Annotations[FromKWOKAnnotation] != ""
	n.FromKWOK = kwok.IsDeclared(in) || n.Made == "" && (noted || kwok.LeftMarks(in))
	n.PodCIDR, _ = netip.ParsePrefix(in.Spec.PodCIDR)
	if !slices.Equal(podspec.Amounts(in.Status.Capacity), n.Allocatable) {
		n.Capacity = v1.ResourceList{}
		maps.Copy(n.Capacity, in.Status.Capacity)
	}
	if len(in.Spec.PodCIDRs) > 1 {
		n.SecondPodCIDR, _ = netip.ParsePrefix(in.Spec.PodCIDRs[1])
	}
	n.SuggestsKindnet = suggestsKindnet(in)
	n.HasProviderID = in.Spec.ProviderID != ""
	n.Description = digestOfDescription(&in.Status)
	n.ImagesDigest = digestOfImages(in.Status.Images)
	n.Origin = originOf(in, &n.Marks)
	for _, c := range in.Status.Conditions {
		if i := slices.Index(ConditionTypes[:], c.Type); i >= 0 {
			n.Conditions[i] = Condition{Status: c.Status, Reason: c.Reason, Message: c.Message, Since: c.LastTransitionTime.Time}
		}
		if c.Type == v1.NodeReady {
			n.Heartbeat = c.LastHeartbeatTime.Time
		}
	}
	n.Addresses = in.Status.Addresses
	n.Placement = placementIn(n.Addresses, n.Status)
	for _, image := range in.Status.Images {
		if len(image.Names) > 0 {
			n.Images = append(n.Images, image.Names[len(image.Names)-1])
		}
	}
	for _, volume := range in.Status.VolumesAttached {
		n.Attached = append(n.Attached, volume.Name)
	}
	if n.Copied {
		n.Fault, n.FaultSeen = "", ""
	}
	if n.Status == CopiedStatus {
		// The addresses and the volumes in use stay in view, because a report has to replace them.
		n.Conditions = [conditionTypes]Condition{}
		n.Heartbeat = time.Time{}
		n.BootID = ""
		n.Images = nil
	}
	return n
}

// IsReady reports whether the Node's Ready condition is true.
func (n *Node) IsReady() bool { return n.Conditions[Ready].Status == v1.ConditionTrue }

// IsExtended reports whether a resource is one that Kubernetes itself does not define.
func IsExtended(name v1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), v1.ResourceDefaultNamespacePrefix)
}
