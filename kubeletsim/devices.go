package kubeletsim

import (
	"strconv"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/config"
)

// Devices are DRA devices that are alike, on each node. The simulator keeps their ResourceSlices, and makes no DeviceClass.
type Devices struct {
	// Driver is the name of the DRA driver that publishes them, such as gpu.example.com.
	Driver string
	Count  int
	// Name starts their names. By default it is the first part of the driver's.
	Name       string
	Attributes map[string]Attribute
	// Capacity is what each one has, such as memory.
	Capacity v1.ResourceList
	// AllowMultipleAllocations lets several claims share one device's capacity.
	AllowMultipleAllocations bool
}

// Attribute has one of its fields set.
type Attribute struct {
	// In String, Int and Version, {index} stands for a device's number, {index/N} for that divided by N, and {uuid} for its UUID.
	String, Int, Version string
	Bool                 *bool
}

func (c Config) addDevices(g *config.Group) {
	for _, d := range c.Devices {
		devices := config.Devices{
			Driver: d.Driver, Count: &d.Count, Name: d.Name, AllowMultipleAllocations: d.AllowMultipleAllocations,
			Attributes: map[string]config.Attribute{}, Capacity: map[string]config.Quantity{},
		}
		for name, a := range d.Attributes {
			devices.Attributes[name] = config.Attribute{String: config.Pattern(a.String), Int: config.Pattern(a.Int), Version: config.Pattern(a.Version), Bool: a.Bool}
		}
		for name, amount := range d.Capacity {
			devices.Capacity[string(name)] = config.Quantity(amount.String())
		}
		g.Devices = append(g.Devices, devices)
	}
	g.DevicePlugins = map[string]config.Quantity{}
	for name, count := range c.DevicePlugins {
		g.DevicePlugins[string(name)] = config.Quantity(strconv.Itoa(count))
	}
}
