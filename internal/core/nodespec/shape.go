package nodespec

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
)

// Shape is what the Nodes of a group look like. Adopted Nodes get only what they lack of its Capacity and Platform.
type Shape struct {
	Group    string
	Capacity v1.ResourceList
	Labels   map[string]string
	Taints   []v1.Taint
	Zones    []string
	// Reserved is the part of Capacity that is not for pods.
	Reserved   v1.ResourceList
	Platform   Platform
	ProviderID ProviderIDPattern
	Gates      Gates
	// AddressType is that under which a Node lists an address that the group gave it. If it is empty, the engine chooses.
	AddressType v1.NodeAddressType
	// Advertise is also for adopted Nodes.
	Advertise Advertise
	// MaxVolumes is too. It is 0 if there is no limit.
	MaxVolumes int
	// Storage is true if the simulated CSI driver runs. A Node then registers with its annotation, which saves the driver a write.
	Storage bool
	// Devices are for adopted Nodes too.
	Devices Devices
	// PodRange is set by the engine, once it has seen the cluster.
	PodRange PodRange
}

// Advertise is where all nodes say that their kubelet is. By default each has an address of its own, its name and port 10250.
type Advertise struct {
	IP       netip.Addr
	Hostname string
	Port     uint16
}

// KubeletPort returns the port of the kubelet's API.
func (s *Shape) KubeletPort() uint16 { return cmp.Or(s.Advertise.Port, 10250) }

// AddressOf returns the address that an existing Node is to have, if that is decided. One that somebody else gave it stays.
func (s *Shape) AddressOf(n *Node) netip.Addr {
	if n.Made != "" || n.SharesAddress {
		return cmp.Or(s.Advertise.IP, n.InternalIP)
	}
	return cmp.Or(n.InternalIP, s.Advertise.IP)
}

// Name returns the name of the group's Node with that index.
func (s *Shape) Name(index int) string { return s.Group + "-" + strconv.Itoa(index) }

// Index is the inverse of Name.
func (s *Shape) Index(name string) (int, bool) {
	index, err := strconv.Atoi(strings.TrimPrefix(name, s.Group+"-"))
	return index, err == nil && index >= 0 && s.Name(index) == name
}

// zoneOf returns the zone of one of the group's own Nodes, or "".
func (s *Shape) zoneOf(name string) string {
	zone := s.Labels[v1.LabelTopologyZone]
	if index, _ := s.Index(name); zone == "" && len(s.Zones) > 0 {
		return s.Zones[index%len(s.Zones)]
	}
	return zone
}

// Meta returns the labels and annotations of a Node that the group makes.
func (s *Shape) Meta(name string, owner Owner) metav1.ObjectMeta {
	labels := s.KubeletLabels(name, s.Labels)
	if zone := s.zoneOf(name); zone != "" {
		labels[v1.LabelTopologyZone] = zone
	}
	maps.Copy(labels, s.Labels)
	// fmt prints a map in the order of its keys.
	made := draw.Key(0).Of(fmt.Sprint(labels, s.Taints)).Uint64()
	annotations := s.Annotations(name, owner)
	annotations[AttachAnnotation] = "true"
	annotations[MadeAnnotation] = string(Made(strconv.FormatUint(made, 36)).withGiven(s.furtherTaints()))
	if s.Storage {
		annotations[NodeIDAnnotation] = NodeIDs(map[string]string{StorageDriver: NodeIDPrefix + name})
	}
	if s.Advertise.IP.IsValid() {
		annotations[SharedAddressAnnotation] = "true"
	}
	return metav1.ObjectMeta{Name: name, Labels: labels, Annotations: annotations}
}

// metricsPathAnnotation tells metrics-server what to ask a Node's kubelet for.
const metricsPathAnnotation = "metrics.k8s.io/resource-metrics-path"

// Annotations returns those that a process gives each Node that it runs.
func (s *Shape) Annotations(name string, owner Owner) map[string]string {
	annotations := map[string]string{OwnerAnnotation: owner.String(), NameAnnotation: name}
	if s.MaxVolumes > 0 {
		annotations[MaxVolumesAnnotation] = strconv.Itoa(s.MaxVolumes)
	}
	if devices := s.Devices.annotation(); devices != "" {
		annotations[DevicesAnnotation] = devices
	}
	if s.PodRange.Prefix.IsValid() {
		annotations[PodRangeAnnotation] = s.PodRange.String()
	}
	if s.Advertise.IP.IsValid() {
		// The nodes share an address, so the path must name one. It is the path that KWOK's Nodes have already.
		annotations[metricsPathAnnotation] = "/metrics/nodes/" + name + "/metrics/resource"
	}
	return annotations
}

// Facts are what a kubelet reports of its node.
type Facts struct {
	// NotReady is the message of the Ready condition, if that is false.
	NotReady string
	// Pressure is indexed like Node.Conditions.
	Pressure [Ready]bool
	BootID   string
	InUse    []v1.UniqueVolumeName
}

// UUID returns a made-up one.
func UUID(key draw.Key) string {
	a, b := key.N(0).Uint64(), key.N(1).Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>48&0xfff, b&(1<<48-1))
}

// DefaultCapacity returns the size of a node that is given none.
func DefaultCapacity() v1.ResourceList {
	return v1.ResourceList{
		v1.ResourceCPU:              resource.MustParse("32"),
		v1.ResourceMemory:           resource.MustParse("256Gi"),
		v1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
		v1.ResourcePods:             resource.MustParse("110"),
		"hugepages-1Gi":             resource.MustParse("0"),
		"hugepages-2Mi":             resource.MustParse("0"),
	}
}
