package cli

import (
	"errors"

	"k8s.io/client-go/rest"
)

// LocalAccess is what a kubeconfig says of a cluster that "up" runs.
type LocalAccess struct {
	REST *rest.Config
	// Socket is its egress socket, and Namespace that of the context.
	Socket, Namespace string
}

// LoadLocalAccess takes the values of --kubeconfig and --context. It refuses any other cluster, and makes no request.
func LoadLocalAccess(path, context string) (LocalAccess, error) {
	flags := &clusterFlags{kubeconfig: path, context: context}
	config, err := flags.load()
	if err != nil {
		return LocalAccess{}, err
	}
	socket := flags.egressSocket()
	if socket == "" {
		return LocalAccess{}, errors.New("this works only on a cluster that 'kubeletsim-cluster up' runs. Name the kubeconfig in its folder with --kubeconfig or $KUBECONFIG")
	}
	namespace, _, err := flags.loader().Namespace()
	return LocalAccess{REST: config, Socket: socket, Namespace: namespace}, err
}
