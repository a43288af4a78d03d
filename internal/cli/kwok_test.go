package cli

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

const kwokFile = `
kind: KwokConfiguration
apiVersion: config.kwok.x-k8s.io/v1alpha1
options: {cidr: 10.9.0.1/24, nodePort: "1234", manageAllNodes: no, manageNodesWithLabelSelector: a=b, nodeLeaseDurationSeconds: 200,
  nodeName: host, nodeLeaseParallelism: 4, enableCRDs: [Stage], nodeIPs: 10.0.0.1, serverAddress: null}
tracing: {endpoint: somewhere}
---
{apiVersion: kwok.x-k8s.io/v1alpha1, kind: Metric}
---
seed: 5
`

func TestAKwokConfigurationGivesTheDefaultsOfFlags(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, AnyCluster, kwokFile, "--node-name=", "--node-ip=10.1.2.3", "--enable-crds=Exec")
	g.Expect(err).NotTo(HaveOccurred())
	c := plan.configs[0]
	g.Expect([]any{c.Seed, c.PodCIDR.String(), c.PodCIDROverflows, c.LeaseDuration, *c.Adopt, c.Advertise}).To(Equal([]any{
		int64(5), "10.9.0.1/24", true, 200 * time.Second, kubeletsim.Adoption{LabelSelector: "a=b"}, kubeletsim.Advertise{IP: netip.MustParseAddr("10.1.2.3"), Port: 1234},
	}))
	g.Expect(plan.notes).To(HaveExactElements(
		ContainSubstring(":6: tracing: ignored"), ContainSubstring(`:5: options.nodeIPs: ignoring the unknown field "nodeIPs"; did you mean "nodeIP"?`),
		ContainSubstring("ignoring nodeLeaseParallelism, enableCRDs,"), ContainSubstring(`:8: ignoring KWOK's "Metric"`), ContainSubstring("--enable-crds")))

	plan, err = planOf(t, AnyCluster, kwokFile, "--pod-cidr=10.8.0.0/16")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.configs[0]).To(And(HaveField("PodCIDR", netip.MustParsePrefix("10.8.0.0/16")), HaveField("PodCIDROverflows", false)))
}
