package engine

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// addresses keeps any address from being given out twice.
//
// Within the process one ledger does that. Between processes, each sees every
// Node, and stays out of the podCIDR of each Node that it does not run, and out
// of the range that other groups write on theirs. Where two processes' ranges
// overlap, neither uses the overlap. They fall back on their groups' blocks, of
// which each shard has its own share.
type addresses struct {
	ledger *ipam.Ledger
	// nodePools are for the nodes that have no address of their own, and podPools for the pods of those that have no podCIDR.
	nodePools, podPools poolPair
	block               ipam.Block

	// ofNodes holds what is in the ledger for each Node of the cluster.
	ofNodes map[string]nodeUse
	// nodesAt counts the Nodes at each address.
	nodesAt map[netip.Addr]nodeCount

	// ofPods holds the addresses of the pods on Nodes that the engine does not run.
	ofPods map[types.UID]podUse
	// secondOfPods holds the second addresses of those that have two.
	secondOfPods map[types.UID]netip.Addr
	// podList is the number of the latest list of all pods.
	podList uint16
	// unwatched holds those of ofPods whose deletion no watch will show.
	unwatched timerq.FIFO[unwatchedPod]
}

type nodeUse struct {
	ip, secondIP netip.Addr
	// settled is true if the Node's own kubelet, real or simulated, has reported the address.
	settled bool
	// The ranges are valid if they are fenced.
	podCIDR, secondPodCIDR, groupRange netip.Prefix
}

type nodeCount struct{ all, settled int32 }

type podUse struct {
	ip netip.Addr
	// list is the number of the last list that had the pod.
	list uint16
}

type unwatchedPod struct {
	uid      types.UID
	forgetAt simtime.Time
}

// orphanLifetime is well over the minute that the garbage collector takes to remove the pods of a deleted Node.
const orphanLifetime = 5 * time.Minute

func newAddresses() addresses {
	return addresses{
		ledger: ipam.NewLedger(), ofNodes: map[string]nodeUse{}, nodesAt: map[netip.Addr]nodeCount{},
		ofPods: map[types.UID]podUse{}, secondOfPods: map[types.UID]netip.Addr{},
	}
}

// chooseRanges keeps a group in the block of addresses that its Nodes are in, and out of other groups' blocks.
func (e *Engine) chooseRanges(list []*nodespec.Node) {
	c, a := &e.config, &e.addresses
	taken, own := map[ipam.Block]bool{}, map[ipam.Block]bool{}
	for _, api := range list {
		block, ok := ipam.BlockOf(api.InternalIP)
		if !ok {
			// With --node-ip, only this shows a group's block.
			block, ok = ipam.BlockOf(api.PodRange.Prefix.Addr())
		}
		switch {
		case !ok, api.Status == nodespec.CopiedStatus:
		case api.Owner.Group == c.Shape.Group:
			own[block] = true
		default:
			taken[block] = true
		}
	}
	a.block = ipam.ChooseBlock(c.Shape.Group, taken)
	if len(own) > 0 && !own[a.block] {
		a.block = slices.Min(slices.Collect(maps.Keys(own)))
	}
	pool := func(prefix netip.Prefix) *ipam.Pool { return a.ledger.NewPool(prefix).Share(c.Shard, c.Shards) }
	secondNodes, secondPods := c.SecondRanges(a.block)
	a.nodePools = poolPair{pool(cmp.Or(c.NodeRange, a.block.Nodes())), pool(secondNodes)}
	pods := pool(cmp.Or(c.PodRange, a.block.Pods()))
	a.podPools = poolPair{pods, pool(secondPods)}
	if fallback := a.block.PodsLike(c.PodRange); c.PodRange.IsValid() && !c.PodRange.Overlaps(fallback) {
		warn := func() {
			c.Warn(fmt.Sprintf("The pods' range %s is used up, or others use it too; further addresses come from %s", c.PodRange, fallback))
		}
		if c.PodRangeOverflows {
			pods.OverflowInto(pool(fallback), warn)
		} else {
			pods.YieldTo(pool(fallback), warn)
		}
	}
	a.ledger.Hold(c.Shape.Advertise.IP)
	e.group.PodAddresses = pods
	e.group.Shape.PodRange = nodespec.PodRange{Prefix: pods.Prefix(), Shards: max(c.Shards, 1)}
	e.group.PodPools = e.podPools
}

