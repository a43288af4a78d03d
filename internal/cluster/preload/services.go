package preload

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	v1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/registry/core/service/portallocator"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
)

// serviceAllocator gives out cluster IPs and node ports. The first copy keeps
// those of the original, which the manifest may have asked for.
type serviceAllocator struct {
	// addresses holds a pool for each range of the default ServiceCIDR.
	addresses []*ipam.Pool
	nodePorts *portallocator.PortAllocator
	model     *networkingv1.IPAddress
}

func newServiceAllocator(o *original, copies int) (*serviceAllocator, error) {
	a := &serviceAllocator{model: o.address}
	services := only[*v1.Service](o.objects[PerCopy])
	if err := a.prepareAddresses(o, services, copies); err != nil {
		return nil, err
	}
	var ports []int32
	for _, service := range services {
		for _, port := range nodePortsOf(service) {
			ports = append(ports, *port)
		}
	}
	if len(ports) == 0 {
		return a, nil
	}
	var err error
	a.nodePorts, err = portallocator.NewFromSnapshot(&core.RangeAllocation{Range: o.nodePorts.Range, Data: o.nodePorts.Data})
	if err != nil {
		return nil, err
	}
	// A Service may have one number for TCP and UDP.
	slices.Sort(ports)
	each := len(slices.Compact(ports))
	if each*(copies-1) > a.nodePorts.Free() {
		return nil, fmt.Errorf("%d copies need %d node ports, and %s has %d; make fewer, or widen it with --apiserver-arg=--service-node-port-range=FIRST-LAST",
			copies, each*copies, o.nodePorts.Range, a.nodePorts.Free()+each)
	}
	return a, nil
}

func (a *serviceAllocator) prepareAddresses(o *original, services []*v1.Service, copies int) error {
	var taken []netip.Addr
	for _, service := range services {
		taken = append(taken, clusterIPsOf(service)...)
	}
	if len(taken) == 0 || copies == 1 {
		return nil
	}
	index := slices.IndexFunc(o.serviceRanges, func(r *networkingv1.ServiceCIDR) bool { return r.Name == "kubernetes" })
	if index < 0 {
		return errors.New("this API server has no ServiceCIDR and IPAddress objects, so Services cannot be given cluster IPs; use one of v1.33 or later, or headless Services")
	}
	for _, text := range o.serviceRanges[index].Spec.CIDRs {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return err
		}
		pool := ipam.NewPool(prefix)
		each := 0
		for _, address := range taken {
			if address.Is4() == prefix.Addr().Is4() {
				pool.Reserve(address)
				each++
			}
		}
		if each*copies > pool.Size() {
			return fmt.Errorf("%d copies need %d cluster IPs, and %s has %d; make fewer, or widen it with --apiserver-arg=--service-cluster-ip-range=CIDR",
				copies, each*copies, prefix, pool.Size())
		}
		a.addresses = append(a.addresses, pool)
	}
	return nil
}

// clusterIPsOf returns none for a headless Service.
func clusterIPsOf(service *v1.Service) (addresses []netip.Addr) {
	for _, text := range service.Spec.ClusterIPs {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func nodePortsOf(service *v1.Service) (ports []*int32) {
	for i := range service.Spec.Ports {
		ports = append(ports, &service.Spec.Ports[i].NodePort)
	}
	ports = append(ports, &service.Spec.HealthCheckNodePort)
	return slices.DeleteFunc(ports, func(port *int32) bool { return *port == 0 })
}

// renumber gives a copy's Service addresses and ports of its own.
func (a *serviceAllocator) renumber(service *v1.Service) error {
	for i, old := range clusterIPsOf(service) {
		for _, pool := range a.addresses {
			if pool.Prefix().Addr().Is4() == old.Is4() {
				address, _ := pool.Take() // They have been counted.
				service.Spec.ClusterIPs[i] = address.String()
			}
		}
		service.Spec.ClusterIP = service.Spec.ClusterIPs[0]
	}
	renumbered := map[int32]int32{}
	for _, port := range nodePortsOf(service) {
		if renumbered[*port] == 0 {
			number, err := a.nodePorts.AllocateNext()
			if err != nil {
				return err
			}
			renumbered[*port] = int32(number)
		}
		*port = renumbered[*port]
	}
	return nil
}

// reservations returns the objects by which the API server knows that a Service's addresses are taken.
func (a *serviceAllocator) reservations(service *v1.Service) (objects []*networkingv1.IPAddress) {
	if a.model == nil {
		return nil
	}
	for i, address := range clusterIPsOf(service) {
		object := a.model.DeepCopy()
		object.Name = address.String()
		object.UID = uuid.NewUUID()
		object.Labels[networkingv1.LabelIPAddressFamily] = string(service.Spec.IPFamilies[i])
		object.Spec.ParentRef.Namespace = service.Namespace
		object.Spec.ParentRef.Name = service.Name
		objects = append(objects, object)
	}
	return objects
}

// takenPorts returns the API server's record of the node ports, or nil if none is taken.
func (a *serviceAllocator) takenPorts() (*v1.RangeAllocation, error) {
	if a.nodePorts == nil {
		return nil, nil
	}
	var taken core.RangeAllocation
	err := a.nodePorts.Snapshot(&taken)
	return &v1.RangeAllocation{Range: taken.Range, Data: taken.Data}, err
}
