package main_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (w *world) expectUntouched(nodes ...*v1.Node) {
	w.t.Helper()
	for _, node := range nodes {
		w.Expect(w.node(node.Name)).To(Equal(node))
		w.Expect(w.lease(node.Name)).To(BeNil())
	}
}

func TestManageAllNodesSparesStrangers(t *testing.T) {
	w := newWorldAlone(t, "every")
	real := w.realNode("every-real", nil)
	// It has lost its managed fields, as in a restored backup.
	restored := w.createNode(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "every-restored"}, Status: real.Status}, "velero")
	theirs := w.bareNode("every-theirs", nil, map[string]string{ownerAnnotation: "theirs/1/abc"})
	w.bareNode("every-early", nil, nil)
	var pods []*v1.Pod
	for _, node := range []*v1.Node{real, restored, theirs} {
		pods = append(pods, w.createPod(node.Name, node.Name))
	}

	simulator := w.run("--manage-all-nodes")
	for i := range 2 {
		w.patchNode(real.Name, fmt.Sprintf(`{"metadata":{"labels":{"turn":"%d"}}}`, i))
	}
	real = w.node(real.Name)
	w.Expect(real.Annotations).To(BeEmpty())
	w.bareNode("every-late", nil, nil)
	w.awaitRun("every-early")
	w.awaitRun("every-late")
	w.runPod("app", "every-late")
	w.Expect(w.do("delete", "--group=every")).To(ContainSubstring("removed 0 nodes, and released 2 adopted nodes"))
	w.Expect(simulator.Wait(patience)).To(BeZero())

	w.expectUntouched(real, restored, theirs)
	for _, pod := range pods {
		w.Expect(w.pod(pod.Name)).To(Equal(pod))
		w.Expect(strings.Count(simulator.Output(), "Leaving Node "+pod.Spec.NodeName+" ")).To(Equal(1))
	}
}

func TestManageFlags(t *testing.T) {
	t.Parallel()
	for name, flag := range map[string]string{
		"single":     "--manage-single-node=single-yes",
		"label":      "--manage-nodes-with-label-selector=pool=label",
		"annotation": "--manage-nodes-with-annotation-selector=pool=annotation",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, name)
			simulator := w.run(flag)
			// Each has the right mark in the wrong place, or in both.
			mark := map[string]string{"pool": name}
			labels, annotations := mark, mark
			if name == "label" {
				labels = nil
			} else {
				annotations = nil
			}
			other := w.bareNode(name+"-no", labels, annotations)
			w.createPod("early", name+"-yes")
			w.bareNode(name+"-yes", mark, mark)
			w.awaitRun(name + "-yes")
			w.awaitPod("early")
			w.expectUntouched(other)
			w.Expect(simulator.Output()).NotTo(ContainSubstring(other.Name))
			w.Expect(w.nodeNames(groupLabel + "=" + name)).To(ConsistOf(name + "-yes"))

			w.Expect(w.nodes.Delete(w.ctx, name+"-yes", metav1.DeleteOptions{})).To(Succeed())
			w.Eventually(w.lease).WithArguments(name + "-yes").Should(BeNil())
		})
	}
}