// place gives a node that is being opened its addresses. It reports whether there was one left.
func (e *Engine) place(n *node, o *kubelet.Options) bool {
	api, shape, pool := o.Existing, &e.config.Shape, e.addresses.nodePools.first
	o.InternalIP = shape.Advertise.IP
	o.Moved = api != nil && e.mustMove(api)
	if api != nil && !o.Moved {
		o.InternalIP = shape.AddressOf(api)
		o.External = api.External
	}
	if !o.InternalIP.IsValid() {
		o.InternalIP, n.pooled = pool.Take()
		if !n.pooled {
			return false
		}
	}
	o.SecondIP, n.secondPooled = e.secondAddressOf(api, o.InternalIP, o.Moved)
	_, inBlock := ipam.BlockOf(o.InternalIP)
	o.GivenAddress = inBlock || pool.Prefix().Contains(o.InternalIP) || o.InternalIP == shape.Advertise.IP ||
		api.Made != "" || api.SharesAddress || api.External
	return true
}

// releaseAddresses gives back those of the node's own that came from the group's pools.
func (e *Engine) releaseAddresses(n *node) {
	pools := e.addresses.nodePools
	if n.pooled {
		pools.first.Release(n.IP())
	}
	if n.secondPooled {
		pools.second.Release(n.SecondIP())
	}
	n.pooled = false
	n.secondPooled = false
}

// poolOf returns the pool for the pods of a Node with that podCIDR.
func (e *Engine) poolOf(podCIDR netip.Prefix) *ipam.Pool {
	ofGroup, _ := e.addresses.podPools.byFamily(podCIDR.Addr())
	if !e.usable(podCIDR) {
		return ofGroup
	}
	pool := e.addresses.ledger.NewPool(podCIDR)
	pool.YieldTo(ofGroup, nil)
	return pool
}

// usable is false for a podCIDR from which another group or shard may have given out addresses before its Node came.
func (e *Engine) usable(podCIDR netip.Prefix) bool {
	a := &e.addresses
	if e.config.Shards > 1 && (a.podPools.overlaps(podCIDR) || a.nodePools.overlaps(podCIDR)) {
		return false
	}
	return podCIDR.IsValid() && !ipam.OverlapsOtherBlocks(podCIDR, a.block)
}

// noteAddresses takes a version of any Node, and whether the engine runs it.
func (e *Engine) noteAddresses(api *nodespec.Node, run bool) {
	a := &e.addresses
	use := nodeUse{ip: api.InternalIP, secondIP: api.SecondIP, settled: api.Real || api.Status == nodespec.OwnStatus}
	if !run && (api.Real || e.usable(api.PodCIDR)) {
		use.podCIDR = api.PodCIDR
	}
	if !run && (api.Real || e.usable(api.SecondPodCIDR)) {
		use.secondPodCIDR = api.SecondPodCIDR
	}
	// The group's own block is its last resort, and is never given up.
	if group := api.Owner.Group; group != "" && group != e.config.Shape.Group && !api.PodRange.Prefix.Overlaps(a.block.Pods()) {
		use.groupRange = api.PodRange.Prefix
	}
	if old, known := a.ofNodes[api.Name]; known && old == use {
		return
	}
	a.forgetNode(api.Name)
	a.ofNodes[api.Name] = use
	a.ledger.Hold(use.ip)
	a.ledger.Hold(use.secondIP)
	a.ledger.Fence(use.podCIDR)
	a.ledger.Fence(use.secondPodCIDR)
	a.ledger.Fence(use.groupRange)
	a.count(use, 1)
}

func (a *addresses) forgetNode(name string) {
	use, known := a.ofNodes[name]
	if !known {
		return
	}
	delete(a.ofNodes, name)
	a.ledger.Unhold(use.ip)
	a.ledger.Unhold(use.secondIP)
	a.ledger.Unfence(use.podCIDR)
	a.ledger.Unfence(use.secondPodCIDR)
	a.ledger.Unfence(use.groupRange)
	a.count(use, -1)
}

