package clustercli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
)

type up struct {
	dir          string
	metricsAPI   bool
	salvage      bool
	controlPlane controlPlaneFlags
	simulator    *simulatorFlags
	preload      preloadFlags

	console
}

func newUp() *cobra.Command {
	u := &up{simulator: newSimulatorFlags()}
	command := &cobra.Command{
		Use:   "up",
		Short: "Start a local cluster, or resume one, and run it until Ctrl-C",
		Long: `Start etcd, kube-apiserver, kube-controller-manager, kube-scheduler and simulated
nodes on loopback, and run them until Ctrl-C.

The cluster lives in --dir, and a later "up" there resumes it. Without --nodes or
--config it gets the nodes that it had.`,
		Example: `  kubeletsim-cluster up --nodes 100
  kubeletsim-cluster up --nodes 1000 --preload web.yaml --copies 1000 --namespaces 10
  kubeletsim-cluster up --nodes 0 --dir ./cluster
  kubeletsim-cluster up --controller-manager ./kube-controller-manager --controller-manager-arg=--v=4`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("dir") && u.dir == "" {
				return errors.New("--dir is empty; name a folder, or leave the flag out for the default one")
			}
			u.console = console{command.OutOrStdout(), time.Now()}
			return u.run(command.Context())
		},
	}
	command.Flags().StringVar(&u.dir, "dir", "", "`folder` for the cluster's data, credentials and logs (default ~/.kubeletsim/cluster)")
	command.Flags().BoolVar(&u.metricsAPI, "metrics-api", true, "serve metrics.k8s.io, for kubectl top and autoscalers; turn it off to register your own")
	command.Flags().BoolVar(&u.salvage, "salvage", false, "if etcd's write-ahead log is lost or damaged, go on from its database alone")
	u.controlPlane.addTo(command.Flags())
	command.Flags().AddFlagSet(u.simulator.set)
	u.preload.addTo(command.Flags())
	return command
}

func (u *up) run(ctx context.Context) (err error) {
	if u.dir == "" {
		if u.dir, err = localcluster.DefaultDir(); err != nil {
			return fmt.Errorf("there is no default folder for the cluster: %w; name one with --dir", err)
		}
	}
	plan, err := u.simulator.plan(u.dir)
	if err != nil {
		return err
	}
	config, err := u.controlPlane.config(u.dir)
	if err != nil {
		return err
	}
	config.MetricsAPI = u.metricsAPI
	config.Salvage = u.salvage
	config.Warn = func(message string) { u.progress("%s", message) }
	if len(plan.Groups) > 0 {
		config.SimulatorConfig, err = configfile.Marshal(plan.Config)
		if err != nil {
			return err
		}
	}
	u.follow(&config)
	if err := u.preload.apply(&config, plan, u.console); err != nil {
		return err
	}

	u.printf("Starting the cluster in %s\n", quote(u.dir))
	cluster, err := localcluster.Start(ctx, config)
	if err == nil {
		err = u.serve(ctx, cluster, plan)
		u.printf("Stopping the cluster\n")
		cluster.Stop()
	}
	if ctx.Err() != nil {
		u.printf("Stopped. The same command resumes the cluster.\n")
		return nil
	}
	return err
}

// serve returns when ctx ends or a component dies.
func (u *up) serve(ctx context.Context, cluster *localcluster.Cluster, plan *nodePlan) error {
	if err := cluster.Remember(plan.Flags); err != nil {
		return err
	}
	if plan.Nodes() > 0 {
		if err := u.awaitNodes(ctx, cluster, plan); err != nil {
			return err
		}
	}
	if err := u.preload.awaitQuiet(ctx, cluster, u.console); err != nil {
		return err
	}
	u.printNextSteps(cluster)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case death := <-cluster.Died():
		return death
	}
}

func (u *up) printNextSteps(cluster *localcluster.Cluster) {
	kubeconfig := cluster.Kubeconfig()
	kubectl := quote(os.Args[0]) + " kubectl"
	// $KUBECONFIG is now the default cluster's, unless the user has set it.
	if userKubeconfig != "" || os.Getenv("KUBECONFIG") != kubeconfig {
		kubectl += " --kubeconfig " + quote(kubeconfig)
	}
	u.printf(`
The cluster is ready at %s, with logs in %s.
Ctrl-C stops it. In another terminal, try:

  %s get nodes

or, for your own tools:

  export KUBECONFIG=%s

`, cluster.RESTConfig().Host, quote(filepath.Dir(cluster.LogFile(localcluster.APIServer))), kubectl, quote(kubeconfig))
}
