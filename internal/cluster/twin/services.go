package twin

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

// services moves cluster IPs into the local cluster's range.
type services struct {
	// The pool keeps back the first address, which is the API server's own.
	pool *ipam.Pool
	// kept has the Services whose addresses are in the range already.
	kept map[key]netip.Addr
}

func newServices() services {
	return services{pool: ipam.NewPool(netip.MustParsePrefix(localcluster.ServiceRange)), kept: map[key]netip.Addr{}}
}

func (s *services) index(k key, service *corev1.Service) {
	address, err := netip.ParseAddr(service.Spec.ClusterIP)
	if err == nil && s.pool.Reserve(address) {
		s.kept[k] = address
	}
}

func (t *Twin) adaptService(k key, service *corev1.Service) {
	spec := &service.Spec
	if spec.Type == corev1.ServiceTypeExternalName {
		return
	}
	spec.IPFamilies = []corev1.IPFamily{corev1.IPv4Protocol}
	spec.IPFamilyPolicy = new(corev1.IPFamilyPolicySingleStack)
	if spec.ClusterIP != corev1.ClusterIPNone {
		spec.ClusterIP = t.clusterIP(k)
	}
	spec.ClusterIPs = []string{spec.ClusterIP}
}

// clusterIP also writes the object by which the API server knows that the address is taken.
func (t *Twin) clusterIP(k key) string {
	address, found := t.services.kept[k]
	if !found {
		address, found = t.services.pool.Take()
		t.Report.add(changed, k, "they have new cluster IPs")
	}
	if !found {
		return corev1.ClusterIPNone
	}
	t.emit(&networkingv1.IPAddress{
		ObjectMeta: metav1.ObjectMeta{
			Name: address.String(), UID: derivedUID(key{name: address.String()}), CreationTimestamp: t.now,
			Labels: map[string]string{networkingv1.LabelIPAddressFamily: string(corev1.IPv4Protocol), networkingv1.LabelManagedBy: "ipallocator.k8s.io"},
		},
		Spec: networkingv1.IPAddressSpec{ParentRef: &networkingv1.ParentReference{Resource: "services", Namespace: k.namespace, Name: k.name}},
	})
	return address.String()
}
