package kubelet_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

const stage = ".stage.kwok.x-k8s.io"

// create makes a pod from the YAML of its metadata and its spec.
func (s *story) create(name, metadata, spec string) {
	pod := &v1.Pod{}
	s.Expect(yaml.UnmarshalStrict([]byte("{metadata: {"+metadata+"}, spec: {"+spec+"}}"), pod)).To(Succeed())
	pod.Namespace, pod.Name, pod.Spec.NodeName = v1.NamespaceDefault, name, node
	s.Expect(s.CreatePod(pod)).To(Succeed())
}

func (s *story) takes(done func() bool) time.Duration {
	began := s.Now()
	s.Expect(s.RunUntil(10*time.Minute, done)).To(BeTrue())
	return s.Now().Sub(began)
}

func about(d time.Duration) OmegaMatcher { return BeNumerically("~", d, time.Second) }

func TestKWOKDelays(t *testing.T) {
	s := newStory(t, profile.Lean())
	delay := func(name, value string) string { return name + stage + "/delay: " + value + ", " }
	s.create("job", "annotations: {"+delay("pod-create", "3s")+delay("pod-init-container-running", "4s")+delay("pod-init-container-completed", "10s")+
		delay("pod-ready", "20s")+delay("pod-complete", "1m")+"}",
		"restartPolicy: Never, initContainers: [{name: i, image: i}], containers: [{name: a, image: a}, {name: b, image: b}]")
	s.Expect(s.takes(func() bool { return s.ready("job") })).To(about(37 * time.Second))
	s.Expect(s.takes(func() bool { return s.pod("job").Status.Phase == v1.PodSucceeded })).To(about(time.Minute))

	s.create("server", "annotations: {"+delay("pod-ready", "1h")+"pod-ready"+stage+"/jitter-delay: 5s, "+delay("pod-complete", "1s")+delay("pod-delete", "9s")+"}", pause)
	s.Expect(s.takes(func() bool { return s.ready("server") })).To(about(5*time.Second), "the jitter caps the delay")
	s.Run(time.Minute)
	s.Expect(s.pod("server").Status.ContainerStatuses[0].RestartCount).To(BeZero(), "only a Job's pod completes")
	s.DeletePod(s.pod("server"), nil)
	s.Expect(s.takes(func() bool { return s.pod("server") == nil })).To(about(9 * time.Second))

	s.create("both", "annotations: {"+delay("pod-ready", "1h")+delay("pod-delete", "soon")+"kubeletsim.dev/start-latency: 2s}", pause)
	s.Expect(s.takes(func() bool { return s.ready("both") })).To(about(2 * time.Second))
	s.Expect(s.events).To(ConsistOf(And(ContainSubstring("pod-delete"+stage+"/delay"), ContainSubstring(`"soon" is not a duration`))))
}

func TestKWOKChaosInPods(t *testing.T) {
	s := newStory(t, profile.Lean())
	const running, init = "pod-container-running-failed" + stage, "pod-init-container-running-failed" + stage
	s.create("one", "labels: {"+running+": 'true'}, annotations: {"+running+"/container-name: b, "+running+"/exit-code: '7', "+running+"/delay: 5s}",
		"containers: [{name: a, image: a}, {name: b, image: b}]")
	s.create("init", "labels: {"+init+": 'true'}", "restartPolicy: Never, initContainers: [{name: i, image: i}], "+pause)
	s.create("spared", "labels: {"+running+": 'false'}", "restartPolicy: Never, "+pause)
	s.Run(8 * time.Second)
	s.Expect(s.pod("one").Status.ContainerStatuses).To(HaveExactElements(
		HaveField("RestartCount", BeZero()), HaveField("LastTerminationState.Terminated.ExitCode", BeEquivalentTo(7))))
	s.Expect(s.pod("init").Status).To(And(HaveField("Phase", v1.PodFailed),
		HaveField("InitContainerStatuses", ConsistOf(HaveField("State.Terminated.ExitCode", BeEquivalentTo(1))))))
	s.Run(time.Hour)
	s.Expect(s.ready("spared")).To(BeTrue())
	s.Expect(s.PatchPod(s.pod("spared"), []byte(`{"metadata":{"labels":{"`+running+`":"true"},"annotations":{"`+running+`/delay":"9s"}}}`))).To(Succeed())
	s.Expect(s.takes(func() bool { return s.pod("spared").Status.Phase == v1.PodFailed })).To(about(9*time.Second), "a label strikes a running pod")
}

func TestKWOKChaosInANode(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const label = "node-not-ready" + stage
	s.EditNode(node, func(n *v1.Node) {
		n.Labels[label], n.Annotations[label+"/delay"], n.Annotations[label+"/type"] = "true", "20s", "DiskPressure"
	})
	s.Expect(s.takes(func() bool { return !s.node().IsReady() })).To(about(20 * time.Second))
	s.Expect(s.node().Conditions[nodespec.DiskPressure].Status).To(Equal(v1.ConditionTrue))
	s.StartProcess()
	s.Expect(s.RunUntil(time.Minute, func() bool { return s.node().IsReady() })).To(BeFalse(), "a restart does not repeat the delay")
	s.EditNode(node, func(n *v1.Node) { delete(n.Labels, label) })
	s.Expect(s.takes(func() bool { return s.node().IsReady() })).To(about(0))
}

func TestACustomStatusIsLeftAlone(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const custom = "kwok.x-k8s.io/status"
	s.Run(10 * time.Second)
	s.EditNode(node, func(n *v1.Node) { n.Annotations[custom], n.Status.Conditions[0].Reason = "custom", "Mine" })
	s.forget()
	s.create("kept", "annotations: {"+custom+": custom}", pause)
	s.create("deleted", "annotations: {"+custom+": custom}", pause)
	s.Run(time.Minute)
	s.DeletePod(s.pod("deleted"), nil)
	s.Run(10 * time.Minute)
	s.Expect([]any{s.writes, s.events, s.pod("deleted")}).To(HaveExactElements(BeEmpty(), BeEmpty(), BeNil()))
	s.Expect(s.node().Conditions[0].Reason).To(Equal("Mine"))
	s.Expect(s.node().IsReady()).To(BeTrue(), "its heartbeats go on")

	s.EditNode(node, func(n *v1.Node) { delete(n.Annotations, custom) })
	s.Expect(s.PatchPod(s.pod("kept"), []byte(`{"metadata":{"annotations":null}}`))).To(Succeed())
	s.Run(12 * time.Second)
	s.Expect(s.ready("kept")).To(BeTrue())
	s.Expect(s.node().Conditions[0].Reason).To(HavePrefix("Kubelet"))
}
