package nodespec

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
)

const (
	// GroupLabel names the group that runs a Node.
	GroupLabel = "kubeletsim.dev/group"
	// OwnerAnnotation holds an Owner, or Released.
	OwnerAnnotation = "kubeletsim.dev/owner"
	// NameAnnotation holds the name of the Node that our marks were written on. On a Node
	// of another name they are a copy, and say nothing.
	NameAnnotation = "kubeletsim.dev/node"
	// Released marks a Node that a group once ran, and that any group may adopt.
	Released = "released"
	// Deleter is the ID of the Owner that takes a group over in order to delete it.
	Deleter = "delete"
	// MadeAnnotation is on the Nodes that a group made itself. It holds a Made.
	MadeAnnotation = "kubeletsim.dev/made"
	// SharedAddressAnnotation is on the Nodes whose address is that of a simulator's process, and so follows the next one.
	SharedAddressAnnotation = "kubeletsim.dev/shared-address"
	// FromKWOKAnnotation is on the adopted Nodes that were KWOK's, since our status replaces the one that may have shown it.
	FromKWOKAnnotation = "kubeletsim.dev/from-kwok"
	// OwnFeaturesAnnotation is on the adopted Nodes that came with declared features, which they keep.
	OwnFeaturesAnnotation = "kubeletsim.dev/own-features"
	// PodRangeAnnotation holds a PodRange, so that other processes can keep out of it.
	PodRangeAnnotation = "kubeletsim.dev/pod-range"
	// TaintKey is the taint that keeps strangers' pods off simulated nodes.
	TaintKey = "kubeletsim.dev/simulated"
	// AttachAnnotation asks the attach-detach controller to look after a Node.
	AttachAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
)

// Owner names the process that runs a Node, as "GROUP/EPOCH/ID".
type Owner struct {
	Group string
	// Epoch is one more than any that the process found in its group when it
	// started. So which of two is newer does not depend on their clocks.
	Epoch uint64
	// ID breaks a tie.
	ID string
}

func (o Owner) String() string { return fmt.Sprintf("%s/%d/%s", o.Group, o.Epoch, o.ID) }

// ParseOwner reads an annotation. What it cannot read is an owner all the same, of a group by that name.
func ParseOwner(text string) Owner {
	if text == Released {
		return Owner{}
	}
	group, rest, _ := strings.Cut(text, "/")
	number, id, _ := strings.Cut(rest, "/")
	epoch, _ := strconv.ParseUint(number, 10, 63)
	return Owner{Group: group, Epoch: epoch, ID: id}
}

// EpochAfter returns the least epoch of a process that finds o on a Node. One
// that was given o's ID is meant to go on as o, and so need not claim the Node.
func (o Owner) EpochAfter(id string) uint64 {
	if id == o.ID {
		return o.Epoch
	}
	return o.Epoch + 1
}

// Supersedes reports whether o is a newer process of the same group.
func (o Owner) Supersedes(other Owner) bool {
	return o.Group == other.Group && cmp.Or(cmp.Compare(o.Epoch, other.Epoch), strings.Compare(o.ID, other.ID)) > 0
}

// PodRange is where a group's pods get their addresses if their Node has no podCIDR, as "RANGE SHARDS".
type PodRange struct {
	Prefix netip.Prefix
	// Shards is the number of processes that share the range.
	Shards int
}

func (r PodRange) String() string { return fmt.Sprintf("%s %d", r.Prefix, r.Shards) }

// parsePodRange leaves out what it cannot read.
func parsePodRange(text string) (r PodRange) {
	if prefix, shards, ok := strings.Cut(text, " "); ok {
		r.Prefix, _ = netip.ParsePrefix(prefix)
		r.Shards, _ = strconv.Atoi(shards)
	}
	return r
}

