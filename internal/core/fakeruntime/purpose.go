package fakeruntime

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Purpose is what shows whether a container is meant to end or to keep running. Its unknown programs do what it is meant to.
type Purpose uint8

// These are meant to end.
const (
	// Prepares is an init container.
	Prepares Purpose = iota
	// Completes is a container of a Job.
	Completes
	// Works has no sign of a server. It may yet run a well-known one.
	Works
)

// These are meant to keep running.
const (
	// Restarts is a sidecar, or a container that is always restarted.
	Restarts Purpose = Works + 1 + iota
	// Debugs is an ephemeral container.
	Debugs
	// AsWithKWOK is on a Node from KWOK, where only a Job's pods complete.
	AsWithKWOK
	// HasProbes is a server by its probes.
	HasProbes
	// HasPorts is a server by its ports.
	HasPorts
	// AwaitsInput is an image's own entrypoint, with a terminal or an open standard input.
	AwaitsInput
)

// unknownInitTime is the run time of an init container.
const unknownInitTime = time.Second

// PurposeOf judges a container of pod.
func PurposeOf(pod *podspec.Pod, c *podspec.Container, nodeFromKWOK bool) Purpose {
	switch {
	case c.Kind == podspec.Init:
		return Prepares
	case c.Kind == podspec.Ephemeral:
		return Debugs
	case c.Kind == podspec.Sidecar, c.Policy == v1.ContainerRestartPolicyAlways:
		return Restarts
	case pod.Job == podspec.BatchJob:
		return Completes
	case nodeFromKWOK && pod.Job < podspec.CustomJob:
		return AsWithKWOK
	case pod.Job != podspec.NoJob:
		// The workers of batch work have ports to reach each other by, and probes to show that they are alive.
		return Works
	case c.StartupProbe != nil, c.LivenessProbe != nil, c.ReadinessProbe != nil:
		return HasProbes
	case len(c.Ports) > 0:
		return HasPorts
	case (c.Stdin || c.TTY) && len(c.Command)+len(c.Args) == 0:
		return AwaitsInput
	}
	return Works
}

// RunTime returns how long the container's unknown work takes. usual is the group's run time.
func (p Purpose) RunTime(usual time.Duration) time.Duration {
	switch p {
	case Prepares:
		return unknownInitTime
	case Completes, Works:
		return usual
	}
	return simtime.Forever
}
