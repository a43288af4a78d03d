package nodestatus

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// wording is a condition's reason, message and event reason.
type wording struct{ reason, message, event string }

// wordings holds each condition when all is well, and when it is not.
var wordings = [...][2]wording{
	nodespec.MemoryPressure: {
		{"KubeletHasSufficientMemory", "kubelet has sufficient memory available", "NodeHasSufficientMemory"},
		{"KubeletHasInsufficientMemory", "kubelet has insufficient memory available", "NodeHasInsufficientMemory"},
	},
	nodespec.DiskPressure: {
		{"KubeletHasNoDiskPressure", "kubelet has no disk pressure", "NodeHasNoDiskPressure"},
		{"KubeletHasDiskPressure", "kubelet has disk pressure", "NodeHasDiskPressure"},
	},
	nodespec.PIDPressure: {
		{"KubeletHasSufficientPID", "kubelet has sufficient PID available", "NodeHasSufficientPID"},
		{"KubeletHasInsufficientPID", "kubelet has insufficient PID available", "NodeHasInsufficientPID"},
	},
	nodespec.Ready: {
		{"KubeletReady", "kubelet is posting ready status", "NodeReady"},
		{"KubeletNotReady", "", "NodeNotReady"},
	},
}

func wordingOf(condition int, bad bool) wording {
	if bad {
		return wordings[condition][1]
	}
	return wordings[condition][0]
}

func (m *Manager) transition(condition int, bad bool) event.Event {
	return m.statusEvent(wordingOf(condition, bad).event)
}

// statusEvent words a change of the Node's state.
// It mirrors recordNodeStatusEvent in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) statusEvent(reason string) event.Event {
	return event.Event{Reason: reason, Message: fmt.Sprintf("Node %s status is now: %s", m.config.Name, reason)}
}

// condition returns one condition as the facts have it, and whether that is bad.
func condition(i int, facts *nodespec.Facts) (c nodespec.Condition, bad bool) {
	bad = facts.NotReady != ""
	if i != nodespec.Ready {
		bad = facts.Pressure[i]
	}
	words := wordingOf(i, bad)
	c = nodespec.Condition{Status: v1.ConditionFalse, Reason: words.reason, Message: words.message}
	if bad != (i == nodespec.Ready) {
		c.Status = v1.ConditionTrue
	}
	if bad && i == nodespec.Ready {
		c.Message = facts.NotReady
	}
	return c, bad
}

// conditions returns those to report, and the events of those that change.
// It mirrors ReadyCondition in pkg/kubelet/nodestatus/setters.go.
// It mirrors MemoryPressureCondition in pkg/kubelet/nodestatus/setters.go.
// It mirrors DiskPressureCondition in pkg/kubelet/nodestatus/setters.go.
// It mirrors PIDPressureCondition in pkg/kubelet/nodestatus/setters.go.
func (m *Manager) conditions(now simtime.Time, old *nodespec.Node, facts *nodespec.Facts) (list []v1.NodeCondition, events []event.Event) {
	stamp := metav1.NewTime(m.config.Wall.Stamp(now))
	for i, was := range old.Conditions {
		c, bad := condition(i, facts)
		since := metav1.NewTime(was.Since)
		if was.Status != c.Status || since.IsZero() {
			since = stamp
		}
		// That a new Node is under no pressure was recorded when the kubelet started.
		if was.Status != c.Status && (was.Status != "" || i == nodespec.Ready || bad) {
			events = append(events, m.transition(i, bad))
		}
		list = append(list, v1.NodeCondition{
			Type: nodespec.ConditionTypes[i], Status: c.Status, Reason: c.Reason, Message: c.Message,
			LastHeartbeatTime: stamp, LastTransitionTime: since,
		})
	}
	return list, events
}

