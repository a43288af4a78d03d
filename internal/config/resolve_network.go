package config

import (
	"net/netip"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// IsDualStack reports whether the group's nodes and pods have an address of each family.
func (g *Group) IsDualStack() bool { return ptr.Deref(g.DualStack, g.hasTwoRanges()) }

func (g *Group) hasTwoRanges() bool { return strings.Contains(g.NodeCIDR+g.PodCIDR, ",") }

// resolveNetwork gives the group its ranges of addresses.
func (g *Group) resolveNetwork(f field, c *engine.Config) {
	c.NodeRange, c.SecondNodeRange = f.at("nodeCIDR").cidrs(g.NodeCIDR)
	c.PodRange, c.SecondPodRange = f.at("podCIDR").cidrs(g.PodCIDR)
	c.PodRangeOverflows = g.PodCIDROverflows
	for _, pods := range []netip.Prefix{c.PodRange, c.SecondPodRange} {
		for _, nodes := range []netip.Prefix{c.NodeRange, c.SecondNodeRange} {
			if nodes.Overlaps(pods) {
				f.at("podCIDR").failf("%s and the node CIDR %s overlap; give ranges that are apart", pods, nodes)
			}
		}
	}
	c.DualStack = g.IsDualStack()
	if g.hasTwoRanges() && !c.DualStack {
		f.at("dualStack").failf("it is off, but the group has ranges of both families; turn it on, or give one range each for nodes and pods")
	}
	c.Shape.AddressType = v1.NodeAddressType(g.AddressType)
	if g.AddressType != "" {
		oneOf(f.at("addressType"), "type of address", c.Shape.AddressType, []v1.NodeAddressType{v1.NodeInternalIP, v1.NodeExternalIP})
	}
}

// cidrs parses one range, or one of each family.
func (f field) cidrs(text string) (first, second netip.Prefix) {
	firstText, secondText, two := strings.Cut(text, ",")
	if !two {
		return f.cidr(text), netip.Prefix{}
	}
	firstText = strings.TrimSpace(firstText)
	secondText = strings.TrimSpace(secondText)
	first = f.cidr(firstText)
	second = f.cidr(secondText)
	if firstText == "" || secondText == "" || first.IsValid() && second.IsValid() && first.Addr().Is4() == second.Addr().Is4() {
		f.failf("%s is not one IPv4 and one IPv6 range; write them like 10.128.0.0/14,fd00:128::/64", usertext.Quote(text))
	}
	return first, second
}
