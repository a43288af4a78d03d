package clustercli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/dump"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/snapshot"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

func newSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "snapshot",
		Short: `Save a local cluster, or export any cluster, for "up --from"`,
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newSave(), newExport())
	return command
}

func newSave() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "save FILE",
		Short: "Save a local cluster, running or stopped",
		Long: `Save all objects of a local cluster as they are at one moment, with the settings
of its nodes. "up --from FILE" starts a new cluster from it, with keys of its own.
The file holds the cluster's Secrets.`,
		Example: `  kubeletsim-cluster snapshot save big.snapshot
  kubeletsim-cluster up --from big.snapshot --dir ./experiment`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := clusterDir(command, dir)
			if err != nil {
				return err
			}
			objects, err := save(command.Context(), dir, args[0])
			if err != nil {
				return err
			}
			console{out: command.OutOrStdout()}.printf("Saved %d objects in %s\n", objects, quote(args[0]))
			return nil
		},
	}
	command.Flags().StringVar(&dir, "dir", "", "the cluster's `folder` (default ~/.kubeletsim/cluster)")
	return command
}

func save(ctx context.Context, dir, path string) (objects int, _ error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	settings, err := settingsOf(dir)
	if err != nil {
		return 0, err
	}
	err = snapshot.WriteFile(path, snapshot.Prefix, func(file io.Writer) error {
		return localcluster.ReadData(ctx, dir, self, func(ctx context.Context, etcd localcluster.EtcdAccess) (err error) {
			objects, err = snapshot.Save(ctx, etcd, settings, file)
			return err
		})
	})
	return objects, err
}

// settingsOf returns what a cluster remembers, in a form that needs no other file.
func settingsOf(dir string) (settings snapshot.Settings, err error) {
	settings.Twin, err = localcluster.RememberedTwin(dir)
	if err != nil {
		return settings, err
	}
	settings.Flags, err = localcluster.Remembered(dir)
	if err != nil || !slices.ContainsFunc(settings.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--config=") }) {
		return settings, err
	}
	// The file may have changed or gone since the last start, so what that start ran with comes first.
	var last config.Config
	data, err := os.ReadFile(localcluster.SimulatorConfigIn(dir))
	if err != nil || json.Unmarshal(data, &last) != nil {
		plan, err := newSimulatorFlags().plan(dir)
		if err != nil {
			return settings, fmt.Errorf("the settings of the cluster's nodes cannot be read: %w", err)
		}
		last = plan.Config
	}
	for i := range last.Groups {
		last.Groups[i].RemoveNodesWithPods = false
	}
	applySizes(&last, settings.Flags)
	settings.Flags = nil
	settings.Config, err = configfile.Marshal(last)
	return settings, err
}

func newExport() *cobra.Command {
	var kubeconfig, kubeContext string
	var options dump.ExportOptions
	command := &cobra.Command{
		Use:   "export FILE",
		Short: "Read any cluster, for a local twin of it",
		Long: `List the objects of any cluster, and write them to a file, one to a line.
"up --from FILE" starts its twin. The cluster is only read.

The values of Secrets are always left out. So are those of ConfigMaps and of
environment variables, unless you give --keep-values.`,
		Example: `  kubeletsim-cluster snapshot export --kubeconfig ~/.kube/config prod.json
  kubeletsim-cluster up --from prod.json --dir ./twin`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			cluster, err := cli.LoadKubeconfig(kubeconfig, kubeContext)
			if err != nil {
				return err
			}
			out := console{command.OutOrStdout(), time.Now()}
			options.Namespace = namespaceOf(kubeconfig, kubeContext)
			options.Progress = func(resource string, objects int) { out.progress("%d %s", objects, resource) }
			var exported dump.Exported
			err = snapshot.WriteFile(args[0], dump.ExportPrefix, func(file io.Writer) (err error) {
				exported, err = dump.Export(command.Context(), cluster, file, options)
				return err
			})
			if err != nil {
				return err
			}
			for _, note := range exported.Notes {
				out.printf("Note: %s\n", usertext.Printable(note))
			}
			out.printf("Exported %d objects to %s\n", exported.Objects, quote(args[0]))
			return nil
		},
	}
	command.Flags().StringVar(&kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then the local cluster's)")
	command.Flags().StringVar(&kubeContext, "context", "", "kubeconfig context (default the current one)")
	command.Flags().BoolVar(&options.KeepValues, "keep-values", false, "keep the values of ConfigMaps and of environment variables")
	return command
}

// namespaceOf returns the namespace of a kubeconfig's context, or "" if that is not known.
func namespaceOf(kubeconfig, kubeContext string) string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	namespace, _, _ := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: kubeContext}).Namespace()
	return namespace
}
