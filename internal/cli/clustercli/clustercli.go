// Package clustercli is the command line of kubeletsim-cluster: that of
// kubeletsim, and the commands for a local cluster.
package clustercli

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// NewRoot returns the command kubeletsim-cluster.
func NewRoot() *cobra.Command {
	root := cli.NewRoot("kubeletsim-cluster", "Run a real Kubernetes control plane on this machine, with simulated nodes")
	root.AddCommand(newUp(), newScale(), newSnapshot(), newIntercept(), newInterceptEnter(), &cobra.Command{
		Use:                "kubectl",
		Short:              "Run the real kubectl, by default against the local cluster",
		DisableFlagParsing: true,
		// Package components takes over before cobra when it comes first.
		RunE: func(*cobra.Command, []string) error {
			return errors.New(`"kubectl" must be the first argument; put its flags after it`)
		},
	})
	return root
}

// AimAtDefaultCluster makes the default cluster's kubeconfig take the place of
// ~/.kube/config in this process, so that a command meant for the local cluster
// never falls back on a real one. --kubeconfig and $KUBECONFIG still win.
func AimAtDefaultCluster() {
	path := os.DevNull
	if dir, err := localcluster.DefaultDir(); err == nil {
		path = localcluster.KubeconfigIn(dir)
	}
	// The variable also reaches kubectl's plugins, but it is a list.
	if os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" ||
		strings.ContainsRune(path, os.PathListSeparator) || os.Setenv(clientcmd.RecommendedConfigPathEnvVar, path) != nil {
		clientcmd.RecommendedHomeFile = path
	}
}

// userKubeconfig is $KUBECONFIG as the user's shell has it.
var userKubeconfig = os.Getenv(clientcmd.RecommendedConfigPathEnvVar)
