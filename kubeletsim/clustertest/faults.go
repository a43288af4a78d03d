package clustertest

import (
	"context"
	"time"
)

// NodeFaultKind says what happens to a node.
type NodeFaultKind string

// The faults of nodes.
const (
	// Stop stops the kubelet. Its containers go on.
	Stop NodeFaultKind = "stop"
	// Reboot restarts the machine, and so all of its containers.
	Reboot NodeFaultKind = "reboot"
	// Partition cuts the kubelet off from the API server.
	Partition NodeFaultKind = "partition"
	// NotReady takes the container runtime down. Heartbeats go on.
	NotReady NodeFaultKind = "not-ready"
	// MemoryPressure sets that condition, and evicts one pod after another.
	MemoryPressure NodeFaultKind = "memory-pressure"
	// DiskPressure does the same for the disk.
	DiskPressure NodeFaultKind = "disk-pressure"
	// PIDPressure does the same for process IDs.
	PIDPressure NodeFaultKind = "pid-pressure"
	// Shutdown shuts the node down gracefully. It stays off.
	Shutdown NodeFaultKind = "shutdown"
	// DeviceFailure makes the first of the node's devices unhealthy.
	DeviceFailure NodeFaultKind = "device-failure"
)

// NodeFault is a fault of a node.
type NodeFault struct {
	Kind NodeFaultKind
	// For ends the fault after so long, and keeps a rebooted machine down. By default a fault lasts until it is healed.
	For time.Duration
	// Devices is how many devices a DeviceFailure strikes, 1 by default. Of is the DRA driver
	// or the device plugin's resource whose devices those are. By default so many of each kind fail.
	Devices int
	Of      string
}

// PodFaultKind says what happens to a pod's container.
type PodFaultKind string

// The faults of pods.
const (
	// Crash ends the container once. Its restart policy decides the rest.
	Crash PodFaultKind = "crash"
	// OOM does so as the kernel would, for lack of memory.
	OOM PodFaultKind = "oom"
	// Unready fails the container's readiness probe.
	Unready PodFaultKind = "unready"
	// Hang fails all its probes, and has it ignore SIGTERM.
	Hang PodFaultKind = "hang"
)

// PodFault is a fault of one container of a pod.
type PodFault struct {
	Kind PodFaultKind
	// Container is by default the one that kubectl would choose, or the first that has the probe.
	Container string
	// ExitCode is that of a Crash. Zero stands for the default, which is a failure.
	ExitCode int
	// For ends Unready or Hang after so long. By default they last until they are healed.
	For time.Duration
}

// FaultNodes returns once the fault is in force on all the nodes.
func (c *Cluster) FaultNodes(ctx context.Context, fault NodeFault, nodes ...string) error {
	args := appendFlag([]string{"fault", string(fault.Kind)}, "for", fault.For)
	args = appendFlag(args, "devices", fault.Devices)
	args = appendFlag(args, "of", fault.Of)
	return c.do(ctx, appendNames(args, "node/", nodes)...)
}

// HealNodes ends every fault of the nodes.
func (c *Cluster) HealNodes(ctx context.Context, nodes ...string) error {
	return c.FaultNodes(ctx, NodeFault{Kind: "heal"}, nodes...)
}

// FaultPods returns once the fault is in force in all the pods.
func (c *Cluster) FaultPods(ctx context.Context, fault PodFault, namespace string, pods ...string) error {
	args := appendFlag([]string{"fault", string(fault.Kind)}, "for", fault.For)
	args = appendFlag(args, "namespace", namespace)
	args = appendFlag(args, "container", fault.Container)
	args = appendFlag(args, "exit-code", fault.ExitCode)
	return c.do(ctx, appendNames(args, "pod/", pods)...)
}

// HealPods ends every fault of the pods.
func (c *Cluster) HealPods(ctx context.Context, namespace string, pods ...string) error {
	return c.FaultPods(ctx, PodFault{Kind: "heal"}, namespace, pods...)
}

func appendNames(args []string, prefix string, names []string) []string {
	for _, name := range names {
		args = append(args, prefix+name)
	}
	return args
}
