package clustercli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/scrape"
)

// scaleWork is what is done in a cluster. Its context ends with a *scale.Death if a component dies.
type scaleWork func(context.Context, *scale.Cluster) error

var reportedAs = map[localcluster.Component]scalereport.Component{
	localcluster.Etcd: scalereport.Etcd, localcluster.APIServer: scalereport.APIServer,
	localcluster.ControllerManager: scalereport.Controller, localcluster.Scheduler: scalereport.Scheduler,
}

// inCluster provides a cluster with the test's nodes, and cleans up afterwards.
func (s *scaleCommand) inCluster(ctx context.Context, work scaleWork) error {
	tainted := slices.ContainsFunc(s.group.Shape.Taints, func(taint v1.Taint) bool { return taint.Key == nodespec.TaintKey })
	cluster := &scale.Cluster{
		ID: s.id, Group: s.group.Shape.Group, Nodes: s.group.Nodes, Confine: s.kubeconfig != "" || tainted, Storage: s.storage,
		Endpoints: map[scalereport.Component]scrape.Endpoint{},
		Timers:    scale.NodeTimers{Grace: 50 * time.Second, MonitorPeriod: 5 * time.Second, EvictionRate: 0.1},
	}
	if s.kubeconfig != "" {
		return s.inExisting(ctx, cluster, work)
	}
	dir, err := os.MkdirTemp("", "kubeletsim-scale-")
	if err != nil {
		return err
	}
	err = s.inLocal(ctx, dir, cluster, work)
	// The logs outlast the cluster, since an error may name one.
	logs, kept := filepath.Join(dir, "logs"), s.folder().Path(scalereport.LogsDir)
	if err != nil && strings.Contains(err.Error(), logs) {
		err = errors.New(strings.ReplaceAll(err.Error(), logs, kept))
	}
	if copyErr := os.CopyFS(kept, os.DirFS(logs)); copyErr != nil && !errors.Is(copyErr, os.ErrNotExist) {
		s.progress("could not keep the logs: %v", copyErr)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (s *scaleCommand) inLocal(ctx context.Context, dir string, cluster *scale.Cluster, work scaleWork) error {
	config, err := s.controlPlane.config(dir)
	if err != nil {
		return err
	}
	s.follow(&config)
	s.printf("Starting a cluster with %d nodes, for up to %d %s\n", cluster.Nodes, s.Max, s.Test.Unit)
	local, err := localcluster.Start(ctx, config)
	if err != nil {
		return err
	}
	defer local.Discard()

	cluster.REST = local.RESTConfig()
	for component, name := range reportedAs {
		url, client := local.Endpoint(component)
		cluster.Endpoints[name] = scrape.Endpoint{URL: url, Client: client}
	}
	cluster.Restart = func(ctx context.Context, meanwhile func() error) error {
		local.StopComponent(localcluster.ControllerManager)
		if err := meanwhile(); err != nil {
			return err
		}
		return asDeath(local.StartComponent(ctx, localcluster.ControllerManager))
	}
	readTimers(local, &cluster.Timers)

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		select {
		case err := <-local.Died():
			end(asDeath(err))
		case <-ctx.Done():
		}
	}()
	return s.withSimulator(ctx, cluster, []string{"--kubeconfig=" + local.Kubeconfig()}, work, nil)
}

func asDeath(err error) error {
	if death, ok := errors.AsType[*localcluster.DeathError](err); ok {
		return &scale.Death{Component: reportedAs[death.Component], How: death.How, Err: err}
	}
	return err
}

// readTimers follows the user's arguments. The controller manager has taken them, so they are valid.
func readTimers(local *localcluster.Cluster, timers *scale.NodeTimers) {
	argument := func(flag string) string {
		value, _ := local.Argument(localcluster.ControllerManager, flag)
		return value
	}
	for flag, timer := range map[string]*time.Duration{"node-monitor-grace-period": &timers.Grace, "node-monitor-period": &timers.MonitorPeriod} {
		if d, err := time.ParseDuration(argument(flag)); err == nil {
			*timer = d
		}
	}
	if rate, err := strconv.ParseFloat(argument("node-eviction-rate"), 64); err == nil && rate > 0 {
		timers.EvictionRate = rate
	}
}

func (s *scaleCommand) inExisting(ctx context.Context, cluster *scale.Cluster, work scaleWork) (err error) {
	if cluster.REST, err = cli.LoadKubeconfig(s.kubeconfig, s.context); err != nil {
		return err
	}
	if err := scale.CheckExisting(ctx, cluster); err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(cluster.REST)
	server, _, urlErr := rest.DefaultServerUrlFor(cluster.REST)
	if err := errors.Join(err, urlErr); err != nil {
		return err
	}
	cluster.Endpoints[scalereport.APIServer] = scrape.Endpoint{URL: strings.TrimSuffix(server.String(), "/"), Client: client}
	s.skip("the restart of the controller manager, and so its catching up, because the cluster is not the test's own")
	s.skip("the metrics of the controller manager, the scheduler and etcd, and the profiles, for the same reason")
	if s.Test.FailsNodes {
		s.skip("reading the node controller's timers, which are taken to be Kubernetes' defaults")
	}
	s.printf("Adding the group %s of %d nodes to %s, for up to %d %s\n", cluster.Group, cluster.Nodes, server.Redacted(), s.Max, s.Test.Unit)
	return s.withSimulator(ctx, cluster, []string{"--kubeconfig=" + s.kubeconfig, "--context=" + s.context}, work, func() error {
		s.progress("removing the test's namespaces and nodes")
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Minute)
		defer cancel()
		return scale.Remove(ctx, cluster, s.progress)
	})
}
