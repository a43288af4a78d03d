package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cli/install"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// The manifests set these themselves, or have no use for them.
var notInManifests = []string{"shard", "metrics-address", "server-address", "tls-cert-file", "tls-private-key-file", "node-port", "node-ip", "node-name", localFlag}

const manifestsNodes = "10"

func newManifests() *cobra.Command {
	flags := NewSimulatorFlags(AnyCluster)
	var options install.Options
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the YAML that runs the simulator inside a cluster",
		Long: "Print the YAML that runs the simulator inside a cluster: a namespace, its grants, a FlowSchema for its heartbeats,\n" +
			"and a Deployment, or with --shards a StatefulSet. It needs no cluster. The flags are passed on to 'run'.",
		Example: "  kubeletsim manifests --nodes 1000 --image registry.example/kubeletsim:1 | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.planInstall(&options, cmd.PrintErrln); err != nil {
				return err
			}
			if slices.ContainsFunc(options.Groups, func(g kubeletsim.Config) bool { return g.NodeCIDR.IsValid() }) && options.KubeletAPI {
				if cmd.Flags().Changed("kubelet-api") {
					return errors.New("--kubelet-api gives all nodes one address, and a node CIDR gives each its own; leave one out")
				}
				options.KubeletAPI = false
				cmd.PrintErrln("Warning: with a node CIDR nothing answers at the nodes' addresses, so kubectl logs and exec will not work.")
			}
			if options.Image == "" {
				options.Image = install.LocalImage
				cmd.PrintErrf("Warning: no image of kubeletsim is published, so these manifests name %s. Build it with 'make image' and load it "+
					"on the cluster's nodes, or push it to a registry and give --image.\n", options.Image)
			}
			text, err := install.Render(options)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.Image, "image", "", "the simulator's `image`, from 'make image' (default "+install.LocalImage+")")
	cmd.Flags().BoolVar(&options.ReadSecrets, "read-secrets", false, "allow it to read all Secrets, so that a pod waits for a missing one; otherwise they are taken to exist")
	cmd.Flags().BoolVar(&options.RequestCredentials, "request-credentials", false,
		"allow it to request tokens and pod certificates for any service account; otherwise pods get placeholders")
	cmd.Flags().BoolVar(&options.KubeletAPI, "kubelet-api", true,
		"serve logs, exec and metrics, for which all nodes take the address of the simulator's pod; off by default if a node CIDR is given")
	flags.set.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(notInManifests, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().Lookup("nodes").Usage = "how many nodes to make (default " + manifestsNodes + ", unless it adopts some or a config file says)"
	return cmd
}

func (f *SimulatorFlags) planInstall(o *install.Options, note func(...any)) error {
	// These stand in for what each pod is given, so that the rest can be checked.
	if err := errors.Join(f.set.Set("shard", "0"), f.set.Set("metrics-address", ":0")); err != nil {
		return err
	}
	for _, path := range configPaths(f.configFiles) {
		if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
			return errors.New("the config goes into a ConfigMap, so --config needs a plain file")
		}
	}
	plan, err := f.Plan()
	if errors.Is(err, errNoNodes) && !f.given("nodes") {
		if err = f.set.Set("nodes", manifestsNodes); err == nil {
			plan, err = f.Plan()
		}
	}
	if err != nil {
		return err
	}
	for _, text := range plan.notes {
		note(text)
	}
	o.Groups = plan.configs
	if profile := o.Groups[0].Profile; o.ReadSecrets && (profile == kubeletsim.Lean || profile == kubeletsim.Wire) {
		note("Warning: --read-secrets does nothing here. The profile lean reads none, and wire reads as each node does.")
	}
	for _, arg := range plan.Args {
		switch name, path, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "="); {
		case name == "config":
			content, err := os.ReadFile(path)
			if err != nil {
				return fmt.Errorf("--config: %w", err)
			}
			o.ConfigFiles = append(o.ConfigFiles, content)
		case !slices.Contains(notInManifests, name):
			o.Args = append(o.Args, arg)
		}
	}
	return nil
}
