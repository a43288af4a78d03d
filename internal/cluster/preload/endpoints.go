package preload

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/endpointslice/topologycache"
	"k8s.io/endpointslice/trafficdist"
)

// pointSlice gives a slice's endpoints the addresses, nodes and zones of this copy's pods.
func (c *stamping) pointSlice(slice *discoveryv1.EndpointSlice) {
	for i := range slice.Endpoints {
		endpoint := &slice.Endpoints[i]
		pod, found := c.podOf(endpoint.TargetRef)
		if !found {
			continue
		}
		endpoint.Addresses = []string{addressOf(pod.Pod, v1.IPFamily(slice.AddressType))}
		endpoint.NodeName = &pod.node.Name
		endpoint.Zone = nil
		if zone := pod.node.Labels[v1.LabelTopologyZone]; zone != "" {
			endpoint.Zone = &zone
		}
	}
}

// hint gives a Service's slices the hints for routing that follow from their endpoints' places.
func (c *stamping) hint(service *v1.Service, all []*discoveryv1.EndpointSlice) {
	own := slices.DeleteFunc(slices.Clone(all), func(slice *discoveryv1.EndpointSlice) bool { return !metav1.IsControlledBy(slice, service) })
	if len(own) == 0 {
		return
	}
	mode, older := service.Annotations[v1.DeprecatedAnnotationTopologyAwareHints] // The controller still reads it.
	if !older {
		mode = service.Annotations[v1.AnnotationTopologyMode]
	}
	switch {
	case mode == "Auto" || mode == "auto":
		for _, family := range service.Spec.IPFamilies {
			kind := discoveryv1.AddressType(family)
			ofKind := slices.DeleteFunc(slices.Clone(own), func(slice *discoveryv1.EndpointSlice) bool { return slice.AddressType != kind })
			c.zones().AddHints(logr.Discard(), &topologycache.SliceInfo{ServiceKey: service.Namespace + "/" + service.Name, AddressType: kind, ToCreate: ofKind})
		}
	case service.Spec.TrafficDistribution != nil:
		trafficdist.ReconcileHints(service.Spec.TrafficDistribution, own, nil, nil)
	}
}

// pointEndpoints is pointSlice for the older API, whose controller keeps the addresses sorted.
func (c *stamping) pointEndpoints(endpoints *v1.Endpoints) { //nolint:staticcheck // The controller still makes them.
	for _, list := range addressLists(endpoints) {
		moved := false
		for i := range *list {
			address := &(*list)[i]
			if pod, found := c.podOf(address.TargetRef); found {
				address.IP = addressOf(pod.Pod, familyOf(address.IP))
				address.NodeName = &pod.node.Name
				moved = true
			}
		}
		if moved {
			slices.SortFunc(*list, func(a, b v1.EndpointAddress) int { return strings.Compare(a.IP, b.IP) })
		}
	}
}

func addressLists(endpoints *v1.Endpoints) (lists []*[]v1.EndpointAddress) { //nolint:staticcheck // The controller still makes them.
	for i := range endpoints.Subsets {
		subset := &endpoints.Subsets[i]
		lists = append(lists, &subset.Addresses, &subset.NotReadyAddresses)
	}
	return lists
}

func (c *stamping) podOf(reference *v1.ObjectReference) (pod boundPod, found bool) {
	if reference != nil {
		pod, found = c.bound[reference.UID]
	}
	return pod, found
}

func familyOf(address string) v1.IPFamily {
	if strings.Contains(address, ":") {
		return v1.IPv6Protocol
	}
	return v1.IPv4Protocol
}

// addressOf returns a pod's address of one family, or "".
func addressOf(pod *v1.Pod, family v1.IPFamily) string {
	for _, address := range pod.Status.PodIPs {
		if familyOf(address.IP) == family {
			return address.IP
		}
	}
	return ""
}
