package conformance

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// bootDelay is a setting of kubeletsim. A real kubelet is started that much later.
const bootDelay = 4 * time.Second

var bootDelayFlag = fmt.Sprint("--boot-delay=", bootDelay)

// retire takes the machine and its Node away, with the events about them.
func (r *machineRun) retire(ctx context.Context) {
	if local == nil {
		r.stopKubelet(ctx)
	}
	r.Expect(r.client.CoreV1().Nodes().Delete(ctx, r.name, metav1.DeleteOptions{})).To(Succeed())
	r.forgetNodeEvents(ctx)
}

func (r *machineRun) forgetNodeEvents(ctx context.Context) {
	events := r.client.CoreV1().Events(metav1.NamespaceDefault)
	r.Expect(events.DeleteCollection(ctx, metav1.DeleteOptions{}, kubeletEventsAbout("Node", r.name))).To(Succeed())
}

// bootGivenNode starts the kubelet when a simulated one's machine would have booted.
func (r *machineRun) bootGivenNode(ctx context.Context) {
	r.Expect(liveplay.Sleep(ctx, bootDelay)).To(Succeed())
	r.startKubelet(ctx)
}

// boot brings a retired machine back, which has to register.
func (r *machineRun) boot(ctx context.Context) {
	if local == nil {
		r.bootGivenNode(ctx)
		return
	}
	binary, err := testcluster.SimulatorBinary()
	r.Expect(err).NotTo(HaveOccurred())
	group := strings.TrimSuffix(r.name, "-0")
	output, err := exec.CommandContext(ctx, binary, "resize", "--kubeconfig", local.Kubeconfig(), "--group", group, "--nodes=2", "--timeout=1m").CombinedOutput()
	r.Expect(err).NotTo(HaveOccurred(), "%s", output)
}

// cameAfterBoot allows for the API's times, which are whole seconds.
func cameAfterBoot(began time.Time, at metav1.Time) bool {
	return !at.Time.Before(began.Add(bootDelay).Truncate(time.Second))
}

// nodeEventsUpToReady returns the reasons of the kubelet's events about the Node. Warnings are left out, since they tell of a real host.
func (r *machineRun) nodeEventsUpToReady(ctx context.Context) string {
	reasons := sets.New[string]()
	r.await(ctx, func() (bool, error) {
		list, err := r.client.CoreV1().Events(metav1.NamespaceDefault).List(ctx, kubeletEventsAbout("Node", r.name))
		if err != nil {
			return false, err
		}
		for _, e := range list.Items {
			if e.Type == v1.EventTypeNormal {
				reasons.Insert(e.Reason)
			}
		}
		return reasons.Has("NodeReady"), nil
	}).Should(BeTrue())
	return strings.Join(sets.List(reasons), ", ")
}

func conditionsOf(n *v1.Node) string {
	var words []string
	for _, c := range n.Status.Conditions {
		words = append(words, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason))
	}
	return strings.Join(words, ", ")
}

func readyCondition(n *v1.Node) v1.NodeCondition {
	for _, c := range n.Status.Conditions {
		if c.Type == v1.NodeReady {
			return c
		}
	}
	return v1.NodeCondition{}
}

// keysOf leaves out the simulator's marks, and what a CSI driver and the controller manager add in their own time.
func keysOf(labelsOrAnnotations map[string]string) string {
	return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(labelsOrAnnotations)), func(key string) bool {
		return strings.HasPrefix(key, "kubeletsim.dev/") || key == v1.LabelTopologyZone || key == nodeIDAnnotation || key == v1.ObjectTTLAnnotationKey
	}), ", ")
}

func playNodeRegistration(ctx context.Context, r *machineRun) {
	r.retire(ctx)
	w, err := r.client.CoreV1().Nodes().Watch(ctx, named(r.name))
	r.Expect(err).NotTo(HaveOccurred())
	defer w.Stop()
	r.bindPod(ctx, "early")
	began := time.Now()
	r.boot(ctx)

	versions := versionsUntil(r, w, func(n *v1.Node) bool { return isNodeReady(*n) })
	first := versions[0]
	r.facts["1. the Node is made after the boot"] = fmt.Sprint(cameAfterBoot(began, first.CreationTimestamp))
	r.facts["1. it has a provider ID"] = fmt.Sprint(first.Spec.ProviderID != "")
	r.facts["1. its labels"] = keysOf(first.Labels)
	r.facts["1. its annotations"] = keysOf(first.Annotations)
	r.facts["1. its conditions"] = conditionsOf(first)
	r.facts["1. it waits for its CSINode"] = fmt.Sprint(strings.Contains(readyCondition(first).Message, "CSINode is not yet initialized"))
	r.facts["2. its conditions"] = conditionsOf(versions[len(versions)-1])
	r.facts["2. its events"] = r.nodeEventsUpToReady(ctx)
	pod := r.awaitPod(ctx, "early", runsOrFailed)
	r.facts["3. the pod that was bound before"] = fmt.Sprintf("%s, started after the boot %t", outcomeOf(pod), cameAfterBoot(began, *pod.Status.StartTime))
}

