package nodespec

import (
	"strconv"

	v1 "k8s.io/api/core/v1"
)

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
