// Package scale finds how large a load kube-controller-manager can hold. It
// raises the load step by step, disturbs it, times the controllers from
// watches, and says which component gave way.
package scale

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/scrape"
)

// Options describe a run. The caller has checked them.
type Options struct {
	Test *Test
	// The first step has the load Start. The search ends at Max, or once it knows the limit to within the share Precision.
	Start, Max int
	Precision  float64

	Replicas, Namespaces int
	Template             Template

	// Each step disturbs the share Disturbed of its objects, spread evenly over Window.
	Disturbed float64
	Window    time.Duration
	// Stall is how long a step waits while nothing moves.
	Stall time.Duration
	// Objectives holds the highest p99 of each measure that is judged.
	Objectives map[scalereport.Measure]time.Duration
	Seed       int64

	// Progress takes a line for the user.
	Progress func(format string, args ...any)
}

// Cluster is where a run takes place.
type Cluster struct {
	REST *rest.Config
	// ID is unique to the run. Its namespaces are named after it.
	ID string
	// Group is that of the simulated nodes, of which there are Nodes.
	Group string
	Nodes int
	// Confine keeps pods to those nodes, and lets them past their taint.
	Confine bool
	// Storage is true if the simulator runs its CSI driver.
	Storage bool
	// Endpoints has those of the components that can be read.
	Endpoints map[scalereport.Component]scrape.Endpoint
	// Restart, if it is not nil, stops the controller manager, calls meanwhile, and starts it again.
	Restart func(ctx context.Context, meanwhile func() error) error
	Timers  NodeTimers
}

// NodeTimers are the settings of the node lifecycle controller.
type NodeTimers struct {
	Grace, MonitorPeriod time.Duration
	// EvictionRate is in nodes a second.
	EvictionRate float64
}

// Template is what the pods are made from.
type Template struct {
	v1.PodTemplateSpec
	// ConfigMaps and Secrets are made in each namespace.
	ConfigMaps []*v1.ConfigMap
	Secrets    []*v1.Secret
}

// Death is the cause with which the caller ends a run's context when a component has died.
type Death struct {
	Component scalereport.Component
	// How is its exit status or signal.
	How string
	Err error
}

func (d *Death) Error() string { return d.Err.Error() }
