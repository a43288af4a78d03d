package simplay

import (
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// AddDevices gives a group the default size and the scenarios' devices.
func AddDevices(c *engine.Config) {
	c.Shape.Capacity = nodespec.DefaultCapacity()
	c.Shape.Capacity[scenario.DeviceResource] = *resource.NewQuantity(scenario.DeviceCount, resource.DecimalSI)
	c.Shape.Devices = nodespec.Devices{
		Sets:    []nodespec.DeviceSet{{Driver: scenario.DeviceDriver, Name: "gadget", Count: scenario.DeviceCount}},
		Plugins: []v1.ResourceName{scenario.DeviceResource},
	}
}

// ClaimObject returns a claim as the group's first node reads it, with that node's devices and reserved for the consumers.
func ClaimObject(claim *resourcev1.ResourceClaim, consumers ...resourcev1.ResourceClaimConsumerReference) *podspec.Object {
	claim = scenario.ClaimOn(node, claim)
	claim.UID = "00000000-0000-4000-a000-000000000000"
	claim.Status.ReservedFor = consumers
	return podspec.ClaimObject(claim)
}

// reserveClaims does as the controller manager does for a pod that names its node.
func (p *player) reserveClaims(s scenario.Scenario) {
	for _, o := range s.Objects {
		if claim := o.ResourceClaim; claim != nil && claim.Status.Allocation != nil {
			pod := resourcev1.ResourceClaimConsumerReference{UID: p.Find(p.namespace, scenario.PodName).UID}
			p.SetObject(podspec.ResourceClaim, p.namespace, claim.Name, ClaimObject(claim, pod))
		}
	}
}