func TestAdoptedNodeKeepsWhatItsMakerGaveIt(t *testing.T) {
	w := newWorld(t, "keep")
	size := func(cpu string) v1.ResourceList {
		return v1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse("8Gi"), "example.com/gpu": resource.MustParse("2")}
	}
	foreign := v1.NodeCondition{Type: "KernelDeadlock", Status: v1.ConditionFalse, Reason: "KernelHasNoDeadlock"}
	made := w.createNode(&v1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "keep-me", Labels: map[string]string{v1.LabelArchStable: "arm64", "pool": "a"}, Annotations: map[string]string{"a": "b"}},
		Spec:       v1.NodeSpec{PodCIDR: "10.77.0.0/24", Taints: []v1.Taint{{Key: "dedicated", Value: "x", Effect: v1.TaintEffectNoSchedule}}},
		Status:     v1.NodeStatus{Capacity: size("4"), Allocatable: size("3500m"), Conditions: []v1.NodeCondition{foreign}},
	}, "autoscaler")
	w.run("--manage-single-node=keep-me", "--cpu=64", "--node-labels=pool=b")
	w.Expect(w.runPod("app", "keep-me").Status.PodIP).To(HavePrefix("10.77.0."))
	boot := w.bootID("keep-me")
	w.do("fault", "reboot", "keep-me")
	w.Eventually(w.bootID).WithArguments("keep-me").ShouldNot(Equal(boot))

	node := w.node("keep-me")
	w.Expect(node.Spec).To(Equal(made.Spec))
	for name := range size("0") {
		w.Expect(node.Status.Capacity[name]).To(Equal(made.Status.Capacity[name]))
		w.Expect(node.Status.Allocatable[name]).To(Equal(made.Status.Allocatable[name]))
	}
	w.Expect(node.Status.Allocatable.Pods().Value()).To(BeEquivalentTo(110), "what it lacked")
	w.Expect(node.Labels).To(And(HaveKeyWithValue("pool", "a"), HaveKeyWithValue(v1.LabelArchStable, "arm64"), HaveKeyWithValue(v1.LabelHostname, "keep-me")))
	w.Expect(node.Labels["beta.kubernetes.io/arch"]).To(Equal("arm64"))
	w.Expect(node.Annotations).To(HaveKeyWithValue("a", "b"))
	w.Expect(node.Status.Conditions).To(ContainElement(foreign))
}

func TestNamesThatAreTaken(t *testing.T) {
	w := newWorld(t, "taken")
	real, bare := w.realNode("taken-0", nil), w.bareNode("taken-1", nil, nil)
	w.Expect(w.refused("run", "--group=taken", "--nodes=2")).To(ContainSubstring("choose another group name"))
	simulator := w.run("--nodes=3")
	w.awaitRun("taken-2")
	w.Expect(w.do("delete", "--group=taken")).To(Equal("Deleted group taken: removed 1 node.\n"))
	w.expectUntouched(real, bare)
	w.Expect(strings.Count(simulator.Output(), "Leaving Node")).To(Equal(2))
}

func TestNewerProcessEndsTheOlder(t *testing.T) {
	w := newWorld(t, "twice")
	older := w.run("--nodes=2")
	before := w.runPod("app", "twice-0")
	newer := w.run("--nodes=2")
	w.Expect(older.Wait(patience)).To(Equal(1))
	w.Expect(older.Output()).To(ContainSubstring("a newer process has taken over this group"))

	// One that was frozen all the while does not fight either.
	newer.Signal(syscall.SIGSTOP)
	newest := w.run("--nodes=2")
	newer.Signal(syscall.SIGCONT)
	w.Expect(newer.Wait(patience)).To(Equal(1))
	w.runPod("next", "twice-1")
	w.Expect(w.pod("app")).To(Equal(before))
	w.Expect(newest.Done()).NotTo(BeClosed())
}

func TestNodeDeletedAndMadeAgain(t *testing.T) {
	w := newWorld(t, "again")
	simulator := w.run("--nodes=2")
	w.awaitRun("again-0")
	w.awaitRun("again-1")
	for _, name := range []string{"again-0", "again-1"} {
		w.Expect(w.nodes.Delete(w.ctx, name, metav1.DeleteOptions{})).To(Succeed())
	}
	w.bareNode("again-0", nil, nil)
	w.awaitRun("again-0")
	w.Expect(w.node("again-0").Spec.Taints).To(ContainElement(HaveField("Key", "kubeletsim.dev/simulated")))
	w.runPod("app", "again-0")
	w.Eventually(w.lease).WithArguments("again-1").Should(BeNil())
	w.Consistently(func() []any { return []any{w.node("again-1"), w.lease("again-1")} }, leasePeriod).Should(HaveEach(BeNil()))

	simulator.Kill()
	w.run("--nodes=2")
	w.awaitRun("again-1")
}

