package engine_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// site is a cluster in which one simulator follows another, each with settings of its own.
type site struct {
	*simcluster.Cluster
	Gomega
	log, events []string
}

var simulated = v1.Taint{Key: nodespec.TaintKey, Effect: v1.TaintEffectNoSchedule}

// newSite starts a tainted group that adopts the Nodes with the label "adopt=sim".
func newSite(t *testing.T, nodes int) *site {
	s := &site{Gomega: NewWithT(t)}
	group := simcluster.Group(nodes, profile.Lean(), 0, func(message string) { s.log = append(s.log, message) })
	group.Shape.Taints = []v1.Taint{simulated}
	s.Cluster = simcluster.New(simcluster.Config{Group: group, AdoptionLabel: "adopt"})
	s.Event = func(e *v1.Event) {
		s.events = append(s.events, fmt.Sprint(e.InvolvedObject.Name, " ", e.Type, " ", e.Message))
	}
	s.Run(15 * time.Second)
	return s
}

func (s *site) restart(change func(*engine.Config)) {
	s.Reconfigure(change)
	s.StartProcess()
	s.Run(15 * time.Second)
}

// addPod makes a pod from the YAML of a part of its spec.
func (s *site) addPod(name, node, spec string, owners ...metav1.OwnerReference) {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, OwnerReferences: owners}}
	s.Expect(yaml.UnmarshalStrict([]byte("{containers: [{name: app, image: app}], "+spec+"}"), &pod.Spec)).To(Succeed())
	pod.Spec.NodeName = node
	s.Expect(s.CreatePod(pod)).To(Succeed())
}

// schedule is addPod with the condition that a binding sets.
func (s *site) schedule(name, spec string, owners ...metav1.OwnerReference) {
	s.Bind = true
	s.addPod(name, "sim-0", spec, owners...)
	s.Bind = false
}

func (s *site) pod(name string) *v1.Pod { return s.Find("default", name) }

func (s *site) nodeNames() (names []string) {
	for _, node := range s.Nodes() {
		names = append(names, node.Name)
	}
	return names
}

func (s *site) taints(node string) (list []string) {
	for _, t := range s.Node(node).Spec.Taints {
		list = append(list, t.ToString())
	}
	return list
}

func (s *site) addRealNode(name, podCIDR string) {
	s.CreateNode(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelOSStable: "linux", v1.LabelArchStable: "arm64", "disk": "ssd"}},
		Spec:       v1.NodeSpec{PodCIDR: podCIDR}, Status: v1.NodeStatus{NodeInfo: v1.NodeSystemInfo{BootID: "real"}},
	})
}

// clone copies a whole Node, as Cluster Autoscaler does, for a group to adopt.
func (s *site) clone(from, name, group string) {
	node := s.Node(from).DeepCopy()
	node.Name = name
	node.Labels["adopt"] = group
	s.CreateNode(node)
}

var daemonSet = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "agent", UID: "1", Controller: new(true)}

func TestSurplusWithPodsIsRefusedBeforeAnyWrite(t *testing.T) {
	for shard := range 2 {
		s := newSite(t, 12)
		s.addPod("agent", "sim-4", "", daemonSet)
		s.addPod("a", "sim-11", "")
		s.addPod("b", "sim-5", "")
		s.Run(time.Minute)
		lists := 0
		s.Request = func(r request.Request) simcluster.Fate {
			s.Expect(r).To(BeAssignableToTypeOf(&request.ListPods{}))
			lists++
			if lists%3 == 0 {
				return simcluster.Lost
			}
			return simcluster.Answered
		}
		s.restart(func(c *engine.Config) { c.Nodes, c.Shard, c.Shards = 3, shard, 2 })
		s.Run(time.Minute)
		s.Expect(s.Engine().Err()).To(MatchError(engine.ErrSurplusHasPods))
		s.Expect(s.Engine().Err().Error()).To(MatchRegexp(`on sim-5, sim-11\. .*--nodes 12.*--group.*--remove-nodes-with-pods`))

		s.Request = nil
		s.restart(func(c *engine.Config) { c.Shard, c.Shards, c.KeepSurplus = 0, 1, true })
		s.Expect(s.Engine().Census()).To(And(HaveField("Serving", 12), HaveField("Pods", 3)))

		s.restart(func(c *engine.Config) { c.KeepSurplus, c.RemoveNodesWithPods = false, true })
		s.Expect(s.nodeNames()).To(ConsistOf("sim-0", "sim-1", "sim-2"))
		s.Expect(s.log).To(And(HaveLen(9), ContainElement(MatchRegexp("Removing Node sim-11,.*: 1$"))))
	}
}

