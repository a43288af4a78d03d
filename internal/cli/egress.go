package cli

import (
	"cmp"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// egressSocket returns that of a local cluster, if the kubeconfig is one's, or else "".
func (f *clusterFlags) egressSocket() string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = expandHome(f.kubeconfig)
	config, err := rules.Load()
	if err != nil || f.master != "" {
		return ""
	}
	if current := config.Contexts[cmp.Or(f.context, config.CurrentContext)]; current != nil && config.Clusters[current.Cluster] != nil {
		return tunnel.SocketOf(config.Clusters[current.Cluster])
	}
	return ""
}
