package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Devices are DRA devices that are alike, on each node of a group.
type Devices struct {
	// Driver is the name of the DRA driver that publishes them, such as gpu.example.com.
	Driver string `json:"driver"`
	// Count is how many each node has.
	Count *int `json:"count"`
	// Name starts their names. By default it is the first part of the driver's.
	Name string `json:"name,omitempty"`
	// Attributes are what claims select them by.
	Attributes map[string]Attribute `json:"attributes,omitempty"`
	// Capacity is what each one has, such as memory: 80Gi.
	Capacity map[string]Quantity `json:"capacity,omitempty"`
	// AllowMultipleAllocations lets several claims share one device's capacity.
	AllowMultipleAllocations bool `json:"allowMultipleAllocations,omitempty"`
}

// Attribute has one of its fields set, as in a ResourceSlice.
type Attribute struct {
	// String is any text.
	String Pattern `json:"string,omitempty"`
	// Int is a whole number.
	Int Pattern `json:"int,omitempty"`
	// Version is a semantic version, such as 9.0.0.
	Version Pattern `json:"version,omitempty"`
	// Bool is true or false.
	Bool *bool `json:"bool,omitempty"`
}

// Pattern is text in which {index} stands for a device's number, {index/N} for that divided by N, and {uuid} for its UUID.
type Pattern string

// resolveDevices gives the shape its devices. Those of plugins are also capacity.
func (g *Group) resolveDevices(f field, shape *nodespec.Shape) {
	counts, names := map[string]int{}, map[[2]string]bool{}
	for i, devices := range g.Devices {
		at := f.at("devices", i)
		set := devices.resolve(at)
		counts[set.Driver] += set.Count
		switch name := [2]string{set.Driver, set.Name}; {
		case names[name]:
			at.failf("the driver has devices named %s already; give these a name of their own", usertext.Quote(set.Name))
		case counts[set.Driver] > nodespec.MostDevices:
			at.failf("the driver would have %d devices on a node; give it at most %d", counts[set.Driver], nodespec.MostDevices)
		case set.Count > 0:
			names[name] = true
			shape.Devices.Sets = append(shape.Devices.Sets, set)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(g.DevicePlugins)) {
		at, name := f.at("devicePlugins", key), v1.ResourceName(key)
		if !nodespec.IsExtended(name) {
			at.failf("not the name of a device plugin's resource; write one that has a domain, such as example.com/fpga")
			continue
		}
		if _, twice := g.ExtendedResources[key]; twice {
			at.failf("it is among the extended resources too; leave it out there")
		}
		count := at.capacity(name, g.DevicePlugins[key])
		if count.Value() > nodespec.MostDevices {
			at.failf("a plugin cannot have %d devices on a node; give it at most %d, or make it an extended resource", count.Value(), nodespec.MostDevices)
		}
		shape.Capacity[name] = count
		shape.Devices.Plugins = append(shape.Devices.Plugins, name)
	}
}

func isDomain(name string, longest int) bool {
	return len(name) <= longest && len(validation.IsDNS1123Subdomain(name)) == 0
}

func (d *Devices) resolve(f field) nodespec.DeviceSet {
	first, _, _ := strings.Cut(d.Driver, ".")
	set := nodespec.DeviceSet{
		Driver: d.Driver, Name: cmp.Or(d.Name, first), AllowMultipleAllocations: d.AllowMultipleAllocations,
		Attributes: map[resourcev1.QualifiedName]nodespec.DeviceAttribute{}, Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{},
	}
	switch {
	case d.Driver == "":
		f.failf("the devices have no driver; add one, as in driver: gpu.example.com")
	case strings.Contains(d.Driver, "/"):
		f.at("driver").failf("%s names a resource, and no DRA driver; give it to --device-plugins or devicePlugins, or name a driver such as gpu.example.com", usertext.Quote(d.Driver))
	case !isDomain(d.Driver, resourcev1.DriverNameMaxLength):
		f.at("driver").failf("%s cannot name a driver; use up to %d lower-case letters and digits, with '-' or '.' between them", usertext.Quote(d.Driver), resourcev1.DriverNameMaxLength)
	case len(validation.IsDNS1123Label(nodespec.DeviceName(set.Name, nodespec.MostDevices))) > 0:
		f.at("name").failf("%s cannot start a device's name; use up to 58 lower-case letters and digits, with hyphens between them", usertext.Quote(set.Name))
	}
	if d.Count == nil {
		f.failf("the devices have no count; add one, as in count: 8")
	} else {
		set.Count = f.at("count").between(*d.Count, 0, nodespec.MostDevices)
	}
	if count, most := len(d.Attributes)+len(d.Capacity), resourcev1.ResourceSliceMaxAttributesAndCapacitiesPerDevice; count > most {
		f.failf("a device cannot have %d attributes and capacities; give it at most %d", count, most)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Attributes)) {
		at := f.at("attributes", key)
		set.Attributes[at.qualifiedName(key)] = d.Attributes[key].resolve(at, &set)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Capacity)) {
		at := f.at("capacity", key)
		amount, err := usertext.Quantity(strings.TrimSpace(string(d.Capacity[key])))
		if err != nil {
			at.failf("%v", err)
		} else if amount.Sign() < 0 {
			at.failf("it cannot be %s; give 0 or more", &amount)
		}
		// Nodes share the quantity, and only one that has its text cached is not written to when it is encoded.
		_ = amount.String()
		set.Capacity[at.qualifiedName(key)] = resourcev1.DeviceCapacity{Value: amount}
	}
	return set
}