func (a *addresses) count(use nodeUse, change int32) {
	count := a.nodesAt[use.ip]
	count.all += change
	if use.settled {
		count.settled += change
	}
	a.nodesAt[use.ip] = count
	if count.all == 0 {
		delete(a.nodesAt, use.ip)
	}
}

// mustMove reports whether a Node, which noteAddresses has seen, came with an address that is not its own.
func (e *Engine) mustMove(api *nodespec.Node) bool {
	a := &e.addresses
	ip := api.InternalIP
	_, simulated := ipam.BlockOf(ip)
	switch {
	case !ip.IsValid(), api.SharesAddress, ip == e.config.Shape.Advertise.IP:
		return false
	case a.hasOtherUsers(ip):
		return true
	case a.ofNodes[api.Name].settled:
		return a.nodesAt[ip].settled > 1
	default:
		return a.nodesAt[ip].all > 1 || simulated && api.Status == nodespec.CopiedStatus
	}
}

// hasOtherUsers reports whether an address is in use by more than the Nodes that show it.
func (a *addresses) hasOtherUsers(ip netip.Addr) bool {
	return a.ledger.Users(ip) > int(a.nodesAt[ip].all)
}

// moveOffPods ends the first list of pods, which may show that a Node has come with the address of one.
func (e *Engine) moveOffPods(now simtime.Time) {
	for _, n := range e.sorted() {
		if api := n.API(); api != nil && !n.Orphaned() && !n.pooled && n.IP() == api.InternalIP && e.addresses.hasOtherUsers(n.IP()) && e.mustMove(api) {
			e.close(now, n)
			e.open(now, n.name, api, now)
		}
	}
}

// notePod takes a version of a pod on a Node that the engine does not run.
func (a *addresses) notePod(pod request.Pod) {
	a.forgetPod(pod.UID)
	status := pod.Status
	if ip, err := netip.ParseAddr(status.PodIP); err == nil && status.PodIP != status.HostIP && !podspec.Terminal(status.Phase) {
		a.holdForPod(pod.UID, ip)
		if len(status.PodIPs) > 1 {
			second, _ := netip.ParseAddr(status.PodIPs[1].IP) // The API server has checked it.
			a.holdSecondForPod(pod.UID, second)
		}
	}
}

// holdSecondForPod follows holdForPod.
func (a *addresses) holdSecondForPod(uid types.UID, ip netip.Addr) {
	a.secondOfPods[uid] = ip
	a.ledger.Hold(ip)
}

func (a *addresses) holdForPod(uid types.UID, ip netip.Addr) {
	a.ofPods[uid] = podUse{ip: ip, list: a.podList}
	a.ledger.Hold(ip)
}

func (a *addresses) forgetPod(uid types.UID) {
	if use, ok := a.ofPods[uid]; ok {
		delete(a.ofPods, uid)
		a.ledger.Unhold(use.ip)
		a.ledger.Unhold(a.secondOfPods[uid])
		delete(a.secondOfPods, uid)
	}
}

// forgetUnlistedPods ends a list of all pods.
func (a *addresses) forgetUnlistedPods() {
	for uid, use := range a.ofPods {
		if use.list != a.podList {
			a.forgetPod(uid)
		}
	}
}

// keepPodAddresses holds the addresses that the pods of a closing node go on showing.
func (e *Engine) keepPodAddresses(now simtime.Time, n *node) {
	a := &e.addresses
	for a.unwatched.Len() > 0 && a.unwatched.Front().forgetAt <= now {
		a.forgetPod(a.unwatched.Pop().uid)
	}
	for uid, ip := range n.PodAddresses() {
		a.forgetPod(uid)
		a.holdForPod(uid, ip)
		if second := n.Runtime(uid).SecondIP(); second != nil {
			a.holdSecondForPod(uid, *second)
		}
		if e.config.Roster != nil {
			a.unwatched.Push(unwatchedPod{uid: uid, forgetAt: now.Add(orphanLifetime)})
		}
	}
}
