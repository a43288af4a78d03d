package preload

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/dra"
)

// resourceSlices returns those that the group's simulator would publish for the node.
func resourceSlices(shape *nodespec.Shape, n *v1.Node) (objects []runtime.Object) {
	for _, driver := range shape.Devices.Drivers() {
		for _, slice := range dra.Pool(shape, driver, &request.PublishSlices{Node: n.Name, NodeUID: n.UID}) {
			slice.UID = uuid.NewUUID()
			slice.CreationTimestamp = n.CreationTimestamp
			slice.Generation = 1
			objects = append(objects, slice)
		}
	}
	return objects
}

// grantDevices gives a pod's containers the next of the node's plugins' devices, in place of those of the rehearsal.
func (n *node) grantDevices(pod *v1.Pod) {
	if pod.Status.Phase != v1.PodRunning {
		return
	}
	for _, c := range pod.Status.ContainerStatuses {
		for _, status := range c.AllocatedResourcesStatus {
			if n.granted == nil {
				n.granted = map[v1.ResourceName]int{}
			}
			for i := range status.Resources {
				status.Resources[i].ResourceID = v1.ResourceID(nodespec.DeviceName(nodespec.PluginPrefix(status.Name), n.granted[status.Name]))
				n.granted[status.Name]++
			}
		}
	}
}
