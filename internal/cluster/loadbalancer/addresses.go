// Package loadbalancer stands in for a cloud's load balancers. It gives Services
// of the type LoadBalancer an address, behind which there is nothing.
package loadbalancer

import (
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	servicehelpers "k8s.io/cloud-provider/service/helpers"
)

// manager is the field manager of the statuses that are written here.
const manager = "kubeletsim-load-balancer"

// No router forwards these ranges. The first is in the one block of 240.0.0.0/4
// that no group of nodes gets, and the second is IPv6's prefix for discarding.
var (
	range4 = netip.MustParsePrefix("255.248.0.0/14")
	range6 = netip.MustParsePrefix("100::/96")
)

// served reports whether a Service's address is ours to give.
func served(service *v1.Service) bool {
	switch {
	case service.Spec.Type != v1.ServiceTypeLoadBalancer, service.Spec.LoadBalancerClass != nil:
		return false
	case service.DeletionTimestamp != nil, servicehelpers.HasLBFinalizer(service): // A cloud's controller has taken it.
		return false
	case len(service.Status.LoadBalancer.Ingress) == 0:
		return true
	}
	// The list is atomic, so whoever changes it takes it from us.
	return slices.ContainsFunc(service.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == manager })
}

// Renumber gives a copy of a Service, which has cluster IPs of its own already,
// the addresses that go with those. It leaves another controller's addresses alone.
func Renumber(service *v1.Service) {
	ingress := service.Status.LoadBalancer.Ingress
	clusterIPs := parseAll(service.Spec.ClusterIPs)
	if !served(service) || len(ingress) != len(clusterIPs) {
		return
	}
	for i, clusterIP := range clusterIPs {
		ingress[i].IP = intoRange(clusterIP).String()
	}
}

// choose returns an address for each of a Service's IP families, or false if a
// range is used up. isFree tells whether no other Service has an address.
func choose(service *v1.Service, isFree func(netip.Addr) bool) (chosen []netip.Addr, ok bool) {
	wishes := append(parseAll([]string{service.Spec.LoadBalancerIP}), addressesOf(service)...)
	for _, clusterIP := range parseAll(service.Spec.ClusterIPs) {
		granted := slices.IndexFunc(wishes, func(wish netip.Addr) bool { return wish.Is4() == clusterIP.Is4() && isFree(wish) })
		if granted >= 0 {
			chosen = append(chosen, wishes[granted])
			continue
		}
		// Cluster IPs are unique, so this finds a free address at once unless they come from several ranges.
		first := intoRange(clusterIP)
		address := first
		for !isFree(address) {
			address = intoRange(address.Next())
			if address == first {
				return nil, false
			}
		}
		chosen = append(chosen, address)
	}
	return chosen, true
}

// intoRange returns the address in our range that ends in the same bits.
func intoRange(address netip.Addr) netip.Addr {
	within := range6
	if address.Is4() {
		within = range4
	}
	bytes := address.AsSlice()
	for i, network := range within.Addr().AsSlice() {
		networkBits := min(max(within.Bits()-8*i, 0), 8)
		bytes[i] = network | bytes[i]&(0xff>>networkBits)
	}
	moved, _ := netip.AddrFromSlice(bytes) // Its length is that of an address.
	return moved
}

// addressesOf returns those that a Service's status shows.
func addressesOf(service *v1.Service) []netip.Addr {
	var texts []string
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		texts = append(texts, ingress.IP)
	}
	return parseAll(texts)
}

// parseAll passes over what a status could not hold as an address.
func parseAll(texts []string) (addresses []netip.Addr) {
	for _, text := range texts {
		address, err := netip.ParseAddr(text)
		if err == nil && address.Zone() == "" {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}
