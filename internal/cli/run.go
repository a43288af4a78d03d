package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

func newRun() *cobra.Command {
	var cluster clusterFlags
	flags, logging := NewSimulatorFlags(AnyCluster), logsapi.NewLoggingConfiguration()
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Act as the kubelets of a group of nodes",
		Long: "Act as the kubelets of a group of nodes, until Ctrl-C.\n\n" +
			"The Nodes and their pods stay when it ends. A later run of the same group takes them back as they are,\n" +
			"and 'delete' removes them.",
		Example: "  kubeletsim run --nodes 100\n  kubeletsim run --manage-nodes-with-label-selector type=fake --profile lean",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := logsapi.ValidateAndApply(logging, nil); err != nil {
				return err
			}
			return run(cmd.Context(), flags, &cluster)
		},
	}
	cluster.addTo(cmd.Flags())
	flags.AddTo(cmd.Flags())
	logsapi.AddFlags(logging, cmd.Flags())
	return cmd
}

func run(ctx context.Context, flags *SimulatorFlags, cluster *clusterFlags) error {
	plan, err := flags.Plan()
	if err != nil {
		return err
	}
	restConfig, err := cluster.load()
	if err != nil {
		return err
	}
	simulators := map[string]*kubeletsim.Simulator{}
	for _, config := range plan.configs {
		config.ReloadCredentials = cluster.load
		if simulators[config.Group], err = kubeletsim.New(restConfig, config); err != nil {
			return err
		}
	}
	endpoints, err := flags.listen(simulators)
	if err != nil {
		return err
	}
	limitThreads()

	running, ctx := errgroup.WithContext(ctx)
	if endpoints != nil {
		running.Go(func() error { return endpoints.serve(ctx) })
	}
	for group, simulator := range simulators {
		log := klog.Background().WithValues("group", group)
		running.Go(func() error {
			if err := simulator.Run(klog.NewContext(ctx, log)); err != nil {
				return fmt.Errorf("group %s: %w", group, err)
			}
			return nil
		})
		running.Go(func() error {
			if simulator.WaitReady(ctx) == nil {
				stats := simulator.Stats()
				log.Info("Running", "server", restConfig.Host, "nodes", stats.Nodes, "ready", stats.ReadyNodes, "pods", stats.Pods)
				endpoints.markReady()
			}
			return nil
		})
	}
	return running.Wait()
}

// limitThreads leaves most of the machine to the control plane under test. The
// work comes in small pieces, and idle threads that wake up to look for one
// take more CPU than the work does.
func limitThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/4))
	}
}
