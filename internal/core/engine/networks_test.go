package engine_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
)

// addressesOf returns "POD-IPS on HOST-IPS".
func (s *site) addressesOf(pod string) string {
	status := s.pod(pod).Status
	return strings.NewReplacer("{", "", "}", "", "[", "", "]", "").Replace(fmt.Sprint(status.PodIPs, " on ", status.HostIPs))
}

func dualStack(c *engine.Config) {
	c.DualStack = true
	c.NodeRange, c.SecondNodeRange = netip.MustParsePrefix("10.1.0.0/24"), netip.MustParsePrefix("fd00:1::/64")
	c.PodRange, c.SecondPodRange = netip.MustParsePrefix("10.2.0.0/24"), netip.MustParsePrefix("fd00:2::/64")
}

func TestWhichFamiliesAPodGets(t *testing.T) {
	const v4, v6 = "{type: InternalIP, address: 192.0.2.7}", "{type: InternalIP, address: '2001:db8::7'}"
	const both = "podCIDR: 10.7.0.0/24, podCIDRs: [10.7.0.0/24, 'fd00:7::/64']"
	for _, c := range []struct {
		dual                  bool
		spec, addresses, want string
	}{
		{true, "", "", "10.2.0.2 fd00:2::2 on 10.1.0.2 fd00:1::2"},
		{true, "", v4, "10.2.0.2 on 192.0.2.7"},
		{true, "podCIDR: 10.7.0.0/24", "", "10.7.0.2 on 10.1.0.2 fd00:1::2"},
		{false, "", "", "10.2.0.2 on 10.1.0.2"},
		{false, both, "", "10.7.0.2 fd00:7::2 on 10.1.0.2 fd00:1::2"},
		{false, both, v4, "10.7.0.2 fd00:7::2 on 192.0.2.7"},
		{false, both, v4 + "," + v6, "10.7.0.2 fd00:7::2 on 192.0.2.7 2001:db8::7"},
		{false, both, v6 + "," + v4, "fd00:7::2 10.7.0.2 on 2001:db8::7 192.0.2.7"},
		{false, "", v6 + "," + v4, "fd00:2::2 10.2.0.2 on 2001:db8::7 192.0.2.7"},
	} {
		s := newFaithfulSite(t, 0, func(group *engine.Config) {
			dualStack(group)
			group.DualStack = c.dual
		})
		s.adopt(fmt.Sprintf("{metadata: {name: x}, spec: {%s}, status: {addresses: [%s]}}", c.spec, c.addresses))
		s.addPod("app", "x", "")
		s.addPod("agent", "x", "hostNetwork: true")
		s.Run(5 * time.Second)
		s.Expect(s.addressesOf("app")).To(Equal(c.want), "%+v", c)
		_, host, _ := strings.Cut(c.want, " on ")
		s.Expect(s.addressesOf("agent")).To(Equal(host+" on "+host), "%+v", c)
	}
}

func TestSecondAddressesOutlastARestart(t *testing.T) {
	s := newFaithfulSite(t, 1, dualStack)
	s.addPod("old", "sim-0", "")
	s.Run(time.Minute)
	old, addresses := s.pod("old"), s.Node("sim-0").Status.Addresses
	s.restart(func(c *engine.Config) { c.Nodes = 2 })
	s.addPod("new", "sim-1", "")
	s.Run(time.Minute)
	s.Expect(s.pod("old")).To(Equal(old))
	s.Expect(s.Node("sim-0").Status.Addresses).To(Equal(addresses))
	s.Expect(s.addressesOf("old")).To(Equal("10.2.0.2 fd00:2::2 on 10.1.0.2 fd00:1::2"))
	s.Expect(s.addressesOf("new")).To(Equal("10.2.0.3 fd00:2::3 on 10.1.0.3 fd00:1::3"))
}

