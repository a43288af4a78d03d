package config_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/config"
)

func resolveGroup(g Gomega, fields string) (*config.Resolved, error) {
	var group config.Group
	g.Expect(yaml.UnmarshalStrict([]byte("{name: sim, nodes: 2, "+fields+"}"), &group)).To(Succeed())
	return (&config.Config{Groups: []config.Group{group}}).Resolve()
}

func TestAMachineIsResolved(t *testing.T) {
	g := NewWithT(t)
	resolved, err := resolveGroup(g, `labels: {kubernetes.io/os: windows}, kubeletVersion: 1.35.2-eks-1, hugePages: {2048Ki: 4Gi}, reserved: {memory: 1Gi},
  bootDelay: 20s..40s, podCIDR: "fd00::/64, 10.0.0.0/16", featureGates: {AllAlpha: true}`)
	g.Expect(err).NotTo(HaveOccurred())
	group := resolved.Groups[0]
	g.Expect(group.Shape.Platform).To(And(HaveField("OS", "windows"), HaveField("KubeletVersion", "v1.35.2-eks-1")))
	allocatable := group.Shape.AllocatableOf(group.Shape.Capacity)
	g.Expect(allocatable.Memory().String()).To(Equal("251Gi"))
	g.Expect(allocatable).To(And(HaveKey(v1.ResourceName("hugepages-2Mi")), Not(HaveKey(v1.ResourceName("hugepages-1Gi")))))
	g.Expect(group.Profile).To(And(
		HaveField("BootDelay", 20*time.Second), HaveField("MaxBootDelay", 40*time.Second),
		HaveField("FirstCrashBackOff", time.Second), HaveField("MaxCrashBackOff", 5*time.Minute)))
	g.Expect([]any{group.DualStack, group.PodRange.String(), group.SecondPodRange.String()}).To(Equal([]any{true, "fd00::/64", "10.0.0.0/16"}))
}

func TestMistakesInAMachine(t *testing.T) {
	g := NewWithT(t)
	for fields, want := range map[string]string{
		`os: window`: `os: unknown operating system "window"; did you mean "windows"?`,
		`os: linux, labels: {kubernetes.io/os: windows}`:     `the label kubernetes.io/os says "windows"`,
		`architecture: "arm 64"`:                             `architecture: "arm 64" is not a valid value`,
		`kubeletVersion: latest`:                             `write it like v1.35.2`,
		`reserved: {cpu: "33"}`:                              `33 is more than the node's 32`,
		`reserved: {gpu: "1"}`:                               `unknown resource to reserve "gpu"`,
		`hugePages: {big: 1Gi}`:                              `"big" is not the size of a page`,
		`hugePages: {2Mi: "512"}`:                            `512 is not a whole number of these pages`,
		`hugePages: {1Gi: 200Gi}, reserved: {memory: 100Gi}`: `huge pages of 200Gi do not fit in the 156Gi`,
		`providerID: "aws:///{group}"`:                       `would be the same for several nodes`,
		`providerID: "aws:///{nmae}"`:                        `unknown placeholder "{nmae}"`,
		`providerID: "aws:///{zone}/{id}"`:                   `the group has no zones`,
		`featureGates: {PodLevelResource: true}`:             `did you mean "PodLevelResources"?`,
		`bootDelay: 40s..20s`:                                `20s is too short; write 40s or more`,
		`bootDelay: 40s..`:                                   `lacks an end`,
		`podCIDR: "10.0.0.0/16,10.1.0.0/16"`:                 `is not one IPv4 and one IPv6 range`,
		`podCIDR: "10.0.0.0/16,fd00::/64", dualStack: false`: `ranges of both families`,
		`nodeCIDR: "10.0.0.0/16,fd00::/126"`:                 `has room for 1 nodes, not 2`,
		`addressType: Hostname`:                              `unknown type of address`,
	} {
		_, err := resolveGroup(g, fields)
		g.Expect(err).To(MatchError(ContainSubstring(want)), fields)
	}
}

func TestAGroupsGatesWinOverTheClusters(t *testing.T) {
	g := NewWithT(t)
	const gate = "VolumeBindMountOptions"
	resolved, err := (&config.Config{
		ClusterFeatureGates: map[string]bool{gate: true, "WatchList": true},
		Groups:              []config.Group{{Name: "old", Nodes: 1, FeatureGates: map[string]bool{gate: false}}, {Name: "new", Nodes: 1}},
	}).Resolve()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(resolved.Groups[0].Shape.Model().DeclaredFeatures).NotTo(ContainElement(gate))
	g.Expect(resolved.Groups[1].Shape.Model().DeclaredFeatures).To(ContainElement(gate))
}
