package doctor

import (
	"context"
	"net/netip"

	v1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// addressSurvey finds ranges that overlap. A group's own are written nowhere, so it goes by the addresses that were given out.
type addressSurvey struct {
	holders map[netip.Addr]holder
	// real are the ranges of the cluster's own network.
	real     []namedRange
	overlaps alike
}

type holder struct {
	// group is empty for what is not simulated.
	name, group string
	// shares is true for a Node with the address of its simulator.
	isNode, shares bool
}

type namedRange struct {
	netip.Prefix
	of string
}

const apart = "Give the group a --pod-cidr and a --node-cidr that nothing else uses, or leave out those and --cidr: the defaults never overlap. Then make its pods again."

func (s *addressSurvey) add(ip netip.Addr, h holder) {
	if s.holders == nil {
		s.holders = map[netip.Addr]holder{}
	}
	switch other, taken := s.holders[ip]; {
	case !ip.IsValid():
	case !taken:
		s.holders[ip] = h
	case h.group == "" && other.group == "":
	case h.isNode && other.isNode && (h.group == other.group || h.shares && other.shares): // that is what --node-ip asks for
	default:
		s.overlaps.add(h.group+" "+other.group, ip.String(), "Ranges overlap, and give out %s twice: to "+other.name+" and to "+h.name+", for one.", apart)
	}
}

func groupOf(n *nodespec.Node) string {
	if n == nil || !operate.Simulated(n) {
		return ""
	}
	return n.Owner.Group
}

func (s *addressSurvey) addNode(n *nodespec.Node) {
	if s.add(n.InternalIP, holder{"Node " + n.Name, groupOf(n), true, n.SharesAddress}); n.Real && n.PodCIDR.IsValid() {
		s.real = append(s.real, namedRange{n.PodCIDR, "the pods of the real Node " + n.Name})
	}
}

func (s *addressSurvey) addPod(pod *v1.Pod, node *nodespec.Node) {
	ip, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil || pod.Spec.HostNetwork {
		return
	}
	group := groupOf(node)
	s.add(ip, holder{name: "pod " + nameOf(pod), group: group})
	for i := 0; i < len(s.real) && group != ""; i++ {
		if r := s.real[i]; r.Contains(ip) {
			s.overlaps.add(group+" "+r.of, ip.String(), "Ranges overlap: group "+usertext.Quote(group)+" has given its pods %s from "+r.String()+", which is for "+r.of+".", apart)
		}
	}
}

func (e *exam) readServiceRanges(ctx context.Context) error {
	_, err := operate.Each(ctx, e.Typed().NetworkingV1().ServiceCIDRs().List, metav1.ListOptions{}, func(service *networkingv1.ServiceCIDR) {
		for _, text := range service.Spec.CIDRs {
			if prefix, err := netip.ParsePrefix(text); err == nil {
				e.addresses.real = append(e.addresses.real, namedRange{prefix, "Services"})
			}
		}
	})
	if apierrors.IsNotFound(err) {
		return nil // a server from before 1.33
	}
	return err
}

func (e *exam) checkAddresses(context.Context) error {
	e.addresses.overlaps.report(e, true, "IP")
	return nil
}
