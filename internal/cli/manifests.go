package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cli/install"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
)

// The manifests set these themselves, or have no use for them.
var notInManifests = []string{"shard", "metrics-address", "server-address", "tls-cert-file", "tls-private-key-file", "node-port", "node-ip", "node-name"}

const manifestsNodes = 10

func newManifests() *cobra.Command {
	flags := NewSimulatorFlags(AnyCluster)
	var options install.Options
	cmd := &cobra.Command{
		Use:   "manifests",
		Short: "Print the YAML that runs the simulator inside a cluster",
		Long: "Print the YAML that runs the simulator inside a cluster: a namespace, its grants, a FlowSchema for its heartbeats,\n" +
			"and a Deployment, or with --shards a StatefulSet. It needs no cluster. Its ConfigMap passes the flags on to 'run'.",
		Example: "  kubeletsim manifests --nodes 1000 --image registry.example/kubeletsim:1 | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.planInstall(&options, cmd.PrintErrln); err != nil {
				return err
			}
			if slices.ContainsFunc(options.Groups, func(g config.ResolvedGroup) bool { return g.NodeRange.IsValid() }) && options.KubeletAPI {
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
	cmd.Flags().Lookup("nodes").Usage = fmt.Sprintf("how many nodes to make (default %d, unless it adopts some or a config file says)", manifestsNodes)
	return cmd
}

func (f *SimulatorFlags) planInstall(o *install.Options, note func(...any)) error {
	plan, err := f.Plan()
	if err != nil {
		return err
	}
	// These stand in for what each pod is given as arguments, so that the rest can be checked.
	plan.Config.Shard = new(0)
	plan.Config.Metrics.Address = ":0"
	o.Resolved, err = plan.Resolve()
	if err == nil && len(o.Groups) == 0 && !f.given("nodes") {
		plan.SetNodes(manifestsNodes)
		o.Resolved, err = plan.Resolve()
	}
	if err != nil {
		return err
	}
	if len(o.Groups) == 0 {
		return errNoNodes
	}
	for _, text := range plan.Notes {
		note(text)
	}
	if o.ReadSecrets && o.Profile != config.Faithful {
		note("Warning: --read-secrets does nothing here. The profile lean reads none, and wire reads as each node does.")
	}
	o.ConfigFile, err = configfile.Marshal(plan.Config)
	return err
}
