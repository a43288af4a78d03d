package kwok

import (
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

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
