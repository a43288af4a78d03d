package kubeletsim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// Fault is a way for a node, or a container of a pod, to fail.
type Fault struct {
	Kind FaultKind
	// For, if set, ends the fault after that time. A Reboot keeps the machine down that long.
	For time.Duration
	// Container is for a fault of pods. By default it is the one that kubectl would take, or the first that has the probe.
	Container string
	// ExitCode is that of a Crash, and 1 if it is nil.
	ExitCode *int
	// Devices is how many devices a DeviceFailure strikes, 1 by default. Of is the DRA driver
	// or the device plugin's resource whose devices those are. By default so many of each kind fail.
	Devices int
	Of      string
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
	// DeviceFailure makes the first of a node's devices unhealthy. No new pod gets them.
	DeviceFailure FaultKind = "device-failure"
)

func (f Fault) check() error {
	switch {
	case fault.Kind(f.Kind).OfPods():
		return fmt.Errorf("%s is a fault of pods; use InjectPods", f.Kind)
	case f.Container != "" || f.ExitCode != nil:
		return errors.New("a node has no Container and no ExitCode; they are for InjectPods")
	case !slices.Contains(fault.Kinds(), fault.Kind(f.Kind)):
		return fmt.Errorf("%.40q is no fault; use one of %v", f.Kind, fault.Kinds())
	case f.For < 0:
		return fmt.Errorf("a fault cannot last %v; give a duration such as 30s", f.For)
	case f.Kind != DeviceFailure && f.devices() != (fault.Devices{}):
		return fmt.Errorf("a fault has Devices and Of only if it is a %s; leave them out", DeviceFailure)
	default:
		return f.devices().Check()
	}
}

func (f Fault) devices() fault.Devices { return fault.Devices{Count: f.Devices, Of: f.Of} }

// Inject makes nodes of the group fail, and returns once the fault is in force.
// The fault is kept on each Node, so it outlasts the Simulator. Faults of
// different kinds add up, but a Reboot ends a Stop and a Shutdown.
//
// Unless every node is the group's, none is changed. Call it while Run runs,
// and once the Nodes exist; see WaitReady.
func (s *Simulator) Inject(ctx context.Context, f Fault, nodes ...string) error {
	if err := f.check(); err != nil {
		return err
	}
	return s.ask(ctx, fault.Action(f.Kind), f, nodes)
}

// Heal ends all faults of those nodes, and returns once they have taken that in.
// WaitReady then waits until they are Ready again.
func (s *Simulator) Heal(ctx context.Context, nodes ...string) error {
	return s.ask(ctx, fault.Heal, Fault{}, nodes)
}

func (s *Simulator) ask(ctx context.Context, action fault.Action, f Fault, nodes []string) error {
	if len(nodes) == 0 {
		return errors.New("name at least one node")
	}
	return s.whileRunning(ctx, func(ctx context.Context) error {
		cluster := operate.Cluster{Client: s.group.Client}
		asked, err := cluster.Ask(ctx, operate.Targets{Names: nodes, Group: s.group.Name, Devices: f.devices()}, action, f.For)
		if err != nil {
			return err
		}
		return asked.Wait(ctx)
	})
}
