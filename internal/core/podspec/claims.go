package podspec

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Claim is what a kubelet needs of a ResourceClaim.
type Claim struct {
	UID types.UID
	// ReservedFor lists its consumers.
	ReservedFor []resourcev1.ResourceClaimConsumerReference
	Devices     []ClaimedDevice
}

// ClaimedDevice is one device that a claim was allocated.
type ClaimedDevice struct {
	// Request names the request that it answers, without any subrequest.
	Request string
	// ID is DRIVER/POOL/DEVICE, as a kubelet names a device that has no CDI name.
	ID v1.ResourceID
}

// ClaimObject returns the answer about a ResourceClaim.
func ClaimObject(in *resourcev1.ResourceClaim) *Object {
	claim := &Claim{UID: in.UID, ReservedFor: in.Status.ReservedFor}
	if allocation := in.Status.Allocation; allocation != nil {
		for _, result := range allocation.Devices.Results {
			request, _, _ := strings.Cut(result.Request, "/")
			claim.Devices = append(claim.Devices, ClaimedDevice{request, v1.ResourceID(result.Driver + "/" + result.Pool + "/" + result.Device)})
		}
	}
	return &Object{Claim: claim}
}

// IsReservedFor reports whether a pod may use the claim, by itself or as one of a PodGroup.
// It mirrors IsReservedForPod in staging/src/k8s.io/dynamic-resource-allocation/resourceclaim/resourceclaim.go.
func (c *Claim) IsReservedFor(pod *Pod) bool {
	group := pod.Template.Spec.SchedulingGroup
	return slices.ContainsFunc(c.ReservedFor, func(consumer resourcev1.ResourceClaimConsumerReference) bool {
		isGroup := consumer.APIGroup == schedulingv1.GroupName && consumer.Resource == "podgroups"
		return consumer.UID == pod.UID || isGroup && group != nil && group.PodGroupName != nil && consumer.Name == *group.PodGroupName
	})
}

// backedByDRA returns the extended resources for which the scheduler has made the pod a claim.
func backedByDRA(in *v1.Pod) (names []v1.ResourceName) {
	if claim := in.Status.ExtendedResourceClaimStatus; claim != nil {
		for _, mapping := range claim.RequestMappings {
			names = append(names, v1.ResourceName(mapping.ResourceName))
		}
	}
	return names
}
