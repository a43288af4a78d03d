package nodespec

import (
	"cmp"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// Model is what machines of one kind have in common. It is immutable.
type Model struct {
	Platform
	Capacity, Allocatable []podspec.Amount
	DeclaredFeatures      []string
	// Images are those that an adopted Node came with.
	Images []v1.ContainerImage

	// architectureLabel differs from Architecture only if an adopted Node came so.
	architectureLabel string
	description       Digest
}

// Model returns that of the Nodes that the group makes.
func (s *Shape) Model() *Model {
	return s.newModel(s.Labels, &Origin{}, s.Capacity, s.AllocatableOf(s.Capacity))
}

func (s *Shape) newModel(labels map[string]string, origin *Origin, capacity, allocatable v1.ResourceList) *Model {
	m := &Model{
		Platform:         s.platformOf(labels, origin.Platform),
		Capacity:         podspec.Amounts(capacity),
		Allocatable:      podspec.Amounts(allocatable),
		DeclaredFeatures: origin.DeclaredFeatures,
		Images:           origin.Images,
	}
	if m.DeclaredFeatures == nil {
		m.DeclaredFeatures = s.Gates.declaredFeatures()
	}
	m.architectureLabel = cmp.Or(labels[v1.LabelArchStable], m.Architecture)
	var status v1.NodeStatus
	s.describe(&status, "", "", m.Platform, m.DeclaredFeatures)
	m.description = digestOfDescription(&status)
	return m
}

// Machine is what one node really is, as a kubelet would find by looking at its host. The Node only shows that, and is
// repaired when it shows something else. A Node that the group made is of the group's Model. An adopted one is what it came as.
type Machine struct {
	*Model
	// Placement is where the machine is. Its owner may change it.
	Placement
	// Moved is true if the Node came with the address of another, which Placement replaces.
	Moved bool
	// Faults are what makes its devices unhealthy. Its owner keeps them up to date.
	Faults fault.Set

	shape *Shape
	name  string
	// addresses is the list that the Node came with, and cameAt the Placement in it.
	addresses []v1.NodeAddress
	cameAt    Placement
	// descriptionEcho and imagesEcho are what the API server made of the last report of those. An older one drops fields, and that is no drift.
	descriptionEcho, imagesEcho Digest

	stage acquaintance
	// bare is true while all its resources are the group's stand-ins, since it came with none.
	bare bool
}

// acquaintance is how well a Machine is known.
type acquaintance uint8

const (
	unseen acquaintance = iota
	// unreported is a Node with no status of ours yet, which its maker may still be writing.
	unreported
	settled
)

// NewMachine returns a machine of the group's model. It is that until Learn shows it an adopted Node.
func NewMachine(name string, shape *Shape, model *Model, at Placement) Machine {
	return Machine{Model: model, Placement: at, shape: shape, name: name}
}

// Learn takes each version of the Node. Only those from before the first report say what the machine is.
func (m *Machine) Learn(n *Node) {
	if m.stage == unseen || m.stage == unreported && n.Status != OwnStatus || m.bare && m.overruledBy(n) {
		m.takeAsItCame(n)
	}
	m.stage = max(m.stage, unreported)
	if n.Status == OwnStatus {
		m.stage = settled
	}
	if n.HasProviderID && n.Placement == m.Placement {
		m.addresses = n.Addresses
		m.cameAt = n.Placement
	}
}

// overruledBy reports whether somebody has put other amounts in the place of the machine's allocatable ones.
// Tests often make a bare Node, and write its status in a second request, which may come after our first report.
func (m *Machine) overruledBy(n *Node) bool {
	return slices.ContainsFunc(m.Allocatable, func(own podspec.Amount) bool {
		shown, listed := podspec.Find(n.Allocatable, own.Name)
		return listed && shown != own.Value && !IsExtended(own.Name)
	})
}

func (m *Machine) takeAsItCame(n *Node) {
	m.imagesEcho = n.ImagesDigest
	if n.Status != CopiedStatus {
		m.addresses = n.Addresses
		m.cameAt = n.Placement
	}
	if n.Origin != nil {
		capacity, allocatable := m.shape.resourcesOf(n)
		m.Model = m.shape.newModel(n.Labels, n.Origin, capacity, allocatable)
		m.bare = len(n.Allocatable)+len(n.Capacity) == 0
	}
}

// KubeletLabels returns the labels that the machine's kubelet gives its Node, and the group's.
func (m *Machine) KubeletLabels() map[string]string {
	platform := m.Platform
	platform.Architecture = m.architectureLabel
	return m.shape.kubeletLabels(m.name, platform)
}

// RepairLabels returns the labels for the operating system and the architecture, if the Node has them wrong.
// It mirrors updateNode in pkg/kubelet/kubelet_node_status.go.
func (m *Machine) RepairLabels(n *Node) map[string]string {
	if n.Labels[v1.LabelOSStable] == m.OS && n.Labels[v1.LabelArchStable] == m.architectureLabel {
		return nil
	}
	labels := m.KubeletLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool { return key != v1.LabelOSStable && key != v1.LabelArchStable })
	return labels
}

// Describe fills in the parts of a status that stay the same while a kubelet runs.
func (m *Machine) Describe(status *v1.NodeStatus, bootID string) {
	m.shape.describe(status, m.name, bootID, m.Platform, m.DeclaredFeatures)
}

// IDs returns the machine ID and the system UUID that Describe writes.
func (m *Machine) IDs() (machine, system string) {
	system = machineUUID(m.name)
	return machineID(system), system
}

// Misdescribed reports whether the Node lacks what Describe writes.
func (m *Machine) Misdescribed(n *Node) bool {
	return n.Status != OwnStatus || n.Description != m.description && n.Description != m.descriptionEcho
}

// ImagesDrifted reports whether somebody else has changed the Node's list of images.
func (m *Machine) ImagesDrifted(n *Node) bool { return n.ImagesDigest != m.imagesEcho }

// Reported takes a status that was sent, and the Node that the API server made of it.
func (m *Machine) Reported(sent *v1.NodeStatus, n *Node) {
	if sent.NodeInfo.BootID != "" {
		m.descriptionEcho = n.Description
	}
	if sent.Images != nil {
		m.imagesEcho = n.ImagesDigest
	}
}

// Origin is what a Node that no group made says of its machine, beside its resources and addresses.
type Origin struct {
	Platform
	// DeclaredFeatures is nil unless they are the Node's own, and not those of a group's feature gates.
	DeclaredFeatures []string
	Images           []v1.ContainerImage
}

// HasUserNamespaces reports whether a Node says that its default runtime can give a pod its own users.
func HasUserNamespaces(status *v1.NodeStatus) bool {
	return slices.ContainsFunc(status.RuntimeHandlers, func(handler v1.NodeRuntimeHandler) bool {
		return handler.Name == "" && handler.Features != nil && ptr.Deref(handler.Features.UserNamespaces, false)
	})
}

func originOf(in *v1.Node, marks *Marks) *Origin {
	if marks.Made != "" || marks.Real {
		return nil
	}
	origin := &Origin{Platform: platformIn(&in.Status.NodeInfo)}
	origin.UserNamespaces = HasUserNamespaces(&in.Status)
	if marks.Status == CopiedStatus {
		return origin
	}
	origin.Images = in.Status.Images
	if len(in.Status.DeclaredFeatures) > 0 && (marks.Status == OtherStatus || in.Annotations[OwnFeaturesAnnotation] != "") {
		origin.DeclaredFeatures = in.Status.DeclaredFeatures
	}
	return origin
}
