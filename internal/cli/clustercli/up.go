package clustercli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

type up struct {
	dir          string
	metricsAPI   bool
	salvage      bool
	controlPlane controlPlaneFlags
	simulator    *cli.SimulatorFlags
	// simulatorSet holds just the simulator's flags.
	simulatorSet *pflag.FlagSet

	console
}

func newUp() *cobra.Command {
	u := &up{simulator: cli.NewSimulatorFlags(cli.LocalCluster), simulatorSet: pflag.NewFlagSet("simulator", pflag.ContinueOnError)}
	command := &cobra.Command{
		Use:   "up",
		Short: "Start a local cluster, or resume one, and run it until Ctrl-C",
		Long: `Start etcd, kube-apiserver, kube-controller-manager, kube-scheduler and simulated
nodes on loopback, and run them until Ctrl-C.

The cluster lives in --dir, and a later "up" there resumes it. Without --nodes or
--config it gets the nodes that it had.`,
		Example: `  kubeletsim-cluster up --nodes 100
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
	u.simulator.AddTo(u.simulatorSet)
	command.Flags().AddFlagSet(u.simulatorSet)
	return command
}

func (u *up) run(ctx context.Context) (err error) {
	if u.dir == "" {
		if u.dir, err = localcluster.DefaultDir(); err != nil {
			return fmt.Errorf("there is no default folder for the cluster: %w; name one with --dir", err)
		}
	}
	plan, err := u.plan()
	if err != nil {
		return err
	}
	config, err := u.controlPlane.config(u.dir)
	if err != nil {
		return err
	}
	config.Simulate, config.MetricsAPI = !plan.Idle, u.metricsAPI
	config.Salvage = u.salvage
	config.Warn = func(message string) { u.progress("%s", message) }
	config.Overrides[localcluster.Simulator] = localcluster.Override{Args: plan.Args}
	u.follow(&config)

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
func (u *up) serve(ctx context.Context, cluster *localcluster.Cluster, plan cli.Plan) error {
	if err := cluster.Remember(plan.Args); err != nil {
		return err
	}
	if plan.Nodes > 0 {
		if err := u.awaitNodes(ctx, cluster, plan); err != nil {
			return err
		}
	}
	u.printNextSteps(cluster)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case death := <-cluster.Died():
		return death
	}
}

// plan checks the simulator's flags. Unless they describe the nodes anew, the
// last run's fill in those not given: fewer --nodes would delete the others.
func (u *up) plan() (cli.Plan, error) {
	remembered, err := localcluster.Remembered(u.dir)
	if err != nil {
		return cli.Plan{}, err
	}
	given := map[string]bool{}
	u.simulatorSet.VisitAll(func(flag *pflag.Flag) { given[flag.Name] = flag.Changed })
	if given["nodes"] || given["config"] || len(remembered) == 0 {
		return u.simulator.Plan()
	}
	err = u.simulatorSet.ParseAll(remembered, func(flag *pflag.Flag, value string) error {
		if given[flag.Name] {
			return nil
		}
		return u.simulatorSet.Set(flag.Name, value)
	})
	var plan cli.Plan
	if err == nil {
		plan, err = u.simulator.Plan()
	}
	if err != nil {
		return cli.Plan{}, fmt.Errorf("%w\nThis includes the flags of the cluster's last run (%s); give --nodes or --config to replace them",
			err, strings.Join(remembered, " "))
	}
	return plan, nil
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
