// Package process is one running simulator. A Process owns its groups, the CSI driver,
// the kubelet's server and the metrics. The command "run" and the library are thin wrappers of it.
package process

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// Cluster is the way to an API server.
type Cluster struct {
	REST *rest.Config
	// Reload, if set, returns the current credentials after the server has refused the old ones.
	Reload func() (*rest.Config, error)
	// EgressSocket, if set, is where a local cluster's API server asks for the kubelet's API.
	EgressSocket string
	// ProcessID, if set, is the one that a preloaded cluster's Nodes bear already.
	ProcessID string
}

// Process runs the groups of one configuration. Its methods are safe for concurrent use.
type Process struct {
	// Profiles serves /debug/pprof/ if the configuration asks for that. The command sets it before Run,
	// since net/http/pprof would add itself to the default mux of every importer of the library.
	Profiles http.Handler

	config  *config.Resolved
	cluster Cluster
	groups  []*Group
	// client serves the CSI driver and the checks of the kubelet's callers, so that no heartbeat shares their connection.
	client *apiclient.Client
	// driver is nil unless this process serves storage.
	driver *csi.Driver
	// starting counts the groups that have not yet been ready, and running those that have not ended.
	starting, running atomic.Int32
}

// New makes no request, and listens on no port.
func New(cluster Cluster, resolved *config.Resolved) (*Process, error) {
	client, err := apiclient.New(apiclient.Config{REST: cluster.REST, Reload: cluster.Reload})
	if err != nil {
		return nil, err
	}
	p := &Process{config: resolved, cluster: cluster, client: client}
	if resolved.Storage {
		p.driver = csi.New(client.Typed(), csi.Options{
			LocalCluster: resolved.LocalCluster, Provisioners: csi.Provisioners(resolved.Provisioners), Quiet: resolved.Profile == config.Lean,
		})
	}
	for _, settings := range resolved.Groups {
		group, err := newGroup(cluster, resolved, settings, p.driver)
		if err != nil {
			return nil, err
		}
		p.groups = append(p.groups, group)
	}
	p.starting.Store(int32(len(p.groups)))
	p.running.Store(int32(len(p.groups)))
	return p, nil
}

// Groups returns the groups, in the configuration's order.
func (p *Process) Groups() []*Group { return p.groups }

// Run returns nil when ctx ends, and leaves no goroutine behind. It returns engine.ErrDeleted once
// all groups have been deleted, and the error of any group that cannot go on. It can be called once.
func (p *Process) Run(ctx context.Context) error {
	defer p.close()
	ports, err := p.listen(klog.FromContext(ctx))
	if err != nil {
		return err
	}
	tasks, going := errgroup.WithContext(ctx)
	for _, port := range ports {
		tasks.Go(func() error { return port.serve(going) })
	}
	tasks.Go(func() error {
		// Nothing is written unless all groups may start.
		if err := p.preflight(going); err != nil {
			return err
		}
		p.start(going, tasks)
		<-going.Done()
		return nil
	})
	err = tasks.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (p *Process) preflight(ctx context.Context) error {
	for _, group := range p.groups {
		if err := group.preflight(ctx); err != nil {
			return p.about(group, err)
		}
	}
	return nil
}

func (p *Process) start(ctx context.Context, tasks *errgroup.Group) {
	if p.config.Storage {
		tasks.Go(func() error { return p.runStorage(ctx) })
	}
	for _, group := range p.groups {
		ctx := klog.NewContext(ctx, klog.FromContext(ctx).WithValues("group", group.Name))
		tasks.Go(func() error { return p.runGroup(ctx, group) })
		tasks.Go(func() error {
			p.awaitGroup(ctx, group)
			return nil
		})
	}
}

// runStorage holds the CSI driver back until no group can refuse to start, since the driver's first act is to write.
func (p *Process) runStorage(ctx context.Context) error {
	for _, group := range p.groups {
		err := group.await(ctx, func(stats loop.Stats) bool { return stats.Listed })
		if err != nil && !p.goesOnAfter(err) {
			return nil // The group's own task has the error.
		}
	}
	return p.driver.Run(ctx)
}

// goesOnAfter reports whether a group may end like that while the others go on.
// The end of a local cluster's simulator would be the end of the cluster.
func (p *Process) goesOnAfter(err error) bool {
	return errors.Is(err, engine.ErrDeleted) || p.config.LocalCluster && errors.Is(err, engine.ErrSuperseded)
}

// runGroup returns an error only if the end of the group is also that of the process.
func (p *Process) runGroup(ctx context.Context, group *Group) error {
	err := group.run(ctx)
	if err == nil {
		return nil
	}
	if !p.goesOnAfter(err) {
		return p.about(group, err)
	}
	klog.FromContext(ctx).Info("No longer running this group", "reason", err)
	if p.running.Add(-1) == 0 && !p.config.LocalCluster {
		return err
	}
	return nil
}

// awaitGroup counts a group as started once it is ready, or has been deleted and so must not hold up the others.
func (p *Process) awaitGroup(ctx context.Context, group *Group) {
	err := group.WaitReady(ctx)
	if err == nil {
		stats := group.Stats()
		klog.FromContext(ctx).Info("Running", "server", apiclient.ShowServer(p.cluster.REST.Host), "nodes", stats.Nodes, "ready", stats.Serving, "pods", stats.Pods)
	}
	if err == nil || errors.Is(err, engine.ErrDeleted) {
		p.starting.Add(-1)
	}
}

// about names the group in its error, if there are several.
func (p *Process) about(group *Group, err error) error {
	if len(p.groups) == 1 {
		return err
	}
	return fmt.Errorf("group %s: %w", group.Name, err)
}

// loops returns those of the groups that are running.
func (p *Process) loops() (loops []*loop.Loop) {
	for _, group := range p.groups {
		if group.loop.Running() {
			loops = append(loops, group.loop)
		}
	}
	return loops
}

func (p *Process) close() {
	p.client.Close()
	for _, group := range p.groups {
		group.Client.Close()
	}
}