func TestAGroupBecomesDualStack(t *testing.T) {
	s := newFaithfulSite(t, 1, unchanged)
	s.addPod("old", "sim-0", "")
	s.Run(time.Minute)
	s.restart(func(c *engine.Config) { c.DualStack = true })
	s.addPod("new", "sim-0", "")
	s.Run(time.Minute)
	s.Expect(s.addressesOf("old")).To(MatchRegexp(`^2[\d.]+ on 2[\d.]+ fd6b:\S+$`))
	s.Expect(s.addressesOf("new")).To(MatchRegexp(`^2[\d.]+ fd6b:\S+ on 2[\d.]+ fd6b:\S+$`))
}

func TestAPodWaitsForBothAddresses(t *testing.T) {
	s := newFaithfulSite(t, 1, func(c *engine.Config) {
		dualStack(c)
		c.SecondPodRange = netip.MustParsePrefix("fd00:2::/126")
	})
	s.addPod("first", "sim-0", "")
	s.Run(5 * time.Second)
	s.addPod("second", "sim-0", "")
	s.Run(time.Minute)
	s.Expect(s.pod("second").Status.PodIPs).To(BeEmpty())
	s.DeletePod(s.pod("first"), nil)
	s.Run(time.Minute)
	s.Expect(s.addressesOf("second")).To(MatchRegexp(`^10\.2\.0\.\d+ fd00:2::2 on`))
}

// gatewaysOfKindnet returns the addresses by which kindnet would route to simulated Nodes.
func (s *site) gatewaysOfKindnet() (gateways []string) {
	for _, node := range s.Nodes() {
		for _, a := range node.Status.Addresses {
			if a.Type == v1.NodeInternalIP && node.Name != "real" {
				gateways = append(gateways, a.Address)
			}
		}
	}
	return gateways
}

func TestNoInternalIPBesideKindnet(t *testing.T) {
	const image = "docker.io/kindest/kindnetd:v1"
	for sign, show := range map[string]func(*site){
		"provider ID": func(s *site) { s.EditNode("real", func(n *v1.Node) { n.Spec.ProviderID = "kind://docker/kind/real" }) },
		"image": func(s *site) {
			s.EditNode("real", func(n *v1.Node) { n.Status.Images = []v1.ContainerImage{{Names: []string{image}}} })
		},
		"pod": func(s *site) {
			s.Expect(s.CreatePod(&v1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kindnet", OwnerReferences: []metav1.OwnerReference{daemonSet}},
				Spec:       v1.PodSpec{NodeName: "sim-0", Containers: []v1.Container{{Name: "cni", Image: image}}},
			})).To(Succeed())
		},
	} {
		t.Run(sign, func(t *testing.T) {
			s := newFaithfulSite(t, 1, dualStack)
			s.addRealNode("real", "10.244.0.0/24")
			s.adopt("metadata: {name: early}")
			s.addPod("app", "sim-0", "")
			s.Run(time.Minute)
			pod := s.pod("app")
			s.Expect(s.gatewaysOfKindnet()).To(HaveLen(4))

			show(s)
			s.Run(time.Second)
			s.Expect(s.gatewaysOfKindnet()).To(BeEmpty())
			s.restart(func(c *engine.Config) { c.Nodes = 2 })
			s.adopt("metadata: {name: late}")
			s.Expect(s.gatewaysOfKindnet()).To(BeEmpty())
			s.Expect(s.Node("sim-0").Status.Addresses).To(Equal([]v1.NodeAddress{
				{Type: v1.NodeExternalIP, Address: "10.1.0.2"}, {Type: v1.NodeExternalIP, Address: "fd00:1::2"}, {Type: v1.NodeHostName, Address: "sim-0"},
			}))
			s.Expect(s.pod("app")).To(Equal(pod))
			s.Expect(s.Engine().Census().Serving).To(Equal(4))

			s.restart(func(c *engine.Config) { c.Shape.AddressType = v1.NodeInternalIP })
			s.Expect(s.gatewaysOfKindnet()).To(HaveLen(8))
		})
	}
}
