package process

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/dra"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
	"github.com/kubeletsim/kubeletsim/internal/serve/wire"
)

// Group is one group's engine, with its loop and its connections.
type Group struct {
	Name   string
	Client *apiclient.Client

	loop    *loop.Loop
	grants  []rbac.Grant
	drivers *dra.Drivers
	// kubelets is nil but in the wire profile, where the group checks its grants as wireNode.
	kubelets *wire.Kubelets
	wireNode string
	// log is set before the loop starts.
	log klog.Logger
	// life ends with the loop, and its cause says why.
	life context.Context
	end  context.CancelCauseFunc
}

func newGroup(cluster Cluster, all *config.Resolved, own config.ResolvedGroup, driver *csi.Driver) (*Group, error) {
	client, err := apiclient.New(apiclient.Config{REST: cluster.REST, Reload: cluster.Reload})
	if err != nil {
		return nil, err
	}
	needs := rbac.Needs{MakesNodes: own.Nodes > 0, PublishesDevices: len(own.Shape.Devices.Sets) > 0}
	g := &Group{Name: own.Shape.Group, Client: client, grants: needs.Required()}
	g.life, g.end = context.WithCancelCause(context.Background())
	view := apiclient.View{Selector: own.Selector, Pods: &podspec.Converter{Rules: all.Rules, Disregard: all.Disregard}}
	if driver != nil {
		view.Content = driver.Content
	}
	var server loop.Server
	switch {
	case all.Profile == config.Wire:
		g.kubelets = wire.NewKubelets(client, view)
		own.Roster = g.kubelets.SetPresence
		server = g.kubelets
		g.wireNode = own.Shape.Name(own.Shard)
		impersonated := g.wireNode
		if own.Selector != nil {
			// A selector with no name may pick a Node of any.
			impersonated = own.Selector.Name
			g.wireNode = cmp.Or(own.Selector.Name, g.wireNode)
		}
		g.grants = append(g.grants, rbac.Impersonation(impersonated)...)
	case all.OwnWatches:
		shard := apiclient.NewShard(client, view)
		own.Roster = shard.SetPresence
		server = shard
	default:
		server = apiclient.NewGroup(client, view)
	}
	if all.Storage {
		g.grants = append(g.grants, rbac.Storage()...)
	}

	own.Groups = len(all.Groups)
	own.ProcessID = cmp.Or(cluster.ProcessID, config.NewProcessID())
	own.Warn = func(message string) { g.log.Info(message) }
	g.drivers = dra.New(server, client, own.Shape, all.LocalCluster)
	g.loop = loop.New(engine.New(own.Config), g.drivers, clock.RealClock{})
	return g, nil
}

// preflight finds, before anything is written, what would keep the group from running.
func (g *Group) preflight(ctx context.Context) error {
	err := g.Client.Preflight(ctx, g.grants)
	if err == nil {
		err = g.drivers.Preflight(ctx)
	}
	if err != nil || g.kubelets == nil {
		return err
	}
	return g.kubelets.Preflight(ctx, g.wireNode)
}

func (g *Group) run(ctx context.Context) error {
	g.log = klog.FromContext(ctx)
	err := g.loop.Run(ctx)
	g.Client.Close()
	g.end(cmp.Or(err, loop.ErrStopped))
	return err
}

// WaitReady returns when every node is Ready and runs its pods, but for those
// with a fault in force. If the group ends first, it returns why.
func (g *Group) WaitReady(ctx context.Context) error {
	return g.await(ctx, func(stats loop.Stats) bool { return stats.Listed && stats.Settling == 0 })
}

func (g *Group) await(ctx context.Context, holds func(loop.Stats) bool) error {
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, false, func(context.Context) (bool, error) {
		if why := context.Cause(g.life); why != nil {
			return false, why
		}
		return holds(g.Stats()), nil
	})
}

// Stats returns the present figures.
func (g *Group) Stats() loop.Stats { return g.loop.Stats() }
