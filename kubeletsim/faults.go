package kubeletsim

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/fault"
)

// Fault is a way for a node to fail.
type Fault struct {
	Kind FaultKind
	// For, if set, ends the fault after that time. A Reboot keeps the machine down that long.
	For time.Duration
}

// FaultKind is what goes wrong. Each shows in the cluster as it does with a real kubelet.
type FaultKind string

const (
	// Stop stops the kubelet. Its containers go on.
	Stop FaultKind = "stop"
	// Reboot restarts the machine, and so all of its containers.
	Reboot FaultKind = "reboot"
	// Partition cuts the kubelet off from the API server. It goes on with what it knows.
	Partition FaultKind = "partition"
	// NotReady takes the container runtime down. Heartbeats go on.
	NotReady FaultKind = "not-ready"
	// MemoryPressure sets that condition, and evicts one pod after another.
	MemoryPressure FaultKind = "memory-pressure"
	// DiskPressure sets that condition, and evicts one pod after another.
	DiskPressure FaultKind = "disk-pressure"
	// PIDPressure sets that condition, and evicts one pod after another.
	PIDPressure FaultKind = "pid-pressure"
	// Shutdown is a graceful node shutdown. The machine then stays off.
	Shutdown FaultKind = "shutdown"
)

func (f Fault) check() error {
	switch {
	case !slices.Contains(fault.Kinds(), fault.Kind(f.Kind)):
		return fmt.Errorf("%.40q is no fault; use one of %v", f.Kind, fault.Kinds())
	case f.For < 0:
		return fmt.Errorf("a fault cannot last %v; give a duration such as 30s", f.For)
	default:
		return nil
	}
}
