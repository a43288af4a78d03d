package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // as kubectl has them
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// clusterFlags finds a cluster as kubectl does, or else from inside a pod.
type clusterFlags struct {
	kubeconfig, context, master string
}

func (f *clusterFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig `file` (default $KUBECONFIG, then ~/.kube/config, then the pod's service account)")
	flags.StringVar(&f.context, "context", "", "kubeconfig context (default the current one)")
}

// LoadKubeconfig takes the values of --kubeconfig and --context.
func LoadKubeconfig(path, context string) (*rest.Config, error) {
	return (&clusterFlags{kubeconfig: path, context: context}).load()
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = expandHome(f.kubeconfig)
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.context}
	overrides.ClusterInfo.Server = f.master
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func (f *clusterFlags) load() (*rest.Config, error) {
	config, err := f.loader().ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, errors.New("no cluster is configured. Name a kubeconfig with --kubeconfig or $KUBECONFIG, or start a cluster with 'kubeletsim-cluster up'")
	case err != nil:
		return nil, fmt.Errorf("cannot use the kubeconfig: %w. Check --kubeconfig and --context", err)
	default:
		return apiclient.HidePassword(config)
	}
}

// egressSocket returns that of a local cluster, if the kubeconfig is one's, or else "".
func (f *clusterFlags) egressSocket() string {
	config, err := f.loader().RawConfig()
	if err != nil || f.master != "" {
		return ""
	}
	if current := config.Contexts[cmp.Or(f.context, config.CurrentContext)]; current != nil && config.Clusters[current.Cluster] != nil {
		return tunnel.SocketOf(config.Clusters[current.Cluster])
	}
	return ""
}

// connect makes no request yet. The caller must Close the result.
func (f *clusterFlags) connect() (operate.Cluster, error) {
	config, err := f.load()
	if err != nil {
		return operate.Cluster{}, err
	}
	client, err := apiclient.New(apiclient.Config{REST: config})
	return operate.Cluster{Client: client}, err
}