// registration returns the Node as it is first created.
// It mirrors initialNode in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) registration(now simtime.Time) *request.Register {
	c := &m.config
	facts := c.Host.Facts()
	facts.NotReady = "CSINode is not yet initialized"
	node := &v1.Node{ObjectMeta: c.Shape.Meta(c.Name, c.Owner), Spec: v1.NodeSpec{Taints: c.Shape.Taints, ProviderID: c.Shape.ProviderIDOf(c.Name)}}
	conditions, _ := m.conditions(now, &nodespec.Node{}, &facts)
	node.Status = v1.NodeStatus{
		Capacity: c.Shape.Capacity, Allocatable: c.Shape.AllocatableOf(c.Shape.Capacity),
		Conditions: conditions,
		Addresses:  c.Shape.Addresses(c.Name, c.Machine.Placement, nil),
	}
	c.Machine.Describe(&node.Status, facts.BootID)
	return &request.Register{Node: node}
}

// hasNews reports whether the Node differs from the facts in more than its heartbeat times.
// It mirrors nodeStatusHasChanged in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) hasNews(now simtime.Time, node *nodespec.Node) bool {
	facts := m.config.Host.Facts()
	for i, was := range node.Conditions {
		c, _ := condition(i, &facts)
		if c.Since = was.Since; c != was {
			return true
		}
	}
	return !m.introduced || m.imagesAt <= now || node.BootID != facts.BootID || !slices.Equal(node.InUse, facts.InUse) || m.misshown(node)
}

// misshown reports whether the Node shows the machine as something that it is not.
func (m *Manager) misshown(node *nodespec.Node) bool {
	machine := m.config.Machine
	return machine.Misdescribed(node) || m.imagesDrifted(node) || machine.RepairLabels(node) != nil ||
		machine.RepairAddresses(node) != nil || machine.RepairResources(node, false).Needed()
}

// imagesDrifted reports whether the Node lists another machine's images, or somebody else has changed its list.
func (m *Manager) imagesDrifted(node *nodespec.Node) bool {
	return node.Status == nodespec.CopiedStatus || m.config.Profile.ImageList && m.config.Machine.ImagesDrifted(node)
}

// report returns the conditions, and whatever else the Node has wrong.
// It mirrors setNodeStatus in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) report(now simtime.Time, node *nodespec.Node) *request.NodeStatus {
	m.changedSince, m.urgent = false, false
	m.sent = sentReport{hadNews: m.hasNews(now, node) || !m.hasReported, imagesAt: simtime.Never}
	facts := m.config.Host.Facts()
	machine := m.config.Machine
	r := &request.NodeStatus{Name: node.Name, UID: node.UID, Labels: machine.RepairLabels(node)}
	status := &r.Status
	status.Conditions, m.sent.events = m.conditions(now, node, &facts)
	resources := machine.RepairResources(node, !m.introduced)
	status.Capacity = resources.Capacity
	status.Allocatable = resources.Allocatable
	r.Withdrawn = resources.Withdrawn
	if !m.introduced || node.BootID != facts.BootID || machine.Misdescribed(node) {
		machine.Describe(status, facts.BootID)
	}
	if node.BootID != "" && node.BootID != facts.BootID {
		m.sent.events = append(m.sent.events, event.Event{
			Warning: true, Reason: "Rebooted", Message: fmt.Sprintf("Node %s has been rebooted, boot id: %s", node.Name, facts.BootID),
		})
	}
	status.Addresses = machine.RepairAddresses(node)
	if m.imagesAt <= now || m.imagesDrifted(node) {
		status.Images = []v1.ContainerImage{}
		if m.config.Profile.ImageList {
			status.Images = m.config.Host.Images()
		}
		m.sent.imagesAt = m.imagesAt
		// An image that arrives while this report is in flight needs another.
		m.imagesAt = simtime.Never
	}
	if !slices.Equal(node.InUse, facts.InUse) {
		status.VolumesInUse = facts.InUse
		r.ClearInUse = len(facts.InUse) == 0
	}
	return r
}
