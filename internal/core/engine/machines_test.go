package engine_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// newFaithfulSite starts a group with a kubelet's events and list of images, after change has had its say.
func newFaithfulSite(t *testing.T, nodes int, change func(*engine.Config)) *site {
	s := &site{Gomega: NewWithT(t)}
	group := simcluster.Group(nodes, profile.Faithful(), 0, func(message string) { s.log = append(s.log, message) })
	change(&group)
	s.Cluster = simcluster.New(simcluster.Config{Group: group, AdoptionLabel: "adopt"})
	s.Run(15 * time.Second)
	return s
}

func unchanged(*engine.Config) {}

// adopt makes a Node from its YAML, and gives the group time to run it.
func (s *site) adopt(text string) *v1.Node {
	node := &v1.Node{}
	s.Expect(yaml.UnmarshalStrict([]byte(text), node)).To(Succeed())
	if node.Labels == nil {
		node.Labels = map[string]string{}
	}
	node.Labels["adopt"] = "sim"
	s.CreateNode(node)
	s.Run(15 * time.Second)
	return node
}

// expectNoReports fails if a Node's status is written sooner than the periodic report can be due.
func (s *site) expectNoReports() {
	s.Request = func(r request.Request) simcluster.Fate {
		s.Expect(r).NotTo(BeAssignableToTypeOf(&request.NodeStatus{}))
		return simcluster.Answered
	}
	s.Run(time.Minute)
	s.Request = nil
}

func amounts(list v1.ResourceList) map[v1.ResourceName]string {
	texts := map[v1.ResourceName]string{}
	for name, q := range list {
		texts[name] = q.String()
	}
	return texts
}

const armNode = `
metadata: {name: arm}
status:
  capacity: {cpu: 8, memory: 16Gi, pods: 110, example.com/gpu: 8}
  allocatable: {cpu: 7, memory: 15Gi, pods: 110, example.com/gpu: 6}
  nodeInfo: {architecture: arm64, operatingSystem: linux, kubeletVersion: v1.35.0, osImage: MyOS, kernelVersion: 5.15.0-mine}
  declaredFeatures: [Mine]
  addresses: [{type: ExternalIP, address: 198.51.100.1}]
  images: [{names: ["example.com/model:v1", "example.com/model:stable"], sizeBytes: 9000000000}]`

func TestAnAdoptedNodeKeepsWhatItCameWith(t *testing.T) {
	s := newFaithfulSite(t, 0, unchanged)
	came := s.adopt(armNode)
	var pulled []string
	s.Event = func(e *v1.Event) {
		if e.Reason == "Pulling" {
			pulled = append(pulled, e.Message)
		}
	}
	for _, name := range []string{"before", "after"} {
		pod := &v1.Pod{Spec: v1.PodSpec{NodeName: "arm", Containers: []v1.Container{
			{Name: "model", Image: "example.com/model:v1"}, {Name: "other", Image: "example.com/" + name + ":v1"},
		}}}
		pod.Namespace = "default"
		pod.Name = name
		s.Expect(s.CreatePod(pod)).To(Succeed())
		s.Run(time.Minute)
		s.restart(unchanged)
	}

	node := s.Node("arm")
	s.Expect(node.Status.NodeInfo).To(And(
		HaveField("Architecture", "arm64"), HaveField("KubeletVersion", "v1.35.0"), HaveField("OSImage", "MyOS"), HaveField("KernelVersion", "5.15.0-mine")))
	s.Expect(node.Labels).To(HaveKeyWithValue(v1.LabelArchStable, "arm64"))
	s.Expect(node.Status.DeclaredFeatures).To(Equal([]string{"Mine"}))
	s.Expect(amounts(node.Status.Allocatable)).To(Equal(map[v1.ResourceName]string{
		"cpu": "7", "memory": "15Gi", "pods": "110", "example.com/gpu": "6", "ephemeral-storage": "1Ti",
	}))
	s.Expect(node.Status.Images).To(And(HaveLen(3), ContainElement(came.Status.Images[0])))
	s.Expect(pulled).To(ConsistOf(ContainSubstring("before"), ContainSubstring("after")))
}

