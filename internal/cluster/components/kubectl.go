package components

import (
	"errors"
	"net/http"
	"os"

	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as in a kubectl of its own
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/component-base/cli"
	"k8s.io/component-base/logs"
	"k8s.io/kubectl/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/plugin"
	"k8s.io/kubectl/pkg/cmd/util"
)

func kubectl() int {
	// Plugins and .kuberc are handled, and log, before flags are parsed.
	_, _ = logs.GlogSetter(cmd.GetLogVerbosity(os.Args)) // A bad level is reported when they are.

	streams := genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}
	flags := genericclioptions.NewConfigFlags(true).WithDeprecatedPasswordFlag().
		WithDiscoveryBurst(300).WithDiscoveryQPS(50).WithWarningPrinter(streams)
	flags.WrapConfigFn = func(config *rest.Config) *rest.Config {
		if *flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server && noKubeconfig(*flags.KubeConfig) {
			config.Wrap(func(http.RoundTripper) http.RoundTripper { return noCluster{} })
		}
		return config
	}
	command := cmd.NewDefaultKubectlCommandWithArgs(cmd.KubectlOptions{
		PluginHandler: cmd.NewDefaultPluginHandler(plugin.ValidPluginFilenamePrefixes),
		Arguments:     os.Args,
		ConfigFlags:   flags,
		IOStreams:     streams,
	})
	util.CheckErr(cli.RunNoErrOutput(command))
	return 0
}

func noKubeconfig(explicit string) bool {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = explicit
	config, err := rules.Load()
	return err == nil && len(config.Clusters) == 0
}

// noCluster stands in for kubectl's last resort, localhost:8080. Commands that
// need no server never reach it.
type noCluster struct{}

func (noCluster) RoundTrip(*http.Request) (*http.Response, error) {
	err := errors.New(`there is no cluster to talk to; start one with "kubeletsim-cluster up", or name one with --kubeconfig`)
	util.CheckErr(err) // It exits, where discovery would try again and again.
	return nil, err
}
