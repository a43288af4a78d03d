// Package scale measures what a controller costs at several loads, and finds how large a load it
// can hold. Each step disturbs a standing load at a fixed rate, and says which component gave way.
package scale

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// Options describe a run. The caller has checked them.
type Options struct {
	Test *testfile.Test
	// Sizes are the loads to measure, in rising order. Without any, the run is a search for the limit.
	Sizes []int
	// A search begins with the load Start. It ends at Max, or once it knows the limit to within the share Precision.
	Start, Max int
	Precision  float64

	// Each step makes Rate disturbances a second for Window. If Disturbed is set, it disturbs that share of its objects instead.
	Rate, Disturbed float64
	Window          time.Duration
	// Stall is how long a step waits while nothing moves.
	Stall time.Duration
	// Objectives holds the highest p99 of each measure that is judged.
	Objectives map[scalereport.Measure]time.Duration
	Seed       int64
	Budget     cost.Budget

	// Progress takes a line for the user.
	Progress func(format string, args ...any)
}

func (o *Options) searches() bool { return len(o.Sizes) == 0 }

// Side is one controller under test. A comparison has two.
type Side struct {
	// Name tells the sides of a comparison apart.
	Name string
	// Provide returns a cluster in which a load stands.
	Provide func(ctx context.Context, load int) (*Cluster, error)
	Report  *scalereport.Report
	Out     scalereport.Folder
}

// Cluster is where a step takes place.
type Cluster struct {
	REST     *rest.Config
	Workload *testfile.Workload
	Timers   disturb.NodeTimers
	// Controller has not been started yet. It is nil in somebody else's cluster, where the load may also have yet to converge.
	Controller *Controller
	// Endpoints has those of the other components that can be read.
	Endpoints map[scalereport.Component]scrape.Endpoint
	// Died delivers a *Death if a component dies, and another error if the cluster cannot go on.
	Died <-chan error
	// Close ends the step.
	Close func()
}

// Controller is the program under test.
type Controller struct {
	cost.Process
	// Start returns when it serves its metrics.
	Start func(context.Context) error
	// AwaitCaches, if set, returns when it has looked at every object once.
	AwaitCaches func(context.Context) error
}

// Death is the error of a component that has died.
type Death struct {
	Component scalereport.Component
	// How is its exit status or signal.
	How string
	Err error
}

func (d *Death) Error() string { return d.Err.Error() }

// NoRoom is the error of a load that the machine or the nodes cannot take. Its step fails.
type NoRoom struct {
	Component scalereport.Component
	Err       error
}

func (n *NoRoom) Error() string { return n.Err.Error() }
