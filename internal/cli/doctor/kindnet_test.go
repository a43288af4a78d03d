package doctor

import (
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

func TestWhichNodesKindnetCannotRouteTo(t *testing.T) {
	g := NewWithT(t)
	node := func(name string, kind v1.NodeAddressType, address, podCIDR string) *nodespec.Node {
		in := &v1.Node{Spec: v1.NodeSpec{PodCIDR: podCIDR}, Status: v1.NodeStatus{Addresses: []v1.NodeAddress{{Type: kind, Address: address}}}}
		in.Name = name
		in.Annotations = map[string]string{nodespec.OwnerAnnotation: "sim/1/a"}
		new(nodespec.Shape).Describe(&in.Status, name, nil, "boot")
		return nodespec.Convert(in, nil)
	}
	e := &exam{simulated: []*nodespec.Node{
		node("off-link", v1.NodeInternalIP, "240.0.0.2", "10.244.1.0/24"),
		node("on-link", v1.NodeInternalIP, "172.18.200.2", "10.244.2.0/24"),
		node("external", v1.NodeExternalIP, "240.0.0.3", "10.244.3.0/24"),
		node("no-range", v1.NodeInternalIP, "240.0.0.4", ""),
		node("other-family", v1.NodeInternalIP, "240.0.0.5", "fd00::/64"),
	}}
	g.Expect(e.unroutableNodes()).To(BeEmpty(), "with no real Node, kindnet runs nowhere")
	e.realNodes = nodespec.RealNodes{"real": nil}
	e.nodes = map[string]*nodespec.Node{"real": node("real", v1.NodeInternalIP, "172.18.0.2", "10.244.0.0/24")}
	g.Expect(e.unroutableNodes()).To(Equal([]string{"off-link"}))
}