// qualifiedName checks the name of an attribute or a capacity.
func (f field) qualifiedName(name string) resourcev1.QualifiedName {
	domain, id, qualified := strings.Cut(name, "/")
	if !qualified {
		id = name
	}
	if qualified && !isDomain(domain, resourcev1.DeviceMaxDomainLength) || len(id) > resourcev1.DeviceMaxIDLength || len(content.IsCIdentifier(id)) > 0 {
		f.failf("not a valid name; write up to %d letters, digits and '_', after an optional domain and slash, as in productName", resourcev1.DeviceMaxIDLength)
	}
	return resourcev1.QualifiedName(name)
}

func (a Attribute) resolve(f field, set *nodespec.DeviceSet) nodespec.DeviceAttribute {
	r := nodespec.DeviceAttribute{
		String: nodespec.DevicePattern(a.String), Int: nodespec.DevicePattern(a.Int), Version: nodespec.DevicePattern(a.Version), Bool: a.Bool,
	}
	given := slices.DeleteFunc([]bool{a.String != "", a.Int != "", a.Version != "", a.Bool != nil}, func(set bool) bool { return !set })
	if len(given) != 1 {
		f.failf("give exactly one of string, int, version and bool, as in {string: H100}")
		return r
	}
	// The last device has the longest numbers, and the first shows a leading zero.
	for _, index := range []int{0, max(set.Count-1, 0)} {
		text := cmp.Or(r.String, r.Int, r.Version).Fill("node", set, index)
		if cure := a.problemWith(text); cure != "" {
			f.failf("it cannot be %s; %s", usertext.Quote(text), cure)
			break
		}
	}
	return r
}

// problemWith returns the cure for a value that the API server would refuse, or that has a placeholder left in it.
func (a Attribute) problemWith(text string) string {
	_, notInt := strconv.ParseInt(text, 10, 64)
	semantic, notVersion := version.ParseSemantic(text)
	switch {
	case strings.ContainsAny(text, "{}"):
		return "the placeholders are {index}, {index/N} and {uuid}"
	case len(text) > resourcev1.DeviceAttributeMaxValueLength:
		return "shorten it to " + strconv.Itoa(resourcev1.DeviceAttributeMaxValueLength) + " bytes"
	case a.Int != "" && notInt != nil:
		return "write a whole number"
	case a.Version != "" && (notVersion != nil || semantic.String() != text):
		return "write a semantic version with three numbers, such as 9.0.0"
	default:
		return ""
	}
}

// resolveDevices returns which devices the churn is for.
func (c Churn) resolveDevices(f field) fault.Devices {
	devices := fault.Devices{Count: c.Devices, Of: c.Of}
	if c.Action != fault.DeviceFailure && devices != (fault.Devices{}) {
		f.failf("devices and of go only with the action %s; leave them out", fault.DeviceFailure)
	} else if err := devices.Check(); err != nil {
		f.failf("%v", err)
	}
	return devices
}
