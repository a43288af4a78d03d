// Package usage holds readings of the CPU and memory that nodes, pods and containers use.
//
// A simulator sends them as JSON to the local cluster's metrics API, which may be of another
// version. So fields can be added, but not renamed.
package usage

import (
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Use is the CPU and memory of one thing at one moment.
type Use struct {
	MilliCPU    uint64
	MemoryBytes uint64
	// CPUMicroseconds is all that it has used so far.
	CPUMicroseconds uint64 `json:"-"`
	// MemoryLimit is 0 if there is none.
	MemoryLimit uint64 `json:"-"`
	// Started is in UTC.
	Started time.Time `json:"-"`
}

// Add counts in the use of a part.
func (u *Use) Add(part Use) {
	const plenty = 1 << 62 // so that no sum wraps
	u.MilliCPU += part.MilliCPU
	u.MemoryBytes = min(u.MemoryBytes+part.MemoryBytes, plenty)
	u.CPUMicroseconds += part.CPUMicroseconds
}

// Node is a reading of one node.
type Node struct {
	Name string
	At   time.Time
	Use
	// Pods are those with a running sandbox.
	Pods    []Pod   `json:",omitempty"`
	Kubelet Kubelet `json:"-"`
}

// Pod is part of a Node.
type Pod struct {
	Namespace, Name string `json:"-"`
	UID             types.UID
	QOS             v1.PodQOSClass `json:"-"`
	Use             `json:"-"`
	// Containers are those that run.
	Containers []Container
}

// Container is part of a Pod.
type Container struct {
	Name      string
	ID, Image string `json:"-"`
	Use
}
