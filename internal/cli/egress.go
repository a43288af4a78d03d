package cli

import (
	"cmp"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/tunnel"
)

// egressSocket returns that of a local cluster, if the kubeconfig in its folder is the one in use, or else "".
func (f *clusterFlags) egressSocket() string {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	config, err := rules.Load()
	if err != nil {
		return ""
	}
	if current := config.Contexts[cmp.Or(f.context, config.CurrentContext)]; current != nil && config.Clusters[current.Cluster] != nil {
		return tunnel.SocketBeside(config.Clusters[current.Cluster].LocationOfOrigin)
	}
	return ""
}
