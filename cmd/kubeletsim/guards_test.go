package main_test

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestARefusedStartLeavesTheRunningSimulatorAlone(t *testing.T) {
	w := newWorld(t, "shared")
	first := w.run("--nodes=4")
	w.runPod("app", "shared-3")
	owner := w.node("shared-0").Annotations[ownerAnnotation]
	for _, how := range [][]string{nil, {"--shards=2", "--shard=0"}, {"--profile=wire"}} {
		w.Expect(w.refused(append([]string{"run", "--group=shared", "--nodes=2"}, how...)...)).To(says("shared-3", "--remove-nodes-with-pods", "--group"))
	}
	w.Expect(w.nodeNames(groupLabel + "=shared")).To(HaveLen(4))
	w.Expect(w.node("shared-0").Annotations).To(HaveKeyWithValue(ownerAnnotation, owner))
	w.Expect(first.Done()).NotTo(BeClosed())
}

func TestAPodThatToleratesEverythingWaitsBesideARealNode(t *testing.T) {
	w := newWorld(t, "stray")
	w.realNode("stray-real", nil)
	w.run("--nodes=1")
	w.createPod("backup", "", func(p *v1.Pod) { p.Spec.Tolerations = []v1.Toleration{{Operator: v1.TolerationOpExists}} })
	binding := &v1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "backup"}, Target: v1.ObjectReference{Kind: "Node", Name: "stray-0"}}
	w.Expect(w.pods.Bind(w.ctx, binding, metav1.CreateOptions{})).To(Succeed())
	w.Eventually(func() (*v1.EventList, error) {
		return w.cluster.Client.CoreV1().Events(w.name).List(w.ctx, metav1.ListOptions{})
	}).Should(HaveField("Items", ConsistOf(And(HaveField("Type", v1.EventTypeWarning), HaveField("Reason", "SimulatedNode")))))
	w.Expect(w.refused("doctor")).To(says("wildcard toleration has brought 1 pod (stray/backup)"))

	w.kubectl("", "patch", "pod/backup", "--type=json", `-p=[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "kubeletsim.dev/simulated", "operator": "Exists"}}]`)
	w.awaitPod("backup")
}

func TestCopiesInSeveralShardsGetAddressesOfTheirOwn(t *testing.T) {
	w := newWorld(t, "copies")
	start := func(shard, shards int) *testcluster.Process {
		return w.run("--nodes=4", "--manage-nodes-with-label-selector=copy-for=copies", fmt.Sprint("--shard=", shard), fmt.Sprint("--shards=", shards))
	}
	addresses := map[string]string{}
	have := func(who, address string) {
		w.Expect(addresses).NotTo(HaveKey(address), who)
		addresses[address] = who
	}
	runPods := func(prefix string, nodes ...string) {
		for i, node := range nodes {
			w.createPod(fmt.Sprint(prefix, i), node)
		}
		for i := range nodes {
			pod := w.awaitPod(fmt.Sprint(prefix, i))
			have(pod.Name, pod.Status.PodIP)
		}
	}
	whole := start(0, 1)
	runPods("before-", "copies-1", "copies-1", "copies-1", "copies-1")
	whole.Kill()
	start(0, 2)
	start(1, 2)

	nodes := []string{"copies-0", "copies-1"}
	for i := range 6 {
		node := w.node("copies-0")
		node.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprint("copy-", i), Labels: map[string]string{"copy-for": "copies"}, Annotations: node.Annotations}
		node.Spec.PodCIDR = "10.77.1.0/24"
		nodes = append(nodes, w.createNode(node, "autoscaler").Name)
	}
	for _, name := range nodes {
		w.Eventually(w.node).WithArguments(name).Should(HaveField("Status.Addresses", ContainElement(HaveField("Address", name))))
		have(name, w.node(name).Status.Addresses[0].Address)
	}
	runPods("after-", nodes...)
}

func TestStatusGoesByTheLeasesDuration(t *testing.T) {
	w := newWorld(t, "brief")
	simulator := w.run("--nodes=1", "--node-lease-duration-seconds=4")
	w.awaitRun("brief-0")
	simulator.Kill()
	w.Eventually(w.do).WithArguments("status", "--group=brief").Should(ContainSubstring("is silent"))
	w.Expect(w.do("status", "--group=brief", "-o=json")).To(MatchRegexp(`"leaseDurationSeconds": ?4\b`))
}
