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
	at      nodespec.Placement
	images  fakeruntime.Images
	volumes map[v1.UniqueVolumeName]bool
	// granted counts the devices that pods have of each plugin.
	granted map[v1.ResourceName]int
}

// group is the nodes of one group of the simulator.
type group struct {
	config.ResolvedGroup
	// models are the group's Nodes in the rehearsal.
	models       []*v1.Node
	podAddresses *ipam.Pool
	// secondPodAddresses is nil unless the group is dual-stack.
	secondPodAddresses *ipam.Pool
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
		second, _ := g.SecondRanges(block)
		pools := [2]*ipam.Pool{ledger.NewPool(cmp.Or(g.NodeRange, block.Nodes())), ledger.NewPool(second)}
		for index := range g.Nodes {
			at, err := g.place(pools)
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, g.newNode(index, at))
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

// place takes the addresses of one node from the group's pools, which are of different families.
func (g *group) place(pools [2]*ipam.Pool) (nodespec.Placement, error) {
	at := nodespec.Placement{InternalIP: g.Shape.Advertise.IP, External: g.Shape.AddressType == v1.NodeExternalIP}
	pool, free := pools[0], true
	if !at.InternalIP.IsValid() {
		at.InternalIP, free = pool.Take()
	}
	if free && g.DualStack {
		if pool.Prefix().Addr().Is4() == at.InternalIP.Is4() {
			pool = pools[1]
		}
		at.SecondIP, free = pool.Take()
	}
	if !free {
		return at, fmt.Errorf("%s has no addresses for %d nodes; give the group %s a wider range of nodes", pool.Prefix(), g.Nodes, g.Shape.Group)
	}
	return at, nil
}

// takePodAddresses returns those of one more pod of the node, with that of the node's own family first.
func (n *node) takePodAddresses() (addresses podAddresses, err error) {
	g := n.group
	for i, pool := range [...]*ipam.Pool{g.podAddresses, g.secondPodAddresses} {
		if pool == nil {
			return addresses, nil
		}
		address, free := pool.Take()
		if !free {
			return addresses, fmt.Errorf("%s has too few addresses for the pods of the group %s; give it a wider --pod-cidr, or make fewer copies",
				pool.Prefix(), g.Shape.Group)
		}
		addresses[i] = address
	}
	if addresses[0].Is4() != n.at.InternalIP.Is4() {
		slices.Reverse(addresses[:])
	}
	return addresses, nil
}

// podAddresses are those of one pod. The second is not valid unless it has two.
type podAddresses [2]netip.Addr

// choosePodRange chooses as the group's simulator does.
func (g *group) choosePodRange(block ipam.Block, ledger *ipam.Ledger) {
	g.podAddresses = ledger.NewPool(cmp.Or(g.PodRange, block.Pods()))
	if own := block.PodsLike(g.PodRange); g.PodRangeOverflows && g.PodRange.IsValid() && !g.PodRange.Overlaps(own) {
		g.podAddresses.OverflowInto(ledger.NewPool(own), nil)
	}
	if g.DualStack {
		_, second := g.SecondRanges(block)
		g.secondPodAddresses = ledger.NewPool(second)
	}
	if g.Shape.Advertise.IP.IsValid() {
		ledger.Hold(g.Shape.Advertise.IP)
	}
	g.Shape.PodRange = nodespec.PodRange{Prefix: g.podAddresses.Prefix(), Shards: 1}
}

// newNode takes from the group's shape all that tells one Node from another, and the rest from a model.
func (g *group) newNode(index int, at nodespec.Placement) *node {
	n := &node{Node: g.models[0].DeepCopy(), group: g, at: at, volumes: map[v1.UniqueVolumeName]bool{}}
	name := g.Shape.Name(index)
	own := g.Shape.Meta(name, nodespec.ParseOwner(n.Annotations[nodespec.OwnerAnnotation]))
	n.Name = name
	n.UID = uuid.NewUUID()
	n.Labels = own.Labels
	maps.Copy(n.Annotations, own.Annotations)
	g.Shape.Describe(&n.Status, name, n.Labels, nodespec.UUID(draw.Key(rand.Uint64())))
	n.Spec.ProviderID = g.Shape.ProviderIDOf(name)
	n.Status.Addresses = g.Shape.Addresses(name, at, nil)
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
