package twin

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

// showsDualStack reports whether an object proves that its cluster has both families.
// Two addresses of a Node do not, and nor do the families of a headless Service.
func showsDualStack(o object) bool {
	switch o := o.(type) {
	case *corev1.Node:
		return len(o.Spec.PodCIDRs) > 1
	case *corev1.Pod:
		return len(o.Status.PodIPs) > 1 && !o.Spec.HostNetwork
	case *corev1.Service:
		return len(o.Spec.ClusterIPs) > 1
	default:
		return false
	}
}

func familyOf(address netip.Addr) corev1.IPFamily {
	if address.Is6() {
		return corev1.IPv6Protocol
	}
	return corev1.IPv4Protocol
}

// pools has one for each family.
type pools map[corev1.IPFamily]*ipam.Pool

func newPools(v4, v6 netip.Prefix) pools {
	return pools{corev1.IPv4Protocol: ipam.NewPool(v4), corev1.IPv6Protocol: ipam.NewPool(v6)}
}

// take returns an address of each of the families, or nil if one is used up.
func (p pools) take(families []corev1.IPFamily) (addresses []netip.Addr) {
	for _, family := range families {
		address, free := p[family].Take()
		if !free {
			return nil
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// ownFamiliesOf returns those of a Node's InternalIPs, each once and in their order.
func ownFamiliesOf(o *corev1.Node) (families []corev1.IPFamily) {
	for _, a := range o.Status.Addresses {
		address, err := netip.ParseAddr(a.Address)
		if err == nil && a.Type == corev1.NodeInternalIP && !slices.Contains(families, familyOf(address)) {
			families = append(families, familyOf(address))
		}
	}
	return families
}

// ipFamiliesOf returns those that a node and its new pods have in the twin.
func (t *Twin) ipFamiliesOf(n *node) []corev1.IPFamily {
	switch dual := n.dualPods || t.DualStack && len(n.ownFamilies) > 1; {
	case !dual:
		return []corev1.IPFamily{corev1.IPv4Protocol}
	case slices.Index(n.ownFamilies, corev1.IPv6Protocol) == 0:
		return []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol}
	default:
		return []corev1.IPFamily{corev1.IPv4Protocol, corev1.IPv6Protocol}
	}
}

func setAddresses(status *corev1.PodStatus, host, pod []netip.Addr) {
	status.HostIP, status.HostIPs = "", nil
	status.PodIP, status.PodIPs = "", nil
	for _, address := range host {
		status.HostIPs = append(status.HostIPs, corev1.HostIP{IP: address.String()})
		status.HostIP = status.HostIPs[0].IP
	}
	for _, address := range pod {
		status.PodIPs = append(status.PodIPs, corev1.PodIP{IP: address.String()})
		status.PodIP = status.PodIPs[0].IP
	}
}
