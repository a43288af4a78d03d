package standin

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// fromCache is the resource version that spares etcd.
const fromCache = "0"

// destination is the port of a Service. It is also the local address of a connection to the stand-ins.
type destination struct {
	service *v1.Service
	port    v1.ServicePort
}

func (d destination) Network() string { return "service" }
func (d destination) String() string  { return "Service " + d.service.Namespace + "/" + d.service.Name }

// findService returns tunnel.ErrUnknown for an address that is no Service's.
func (s *Server) findService(ctx context.Context, address string) (destination, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return destination{}, tunnel.ErrUnknown
	}
	services, err := s.config.Client.CoreV1().Services("").List(ctx, metav1.ListOptions{
		FieldSelector: "spec.clusterIP=" + target.Addr().String(), ResourceVersion: fromCache,
	})
	if err != nil {
		return destination{}, fmt.Errorf("kubeletsim: cannot look up the Service at %s: %w", address, err)
	}
	for i, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if port.Port == int32(target.Port()) && port.Protocol == v1.ProtocolTCP {
				return destination{&services.Items[i], port}, nil
			}
		}
	}
	return destination{}, tunnel.ErrUnknown
}

// checkReady fails where kube-proxy would have no pod to send a connection to.
func (s *Server) checkReady(ctx context.Context, to destination) error {
	list, err := s.config.Client.DiscoveryV1().EndpointSlices(to.service.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: discoveryv1.LabelServiceName + "=" + to.service.Name, ResourceVersion: fromCache,
	})
	if err != nil {
		return fmt.Errorf("kubeletsim: cannot look up the pods of %s: %w", to, err)
	}
	for _, slice := range list.Items {
		hasPort := slices.ContainsFunc(slice.Ports, func(port discoveryv1.EndpointPort) bool { return ptr.Deref(port.Name, "") == to.port.Name })
		if hasPort && slices.ContainsFunc(slice.Endpoints, isServingPod) {
			return nil
		}
	}
	return fmt.Errorf("kubeletsim: no endpoints available for %s: it has no ready pod for port %d", to, to.port.Port)
}

// isServingPod counts a terminating pod that still passes its probe, as kube-proxy does when no other is left.
func isServingPod(endpoint discoveryv1.Endpoint) bool {
	if endpoint.TargetRef == nil || endpoint.TargetRef.Kind != "Pod" {
		return false // It is the address of some real machine, which nobody simulates.
	}
	return ptr.Deref(endpoint.Conditions.Ready, true) || ptr.Deref(endpoint.Conditions.Serving, false)
}