func TestSurplusThatGetsAPodLateIsKept(t *testing.T) {
	s := newSite(t, 4)
	s.addPod("agent", "sim-2", "", daemonSet)
	s.Request = func(r request.Request) simcluster.Fate {
		if removal, ok := r.(*request.RemoveNode); ok && removal.Name == "sim-3" && s.pod("late") == nil {
			s.addPod("late", "sim-3", "")
			return simcluster.Lost
		}
		return simcluster.Answered
	}
	s.restart(func(c *engine.Config) { c.Nodes = 2 })
	s.Expect(s.nodeNames()).To(ConsistOf("sim-0", "sim-1", "sim-3"))
	s.Expect(s.pod("late").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.log).To(ContainElement(HavePrefix("Keeping the surplus Node sim-3")))
}

const wildcard = "tolerations: [{operator: Exists}], "

func required(expression string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + expression + "]}}}"
}

func TestWhichPodsWaitBesideARealNode(t *testing.T) {
	s := newSite(t, 1)
	s.restart(func(c *engine.Config) { c.Shape.Labels = map[string]string{"disk": "ssd", "pool": "fake"} })
	s.addRealNode("real", "")
	for i, c := range []struct {
		spec  string
		waits bool
	}{
		{wildcard, true},
		{"tolerations: [{operator: Exists, effect: NoSchedule}]", true},
		{wildcard + "nodeSelector: {kubernetes.io/os: linux}", true},
		{wildcard + "nodeSelector: {kubernetes.io/arch: amd64}", true},
		{wildcard + "nodeSelector: {disk: ssd}", true},
		{wildcard + required("{matchExpressions: [{key: disk, operator: NotIn, values: [hdd]}]}"), true},
		{wildcard + required("{matchFields: [{key: metadata.name, operator: NotIn, values: [real]}]}"), true},
		{wildcard + required("{matchExpressions: [{key: pool, operator: Exists}]}, {matchExpressions: [{key: disk, operator: Exists}]}"), true},
		{"tolerations: [{operator: Exists}, {key: kubeletsim.dev/simulated, operator: Exists}]", false},
		{wildcard + "nodeSelector: {kubeletsim.dev/group: sim}", false},
		{wildcard + "nodeSelector: {pool: fake}", false},
		{wildcard + "nodeSelector: {kubernetes.io/hostname: sim-0}", false},
		{wildcard + required("{matchFields: [{key: metadata.name, operator: In, values: [sim-0]}]}"), false},
	} {
		name := fmt.Sprint("pod-", i)
		s.schedule(name, c.spec)
		s.Run(15 * time.Second)
		s.Expect(s.pod(name).Status.ContainerStatuses == nil).To(Equal(c.waits), c.spec)
	}
	s.schedule("agent", wildcard, daemonSet)
	s.addPod("named", "sim-0", wildcard)
	s.Run(15 * time.Second)
	s.Expect([]*v1.Pod{s.pod("agent"), s.pod("named")}).To(HaveEach(HaveField("Status.Phase", v1.PodRunning)))
}

func TestLifeOfAPodThatWaits(t *testing.T) {
	s := newSite(t, 1)
	s.schedule("early", wildcard)
	s.Run(15 * time.Second)
	s.addRealNode("real", "")
	for _, name := range []string{"cured", "deleted", "left"} {
		s.schedule(name, wildcard+"restartPolicy: Never")
	}
	s.Run(time.Hour)
	s.restart(func(*engine.Config) {})
	s.SetFaults("sim-0", fault.Fault{Kind: fault.Reboot})
	s.Run(5 * time.Minute)
	s.Expect(s.pod("early").Status.ContainerStatuses[0].Ready).To(BeTrue())
	s.Expect(s.pod("cured").Status).To(And(HaveField("Phase", v1.PodPending), HaveField("StartTime", BeNil())))
	s.Expect(s.events).To(ContainElement(And(HavePrefix("cured Warning"), HaveSuffix(nodespec.StrayCure))))

	cure := `{"spec": {"tolerations": [{"operator": "Exists"}, {"key": "kubeletsim.dev/simulated", "operator": "Exists"}]}}`
	s.Expect(s.PatchPod(s.pod("cured"), []byte(cure))).To(Succeed())
	s.Pod = func(_, after *v1.Pod) {
		if after != nil && after.Name == "deleted" {
			s.Expect(after.Status.Phase).To(BeElementOf(v1.PodPending, v1.PodFailed))
		}
	}
	s.DeletePod(s.pod("deleted"), nil)
	s.Run(5 * time.Second)
	s.Expect(s.pod("cured").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.pod("deleted")).To(BeNil())
	s.Expect(s.pod("left").Status.Phase).To(Equal(v1.PodPending))

	s.DeleteNode("real")
	s.Run(2 * time.Minute)
	s.Expect(s.pod("left").Status.Phase).To(Equal(v1.PodSucceeded))
}

