package clustercli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
)

type up struct {
	dir           string
	metricsAPI    bool
	loadBalancers bool
	salvage       bool
	from          string
	controlPlane  controlPlaneFlags
	simulator     *simulatorFlags
	preload       preloadFlags
	record        recordFlag

	// guest is nil unless a command was given. temporary is true if the folder goes with it.
	guest     *guest
	temporary bool

	console
}

func newUp() *cobra.Command {
	u := &up{simulator: newSimulatorFlags()}
	command := &cobra.Command{
		Use:   "up [flags] [-- COMMAND [ARG...]]",
		Short: "Start a local cluster, or resume one, and run it until Ctrl-C",
		Long: `Start etcd, kube-apiserver, kube-controller-manager, kube-scheduler and simulated
nodes on loopback, and run them until Ctrl-C.

The cluster lives in --dir, and a later "up" there resumes it. Without --nodes or
--config it gets the nodes that it had.

With a COMMAND, the cluster runs for as long as that does, in a temporary folder
unless --dir is given. The command gets $KUBECONFIG, standard output and all
signals, and its exit code is that of "up".`,
		Example: `  kubeletsim-cluster up --nodes 100
  kubeletsim-cluster up --nodes 3 -- go test ./...
  kubeletsim-cluster up --nodes 1000 --preload web.yaml --copies 1000 --namespaces 10
  kubeletsim-cluster up --nodes 0 --dir ./cluster
  kubeletsim-cluster up --controller-manager ./kube-controller-manager --controller-manager-arg=--v=4`,
		Args: checkGuestArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 {
				return u.runWithGuest(command, args)
			}
			return u.runIn(command.Context(), command, command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&u.dir, "dir", "", "`folder` for the cluster's data, credentials and logs (default ~/.kubeletsim/cluster, or with a command a temporary one)")
	command.Flags().BoolVar(&u.metricsAPI, "metrics-api", true, "serve metrics.k8s.io, for kubectl top and autoscalers; turn it off to register your own")
	command.Flags().BoolVar(&u.loadBalancers, "load-balancers", true, "give LoadBalancer Services a make-believe address; turn it off to run your own controller for them")
	command.Flags().BoolVar(&u.salvage, "salvage", false, "if etcd's write-ahead log is lost or damaged, go on from its database alone")
	command.Flags().StringVar(&u.from, "from", "", "start a new cluster from this `file`: a snapshot, an export, or the output of kubectl get -o yaml or -o json")
	command.Flags().StringVar(&u.record.dir, "record", "", "write the controller manager's costs, profiles and a page to this `folder`, for whatever load comes")
	u.controlPlane.addTo(command.Flags())
	command.Flags().AddFlagSet(u.simulator.set)
	u.preload.addTo(command.Flags())
	command.MarkFlagsMutuallyExclusive("from", "preload")
	return command
}

// runIn settles the cluster's folder, and runs the cluster there.
func (u *up) runIn(ctx context.Context, command *cobra.Command, out io.Writer) (err error) {
	u.dir, err = clusterDir(command, u.dir)
	if err != nil {
		return err
	}
	if command.Flags().Changed("from") && u.from == "" {
		return errors.New("--from is empty; name a snapshot, an export or kubectl's output")
	}
	u.console = console{out, time.Now()}
	release, err := u.record.claim(command, u.dir, u.console)
	if err != nil {
		return err
	}
	defer release()
	return u.run(ctx)
}

// clusterDir returns the folder that a command's --dir names, or else the default one.
func clusterDir(command *cobra.Command, dir string) (string, error) {
	if dir != "" {
		return dir, nil
	}
	if command.Flags().Changed("dir") {
		return "", errors.New("--dir is empty; name a folder, or leave the flag out for the default one")
	}
	dir, err := localcluster.DefaultDir()
	if err != nil {
		return "", fmt.Errorf("there is no default folder for the cluster: %w; name one with --dir", err)
	}
	return dir, nil
}

func (u *up) run(ctx context.Context) error {
	config, err := u.controlPlane.config(u.dir)
	if err != nil {
		return err
	}
	plan, err := u.plan(ctx, &config)
	if err != nil {
		return err
	}
	config.DualStack = u.simulator.twin.DualStack
	agree(&config, &plan.Config)
	config.MetricsAPI = u.metricsAPI
	config.LoadBalancers = u.loadBalancers
	config.Standby = true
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
		u.stop(cluster)
	}
	if ctx.Err() != nil && u.guest == nil {
		u.printf("Stopped. %s\n", u.howToGoOn(config))
		return nil
	}
	return err
}

func (u *up) stop(cluster *localcluster.Cluster) {
	if u.temporary {
		cluster.Discard()
		return
	}
	u.printf("Stopping the cluster\n")
	cluster.Stop()
}

// howToGoOn differs for a filled cluster, since the command that made it would be refused a second time.
func (u *up) howToGoOn(config localcluster.Config) string {
	switch {
	case config.Fill == nil:
		return "The same command resumes the cluster."
	case localcluster.CheckNew(u.dir) == nil:
		return "No cluster was made."
	default:
		return `"up --dir ` + quote(u.dir) + `" resumes the cluster.`
	}
}

// serve returns when ctx or the guest ends, or a component dies.
func (u *up) serve(ctx context.Context, cluster *localcluster.Cluster, plan *nodePlan) error {
	if err := cluster.Remember(plan.Flags); err != nil {
		return err
	}
	stopRemembering, err := u.rememberSizes(ctx, cluster, plan)
	if err != nil {
		return err
	}
	defer stopRemembering()
	if plan.Nodes() > 0 {
		if err := u.awaitNodes(ctx, cluster, plan); err != nil {
			return err
		}
	}
	if err := u.preload.awaitQuiet(ctx, cluster, u.console); err != nil {
		return err
	}
	if err := cluster.WriteScrapeConfig(plan.Config.Metrics.Address); err != nil {
		return err
	}
	finish, err := u.record.start(ctx, cluster, plan.Nodes(), u.console)
	if err != nil {
		return err
	}
	defer finish()
	if u.guest != nil {
		u.printf("The cluster is ready, with KUBECONFIG=%s\n", quote(cluster.Kubeconfig()))
		return u.guest.run(ctx, cluster)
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
