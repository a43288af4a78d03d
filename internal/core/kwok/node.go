package kwok

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// nodeKey is the annotation, and the taint, that KWOK's manual puts on a Node.
const nodeKey = "kwok.x-k8s.io/node"

// IsDeclared reports whether a Node has the annotation by which KWOK is usually told to run it.
func IsDeclared(node *v1.Node) bool { return node.Annotations[nodeKey] != "" }

// Wrote reports whether info is as KWOK, or its manual, writes it.
func Wrote(info *v1.NodeSystemInfo) bool {
	return info.KubeletVersion == "fake" || strings.HasPrefix(info.KubeletVersion, "kwok") || strings.HasPrefix(info.ContainerRuntimeVersion, "kwok")
}

// LeftMarks reports whether a Node shows in another way that it was made for KWOK, or that KWOK has written to it.
func LeftMarks(node *v1.Node) bool {
	return node.Labels["type"] == "kwok" || node.Labels[nodeKey] != "" || Wrote(&node.Status.NodeInfo) ||
		slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == nodeKey }) ||
		slices.ContainsFunc(node.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(f.Manager, "kwok") })
}

// Chaos asks for a Node to turn NotReady, for as long as it has the label.
type Chaos struct {
	After Delay
	// Pressure is a further fault, or empty.
	Pressure fault.Kind
}

// ChaosOf returns nil for a Node without the label.
func ChaosOf(node *v1.Node) *Chaos {
	if !nodeNotReady.asked(node.Labels) {
		return nil
	}
	after, _ := (&reader{annotations: node.Annotations}).delay(nodeNotReady)
	return &Chaos{After: after, Pressure: map[v1.NodeConditionType]fault.Kind{
		v1.NodeMemoryPressure: fault.MemoryPressure, v1.NodeDiskPressure: fault.DiskPressure, v1.NodePIDPressure: fault.PIDPressure,
	}[v1.NodeConditionType(node.Annotations[nodeNotReady.key("type")])]}
}

// With returns s and the faults of c.
func (c *Chaos) With(s fault.Set) fault.Set {
	if s = s.With(fault.Fault{Kind: fault.NotReady}); c.Pressure != "" {
		s = s.With(fault.Fault{Kind: c.Pressure})
	}
	return s
}