func TestEachTaintIsGivenOnce(t *testing.T) {
	s := newSite(t, 1)
	starting := v1.Taint{Key: "starting", Effect: v1.TaintEffectNoExecute}
	with := func(taints ...v1.Taint) { s.restart(func(c *engine.Config) { c.Shape.Taints = taints }) }
	with(starting)
	s.Expect(s.taints("sim-0")).To(ConsistOf("starting:NoExecute"))
	s.EditNode("sim-0", func(n *v1.Node) { n.Spec.Taints = nil })

	s.restart(func(c *engine.Config) { c.Shape.Labels = map[string]string{"team": "a"} })
	s.Expect(s.Node("sim-0").Labels).To(HaveKeyWithValue("team", "a"))
	with()
	with(starting, v1.Taint{Key: "tier", Value: "a", Effect: v1.TaintEffectNoSchedule})
	starting.Value = "again"
	with(starting, v1.Taint{Key: "tier", Value: "b", Effect: v1.TaintEffectNoSchedule}, simulated)
	s.Expect(s.taints("sim-0")).To(ConsistOf("tier=b:NoSchedule", simulated.ToString()))
}

func TestAGroupStaysTaintedOrNotUnlessTheUserSays(t *testing.T) {
	for _, had := range [][]v1.Taint{nil, {simulated}} {
		s := newSite(t, 2)
		s.restart(func(c *engine.Config) { c.Shape.Taints = had })
		s.restart(func(c *engine.Config) {
			c.Nodes, c.KeepTaint = 3, true
			c.Shape.Labels = map[string]string{"team": "a"}
			c.Shape.Taints = nodespec.WithSimulatedTaint(nil, had == nil)
		})
		s.DeleteNode("sim-1")
		s.CreateNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "sim-1"}})
		s.Run(15 * time.Second)
		s.Expect(s.Engine().Census().Serving).To(Equal(3))
		s.Expect(s.Nodes()).To(HaveEach(HaveField("Spec.Taints", HaveLen(len(had)))))
	}
}

// unbind leaves only the marks that the first release wrote.
func unbind(n *v1.Node) {
	delete(n.Annotations, nodespec.NameAnnotation)
	delete(n.Annotations, nodespec.PodRangeAnnotation)
	n.Annotations[nodespec.MadeAnnotation], _, _ = strings.Cut(n.Annotations[nodespec.MadeAnnotation], ";")
}

func TestStoredNodesAreTakenBack(t *testing.T) {
	s := newSite(t, 1)
	s.addPod("app", "sim-0", "")
	s.Run(time.Minute)
	s.KillProcess()
	s.EditNode("sim-0", unbind)
	node, pod := s.Node("sim-0"), s.pod("app")
	s.restart(func(c *engine.Config) {
		c.Shape.Taints = []v1.Taint{{Key: "was-removed", Effect: v1.TaintEffectNoExecute}, simulated}
	})
	s.Expect(s.Engine().Census().Serving).To(Equal(1))
	s.Expect(s.Node("sim-0")).To(And(HaveField("Spec", node.Spec), HaveField("Status.NodeInfo", node.Status.NodeInfo), HaveField("Status.Addresses", node.Status.Addresses)))
	s.Expect(s.pod("app")).To(Equal(pod))
}

