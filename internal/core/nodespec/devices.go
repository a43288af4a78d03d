package nodespec

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// DevicesAnnotation lists, with commas between them, the DRA drivers and the device plugins' resources that
// the group has given a Node. Commands read it, and it tells a later process that there are slices to remove.
const DevicesAnnotation = "kubeletsim.dev/devices"

// MostDevices bounds the devices of one driver or plugin on a node. A pod's status lists each one that it has.
const MostDevices = 1024

// Devices are those of each node of a group.
type Devices struct {
	// Sets are what DRA drivers publish.
	Sets []DeviceSet
	// Plugins are the resources that device plugins serve, beside the well-known ones. The capacity says how many.
	Plugins []v1.ResourceName
}

// DeviceSet is a number of DRA devices that are alike.
type DeviceSet struct {
	Driver string
	// Name starts the devices' names.
	Name                     string
	Count                    int
	AllowMultipleAllocations bool
	Attributes               map[resourcev1.QualifiedName]DeviceAttribute
	Capacity                 map[resourcev1.QualifiedName]resourcev1.DeviceCapacity
}

// DeviceAttribute has one of its fields set.
type DeviceAttribute struct {
	String, Int, Version DevicePattern
	Bool                 *bool
}

// DevicePattern is text in which {index} stands for a device's number, {index/N} for that divided by N, and {uuid} for its UUID.
type DevicePattern string

var placeholder = regexp.MustCompile(`\{(uuid|index(/[1-9][0-9]{0,3})?)\}`)

// Fill returns the text for the device of a set that has that index on a node.
func (p DevicePattern) Fill(node string, set *DeviceSet, index int) string {
	return placeholder.ReplaceAllStringFunc(string(p), func(word string) string {
		if word == "{uuid}" {
			return UUID(draw.Key(0).Of(node).Of(set.Driver).Of(set.Name).N(uint64(index)))
		}
		_, divisor, _ := strings.Cut(strings.Trim(word, "{}"), "/")
		by, _ := strconv.Atoi(divisor) // It is 0 if there is none.
		return strconv.Itoa(index / max(by, 1))
	})
}

// DeviceName returns the name of a device, for a DeviceSet's Name or a plugin's PluginPrefix.
func DeviceName(prefix string, index int) string { return prefix + "-" + strconv.Itoa(index) }

// DeviceIndex is the inverse of DeviceName.
func DeviceIndex(prefix, name string) (int, bool) {
	index, err := strconv.Atoi(strings.TrimPrefix(name, prefix+"-"))
	return index, err == nil && index >= 0 && DeviceName(prefix, index) == name
}

// PluginPrefix returns what the IDs of a plugin's devices start with.
func PluginPrefix(name v1.ResourceName) string { return path.Base(string(name)) }

// Drivers returns the names of the DRA drivers.
func (d *Devices) Drivers() (drivers []string) {
	for _, set := range d.Sets {
		if !slices.Contains(drivers, set.Driver) {
			drivers = append(drivers, set.Driver)
		}
	}
	return drivers
}

// Rank returns a device's place among all those of its driver. Devices fail in that order.
func (d *Devices) Rank(driver, device string) (rank int, found bool) {
	for _, set := range d.Sets {
		if set.Driver != driver {
			continue
		}
		if index, ok := DeviceIndex(set.Name, device); ok && index < set.Count {
			return rank + index, true
		}
		rank += set.Count
	}
	return 0, false
}

// annotation returns the value of DevicesAnnotation.
func (d *Devices) annotation() string {
	names := d.Drivers()
	for _, name := range d.Plugins {
		names = append(names, string(name))
	}
	return strings.Join(names, ",")
}

// wellKnownPlugins are the patterns of the resources that real nodes have only from a device plugin.
var wellKnownPlugins = []string{
	"nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/mig-*", "amd.com/gpu", "gpu.intel.com/i915", "gpu.intel.com/xe",
	"habana.ai/gaudi", "google.com/tpu", "aws.amazon.com/neuron*", "vpc.amazonaws.com/efa", "huawei.com/Ascend*", "rdma/*",
}

// PluginDevices returns how many devices a plugin has of a resource on a Node. It is false for a resource that is only counted.
func (s *Shape) PluginDevices(node *Node, name v1.ResourceName) (count int, served bool) {
	wellKnown := func(pattern string) bool {
		match, _ := path.Match(pattern, string(name)) // The patterns are valid.
		return match
	}
	if !IsExtended(name) || !slices.Contains(s.Devices.Plugins, name) && !slices.ContainsFunc(wellKnownPlugins, wellKnown) {
		return 0, false
	}
	amount, listed := podspec.Find(node.Allocatable, name)
	capacity, differs := node.Capacity[name]
	given, isGiven := s.Capacity[name]
	switch {
	case differs:
		amount = capacity.Value()
	case listed:
	case isGiven:
		// The Node gets it with the first report.
		amount = given.Value()
	default:
		return 0, false
	}
	return int(amount), amount <= MostDevices
}

// subtractUnhealthy lowers each plugin's resource to its healthy devices.
// It mirrors GetCapacity in pkg/kubelet/cm/devicemanager/manager.go.
func (m *Machine) subtractUnhealthy(allocatable []podspec.Amount, n *Node) {
	for i, a := range allocatable {
		unhealthy := m.Faults.Unhealthy(string(a.Name))
		if count, served := m.shape.PluginDevices(n, a.Name); served && unhealthy > 0 {
			allocatable[i].Value = min(a.Value, int64(max(count-unhealthy, 0)))
		}
	}
}

// Recovered returns the resources that a device failure has lowered on the Node, as they are without it.
func (n *Node) Recovered() v1.ResourceList {
	seen, _ := fault.Parse(n.FaultSeen) // What makes no sense was never in force.
	recovered := v1.ResourceList{}
	for name, capacity := range n.Capacity {
		if seen.Unhealthy(string(name)) > 0 && n.HasDevices(string(name)) {
			recovered[name] = capacity
		}
	}
	return recovered
}

// Drivers returns the DRA drivers whose slices a simulator publishes for the Node. Only a resource has a slash in its name.
func (n *Node) Drivers() []string {
	return slices.DeleteFunc(strings.Split(n.Devices, ","), func(name string) bool { return name == "" || strings.Contains(name, "/") })
}

// DeviceKinds returns the DRA drivers of a Node, and the resources of its device plugins.
func (n *Node) DeviceKinds() []string {
	var given Shape
	for name := range strings.SplitSeq(n.Devices, ",") {
		given.Devices.Plugins = append(given.Devices.Plugins, v1.ResourceName(name))
	}
	kinds := n.Drivers()
	for _, a := range n.Allocatable {
		if count, served := given.PluginDevices(n, a.Name); served && count > 0 {
			kinds = append(kinds, string(a.Name))
		}
	}
	return kinds
}

// HasDevices reports whether a Node has devices of a kind, or for "" of any.
func (n *Node) HasDevices(kind string) bool {
	return slices.ContainsFunc(n.DeviceKinds(), func(has string) bool { return kind == "" || has == kind })
}
