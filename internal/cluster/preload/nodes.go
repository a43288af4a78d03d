package preload

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// node is one Node of the new cluster, and what its pods add to it.
type node struct {
	*v1.Node
	group   *group
	address string
	images  fakeruntime.Images
	volumes map[v1.UniqueVolumeName]bool
}

// group is the nodes of one group of the simulator.
type group struct {
	config.ResolvedGroup
	// models are the group's Nodes in the rehearsal.
	models       []*v1.Node
	podAddresses *ipam.Pool
}

// fleet is all nodes.
type fleet []*node

func newFleet(groups []config.ResolvedGroup, o *original) (nodes fleet, err error) {
	taken := map[ipam.Block]bool{}
	// One ledger keeps groups whose ranges overlap from giving out the same address.
	ledger := ipam.NewLedger()
	for _, resolved := range groups {
		g := &group{ResolvedGroup: resolved}
		for _, model := range o.nodes {
			if model.Labels[nodespec.GroupLabel] == g.Shape.Group {
				g.models = append(g.models, model)
			}
		}
		block := ipam.ChooseBlock(g.Shape.Group, taken)
		taken[block] = true
		g.choosePodRange(block, ledger)
		addresses := ledger.NewPool(cmp.Or(g.NodeRange, block.Nodes()))
		for index := range g.Nodes {
			address := g.Shape.Advertise.IP
			if !address.IsValid() {
				address, _ = addresses.Take()
			}
			if !address.IsValid() {
				return nil, fmt.Errorf("%s has no addresses for %d nodes; give the group %s a wider range of nodes", addresses.Prefix(), g.Nodes, g.Shape.Group)
			}
			nodes = append(nodes, g.newNode(index, address))
		}
	}
	ttl := strconv.Itoa(secretsTTL(len(nodes)))
	for _, n := range nodes {
		if _, managed := n.Annotations[v1.ObjectTTLAnnotationKey]; managed {
			n.Annotations[v1.ObjectTTLAnnotationKey] = ttl
		}
	}
	return nodes, nil
}

// choosePodRange chooses as the group's simulator does.
func (g *group) choosePodRange(block ipam.Block, ledger *ipam.Ledger) {
	g.podAddresses = ledger.NewPool(cmp.Or(g.PodRange, block.Pods()))
	if g.PodRangeOverflows && g.PodRange.IsValid() && !g.PodRange.Overlaps(block.Pods()) {
		g.podAddresses.OverflowInto(ledger.NewPool(block.Pods()), nil)
	}
	if g.Shape.Advertise.IP.IsValid() {
		ledger.Hold(g.Shape.Advertise.IP)
	}
	g.Shape.PodRange = nodespec.PodRange{Prefix: g.podAddresses.Prefix(), Shards: 1}
}

// newNode takes from the group's shape all that tells one Node from another, and the rest from a model.
func (g *group) newNode(index int, address netip.Addr) *node {
	n := &node{Node: g.models[0].DeepCopy(), group: g, address: address.String(), volumes: map[v1.UniqueVolumeName]bool{}}
	name := g.Shape.Name(index)
	own := g.Shape.Meta(name, nodespec.ParseOwner(n.Annotations[nodespec.OwnerAnnotation]))
	n.Name = name
	n.UID = uuid.NewUUID()
	n.Labels = own.Labels
	maps.Copy(n.Annotations, own.Annotations)
	g.Shape.Describe(&n.Status, name, n.Labels, nodespec.UUID(draw.Key(rand.Uint64())))
	n.Status.Addresses = []v1.NodeAddress{
		{Type: v1.NodeInternalIP, Address: n.address},
		{Type: v1.NodeHostName, Address: cmp.Or(g.Shape.Advertise.Hostname, name)},
	}
	n.Status.Images = nil
	n.Status.VolumesAttached = nil
	n.Status.VolumesInUse = nil
	return n
}

// secretsTTL is what the TTL controller writes on each Node of a cluster that
// has grown to that size. It does not export its steps.
func secretsTTL(nodes int) (seconds int) {
	switch {
	case nodes <= 100:
		return 0
	case nodes <= 500:
		return 15
	case nodes <= 1000:
		return 30
	case nodes <= 2000:
		return 60
	}
	return 300
}

func (f fleet) api() []*v1.Node {
	nodes := make([]*v1.Node, len(f))
	for i, n := range f {
		nodes[i] = n.Node
	}
	return nodes
}

// imagesOf returns the images that a pod's node has pulled for it.
func imagesOf(pod *v1.Pod) (images []podspec.Image) {
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		images = append(images, podspec.ParseImage(c.Image))
	}
	return images
}

// finish returns the Node once all its pods are known.
func (n *node) finish() *v1.Node {
	if n.group.Profile.ImageList {
		n.Status.Images = n.images.List()
	}
	slices.Sort(n.Status.VolumesInUse)
	// Only a Node with volumes has managed fields that name them.
	for _, model := range n.group.models {
		if (len(model.Status.VolumesAttached) > 0) == (len(n.Status.VolumesAttached) > 0) {
			n.ManagedFields = model.ManagedFields
			break
		}
	}
	return n.Node
}

func (n *node) lease(model *coordinationv1.Lease) *coordinationv1.Lease {
	lease := model.DeepCopy()
	lease.Name = n.Name
	lease.UID = uuid.NewUUID()
	lease.Spec.HolderIdentity = &n.Name
	for i := range lease.OwnerReferences {
		owner := &lease.OwnerReferences[i]
		replaceInManagedFields(lease, string(owner.UID), string(n.UID))
		owner.Name = n.Name
		owner.UID = n.UID
	}
	return lease
}
