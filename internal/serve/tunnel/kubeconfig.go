package tunnel

import (
	"encoding/json"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Socket is the name of the egress socket, in the cluster's folder.
const Socket = "egress.sock"

// A local cluster's kubeconfig names the socket in an extension, which a copy or a merge keeps.
const extensionName = "kubeletsim.dev/egress"

type extension struct {
	Socket string `json:"socket"`
}

// Announce notes the socket in a kubeconfig's cluster.
func Announce(cluster *clientcmdapi.Cluster, socket string) error {
	raw, err := json.Marshal(extension{socket})
	cluster.Extensions = map[string]runtime.Object{extensionName: &runtime.Unknown{Raw: raw}}
	return err
}

// SocketOf returns what Announce noted, or "".
func SocketOf(cluster *clientcmdapi.Cluster) string {
	var e extension
	if noted, ok := cluster.Extensions[extensionName].(*runtime.Unknown); !ok || json.Unmarshal(noted.Raw, &e) != nil || filepath.Base(e.Socket) != Socket {
		return ""
	}
	return e.Socket
}
