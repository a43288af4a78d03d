package scenario

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// The devices of a node on which a scenario with [Scenario.Devices] is played.
const (
	// DeviceResource is a device plugin's.
	DeviceResource = "example.com/widget"
	// DeviceDriver is a DRA driver, with the devices gadget-0 and so on in a pool of the node's name.
	DeviceDriver = "gadget.example.com"
	// DeviceCount is how many devices each has.
	DeviceCount = 2
)

// ClaimOn returns a scenario's claim, with the devices that it is allocated taken from the pool of that node.
func ClaimOn(node string, claim *resourcev1.ResourceClaim) *resourcev1.ResourceClaim {
	claim = claim.DeepCopy()
	if allocation := claim.Status.Allocation; allocation != nil {
		for i := range allocation.Devices.Results {
			allocation.Devices.Results[i].Pool = node
		}
	}
	return claim
}

// devicesSummary gives the health of a container's devices. Their IDs and their order belong to one node and run.
func devicesSummary(statuses []v1.ResourceStatus) (words []string) {
	for _, status := range statuses {
		var health []string
		for _, device := range status.Resources {
			health = append(health, string(device.Health))
		}
		slices.Sort(health)
		words = append(words, string(status.Name)+"="+strings.Join(health, ","))
	}
	slices.Sort(words)
	return words
}