func TestMarksSayNothingAboutACopy(t *testing.T) {
	for name, change := range map[string]func(*v1.Node){
		"whole":          func(*v1.Node) {},
		"stored":         unbind,
		"without status": func(n *v1.Node) { n.Status = v1.NodeStatus{} },
		"status alone":   func(n *v1.Node) { n.Annotations = nil },
		"another group":  func(n *v1.Node) { n.Annotations[nodespec.OwnerAnnotation] = "other/1/a" },
		"being deleted":  func(n *v1.Node) { n.Annotations[nodespec.OwnerAnnotation] = "sim/99/" + nodespec.Deleter },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			s.EditNode("sim-0", func(n *v1.Node) { n.Status.Images = []v1.ContainerImage{{Names: []string{"app"}}} })
			s.SetFaults("sim-0", fault.Fault{Kind: fault.Stop})
			s.Run(2 * time.Minute)
			node := s.Node("sim-0").DeepCopy()
			node.Name, node.Labels["adopt"] = "sim-7", "sim"
			change(node)
			s.CreateNode(node)
			s.addPod("app", "sim-7", "")
			s.Run(15 * time.Second)
			s.Expect(s.Engine().Err()).NotTo(HaveOccurred())
			s.restart(func(*engine.Config) {})

			original, clone := nodespec.Convert(s.Node("sim-0"), nil), nodespec.Convert(s.Node("sim-7"), nil)
			s.Expect(clone.IsReady()).To(BeTrue())
			s.Expect(*clone).To(And(HaveField("Made", BeEmpty()), HaveField("Fault", ""), HaveField("Images", BeEmpty()), HaveField("Owner", original.Owner)))
			s.Expect(clone.BootID).NotTo(Equal(original.BootID))
			s.Expect(clone.InternalIP).NotTo(Equal(original.InternalIP))
			s.Expect(clone.Addresses).To(ConsistOf(HaveField("Type", v1.NodeInternalIP), HaveField("Address", "sim-7")))
			s.Expect(s.pod("app").Status.Phase).To(Equal(v1.PodRunning))
		})
	}
}

func TestPodsFollowTheirNodesAddress(t *testing.T) {
	s := newSite(t, 1)
	s.addPod("app", "sim-0", "")
	s.addPod("agent", "sim-0", "hostNetwork: true")
	s.Run(time.Minute)
	s.restart(func(c *engine.Config) { c.Shape.Advertise.IP = netip.MustParseAddr("192.0.2.1") })
	s.Expect(s.pod("app").Status.HostIP).To(Equal("192.0.2.1"))
	s.Expect(s.pod("agent").Status.PodIP).To(Equal("192.0.2.1"))
}

// Groups and shards take turns here, so each finds what the others have left.
func TestNoAddressIsGivenOutTwice(t *testing.T) {
	ranges := []string{"", "10.7.0.0/28", "10.7.0.0/28", "10.7.0.8/29", "10.7.0.0/24", "10.8.0.0/27", "240.0.0.0/4"}
	groups := []string{"sim", "other"}
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		s := newSite(t, 2)
		s.addRealNode("real", "10.7.0.16/28")
		for step := range 60 {
			name := fmt.Sprint("x", step)
			nodes := slices.DeleteFunc(s.Nodes(), func(n *v1.Node) bool { return n.Name == "real" })
			switch some := nodes[r.IntN(len(nodes))].Name; r.IntN(8) {
			case 0:
				s.clone(some, name, groups[r.IntN(2)])
			case 1:
				s.CreateNode(&v1.Node{
					ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"adopt": groups[r.IntN(2)]}},
					Spec:       v1.NodeSpec{PodCIDR: ranges[r.IntN(len(ranges))]},
					Status:     v1.NodeStatus{Addresses: []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: fmt.Sprint("10.7.0.", 2+r.IntN(3))}}},
				})
			case 2:
				s.Reconfigure(func(c *engine.Config) {
					c.Shape.Group = groups[r.IntN(2)]
					c.Shards = 1 + r.IntN(2)
					c.Shard = r.IntN(c.Shards)
					c.PodRange, _ = netip.ParsePrefix(ranges[r.IntN(len(ranges)-1)])
					c.PodRangeOverflows = true
				})
				s.StartProcess()
			case 3:
				if strings.HasPrefix(some, "x") && r.IntN(2) == 0 {
					s.DeleteNode(some)
				}
			default:
				s.addPod(name, some, "")
			}
			s.Run(5 * time.Second)
		}
		for _, group := range groups {
			s.restart(func(c *engine.Config) { c.Shape.Group, c.Shard, c.Shards = group, 0, 1 })
		}

		holders := map[string]string{}
		have := func(who, address string) {
			s.Expect(holders).NotTo(HaveKey(address), "seed %d: the address of %s", seed, who)
			s.Expect(netip.MustParsePrefix("10.7.0.16/28").Contains(netip.MustParseAddr(address))).To(BeFalse(), "seed %d: %s has %s", seed, who, address)
			holders[address] = who
		}
		for _, node := range s.Nodes() {
			if node.Name != "real" {
				have(node.Name, node.Status.Addresses[0].Address)
			}
		}
		for _, pod := range s.Pods() {
			// A pod may lack an address only if its Node is gone, or has a range that its own pods can fill.
			if node := s.Node(pod.Spec.NodeName); pod.Status.PodIP != "" || node != nil && node.Spec.PodCIDR != "10.7.0.8/29" {
				have(pod.Name, pod.Status.PodIP)
			}
		}
	}
}
