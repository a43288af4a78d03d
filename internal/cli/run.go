package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/kubeletserver"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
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
	cmd.Flags().StringVar(&cluster.master, "master", "", "the API server's `address`, in place of the kubeconfig's")
	flags.AddTo(cmd.Flags())
	logsapi.AddFlags(logging, cmd.Flags())
	// These need a feature gate that cannot be turned on here.
	for _, name := range []string{"log-json-info-buffer-size", "log-json-split-stream", "log-text-info-buffer-size", "log-text-split-stream"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.Flags().Lookup("logging-format").Usage = "text or json"
	level := cmd.Flags().Lookup("v")
	level.Value = verbosity{level.Value}
	return cmd
}

func run(ctx context.Context, flags *SimulatorFlags, cluster *clusterFlags) error {
	plan, err := flags.Plan()
	if err != nil {
		return err
	}
	for _, note := range plan.notes {
		klog.Background().Info(note)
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
	// Callers of the kubelet's API are checked on a connection that no heartbeat shares.
	client, err := apiclient.New(apiclient.Config{REST: restConfig, Reload: cluster.load})
	if err != nil {
		return err
	}
	defer client.Close()
	groups := &loop.Directory{}
	endpoints, err := flags.listen(simulators, kubeletserver.New(groups, client.Typed(), klog.Background()), cluster.egressSocket())
	if err != nil {
		return err
	}
	limitThreads()
	limitGarbage()

	ctx, finish := context.WithCancel(groups.Context(ctx))
	defer finish()
	var ended atomic.Int32
	running, ctx := errgroup.WithContext(ctx)
	for _, port := range endpoints.ports {
		running.Go(func() error { return port.serve(ctx) })
	}
	for _, config := range plan.configs {
		simulator, log := simulators[config.Group], klog.Background().WithValues("group", config.Group)
		running.Go(func() error {
			ctx := klog.NewContext(ctx, log)
			// The end of the local cluster's simulator would be the cluster's.
			switch err := simulator.Run(ctx); {
			case err == nil:
				return nil
			case errors.Is(err, kubeletsim.ErrDeleted), errors.Is(err, kubeletsim.ErrSuperseded) && flags.local:
				log.Info("No longer running this group", "reason", err)
			default:
				return fmt.Errorf("group %s: %w", config.Group, err)
			}
			if int(ended.Add(1)) == len(simulators) && !flags.local {
				finish()
			}
			if config.Storage {
				return serveStorage(ctx, cluster)
			}
			return nil
		})
		running.Go(func() error {
			if err := simulator.WaitReady(ctx); errors.Is(err, kubeletsim.ErrDeleted) {
				endpoints.markReady() // it must not hold up the other groups
			} else if err == nil {
				stats := simulator.Stats()
				log.Info("Running", "server", restConfig.Host, "nodes", stats.Nodes, "ready", stats.ReadyNodes, "pods", stats.Pods)
				endpoints.markReady()
			}
			return nil
		})
	}
	running.Go(func() error {
		<-ctx.Done()
		return nil
	})
	return running.Wait()
}

// serveStorage keeps the CSI driver going for other groups, after the end of the one that ran it.
func serveStorage(ctx context.Context, flags *clusterFlags) error {
	if ctx.Err() != nil {
		return nil
	}
	config, err := flags.load()
	if err != nil {
		return err
	}
	client, err := apiclient.New(apiclient.Config{REST: config, Reload: flags.load})
	if err != nil {
		return err
	}
	defer client.Close()
	if err := csi.Run(ctx, client.Typed()); ctx.Err() == nil {
		return err
	}
	return nil
}

// limitThreads leaves most of the machine to the control plane under test. The
// work comes in small pieces, and idle threads that wake up to look for one
// take more CPU than the work does.
func limitThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/4))
	}
}

// limitGarbage trades a little CPU for memory, of which the control plane under test needs most.
func limitGarbage() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(75)
	}
}