func TestFewerNodes(t *testing.T) {
	w := newWorld(t, "few")
	w.bareNode("few-7", nil, nil)
	first := w.run("--nodes=4", "--manage-single-node=few-7")
	w.createPod("surplus", "few-3")
	kept := w.runPod("kept", "few-1")
	w.awaitRun("few-3")
	first.Signal(syscall.SIGTERM)
	w.Expect(first.Wait(patience)).To(BeZero())

	second := w.run("--nodes=2", "--remove-nodes-with-pods")
	w.Eventually(w.nodeNames).WithArguments(groupLabel + "=few").Should(ConsistOf("few-0", "few-1", "few-7"))
	w.Eventually(func() []any { return []any{w.pod("surplus"), w.lease("few-2"), w.lease("few-3")} }).Should(HaveEach(BeNil()))
	w.Expect(w.pod("kept")).To(Equal(kept))
	w.Eventually(second.Output).Should(says("Removing Node few-2", "Removing Node few-3"))
}

func TestDeleteGroup(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"running", "killed", "frozen"} {
		t.Run(state, func(t *testing.T) {
			w := newWorld(t, "del-"+state)
			own, guest, neighbour := w.name+"-0", w.name+"-guest", w.name+"-x"
			w.bareNode(guest, nil, nil)
			w.run("--group", neighbour, "--nodes=1", "--profile=lean")
			simulator := w.run("--nodes=3", "--manage-single-node", guest)
			w.createPod("plain", own)
			w.createPod("held", own, func(pod *v1.Pod) { pod.Finalizers = []string{"example.com/hold"} })
			w.createPod("ending", guest, sleeps("1000"))
			w.createPod("staying", guest)
			w.createPod("neighbour", neighbour+"-0")
			for _, pod := range []string{"plain", "held", "ending", "staying", "neighbour"} {
				w.awaitPod(pod)
			}
			w.do("fault", "memory-pressure", w.name+"-1")
			w.Expect(w.pods.Delete(w.ctx, "ending", metav1.DeleteOptions{GracePeriodSeconds: new(int64(600))})).To(Succeed())
			switch state {
			case "killed":
				simulator.Kill()
			case "frozen":
				simulator.Signal(syscall.SIGSTOP)
			}

			w.Expect(w.do("delete", "--group", w.name)).To(And(ContainSubstring("removed 3 nodes, and released 1 adopted node"), ContainSubstring("keep 1 pod ")))
			if state == "frozen" {
				simulator.Signal(syscall.SIGCONT)
			}
			if state != "killed" {
				w.Expect(simulator.Wait(patience)).To(BeZero())
				w.Expect(simulator.Output()).To(ContainSubstring("the group has been deleted"))
			}
			w.Expect(w.nodeNames(groupLabel + "=" + w.name)).To(BeEmpty())
			w.Expect([]any{w.node(own), w.pod("plain"), w.pod("ending")}).To(HaveEach(BeNil()))
			// A thawed process may send one overdue heartbeat; the garbage collector sees to that Lease.
			if state != "frozen" {
				w.Expect([]any{w.lease(own), w.lease(w.name + "-1"), w.lease(w.name + "-2"), w.lease(guest)}).To(HaveEach(BeNil()))
			}
			w.Expect(w.pod("held")).To(And(HaveField("Status.Phase", v1.PodFailed), HaveField("DeletionGracePeriodSeconds", HaveValue(BeZero()))))
			w.Expect(w.node(guest).Annotations).To(HaveKeyWithValue(ownerAnnotation, "released"))
			w.Expect(w.pod("neighbour").DeletionTimestamp).To(BeNil())
			w.Expect(w.refused("delete", "--group", w.name)).To(ContainSubstring("there is no group"))

			// Any group may have the released Node.
			w.run("--group", w.name+"-heir", "--manage-single-node", guest)
			w.awaitRun(guest)
			w.Expect(w.pods.Delete(w.ctx, "staying", metav1.DeleteOptions{})).To(Succeed())
			w.Eventually(w.pod).WithArguments("staying").Should(BeNil())
		})
	}
}

func TestDeleteWhileNodesRegister(t *testing.T) {
	w := newWorld(t, "haste")
	simulator := cluster.Kubeletsim(t, "run", "--group=haste", "--nodes=100", "--profile=lean")
	w.Eventually(w.node).WithArguments("haste-0").WithPolling(20 * time.Millisecond).ShouldNot(BeNil())
	w.do("delete", "--group=haste")
	w.Expect(simulator.Wait(patience)).To(BeZero())
	w.Expect(w.nodeNames(groupLabel + "=haste")).To(BeEmpty())
}
