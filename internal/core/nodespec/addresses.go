package nodespec

import (
	"cmp"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// Placement is the addresses that a node's kubelet and pods go by.
type Placement struct {
	InternalIP netip.Addr
	// SecondIP is the address of the other family, if the node has two.
	SecondIP netip.Addr
	// External is true if both are listed with the type ExternalIP, and the Node has no InternalIP.
	External bool
}

// placementIn takes the first address of each family. An ExternalIP counts only in a status that a simulator wrote.
// It mirrors GetNodeHostIPs in pkg/util/node/node.go.
func placementIn(addresses []v1.NodeAddress, author Authorship) Placement {
	ofType := func(kind v1.NodeAddressType) (p Placement) {
		for _, a := range addresses {
			ip, err := netip.ParseAddr(a.Address)
			switch {
			case err != nil, a.Type != kind:
			case !p.InternalIP.IsValid():
				p.InternalIP = ip
				p.External = kind == v1.NodeExternalIP
			case !p.SecondIP.IsValid() && ip.Is4() != p.InternalIP.Is4():
				p.SecondIP = ip
			}
		}
		return p
	}
	p := ofType(v1.NodeInternalIP)
	if !p.InternalIP.IsValid() && author == OwnStatus {
		return ofType(v1.NodeExternalIP)
	}
	return p
}

func (p Placement) addressType() v1.NodeAddressType {
	if p.External {
		return v1.NodeExternalIP
	}
	return v1.NodeInternalIP
}

func (p Placement) has(a v1.NodeAddress) bool {
	ip, err := netip.ParseAddr(a.Address)
	return err == nil && a.Type == p.addressType() && (ip == p.InternalIP || ip == p.SecondIP)
}

// Addresses puts a node's own addresses before the others, and adds a host name if they lack one.
// It mirrors NodeAddress in pkg/kubelet/nodestatus/setters.go.
func (s *Shape) Addresses(name string, own Placement, others []v1.NodeAddress) []v1.NodeAddress {
	list := []v1.NodeAddress{{Type: own.addressType(), Address: own.InternalIP.String()}}
	if own.SecondIP.IsValid() {
		list = append(list, v1.NodeAddress{Type: own.addressType(), Address: own.SecondIP.String()})
	}
	list = append(list, others...)
	if !slices.ContainsFunc(list, func(a v1.NodeAddress) bool { return a.Type == v1.NodeHostName }) {
		list = append(list, v1.NodeAddress{Type: v1.NodeHostName, Address: cmp.Or(s.Advertise.Hostname, name)})
	}
	return list
}

// RepairAddresses returns the list that the Node is to have in place of its own, or nil.
// Once a Node with a provider ID has shown the machine's addresses, they are a cloud controller's to change.
// It mirrors NodeAddress in pkg/kubelet/nodestatus/setters.go.
func (m *Machine) RepairAddresses(n *Node) []v1.NodeAddress {
	wanted := m.addresses
	switch {
	case m.cameAt != m.Placement:
		others := slices.DeleteFunc(slices.Clone(wanted), func(a v1.NodeAddress) bool {
			return m.cameAt.has(a) || m.Moved && a.Type == v1.NodeInternalIP
		})
		wanted = m.shape.Addresses(m.name, m.Placement, others)
	case n.HasProviderID && len(n.Addresses) > 0:
		return nil
	}
	if slices.Equal(wanted, n.Addresses) {
		return nil
	}
	return wanted
}

// HostAddresses returns those that pods know their host by: the machine's own, unless a cloud controller has given the Node others.
// It mirrors getHostIPsAnyWay in pkg/kubelet/kubelet_getters.go.
func (m *Machine) HostAddresses(n *Node) Placement {
	if n.HasProviderID && n.InternalIP.IsValid() && m.cameAt == m.Placement {
		return n.Placement
	}
	return m.Placement
}
