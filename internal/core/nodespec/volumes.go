package nodespec

import (
	"encoding/json"
	"strconv"

	v1 "k8s.io/api/core/v1"
)

const (
	// StorageDriver is the name of the simulated CSI driver.
	StorageDriver = "csi.kubeletsim.dev"
	// NodeIDAnnotation holds the name that each CSI driver has for a Node.
	NodeIDAnnotation = "csi.volume.kubernetes.io/nodeid"
	// NodeIDPrefix and the Node's name make up the name that the simulated driver has for it.
	NodeIDPrefix = "kubeletsim://"
	// MigratedPlugins is what a kubelet writes on its CSINode. Only then does the scheduler count their volumes against a driver's limit.
	// It mirrors Init in pkg/volume/csi/csi_plugin.go.
	MigratedPlugins = "kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/azure-file,kubernetes.io/cinder," +
		"kubernetes.io/gce-pd,kubernetes.io/portworx-volume,kubernetes.io/vsphere-volume"
)

// NodeIDs returns the value of NodeIDAnnotation.
func NodeIDs(byDriver map[string]string) string {
	text, _ := json.Marshal(byDriver) // Strings can always be encoded.
	return string(text)
}

// MaxVolumesAnnotation holds how many volumes of each driver can be attached to a Node. The simulated
// CSI driver, which may run in another process than the node, puts that in the Node's CSINode.
const MaxVolumesAnnotation = "kubeletsim.dev/max-volumes"

// MaxVolumesOf returns 0 if the Node has no limit, or none that can be read.
func MaxVolumesOf(n *v1.Node) int32 {
	text, limited := n.Annotations[MaxVolumesAnnotation]
	if !limited {
		return 0
	}
	limit, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0
	}
	return int32(limit)
}
