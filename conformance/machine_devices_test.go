package conformance

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

const podGroupAPI = "scheduling.k8s.io/v1beta1"

// podGroupFlags have an API server keep a pod's schedulingGroup. The other components need not know of it, and behave as by default.
var podGroupFlags = []string{"--feature-gates=GenericWorkload=true,DRAWorkloadResourceClaims=true", "--runtime-config=" + podGroupAPI + "=true"}

func hasDevices(n *v1.Node) bool {
	_, listed := n.Status.Capacity[scenario.DeviceResource]
	return listed
}

func askingFor(name v1.ResourceName, count int64) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.Spec.Containers[0].Resources.Limits = v1.ResourceList{name: *resource.NewQuantity(count, resource.DecimalSI)}
	}
}

func playNodeDevices(ctx context.Context, r *machineRun) {
	const dongles = "example.com/dongle"
	// noteChange waits until the allocatable amount is no longer from.
	noteChange := func(fact string, name v1.ResourceName, from int64) {
		status := r.awaitNode(ctx, func(n *v1.Node) bool { return n.Status.Allocatable.Name(name, "").Value() != from }).Status
		r.facts[fact] = fmt.Sprintf("capacity %d, allocatable %d", status.Capacity.Name(name, "").Value(), status.Allocatable.Name(name, "").Value())
	}
	noteChange("1. the plugin's devices", scenario.DeviceResource, 0)
	r.patchNode(ctx, `{"status": {"capacity": {"`+dongles+`": "1"}}}`, "status")
	r.Expect(r.control(ctx, "device-failure")).To(Succeed())
	noteChange("2. after one has failed", scenario.DeviceResource, scenario.DeviceCount)
	r.facts["2. a pod that asks for both"] = outcomeOf(r.startPod(ctx, "both", askingFor(scenario.DeviceResource, 2)))
	r.facts["2. a pod that asks for one"] = outcomeOf(r.startPod(ctx, "one", askingFor(scenario.DeviceResource, 1)))

	noteChange("3. a counted resource", dongles, 0)
	r.facts["3. its first pod"] = outcomeOf(r.startPod(ctx, "first", askingFor(dongles, 1)))
	r.facts["3. its second pod"] = outcomeOf(r.startPod(ctx, "second", askingFor(dongles, 1)))

	r.patchNode(ctx, `{"status": {"capacity": {"`+dongles+`": null}}}`, "status")
	r.Expect(r.control(ctx, "heal")).To(Succeed())
	noteChange("4. after the device has recovered", scenario.DeviceResource, scenario.DeviceCount-1)
	r.facts["4. a pod that asks for it"] = outcomeOf(r.startPod(ctx, "other", askingFor(scenario.DeviceResource, 1)))
}

func playNodeDRAResources(ctx context.Context, r *machineRun) {
	const explicit = "example.com/gadget"
	api := r.client.ResourceV1()
	create(ctx, r, api.DeviceClasses(), parse[resourcev1.DeviceClass](r, `
metadata: {name: %s}
spec: {extendedResourceName: %s, selectors: [{cel: {expression: 'device.driver == %q'}}]}`, r.namespace, explicit, scenario.DeviceDriver))
	create(ctx, r, api.ResourceSlices(), parse[resourcev1.ResourceSlice](r, `
metadata: {name: %s}
spec: {driver: %s, nodeName: %s, pool: {name: %[3]s, generation: 1, resourceSliceCount: 1}, devices: [{name: gadget-0}, {name: gadget-1}]}`,
		r.namespace, scenario.DeviceDriver, r.name))
	host := r.awaitNode(ctx, anyNode).Labels[v1.LabelHostname]
	scheduled := func(p *v1.Pod) {
		p.Spec.NodeName = ""
		p.Spec.NodeSelector = map[string]string{v1.LabelHostname: host}
		p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}}
	}
	for kind, name := range map[string]string{"explicit": explicit, "implicit": resourcev1.ResourceDeviceClassPrefix + r.namespace} {
		pod := r.startPod(ctx, kind, askingFor(v1.ResourceName(name), 1), scheduled)
		fact := fmt.Sprintf("%s, has the scheduler's claim %t", outcomeOf(pod), pod.Status.ExtendedResourceClaimStatus != nil)
		for _, c := range pod.Status.ContainerStatuses {
			fact += fmt.Sprintf(", is allocated %d, shows the health of %d", c.AllocatedResources.Name(v1.ResourceName(name), "").Value(), len(c.AllocatedResourcesStatus))
		}
		r.facts["a pod that asks by the "+kind+" name"] = fact
	}
}

func playNodePodGroup(ctx context.Context, r *machineRun) {
	claims := r.client.ResourceV1().ResourceClaims(r.namespace)
	claim := create(ctx, r, claims, parse[resourcev1.ResourceClaim](r, `
metadata: {name: shared}
spec: {devices: {requests: [{name: a, exactly: {deviceClassName: %s}}]}}`, scenario.DeviceDriver))
	claim.Status = *parse[resourcev1.ResourceClaimStatus](r, `
allocation: {devices: {results: [{request: a, driver: %s, pool: %s, device: gadget-0}]}}
reservedFor: [{apiGroup: scheduling.k8s.io, resource: podgroups, name: gang, uid: gang}]`, scenario.DeviceDriver, r.name)
	_, err := claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	inGroup := func(group string) func(*v1.Pod) {
		return func(p *v1.Pod) {
			p.Spec.SchedulingGroup = &v1.PodSchedulingGroup{PodGroupName: &group}
			p.Spec.ResourceClaims = []v1.PodResourceClaim{{Name: "gadget", ResourceClaimName: &claim.Name}}
			p.Spec.Containers[0].Resources.Claims = []v1.ResourceClaim{{Name: "gadget"}}
		}
	}
	r.facts["a pod of the group"] = outcomeOf(r.startPod(ctx, "member", inGroup("gang")))

	r.bindPod(ctx, "stranger", inGroup("other"))
	events := r.awaitEvents(ctx, "Pod", "stranger", "FailedPrepareDynamicResources")
	stranger := r.awaitPod(ctx, "stranger", anyPod)
	r.facts["a pod of another group"] = outcomeOf(stranger) + ", " + strings.NewReplacer(string(stranger.UID), "UID", string(claim.UID), "UID").Replace(events)
}
