package doctor

import (
	"context"
	"net/netip"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// checkKindnet finds the simulated Nodes that make kindnet crash on the real ones. See nodespec.IsKindnet for how they do.
func (e *exam) checkKindnet(ctx context.Context) error {
	unroutable := e.unroutableNodes()
	if len(unroutable) == 0 {
		return nil
	}
	_, err := operate.Each(ctx, e.Typed().AppsV1().DaemonSets("").List, metav1.ListOptions{}, func(set *appsv1.DaemonSet) {
		if nodespec.IsKindnet(&set.Spec.Template.Spec) {
			e.problem("Run their group with --address-type=ExternalIP. Make a Node that comes with an address of its own again without one, or delete it.",
				"kindnet (DaemonSet %s/%s) crashes on the real Nodes: it routes to each podCIDR by the Node's InternalIP, and that of %s (%s) is not on their network.",
				set.Namespace, set.Name, operate.Count(len(unroutable), "simulated node"), operate.Some(unroutable))
		}
	})
	return err
}

// unroutableNodes names the simulated Nodes with a podCIDR and an InternalIP of one family, where no real Node is near that address.
func (e *exam) unroutableNodes() (names []string) {
	if len(e.realNodes) == 0 {
		return nil
	}
	var links []netip.Prefix
	for name := range e.realNodes {
		links = append(links, likelyLink(e.nodes[name].InternalIP), likelyLink(e.nodes[name].SecondIP))
	}
	for _, n := range e.simulated {
		refused := func(gateway netip.Addr) bool {
			routed := slices.ContainsFunc([]netip.Prefix{n.PodCIDR, n.SecondPodCIDR}, func(pods netip.Prefix) bool {
				return pods.IsValid() && pods.Addr().BitLen() == gateway.BitLen()
			})
			return routed && !slices.Contains(links, likelyLink(gateway))
		}
		if !n.External && (refused(n.InternalIP) || refused(n.SecondIP)) {
			names = append(names, n.Name)
		}
	}
	return names
}

// likelyLink returns the network of an address, at the size that Docker gives kind's. A Node does not say what the size is.
func likelyLink(ip netip.Addr) netip.Prefix {
	bits := 16
	if ip.Is6() {
		bits = 64
	}
	return netip.PrefixFrom(ip, bits).Masked()
}
