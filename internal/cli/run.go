package cli

import (
	"context"
	"errors"
	"net/http"
	"net/http/pprof"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // for --logging-format=json
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/serve/process"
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
	resolved, err := plan.Resolve()
	if err != nil {
		return err
	}
	if len(resolved.Groups) == 0 {
		return errNoNodes
	}
	for _, note := range plan.Notes {
		klog.Background().Info(note)
	}
	restConfig, err := cluster.load()
	if err != nil {
		return err
	}
	simulator, err := process.New(process.Cluster{
		REST: restConfig, Reload: cluster.load, EgressSocket: cluster.egressSocket(), ProcessID: os.Getenv(config.ProcessIDVariable),
	}, resolved)
	if err != nil {
		return err
	}
	simulator.Profiles = profiles()
	limitThreads()
	limitGarbage()
	go releaseLists(ctx, simulator.Groups())
	err = simulator.Run(ctx)
	if errors.Is(err, engine.ErrDeleted) {
		return nil
	}
	return err
}

var errNoNodes = errors.New("there are no nodes to run. Make some with --nodes N, or adopt existing ones with --manage-all-nodes " +
	"or another --manage flag. To remove a group, use 'kubeletsim delete'")

// profiles leaves out /debug/pprof/cmdline, since the command line may hold a password.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}

// limitThreads leaves most of the machine to the control plane under test. The
// work comes in small pieces, and idle threads that wake up to look for one
// take more CPU than the work does.
func limitThreads() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)/4))
	}
}

// releaseLists gives back the memory that the first lists of a large cluster took. Go alone would need many minutes for that.
func releaseLists(ctx context.Context, groups []*process.Group) {
	for _, group := range groups {
		if group.WaitReady(ctx) != nil {
			return
		}
	}
	debug.FreeOSMemory()
}

// limitGarbage trades a little CPU for memory, of which the control plane under test needs most.
func limitGarbage() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