// Marks say whose a Node is.
type Marks struct {
	Owner    Owner
	Made     Made
	PodRange PodRange
	// Resize is nil but on the one Node that carries a request to its group.
	Resize *Resize
	// Real is true if a real kubelet has reported on the Node.
	Real bool
	// Attachable is true if the Node has AttachAnnotation.
	Attachable bool
	// SharesAddress is true if it has SharedAddressAnnotation.
	SharesAddress bool
	// Copied is true if the Node bears the marks of another. They are then left out, and so are its faults.
	Copied bool
	Status Authorship
}

// Authorship says whom a Node's status was written for.
type Authorship uint8

const (
	// OtherStatus is none at all, a real kubelet's, or one from the Node's maker.
	OtherStatus Authorship = iota
	// OwnStatus is one that a simulator wrote for a Node of this name.
	OwnStatus
	// CopiedStatus is that of another machine, real or simulated.
	CopiedStatus
)

func marksOf(n *v1.Node) Marks {
	m := Marks{Real: IsReal(n)}
	_, m.Attachable = n.Annotations[AttachAnnotation]
	switch machine := n.Status.NodeInfo.SystemUUID; {
	case m.Real || machine == "":
	case machine == machineUUID(n.Name):
		m.Status = OwnStatus
	default:
		m.Status = CopiedStatus
	}
	if name, bound := n.Annotations[NameAnnotation]; bound {
		m.Copied = name != n.Name
	} else if n.Annotations[OwnerAnnotation] != "" && !m.Real {
		// Stored clusters have marks without a name. A Node that a group made had its own status from the first.
		m.Copied = m.Status == CopiedStatus || m.Status != OwnStatus && n.Annotations[MadeAnnotation] != ""
	}
	if !m.Copied {
		m.Owner = ParseOwner(n.Annotations[OwnerAnnotation])
		m.Made = Made(n.Annotations[MadeAnnotation])
		m.PodRange = parsePodRange(n.Annotations[PodRangeAnnotation])
		if m.Made != "" && !m.Real {
			m.Resize = parseResize(n.Annotations[ResizeKey])
		}
		_, m.SharesAddress = n.Annotations[SharedAddressAnnotation]
	}
	return m
}

// CopiedAnnotations returns those that a claim removes from a copy, unless it writes them anew.
func CopiedAnnotations() []string {
	return []string{MadeAnnotation, SharedAddressAnnotation, FromKWOKAnnotation, OwnFeaturesAnnotation, metricsPathAnnotation, fault.Annotation, fault.SeenAnnotation}
}

// IsReal reports whether a real kubelet has reported on a Node. In doubt it says yes.
func IsReal(n *v1.Node) bool {
	if slices.ContainsFunc(n.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == "kubelet" }) {
		return true
	}
	info := &n.Status.NodeInfo
	byKWOK := kwok.Wrote(info)
	if n.Annotations[OwnerAnnotation] != "" || byKWOK || isCopy(n) {
		return false
	}
	return info.BootID != "" || info.MachineID != "" || info.ContainerRuntimeVersion != "" ||
		slices.ContainsFunc(n.Status.Conditions, func(c v1.NodeCondition) bool { return strings.HasPrefix(c.Reason, "Kubelet") })
}

// isCopy recognises a Node that bears another's status, and is no real one: that status is a simulator's,
// or the Node is declared fake, as those are that Cluster Autoscaler makes from a real Node as its template.
func isCopy(n *v1.Node) bool {
	fake := n.Annotations["kwok.x-k8s.io/node"] == "fake"
	return slices.ContainsFunc(n.Status.Addresses, func(a v1.NodeAddress) bool {
		return a.Type == v1.NodeHostName && a.Address != n.Name && (fake || n.Status.NodeInfo.SystemUUID == machineUUID(a.Address))
	})
}

// Selector picks the Nodes to adopt. A nil Selector picks none, and a zero one all.
type Selector struct {
	Name                string
	Labels, Annotations labels.Selector
}

func (s *Selector) matches(n *v1.Node) bool {
	return s != nil && (s.Name == "" || s.Name == n.Name) &&
		(s.Labels == nil || s.Labels.Matches(labels.Set(n.Labels))) &&
		(s.Annotations == nil || s.Annotations.Matches(labels.Set(n.Annotations)))
}