func TestTheKubeletsFieldsAreRepaired(t *testing.T) {
	one := resource.MustParse("1")
	for what, spoil := range map[string]func(*v1.Node){
		"version":     func(n *v1.Node) { n.Status.NodeInfo.KubeletVersion = "v0.0.1" },
		"machine ID":  func(n *v1.Node) { n.Status.NodeInfo.MachineID = "other" },
		"system UUID": func(n *v1.Node) { n.Status.NodeInfo.SystemUUID = "other" },
		"all info":    func(n *v1.Node) { n.Status.NodeInfo = v1.NodeSystemInfo{} },
		"port":        func(n *v1.Node) { n.Status.DaemonEndpoints.KubeletEndpoint.Port = 1 },
		"features":    func(n *v1.Node) { n.Status.DeclaredFeatures = nil },
		"handlers":    func(n *v1.Node) { n.Status.RuntimeHandlers = nil },
		"capacity":    func(n *v1.Node) { n.Status.Capacity[v1.ResourceCPU] = one },
		"allocatable": func(n *v1.Node) { n.Status.Allocatable[v1.ResourceMemory] = one },
		"no pods":     func(n *v1.Node) { delete(n.Status.Capacity, v1.ResourcePods) },
		"address":     func(n *v1.Node) { n.Status.Addresses[0].Address = "192.0.2.9" },
		"no address":  func(n *v1.Node) { n.Status.Addresses = nil },
		"images":      func(n *v1.Node) { n.Status.Images = []v1.ContainerImage{{Names: []string{"other"}}} },
		"OS label":    func(n *v1.Node) { n.Labels[v1.LabelOSStable] = nodespec.Windows },
		"arch label":  func(n *v1.Node) { delete(n.Labels, v1.LabelArchStable) },
	} {
		t.Run(what, func(t *testing.T) {
			s := newFaithfulSite(t, 1, func(c *engine.Config) { c.Shape.Reserved = v1.ResourceList{v1.ResourceCPU: one} })
			s.adopt(armNode)
			shown := func(name string) string {
				node := s.Node(name).DeepCopy()
				node.Status.Conditions = nil
				text, err := yaml.Marshal([]any{node.Labels, node.Status})
				s.Expect(err).NotTo(HaveOccurred())
				return string(text)
			}
			for _, name := range []string{"sim-0", "arm"} {
				before := shown(name)
				s.EditNode(name, spoil)
				s.Expect(shown(name)).NotTo(Equal(before))
				s.Run(11 * time.Second)
				s.Expect(shown(name)).To(Equal(before))
			}
			s.expectNoReports()
		})
	}
}

func TestAllocatableFollowsAPatchedCapacity(t *testing.T) {
	const gpu, pages = v1.ResourceName("example.com/gpu"), v1.ResourceName("hugepages-64Ki")
	s := newFaithfulSite(t, 1, unchanged)
	s.adopt(armNode)
	for name, memory := range map[string]string{"sim-0": "255Gi", "arm": "14Gi"} {
		s.EditNode(name, func(n *v1.Node) {
			n.Status.Capacity[gpu] = resource.MustParse("2")
			n.Status.Capacity[pages] = resource.MustParse("1Gi")
		})
		s.Run(11 * time.Second)
		s.Expect(amounts(s.Node(name).Status.Allocatable)).To(And(
			HaveKeyWithValue(gpu, "2"), HaveKeyWithValue(pages, "1Gi"), HaveKeyWithValue(v1.ResourceMemory, memory)))
		s.EditNode(name, func(n *v1.Node) { delete(n.Status.Capacity, gpu) })
		s.Run(11 * time.Second)
		s.Expect(s.Node(name).Status.Allocatable).NotTo(HaveKey(gpu))
	}
}

func TestTheMakerOfABareNodeMayFillItIn(t *testing.T) {
	s := newFaithfulSite(t, 0, unchanged)
	s.adopt("metadata: {name: bare}")
	for _, cpus := range []string{"4", "5"} {
		s.EditNode("bare", func(n *v1.Node) {
			n.Status.Capacity = v1.ResourceList{v1.ResourceCPU: resource.MustParse(cpus)}
			n.Status.Allocatable = n.Status.Capacity
		})
		s.Run(11 * time.Second)
		s.Expect(amounts(s.Node("bare").Status.Allocatable)).To(And(HaveKeyWithValue(v1.ResourceCPU, "4"), HaveKeyWithValue(v1.ResourcePods, "110")))
	}
}

