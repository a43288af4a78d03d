package apiclient

import (
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// CSINodeMeta returns that of a Node's new CSINode, which the garbage collector deletes with the Node.
// It mirrors CreateCSINode in pkg/volume/csi/nodeinfomanager/nodeinfomanager.go.
func CSINodeMeta(node string, uid types.UID) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: node, OwnerReferences: OwnedBy(node, uid),
		Annotations: map[string]string{v1.MigratedPluginsAnnotationKey: nodespec.MigratedPlugins},
	}
}
