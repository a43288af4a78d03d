package nodespec

import (
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// IsHugePages reports whether a resource is the huge pages of some size.
func IsHugePages(name v1.ResourceName) bool {
	return strings.HasPrefix(string(name), v1.ResourceHugePagesPrefix)
}

// AllocatableOf returns what is left of a capacity for pods: all but what is reserved, and of the memory all but the huge pages.
// It mirrors MachineInfo in pkg/kubelet/nodestatus/setters.go.
func (s *Shape) AllocatableOf(capacity v1.ResourceList) v1.ResourceList {
	allocatable := capacity.DeepCopy()
	subtract := func(name v1.ResourceName, amount resource.Quantity) {
		left, listed := allocatable[name]
		if !listed || amount.IsZero() {
			return
		}
		left.Sub(amount)
		if left.Sign() < 0 {
			left.Set(0)
		}
		allocatable[name] = left
	}
	for name, amount := range capacity {
		subtract(name, s.Reserved[name])
		if IsHugePages(name) {
			subtract(v1.ResourceMemory, amount)
		}
	}
	return allocatable
}

// capacity returns the Node's, whether or not it differs from what is allocatable.
func (n *Node) capacity() []podspec.Amount {
	if n.Capacity == nil {
		return n.Allocatable
	}
	return podspec.Amounts(n.Capacity)
}

// quantityOf spells an amount as the group does, or else as a kubelet would.
func (s *Shape) quantityOf(a podspec.Amount) resource.Quantity {
	switch own, listed := s.Capacity[a.Name]; {
	case listed && podspec.ValueOf(s.Capacity, a.Name) == a.Value:
		return own
	case a.Name == v1.ResourceCPU:
		return *resource.NewMilliQuantity(a.Value, resource.DecimalSI)
	case a.Name == v1.ResourceMemory, a.Name == v1.ResourceEphemeralStorage, IsHugePages(a.Name):
		return *resource.NewQuantity(a.Value, resource.BinarySI)
	default:
		return *resource.NewQuantity(a.Value, resource.DecimalSI)
	}
}

// setAll writes amounts into a list.
func (s *Shape) setAll(list v1.ResourceList, amounts []podspec.Amount) {
	for _, a := range amounts {
		list[a.Name] = s.quantityOf(a)
	}
}

// resourcesOf returns those that an adopted Node came with, and what it lacks of the group's.
func (s *Shape) resourcesOf(n *Node) (capacity, allocatable v1.ResourceList) {
	capacity = v1.ResourceList{}
	for name, amount := range s.Capacity {
		if !amount.IsZero() {
			capacity[name] = amount
		}
	}
	s.setAll(capacity, n.Allocatable)
	s.setAll(capacity, n.capacity())
	allocatable = s.AllocatableOf(capacity)
	s.setAll(allocatable, n.Allocatable)
	maps.Copy(allocatable, n.Recovered())
	return capacity, allocatable
}

// ResourceRepair is what a report must change in a Node's resources.
type ResourceRepair struct {
	Capacity, Allocatable v1.ResourceList
	// Withdrawn are the extended resources that are allocatable, but no longer in the capacity.
	Withdrawn []v1.ResourceName
}

// Needed reports whether there is anything to change.
func (r ResourceRepair) Needed() bool {
	return len(r.Capacity)+len(r.Allocatable)+len(r.Withdrawn) > 0
}

// RepairResources restores the machine's own resources, and makes allocatable follow the capacity of any others.
// That is how an extended resource that somebody patches into a Node comes to be usable. The machine's extended
// resources are written only when its kubelet is starting, so that they can be patched too.
// It mirrors MachineInfo in pkg/kubelet/nodestatus/setters.go.
func (m *Machine) RepairResources(n *Node, starting bool) ResourceRepair {
	shown := n.capacity()
	if slices.Equal(shown, m.Capacity) && slices.Equal(n.Allocatable, m.Allocatable) && !m.Faults.Has(fault.DeviceFailure) {
		return ResourceRepair{}
	}
	capacity := slices.Clone(shown)
	for _, own := range m.Capacity {
		_, listed := podspec.Find(shown, own.Name)
		if !IsExtended(own.Name) || starting && (!listed || n.Made != "") {
			capacity = slices.DeleteFunc(capacity, func(a podspec.Amount) bool { return a.Name == own.Name })
			capacity = append(capacity, own)
		}
	}
	allocatable := m.allocatableOf(capacity)
	m.subtractUnhealthy(allocatable, n)
	repair := ResourceRepair{Capacity: m.differing(capacity, shown), Allocatable: m.differing(allocatable, n.Allocatable)}
	for _, a := range n.Allocatable {
		if _, listed := podspec.Find(capacity, a.Name); !listed && IsExtended(a.Name) {
			repair.Withdrawn = append(repair.Withdrawn, a.Name)
		}
	}
	return repair
}

// allocatableOf keeps what the machine offers of each resource that it has the usual capacity of. Of any other, all is allocatable.
func (m *Machine) allocatableOf(capacity []podspec.Amount) []podspec.Amount {
	allocatable := slices.Clone(capacity)
	var furtherHugePages int64
	for i, a := range capacity {
		if slices.Contains(m.Capacity, a) {
			allocatable[i].Value, _ = podspec.Find(m.Allocatable, a.Name)
		} else if IsHugePages(a.Name) {
			furtherHugePages += a.Value
		}
	}
	for i, a := range allocatable {
		if a.Name == v1.ResourceMemory {
			allocatable[i].Value = max(a.Value-furtherHugePages, 0)
		}
	}
	return allocatable
}

// differing returns those of the wanted amounts that are not shown.
func (m *Machine) differing(wanted, shown []podspec.Amount) v1.ResourceList {
	list := v1.ResourceList{}
	for _, a := range wanted {
		if !slices.Contains(shown, a) {
			list[a.Name] = m.shape.quantityOf(a)
		}
	}
	return list
}