func TestAProviderIDLeavesTheAddressesToTheCloud(t *testing.T) {
	s := newFaithfulSite(t, 1, unchanged)
	s.restart(func(c *engine.Config) {
		c.Nodes = 2
		c.Shape.Zones = []string{"a", "b"}
		c.Shape.ProviderID = "cloud:///{zone}/{group}/{index}/{name}/i-{id}"
	})
	s.Expect(s.Node("sim-0").Spec.ProviderID).To(MatchRegexp(`^cloud:///a/sim/0/sim-0/i-[0-9a-f]{17}$`))
	s.Expect(s.Node("sim-1").Spec.ProviderID).To(HavePrefix("cloud:///b/sim/1/sim-1/i-"))

	clouds := []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "10.0.0.7"}, {Type: v1.NodeExternalIP, Address: "198.51.100.7"}}
	s.EditNode("sim-0", func(n *v1.Node) { n.Status.Addresses = clouds })
	s.Run(time.Minute)
	s.Expect(s.Node("sim-0").Status.Addresses).To(Equal(clouds))
}

func TestPodsKnowTheirHostByTheCloudsAddresses(t *testing.T) {
	s := newFaithfulSite(t, 1, func(c *engine.Config) {
		dualStack(c)
		c.Shape.ProviderID = "cloud://{name}"
	})
	s.addPod("plain", "sim-0", "")
	s.addPod("on-host", "sim-0", "hostNetwork: true,")
	s.Run(time.Minute)
	own := s.addressesOf("plain")
	s.Expect(own).To(HaveSuffix(" on 10.1.0.2 fd00:1::2"))

	// The cloud lists the other family first.
	s.EditNode("sim-0", func(n *v1.Node) {
		n.Status.Addresses = []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "2001:db8::7"}, {Type: v1.NodeInternalIP, Address: "192.0.2.7"}}
	})
	s.Run(time.Second)
	s.addPod("new-on-host", "sim-0", "hostNetwork: true,")
	for range 2 {
		s.Run(time.Minute)
		const host = " on 2001:db8::7 192.0.2.7"
		s.Expect(s.addressesOf("plain")).To(Equal(strings.TrimSuffix(own, " on 10.1.0.2 fd00:1::2") + host))
		s.Expect(s.addressesOf("on-host")).To(Equal("10.1.0.2 fd00:1::2" + host))
		s.Expect(s.addressesOf("new-on-host")).To(Equal("2001:db8::7 192.0.2.7" + host))
		s.restart(unchanged)
	}
}

func TestADeletedNodesKubeletFinishesItsPods(t *testing.T) {
	s := newFaithfulSite(t, 2, unchanged)
	s.addPod("first", "sim-0", "")
	s.addPod("last", "sim-0", "")
	s.Run(15 * time.Second)
	s.DeleteNode("sim-0")
	s.Run(time.Second)
	s.Request = func(r request.Request) simcluster.Fate {
		if renewal, ok := r.(*request.RenewLease); ok {
			s.Expect(renewal.Node).To(Equal("sim-1"))
		}
		return simcluster.Answered
	}
	s.Expect(s.Engine().Census()).To(And(HaveField("Nodes", 1), HaveField("Serving", 1), HaveField("Settling", 0)))
	for _, name := range []string{"first", "last"} {
		s.Relist()
		s.Run(10 * time.Minute)
		s.Expect(s.pod(name).Status.Phase).To(Equal(v1.PodRunning))
		s.DeletePod(s.pod(name), nil)
		s.Run(5 * time.Second)
		s.Expect(s.pod(name)).To(BeNil())
	}
	s.Expect(s.nodeNames()).To(Equal([]string{"sim-1"}))

	s.addPod("late", "sim-0", "")
	s.Run(time.Minute)
	s.Expect(s.pod("late").Status.Phase).To(Equal(v1.PodPending), "the node has ended with its last pod")
}

func TestNodeEventsCarryTheUIDOnceItIsKnown(t *testing.T) {
	s := newFaithfulSite(t, 0, unchanged)
	var withUID, without []string
	s.Event = func(e *v1.Event) {
		if e.InvolvedObject.UID == "" {
			without = append(without, e.Reason)
			return
		}
		s.Expect(e.InvolvedObject.UID).To(Equal(s.Node("sim-0").UID))
		withUID = append(withUID, e.Reason)
	}
	s.restart(func(c *engine.Config) { c.Nodes = 1 })
	s.Expect(withUID).To(Equal([]string{"NodeReady"}))
	s.Expect(without).To(ContainElements("Starting", "NodeAllocatableEnforced"))
}
