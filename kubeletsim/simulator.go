// Package kubeletsim runs simulated kubelets against a real API server.
//
// A Simulator is one group of nodes. It registers them, keeps their leases, and
// takes their pods through the kubelet's state machine over a fake container
// runtime. It keeps nothing on disk and no global state.
package kubeletsim

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
	"github.com/kubeletsim/kubeletsim/internal/serve/process"
)

// ErrSuperseded is wrapped in the error with which Run returns when a newer simulator has taken over its group.
var ErrSuperseded = engine.ErrSuperseded

// ErrSurplusHasPods is wrapped in the error with which Run refuses to remove Nodes that hold pods. See Config.RemoveNodesWithPods.
var ErrSurplusHasPods = engine.ErrSurplusHasPods

// ErrDeleted is the error with which Run returns when 'kubeletsim delete' removes its group.
var ErrDeleted = engine.ErrDeleted

// Simulator is one group of simulated nodes. Its methods are safe for concurrent use.
type Simulator struct {
	process *process.Process
	group   *process.Group

	started atomic.Bool
	// life ends when Run does, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
}

// New checks the Config. It makes no request.
func New(cluster *rest.Config, config Config) (*Simulator, error) {
	if cluster == nil {
		return nil, errors.New("kubeletsim.New needs a rest.Config")
	}
	resolved, err := config.resolve()
	if err != nil {
		return nil, err
	}
	p, err := process.New(process.Cluster{REST: cluster, Reload: config.ReloadCredentials}, resolved)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancelCause(context.Background())
	return &Simulator{process: p, group: p.Groups()[0], life: life, end: end}, nil
}

// Run acts as the nodes' kubelets until ctx ends, and then returns nil. It
// leaves the Nodes and pods as they are, for a later Run to take back.
//
// It returns an error within seconds if the API server cannot be reached or does not allow what
// it needs, or if Nodes that hold pods would have to go without RemoveNodesWithPods.
// After that it never gives up on the server,
// and fails only with ErrSuperseded or ErrDeleted. It logs to the logger in ctx.
// It can be called once.
func (s *Simulator) Run(ctx context.Context) error {
	if s.started.Swap(true) {
		return errors.New("this Simulator has been run; make another with New")
	}
	err := s.process.Run(ctx)
	s.end(cmp.Or(err, loop.ErrStopped))
	return err
}

// WaitReady returns when every node of the group is Ready and runs its pods,
// but for those with a fault in force. If Run ends first, it returns why.
func (s *Simulator) WaitReady(ctx context.Context) error {
	return s.whileRunning(ctx, s.group.WaitReady)
}

// whileRunning cuts work short when Run ends, and then returns why that did.
func (s *Simulator) whileRunning(ctx context.Context, work func(context.Context) error) error {
	if why := context.Cause(s.life); why != nil {
		return why
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	detach := context.AfterFunc(s.life, cancel)
	defer detach()
	err := work(ctx)
	why := context.Cause(s.life)
	if why == nil {
		return err
	}
	// A request may have opened a connection after Run had closed them.
	s.group.Client.Close()
	if err != nil {
		return why
	}
	return nil
}
