package kubelet

import (
	"iter"
	"net/netip"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// IP returns the machine's own address.
func (n *Node) IP() netip.Addr { return n.machine.InternalIP }

// SecondIP returns its address of the other family, which is not valid unless it has two.
func (n *Node) SecondIP() netip.Addr { return n.machine.SecondIP }

// PodAddresses yields the address of each pod that has one of its own and is still in the API.
func (n *Node) PodAddresses() iter.Seq2[types.UID, netip.Addr] {
	return func(yield func(types.UID, netip.Addr) bool) {
		for _, p := range n.pods {
			hasOwn := p.runtime.Sandbox == fakeruntime.SandboxReady && !p.api.Template.Spec.HostNetwork
			if hasOwn && p.existence == inAPI && !yield(p.api.UID, p.runtime.IP) {
				return
			}
		}
	}
}

// ChooseAddressType decides under which type the Node lists an address that a simulator gave it. Step must follow.
// Unless the user has chosen, one that has been external stays so: a process may not know of kindnet when it starts.
func (n *Node) ChooseAddressType(now simtime.Time) {
	switch chosen := n.group.Shape.AddressType; {
	case !n.givenAddress:
		return
	case chosen != "":
		n.machine.External = chosen == v1.NodeExternalIP
	case n.group.BesideKindnet:
		n.machine.External = true
	}
	if n.kubelet != nil {
		n.kubelet.manager.ReportNow(now)
	}
}

// showsOtherHost reports whether a pod's status has host addresses, and they are not the node's.
func (n *Node) showsOtherHost(status *v1.PodStatus) bool {
	var second netip.Addr
	if len(status.HostIPs) > 1 {
		second, _ = netip.ParseAddr(status.HostIPs[1].IP)
	}
	return status.HostIP != "" && (status.HostIP != n.runtime.NodeIP.String() || second != n.runtime.Second.NodeIP)
}

// followHostAddresses gives the pods the addresses that a cloud controller has given the Node.
// A kubelet does that at each pod's next sync, which a pod that has settled does not have here.
func (n *Node) followHostAddresses() {
	at := n.machine.HostAddresses(n.api)
	if at.InternalIP == n.runtime.NodeIP && at.SecondIP == n.runtime.Second.NodeIP {
		return
	}
	for _, p := range n.pods {
		p.guard(p.runtime.HostMoves)
	}
	n.runtime.NodeIP = at.InternalIP
	n.runtime.Second.NodeIP = at.SecondIP
	for _, p := range n.pods {
		if p.worker == nil || p.worker.Ending() {
			continue
		}
		p.Published()
		// A pod on the host's network may gain a second address.
		if p.api.Template.Spec.HostNetwork {
			p.worker.Resync()
			n.timers.Set(p, n.now)
		}
	}
}
