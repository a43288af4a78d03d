package kubelet

import (
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// Usage reads what the node and its pods use. It needs no Step.
func (n *Node) Usage(now simtime.Time) (usage.Node, error) {
	if n.faults.runtimeDown {
		return usage.Node{}, errRuntimeDown
	}
	meter := n.runtime.Meter(now, &n.group.Wall)
	reading := meter.Machine(n.startAt)
	memory, _ := podspec.Find(n.runtime.Allocatable, v1.ResourceMemory)
	reading.Name, reading.MemoryLimit = n.name, uint64(max(0, memory))
	reading.Kubelet = n.OwnUsage()
	for _, p := range n.pods {
		meter.Add(&reading, &p.runtime)
	}
	return reading, nil
}

// OwnUsage is the part of a reading that needs no runtime.
func (n *Node) OwnUsage() (own usage.Kubelet) {
	if starts := n.runtime.Starts; starts != nil {
		own.Starts = *starts
	}
	capacity := n.runtime.Allocatable
	if n.api != nil && n.api.Capacity != nil {
		capacity = podspec.Amounts(n.api.Capacity)
	}
	own.MilliCPUs, _ = podspec.Find(capacity, v1.ResourceCPU)
	own.MemoryBytes, _ = podspec.Find(capacity, v1.ResourceMemory)
	own.BootID = n.bootID
	own.MachineID, own.SystemUUID = n.machine.IDs()
	return own
}
