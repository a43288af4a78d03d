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
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// ErrSuperseded is wrapped in the error with which Run returns when a newer simulator has taken over its group.
var ErrSuperseded = engine.ErrSuperseded

// ErrDeleted is the error with which Run returns when 'kubeletsim delete' removes its group.
var ErrDeleted = engine.ErrDeleted

// Simulator is one group of simulated nodes. Its methods are safe for concurrent use.
type Simulator struct {
	group   string
	client  *apiclient.Client
	loop    *loop.Loop
	grants  []apiclient.Grant
	storage bool
	// wireNode is, in the wire profile, a node as which it checks its grants.
	wireNode string

	// log is set by Run before the loop starts.
	log     klog.Logger
	started atomic.Bool
	// err is what Run returned, once ended is closed.
	ended chan struct{}
	err   error
}

// New checks the Config. It makes no request.
func New(cluster *rest.Config, config Config) (*Simulator, error) {
	if cluster == nil {
		return nil, errors.New("kubeletsim.New needs a rest.Config")
	}
	r, err := config.resolve()
	if err != nil {
		return nil, err
	}
	s := &Simulator{group: r.Shape.Group, grants: apiclient.Needs{MakesNodes: r.Nodes > 0}.Required(), ended: make(chan struct{})}
	if config.Profile == Wire {
		// A selector may pick a Node of any name.
		node := r.Shape.Name(r.Shard)
		if s.wireNode = node; r.selector != nil {
			node, s.wireNode = r.selector.Name, cmp.Or(r.selector.Name, node)
		}
		s.grants = append(s.grants, apiclient.Impersonation(node)...)
	}
	// One driver serves all shards.
	if s.storage = config.Storage && r.Shard == 0; s.storage {
		s.grants = append(s.grants, csi.Permissions()...)
	}
	s.client, err = apiclient.New(apiclient.Config{
		REST: cluster, Reload: config.ReloadCredentials, Selector: r.selector, Pods: &podspec.Converter{Rules: r.rules, Disregard: r.disregard},
		OwnWatches: r.ownWatches, Wire: config.Profile == Wire,
	})
	if err != nil {
		return nil, err
	}
	if r.ownWatches {
		r.Roster = s.client.Roster
	}
	r.Warn = func(message string) { s.log.Info(message) }
	s.loop = loop.New(engine.New(r.Config), s.client, clock.RealClock{})
	return s, nil
}

// Run acts as the nodes' kubelets until ctx ends, and then returns nil. It
// leaves the Nodes and pods as they are, for a later Run to take back.
//
// It returns an error within seconds if the API server cannot be reached or
// does not allow what it needs. After that it never gives up on the server,
// and fails only with ErrSuperseded or ErrDeleted. It logs to the logger in ctx.
// It can be called once.
func (s *Simulator) Run(ctx context.Context) error {
	if s.started.Swap(true) {
		return errors.New("this Simulator has been run; make another with New")
	}
	s.log = klog.FromContext(ctx)
	if err := s.run(klog.NewContext(ctx, s.log)); ctx.Err() == nil {
		s.err = err
	}
	close(s.ended)
	s.client.Close()
	return s.err
}

func (s *Simulator) run(ctx context.Context) error {
	if err := s.client.Preflight(ctx, s.grants); err != nil {
		return err
	}
	if s.wireNode != "" {
		if err := s.client.PreflightAs(ctx, s.wireNode); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	var storage sync.WaitGroup
	defer storage.Wait()
	defer cancel()
	if s.storage {
		storage.Go(func() {
			if err := csi.Run(ctx, s.client.Typed()); err != nil && ctx.Err() == nil {
				s.log.Error(err, "The simulated CSI driver has stopped")
			}
		})
	}
	return s.loop.Run(ctx)
}

// WaitReady returns when every node of the group is Ready and runs its pods,
// but for those with a fault in force. If Run ends first, it returns why.
func (s *Simulator) WaitReady(ctx context.Context) error {
	poll := time.NewTicker(50 * time.Millisecond)
	defer poll.Stop()
	for {
		select {
		case <-s.ended:
			return s.stopped()
		case <-ctx.Done():
			return ctx.Err()
		case <-poll.C:
		}
		if stats := s.loop.Stats(); stats.Listed && stats.Settling == 0 {
			return nil
		}
	}
}

// stopped returns why Run ended, or nil if it has not.
func (s *Simulator) stopped() error {
	select {
	case <-s.ended:
		return cmp.Or(s.err, errStopped)
	default:
		return nil
	}
}

var errStopped = errors.New("the simulator has stopped")
