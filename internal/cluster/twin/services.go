package twin

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// services moves cluster IPs into the local cluster's ranges.
type services struct {
	// Each pool keeps back its first address, which is the API server's own.
	pools pools
	// kept has the addresses that are in those ranges already.
	kept map[serviceAddress]netip.Addr
}

type serviceAddress struct {
	service key
	family  corev1.IPFamily
}

func newServices() services {
	return services{
		pools: newPools(netip.MustParsePrefix(localcluster.ServiceRange), netip.MustParsePrefix(localcluster.SecondServiceRange)),
		kept:  map[serviceAddress]netip.Addr{},
	}
}

// addressesOf returns a Service's valid cluster IPs. An old dump has only the first.
func addressesOf(spec *corev1.ServiceSpec) (addresses []netip.Addr) {
	for _, text := range append([]string{spec.ClusterIP}, spec.ClusterIPs...) {
		address, err := netip.ParseAddr(text)
		if err == nil {
			addresses = append(addresses, address)
		}
	}
	return slices.Compact(addresses)
}

func (s *services) index(k key, service *corev1.Service) {
	for _, address := range addressesOf(&service.Spec) {
		family := familyOf(address)
		pool := s.pools[family]
		if pool.Prefix().Contains(address) && pool.Reserve(address) {
			s.kept[serviceAddress{k, family}] = address
		}
	}
}

// serviceFamilies returns those that a Service had, each once. With none to go by it is IPv4.
func serviceFamilies(spec *corev1.ServiceSpec) (families []corev1.IPFamily) {
	named := slices.Clone(spec.IPFamilies)
	for _, address := range addressesOf(spec) {
		named = append(named, familyOf(address))
	}
	for _, family := range named {
		known := family == corev1.IPv4Protocol || family == corev1.IPv6Protocol
		if known && !slices.Contains(families, family) {
			families = append(families, family)
		}
	}
	if families == nil {
		return []corev1.IPFamily{corev1.IPv4Protocol}
	}
	return families
}

func (t *Twin) adaptService(k key, service *corev1.Service) {
	spec := &service.Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	spec.IPFamilies = serviceFamilies(spec)
	if !t.DualStack {
		spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	}
	switch {
	case len(spec.IPFamilies) == 1:
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	case ptr.Deref(spec.IPFamilyPolicy, "") != corev1.IPFamilyPolicyPreferDualStack:
		spec.IPFamilyPolicy = new(corev1.IPFamilyPolicyRequireDualStack)
	}
	spec.ClusterIPs = []string{corev1.ClusterIPNone}
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIPs = t.clusterIPs(k, spec.IPFamilies)
	}
	spec.ClusterIP = spec.ClusterIPs[0]
}

// clusterIPs makes a Service headless if a range is used up.
func (t *Twin) clusterIPs(k key, families []corev1.IPFamily) (texts []string) {
	var addresses []netip.Addr
	moved := false
	for _, family := range families {
		address, found := t.services.kept[serviceAddress{k, family}]
		if !found {
			address, _ = t.services.pools[family].Take()
			moved = true
		}
		addresses = append(addresses, address)
	}
	if moved {
		t.Report.add(changed, k, "they have new cluster IPs")
	}
	if slices.Contains(addresses, netip.Addr{}) {
		return []string{corev1.ClusterIPNone}
	}
	for _, address := range addresses {
		t.allocate(k, address)
		texts = append(texts, address.String())
	}
	return texts
}

// allocate writes the object by which the API server knows that a Service has an address.
func (t *Twin) allocate(k key, address netip.Addr) {
	t.emit(&networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{
			Name: address.String(), UID: derivedUID(key{name: address.String()}), CreationTimestamp: t.now,
			Labels: map[string]string{networkingv1.LabelIPAddressFamily: string(familyOf(address)), networkingv1.LabelManagedBy: "ipallocator.k8s.io"},
		},
		Spec: networkingv1.IPAddressSpec{ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: k.namespace, Name: k.name}},
	})
}