func playNodeMadeByOther(ctx context.Context, r *machineRun) {
	r.retire(ctx)
	began := time.Now()
	made, err := r.client.CoreV1().Nodes().Create(ctx, parse[v1.Node](r, `
metadata: {name: %s, labels: {example.com/pool: spot}, annotations: {example.com/note: mine}}
spec: {providerID: "other://machine", taints: [{key: example.com/starting, effect: NoSchedule}]}
status: {conditions: [{type: example.com/Healthy, status: "True"}]}`, r.name), metav1.CreateOptions{})
	r.Expect(err).NotTo(HaveOccurred())
	r.bindPod(ctx, "early")
	if local == nil {
		r.bootGivenNode(ctx)
	}

	pod := r.awaitPod(ctx, "early", runsOrFailed)
	r.facts["the pod that was bound before"] = fmt.Sprintf("%s, started after the boot %t", outcomeOf(pod), cameAfterBoot(began, *pod.Status.StartTime))
	now := r.awaitNode(ctx, func(n *v1.Node) bool { return isNodeReady(*n) })
	r.facts["the Node is the same, and Ready after the boot"] = fmt.Sprint(now.UID == made.UID && cameAfterBoot(began, readyCondition(now).LastTransitionTime))
	r.facts["its provider ID"] = now.Spec.ProviderID
	r.facts["its labels"] = keysOf(now.Labels)
	r.facts["its annotations"] = keysOf(now.Annotations)
	r.facts["it keeps its taint"] = fmt.Sprint(slices.Contains(now.Spec.Taints, made.Spec.Taints[0]))
	slices.SortFunc(now.Status.Conditions, func(a, b v1.NodeCondition) int { return strings.Compare(string(a.Type), string(b.Type)) })
	r.facts["its conditions"] = conditionsOf(now)
	if local == nil {
		r.removePods(ctx)
		r.retire(ctx)
		r.startKubelet(ctx)
	}
}

func playNodeRuntimeDown(ctx context.Context, r *machineRun) {
	r.startPod(ctx, "old")
	r.forgetNodeEvents(ctx)
	r.Expect(r.control(ctx, "not-ready")).To(Succeed())
	down := r.awaitNode(ctx, func(n *v1.Node) bool { return !isNodeReady(*n) })
	r.facts["1. the conditions"] = conditionsOf(down)
	r.facts["1. the message"] = readyCondition(down).Message

	// The kubelet's loop takes one more piece of news before it looks at the runtime. Its housekeeping is that within 2 s.
	r.Expect(liveplay.Sleep(ctx, 4*time.Second)).To(Succeed())
	r.bindPod(ctx, "new")
	r.Expect(liveplay.Sleep(ctx, 6*time.Second)).To(Succeed())
	note := func(step string, holds func(*v1.Pod) bool) {
		for _, name := range []string{"old", "new"} {
			status := r.awaitPod(ctx, name, holds).Status
			fact := fmt.Sprintf("%s, has a start time %t", status.Phase, status.StartTime != nil)
			for _, c := range status.ContainerStatuses {
				fact += fmt.Sprintf(", container running %t after %d restarts", c.State.Running != nil, c.RestartCount)
			}
			r.facts[fmt.Sprintf("%s. the %s pod", step, name)] = fact
		}
	}
	note("1", anyPod)

	r.Expect(r.control(ctx, "heal")).To(Succeed())
	r.Expect(r.awaitReady(ctx)).To(Succeed())
	note("2", runsOrFailed)
	events := r.nodeEventsUpToReady(ctx)
	r.facts["2. an event told of NotReady"] = fmt.Sprint(strings.Contains(events, "NodeNotReady"))
}
