package kubelet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/simplay"
)

const gpu, dongle = "nvidia.com/gpu", "example.com/dongle"

// withDevices gives a group the scenarios' devices, four GPUs by their well-known name, and one dongle that is only counted.
func withDevices(c *engine.Config) {
	simplay.AddDevices(c)
	for name, count := range map[v1.ResourceName]int64{gpu: 4, dongle: 1} {
		c.Shape.Capacity[name] = *resource.NewQuantity(count, resource.DecimalSI)
	}
}

func newClusterWithDevices(t *testing.T, seed int64) *simcluster.Cluster {
	group := simcluster.Group(1, profile.Faithful(), seed, func(warning string) { t.Error(warning) })
	withDevices(&group)
	c := simcluster.New(simcluster.Config{Group: group, AdoptionLabel: "adopt"})
	c.Run(15 * time.Second)
	return c
}

func newDeviceStory(t *testing.T) *story {
	s := newStory(t, profile.Faithful())
	hooks := s.Hooks
	s.Cluster = newClusterWithDevices(t, 0)
	s.Hooks = hooks
	return s
}

// devices returns "ID=HEALTH" of each device that a pod shows.
func (s *story) devices(name string) (shown []string) {
	for _, c := range s.pod(name).Status.ContainerStatuses {
		for _, status := range c.AllocatedResourcesStatus {
			for _, device := range status.Resources {
				shown = append(shown, fmt.Sprintf("%s=%s", device.ResourceID, device.Health))
			}
		}
	}
	return shown
}

func (s *story) failDevices(count int, of string) {
	s.SetFaults(node, fault.Fault{Kind: fault.DeviceFailure, Devices: fault.Devices{Count: count, Of: of}})
	s.Run(2 * time.Second)
}

// offer returns "ALLOCATABLE/CAPACITY".
func (s *story) offer(nodeName string, name v1.ResourceName) string {
	status := &s.Node(nodeName).Status
	return fmt.Sprintf("%d/%d", podspec.ValueOf(status.Allocatable, name), podspec.ValueOf(status.Capacity, name))
}

func gpus(count int) string { return asking(fmt.Sprintf("limits: {%s: %d}", gpu, count)) }

func TestOnlyAPluginsResourceIsDevices(t *testing.T) {
	s := newDeviceStory(t)
	s.start("first", gpus(4))
	s.start("second", gpus(1))
	s.Expect(s.verdict("second")).To(HavePrefix("Failed UnexpectedAdmissionError"))

	s.start("counted", asking("limits: {"+dongle+": 1}"))
	s.start("surplus", asking("limits: {"+dongle+": 1}"))
	s.Expect(s.devices("counted")).To(BeEmpty())
	s.Expect(s.verdict("surplus")).To(HavePrefix("Failed OutOf" + dongle))

	s.DeletePod(s.pod("first"), new(int64(1)))
	s.Run(10 * time.Second)
	s.start("third", gpus(1))
	s.Expect(s.devices("third")).To(Equal([]string{"gpu-0=Healthy"}))
}

func TestUnhealthyDevicesLeaveAllocatableAndGoToNoPod(t *testing.T) {
	s := newDeviceStory(t)
	s.start("old", gpus(1))
	s.failDevices(2, gpu)
	s.Expect([]string{s.offer(node, gpu), s.offer(node, scenario.DeviceResource), s.offer(node, dongle)}).To(Equal([]string{"2/4", "2/2", "1/1"}))
	s.Expect(s.devices("old")).To(Equal([]string{"gpu-0=Unhealthy"}))

	// Three devices are in use where two are allocatable, and the kubelet does not mind.
	s.start("new", gpus(2))
	s.Expect(s.devices("new")).To(Equal([]string{"gpu-2=Healthy", "gpu-3=Healthy"}))
	s.start("late", gpus(1))
	s.Expect(s.verdict("late")).To(ContainSubstring("Requested: 1, Available: 0"))

	s.failDevices(100, "")
	s.Expect([]string{s.offer(node, gpu), s.offer(node, scenario.DeviceResource), s.offer(node, dongle)}).To(Equal([]string{"0/4", "0/2", "1/1"}))
	s.start("none", gpus(1))
	s.Expect(s.verdict("none")).To(ContainSubstring("no healthy devices present"))

	s.inflict()
	s.Run(2 * time.Second)
	s.Expect(s.offer(node, gpu)).To(Equal("4/4"))
	s.Expect(s.devices("old")).To(Equal([]string{"gpu-0=Healthy"}))
}

