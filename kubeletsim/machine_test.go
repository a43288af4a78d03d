package kubeletsim

import (
	"net/netip"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAConfigDescribesItsMachines(t *testing.T) {
	g := NewWithT(t)
	resolved, err := Config{
		Capacity:     v1.ResourceList{"hugepages-2Mi": resource.MustParse("4Gi")},
		Reserved:     v1.ResourceList{v1.ResourceMemory: resource.MustParse("2Gi")},
		Platform:     Platform{OS: "windows", Architecture: "arm64", KubeletVersion: "v1.35.0", OSImage: "Mine", KernelVersion: "10.0.1"},
		ProviderID:   "cloud://{name}",
		FeatureGates: map[string]bool{"VolumeBindMountOptions": true},
		BootDelay:    time.Minute,
		AddressType:  v1.NodeExternalIP,
		PodCIDR:      netip.MustParsePrefix("10.0.0.0/16"), SecondPodCIDR: netip.MustParsePrefix("fd00::/64"),
	}.resolve()
	g.Expect(err).NotTo(HaveOccurred())
	group := resolved.Groups[0]
	g.Expect(group.Shape.Model()).To(And(
		HaveField("OS", "windows"), HaveField("Architecture", "arm64"), HaveField("KubeletVersion", "v1.35.0"),
		HaveField("OSImage", "Mine"), HaveField("KernelVersion", "10.0.1"), HaveField("DeclaredFeatures", ContainElement("VolumeBindMountOptions"))))
	allocatable := group.Shape.AllocatableOf(group.Shape.Capacity)
	g.Expect(allocatable.Memory().String()).To(Equal("250Gi"))
	g.Expect(group.Shape.ProviderIDOf("sim-0")).To(Equal("cloud://sim-0"))
	g.Expect(group.Shape.AddressType).To(Equal(v1.NodeExternalIP))
	g.Expect(group.Profile).To(And(HaveField("BootDelay", time.Minute), HaveField("MaxBootDelay", time.Minute)))
	g.Expect(group.DualStack).To(BeTrue())
	g.Expect(group.SecondPodRange.String()).To(Equal("fd00::/64"))
}
