package engine

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// SecondRanges returns the group's ranges of the other family than that of its first ones.
func (c *Config) SecondRanges(block ipam.Block) (nodes, pods netip.Prefix) {
	nodes, pods = block.NodesV6(), block.PodsV6()
	if c.NodeRange.Addr().Is6() {
		nodes = block.Nodes()
	}
	if c.PodRange.Addr().Is6() {
		pods = block.Pods()
	}
	return cmp.Or(c.SecondNodeRange, nodes), cmp.Or(c.SecondPodRange, pods)
}

// NarrowestNodeRange returns the range that bounds how many nodes the group can have.
func (c *Config) NarrowestNodeRange(block ipam.Block) netip.Prefix {
	first := cmp.Or(c.NodeRange, block.Nodes())
	second, _ := c.SecondRanges(block)
	if c.DualStack && ipam.NewPool(second).Size() < ipam.NewPool(first).Size() {
		return second
	}
	return first
}

// poolPair holds a pool of each family.
type poolPair struct{ first, second *ipam.Pool }

// byFamily returns the pool of an address's family, and then the other.
func (p poolPair) byFamily(ip netip.Addr) (same, other *ipam.Pool) {
	if p.first.Prefix().Addr().Is4() == ip.Is4() {
		return p.first, p.second
	}
	return p.second, p.first
}

func (p poolPair) overlaps(prefix netip.Prefix) bool {
	return prefix.Overlaps(p.first.Prefix()) || prefix.Overlaps(p.second.Prefix())
}

// podPools returns the pools for the pods of a Node. They have the families of its podCIDRs, or without those of its addresses.
// It mirrors sortPodIPs in pkg/kubelet/kubelet_pods.go.
func (e *Engine) podPools(api *nodespec.Node, at nodespec.Placement) (first, second *ipam.Pool) {
	switch {
	case api.SecondPodCIDR.IsValid():
		return poolPair{e.poolOf(api.PodCIDR), e.poolOf(api.SecondPodCIDR)}.byFamily(at.InternalIP)
	case api.PodCIDR.IsValid():
		return e.poolOf(api.PodCIDR), nil
	case at.SecondIP.IsValid():
		return e.addresses.podPools.byFamily(at.InternalIP)
	default:
		return e.group.PodAddresses, nil
	}
}

// secondAddressOf returns the address of the other family for a node that is to be at ip, and whether that is from the pool.
// An adopted Node that came with one address keeps to that family.
func (e *Engine) secondAddressOf(api *nodespec.Node, ip netip.Addr, moved bool) (second netip.Addr, pooled bool) {
	wanted := e.config.DualStack
	switch {
	case api == nil:
	case moved:
		wanted = api.SecondIP.IsValid()
	case api.SecondIP.IsValid() && api.SecondIP.Is4() != ip.Is4():
		return api.SecondIP, false
	case api.Made == "":
		wanted = !api.InternalIP.IsValid() && (wanted || api.SecondPodCIDR.IsValid())
	}
	if !wanted {
		return netip.Addr{}, false
	}
	_, pool := e.addresses.nodePools.byFamily(ip)
	second, pooled = pool.Take()
	if !pooled {
		e.Warn(fmt.Sprintf("The node at %s gets no second address: none is left in %s; give the group a wider node range", ip, pool.Prefix()))
	}
	return second, pooled
}