func TestAnAdoptedNodesDevicesFailAndRecoverAcrossARestart(t *testing.T) {
	s := newDeviceStory(t)
	size := v1.ResourceList{gpu: resource.MustParse("8")}
	s.CreateNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: map[string]string{"adopt": "sim"}}, Status: v1.NodeStatus{Capacity: size, Allocatable: size}})
	s.Run(15 * time.Second)
	s.SetFaults("theirs", fault.Fault{Kind: fault.DeviceFailure, Devices: fault.Devices{Count: 3}})
	s.Run(2 * time.Second)
	s.Expect(s.offer("theirs", gpu)).To(Equal("5/8"))

	s.StartProcess()
	s.Run(15 * time.Second)
	s.Expect(s.offer("theirs", gpu)).To(Equal("5/8"))
	s.SetFaults("theirs")
	s.Run(2 * time.Second)
	s.Expect(s.offer("theirs", gpu)).To(Equal("8/8"))
}

// claim makes one that is allocated a device, and reserved for a consumer if there is one.
func (s *story) claim(name, driver string, consumers ...resourcev1.ResourceClaimConsumerReference) {
	results := []resourcev1.DeviceRequestAllocationResult{{Request: "r/sub", Driver: driver, Device: "gadget-0"}}
	allocation := &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{Results: results}}
	s.SetObject(podspec.ResourceClaim, v1.NamespaceDefault, name, simplay.ClaimObject(&resourcev1.ResourceClaim{Status: resourcev1.ResourceClaimStatus{Allocation: allocation}}, consumers...))
}

func claiming(name string) string {
	return "resourceClaims: [{name: c, resourceClaimName: " + name + "}], " + asking("claims: [{name: c, request: r}]")
}

var podGroup = resourcev1.ResourceClaimConsumerReference{APIGroup: "scheduling.k8s.io", Resource: "podgroups", Name: "gang", UID: "group"}

const inPodGroup = "schedulingGroup: {podGroupName: gang}, "

func TestAPodWaitsUntilItsClaimIsReservedForItOrItsGroup(t *testing.T) {
	s := newDeviceStory(t)
	s.claim("shared", "theirs.example.com", podGroup)
	s.start("member", inPodGroup+claiming("shared"))
	s.start("stranger", "schedulingGroup: {podGroupName: other}, "+claiming("shared"))
	s.Expect(s.devices("member")).To(Equal([]string{"theirs.example.com/sim-0/gadget-0=Unknown"}))
	s.Run(2 * time.Minute)
	s.Expect(s.ready("stranger")).To(BeFalse())
	s.Expect(s.events).To(ContainElement(HavePrefix("stranger FailedPrepareDynamicResources")))

	s.claim("shared", "theirs.example.com", resourcev1.ResourceClaimConsumerReference{UID: s.pod("stranger").UID})
	s.Run(95 * time.Second)
	s.Expect(s.ready("stranger")).To(BeTrue())
}

func TestAResourceThatDRABacksIsNotCounted(t *testing.T) {
	s := newDeviceStory(t)
	const implicit = "deviceclass.resource.kubernetes.io/widget"
	s.start("unbacked", asking("limits: {"+implicit+": 1}"))
	s.Expect(s.verdict("unbacked")).To(HavePrefix("Failed OutOf" + implicit))
	for name, backed := range map[string]string{"implicit": implicit, "explicit": gpu} {
		pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: v1.NamespaceDefault, Name: name}}
		s.Expect(yaml.UnmarshalStrict([]byte("{"+asking("limits: {"+backed+": 5}")+"}"), &pod.Spec)).To(Succeed())
		s.Expect(s.CreatePod(pod)).To(Succeed())
		// The scheduler writes this, and then binds the pod.
		s.Expect(s.PatchPod(s.pod(name), fmt.Appendf(nil, `{"spec": {"nodeName": %q}, "status": {"extendedResourceClaimStatus":
			{"resourceClaimName": "made", "requestMappings": [{"containerName": "app", "resourceName": %q, "requestName": "r"}]}}}`, node, backed))).To(Succeed())
		s.Run(3 * time.Second)
		s.Expect(s.ready(name)).To(BeTrue(), s.verdict(name))
		s.Expect(s.devices(name)).To(BeEmpty())
	}
}

