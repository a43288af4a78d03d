package csi

import (
	"errors"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// node is what the driver keeps of a Node.
type node struct {
	metav1.ObjectMeta
	// owner names the process that runs it, which may be any simulator. It is empty if the Node is not simulated.
	owner  string
	isReal bool
	// nodeIDs is its annotation with the name that each driver has for it.
	nodeIDs string
	// maxVolumes is 0 if there is no limit.
	maxVolumes int32
	ready      bool
	faults     fault.Set
}

// working reports whether the node's kubelet runs, and can reach the API server.
func (n *node) working() bool {
	faults := n.faults.InForce(time.Now())
	return n.ready && !faults.Has(fault.Stop) && !faults.Has(fault.Partition)
}

func newNode(in *corev1.Node) *node {
	api := nodespec.Convert(in, nil)
	n := &node{ObjectMeta: metav1.ObjectMeta{Name: in.Name, UID: in.UID, ResourceVersion: in.ResourceVersion, Labels: in.Labels}}
	n.isReal = api.Real
	n.nodeIDs = in.Annotations[nodespec.NodeIDAnnotation]
	if api.Real || api.Owner.Group == "" {
		return n
	}
	n.owner = api.Owner.String()
	n.maxVolumes = api.MaxVolumes
	n.ready = api.IsReady()
	n.faults, _ = fault.Parse(api.Fault) // What cannot be read is not in force.
	return n
}

// byOwner indexes the simulated Nodes.
const byOwner = "owner"

func nodeOwner(object any) ([]string, error) {
	if owner := object.(*node).owner; owner != "" {
		return []string{owner}, nil
	}
	return nil, nil
}

// ownerOf returns "" for a Node that is not simulated, or not known.
func (d *Driver) ownerOf(name string) string {
	if n, known := cached[*node](d.nodes, name); known {
		return n.owner
	}
	return ""
}

func (d *Driver) watchNodes() error {
	_, err := d.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { d.nodeChanged(object.(*node)) },
		UpdateFunc: func(before, after any) {
			old := before.(*node)
			n := after.(*node)
			if n.UID != old.UID || n.owner != old.owner || n.maxVolumes != old.maxVolumes || !maps.Equal(n.Labels, old.Labels) {
				d.nodeChanged(n)
			}
		},
	})
	return errors.Join(err, d.nodes.SetTransform(compact))
}

func (d *Driver) nodeChanged(n *node) {
	d.queueRegistration(n)
	keys, _ := d.attachments.GetIndexer().IndexKeys(byNode, n.Name) // The index exists.
	for _, key := range keys {
		d.queue.Add(task{attach, key})
	}
}
