package dra

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// Pool returns the slices in which one driver publishes a node's healthy devices, at their first generation.
// A device keeps to its slice, and so a slice whose devices have all failed is empty.
func Pool(shape *nodespec.Shape, driver string, r *request.PublishSlices) (pool []*resourcev1.ResourceSlice) {
	var devices []resourcev1.Device
	for i := range shape.Devices.Sets {
		set := &shape.Devices.Sets[i]
		for index := 0; index < set.Count && set.Driver == driver; index++ {
			devices = append(devices, device(r.Node, set, index))
		}
	}
	unhealthy := r.Faults.Unhealthy(driver)
	parts := slices.Collect(slices.Chunk(devices, resourcev1.ResourceSliceMaxDevices))
	for i, part := range parts {
		failed := min(unhealthy, len(part))
		unhealthy -= failed
		owners := apiclient.OwnedBy(r.Node, r.NodeUID)
		owners[0].Controller = new(true)
		pool = append(pool, &resourcev1.ResourceSlice{
			ObjectMeta: metav1.ObjectMeta{Name: sliceName(r.Node, driver, i), Labels: map[string]string{nodespec.GroupLabel: shape.Group}, OwnerReferences: owners},
			Spec: resourcev1.ResourceSliceSpec{
				Driver: driver, NodeName: &r.Node, Devices: part[failed:],
				Pool: resourcev1.ResourcePool{Name: r.Node, Generation: 1, ResourceSliceCount: int64(len(parts))},
			},
		})
	}
	return pool
}

// sliceName is the same in every process, and unlike any name that a person gives a slice.
func sliceName(node, driver string, index int) string {
	suffix := fmt.Sprintf("-%08x", uint32(draw.Key(0).Of(node).Of(driver).N(uint64(index)).Uint64()))
	name := node + "-" + driver
	name = name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix))]
	return strings.TrimRight(name, ".-") + suffix
}

func device(node string, set *nodespec.DeviceSet, index int) resourcev1.Device {
	d := resourcev1.Device{
		Name: nodespec.DeviceName(set.Name, index), Capacity: set.Capacity,
		Attributes: make(map[resourcev1.QualifiedName]resourcev1.DeviceAttribute, len(set.Attributes)),
	}
	if set.AllowMultipleAllocations {
		d.AllowMultipleAllocations = new(true)
	}
	for name, in := range set.Attributes {
		out := resourcev1.DeviceAttribute{BoolValue: in.Bool}
		switch {
		case in.String != "":
			out.StringValue = new(in.String.Fill(node, set, index))
		case in.Version != "":
			out.VersionValue = new(in.Version.Fill(node, set, index))
		case in.Int != "":
			number, _ := strconv.ParseInt(in.Int.Fill(node, set, index), 10, 64) // The configuration was checked.
			out.IntValue = &number
		}
		d.Attributes[name] = out
	}
	return d
}

// class returns the DeviceClass of all of a driver's devices.
func class(driver string) *resourcev1.DeviceClass {
	selector := resourcev1.DeviceSelector{CEL: &resourcev1.CELDeviceSelector{Expression: fmt.Sprintf("device.driver == %q", driver)}}
	return &resourcev1.DeviceClass{ObjectMeta: metav1.ObjectMeta{Name: driver}, Spec: resourcev1.DeviceClassSpec{Selectors: []resourcev1.DeviceSelector{selector}}}
}