func TestARestartOfTheSimulatorKeepsEachPodsDevices(t *testing.T) {
	s := newDeviceStory(t)
	s.claim("one", scenario.DeviceDriver, podGroup)
	s.start("claimer", inPodGroup+claiming("one"))
	s.start("gone", gpus(1))
	s.start("kept", "initContainers: [{name: side, image: registry.k8s.io/pause:3.10.2, restartPolicy: Always, resources: {limits: {"+gpu+": 1}}}], "+gpus(1))
	s.DeletePod(s.pod("gone"), new(int64(1)))
	s.Run(2 * time.Minute)

	s.forget()
	s.StartProcess()
	s.Run(2 * time.Minute)
	s.Expect(s.writes).To(BeEmpty())
	s.start("too-many", gpus(3))
	s.Expect(s.verdict("too-many")).To(ContainSubstring("Requested: 3, Available: 2"))

	s.failDevices(2, "")
	s.Expect(s.devices("kept")).To(Equal([]string{"gpu-1=Unhealthy"}))
	s.Expect(s.devices("claimer")).To(Equal([]string{"gadget.example.com/sim-0/gadget-0=Unhealthy"}))
}

func TestSlicesGoBeforeReadyAndBeforeAFaultIsAcknowledged(t *testing.T) {
	s := newDeviceStory(t)
	var order []string
	fate := simcluster.Answered
	s.Request = func(r request.Request) simcluster.Fate {
		if publication, ok := r.(*request.PublishSlices); ok {
			order = append(order, fmt.Sprint("slices less ", publication.Faults.Unhealthy(scenario.DeviceDriver)))
			return fate
		}
		if r.Lane() == request.Nodes {
			order = append(order, strings.TrimPrefix(fmt.Sprintf("%T", r), "*request."))
		}
		return simcluster.Answered
	}
	s.CreateNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "theirs", Labels: map[string]string{"adopt": "sim"}}})
	s.Run(5 * time.Second)
	s.Expect(order).To(Equal([]string{"MarkNode", "slices less 0", "NodeStatus"}))

	order = nil
	s.failDevices(2, scenario.DeviceDriver)
	s.Expect(order).To(Equal([]string{"slices less 2", "MarkNode"}))

	// A driver that is cut off publishes when it is back.
	order = nil
	s.inflict(fault.Partition)
	s.Run(time.Second)
	s.Expect(order).To(Equal([]string{"MarkNode"}))

	// A server that fails the slices holds up no answer, and is asked again.
	order, fate = nil, simcluster.Lost
	s.inflict()
	fate = simcluster.Answered
	s.Run(time.Minute)
	s.Expect(slices.DeleteFunc(order, func(r string) bool { return r == "NodeStatus" })).To(Equal([]string{"slices less 0", "MarkNode", "slices less 0"}))
}

func TestChurnFailsOnlyDevicesThatANodeHas(t *testing.T) {
	s := newDeviceStory(t)
	struck := func(of string) bool {
		s.Reconfigure(func(c *engine.Config) {
			c.Churn = []kubelet.Churn{{Kind: fault.DeviceFailure, PerNodeHour: 60, For: time.Minute, Devices: fault.Devices{Count: 3, Of: of}}}
		})
		s.StartProcess()
		return s.RunUntil(time.Hour, func() bool { return s.node().Fault != "" })
	}
	s.Expect(struck("amd.com/gpu")).To(BeFalse())
	s.Expect(struck(gpu)).To(BeTrue())
	s.Run(2 * time.Second)
	s.Expect(s.offer(node, gpu)).To(Equal("1/4"))
}

func TestNoDeviceIsSharedOrGivenOutUnhealthy(t *testing.T) {
	s := newDeviceStory(t)
	r := rand.New(rand.NewPCG(1, 0))
	admitted := 0
	for turn := range 400 {
		switch pods := s.Pods(); r.IntN(8) {
		case 0:
			s.failDevices(1+r.IntN(2), gpu)
		case 1:
			s.inflict()
		case 2:
			s.StartProcess()
			s.Run(time.Second)
		case 3, 4, 5:
			if len(pods) > 0 {
				s.DeletePod(pods[r.IntN(len(pods))], new(int64(1)))
			}
		default:
			name := fmt.Sprint("p", turn)
			s.start(name, gpus(1+r.IntN(2)))
			s.Expect(s.devices(name)).NotTo(ContainElement(HaveSuffix("Unhealthy")))
			admitted += min(len(s.devices(name)), 1)
		}
		var inUse []string
		for _, pod := range s.Pods() {
			if pod.Status.Phase == v1.PodRunning && pod.DeletionTimestamp == nil {
				inUse = append(inUse, s.devices(pod.Name)...)
			}
		}
		slices.Sort(inUse)
		s.Expect(slices.Compact(slices.Clone(inUse))).To(Equal(inUse), "turn %d", turn)
	}
	s.Expect(admitted).To(BeNumerically(">", 20))
}
