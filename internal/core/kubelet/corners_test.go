package kubelet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// These are the corners that no scenario can hold: they need a node of a known size, several pods, or many runs.

func (s *story) patch(name, patch string) {
	s.Expect(s.PatchPod(s.pod(name), []byte(patch))).To(Succeed())
}

func (s *story) resizeCPU(name, cpu string) {
	s.patch(name, fmt.Sprintf(`{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":%q}}}]}}`, cpu))
}

func (s *story) runningCPU(name string) string {
	return s.pod(name).Status.ContainerStatuses[0].Resources.Requests.Cpu().String()
}

func TestAResizePassesEveryCheckOfAdmission(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.EditNode(node, func(n *v1.Node) { n.Labels["pool"] = "a" })
	s.start("p", `nodeSelector: {pool: a}, `+asking(`requests: {cpu: 100m}`))
	s.EditNode(node, func(n *v1.Node) { delete(n.Labels, "pool") })
	s.resizeCPU("p", "200m")
	s.Run(time.Minute)
	s.Expect(s.condition("p", v1.PodResizePending)).To(Equal(
		"True Deferred: Predicate NodeAffinity failed: node(s) didn't match Pod's node affinity/selector"))
	s.Expect(s.runningCPU("p")).To(Equal("100m"))

	s.EditNode(node, func(n *v1.Node) { n.Labels["pool"] = "a" })
	s.Run(3 * time.Minute)
	s.Expect(s.runningCPU("p")).To(Equal("200m"))
}

func TestACriticalPodPreemptsForItsResize(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("critical", `priorityClassName: system-node-critical, `+asking(`requests: {cpu: 1}`))
	s.start("victim", asking(`requests: {cpu: 20}`))
	s.resizeCPU("critical", "40")
	s.Run(5 * time.Second)
	s.Expect(s.condition("critical", v1.PodResizePending)).To(ContainSubstring("no set of running pods found to reclaim resources"))

	s.resizeCPU("critical", "20")
	s.start("latecomer", asking(`requests: {cpu: 15}`))
	s.Expect(s.runningCPU("critical")).To(Equal("1"), "it waits for its victim's grace period")
	s.Run(35 * time.Second)
	s.Expect(s.verdict("victim")).To(HavePrefix("Failed Preempting"))
	s.Expect(s.runningCPU("critical")).To(Equal("20"))
	s.Expect(s.verdict("latecomer")).To(HavePrefix("Failed OutOfcpu"))
}

func TestTheOldestDeferredResizeGoesFirst(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("neighbour", `terminationGracePeriodSeconds: 1, `+asking(`requests: {cpu: 20}`))
	s.start("a", asking(`requests: {cpu: 1}`))
	s.start("b", asking(`requests: {cpu: 1}`))
	for _, name := range []string{"b", "a"} {
		s.resizeCPU(name, "20")
		s.Run(5 * time.Second)
	}
	s.DeletePod(s.pod("neighbour"), nil)
	s.Run(10 * time.Second)
	s.Expect([]string{s.runningCPU("a"), s.runningCPU("b")}).To(Equal([]string{"1", "20"}))
}

func TestNoMemoryLimitIsLoweredBelowItsUse(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", asking(`requests: {memory: 8Mi}, limits: {memory: 64Mi}`), "usage-memory", "32Mi")
	s.patch("p", `{"spec":{"containers":[{"name":"app","resources":{"limits":{"memory":"16Mi"}}}]}}`)
	s.Run(20 * time.Second)
	s.Expect(s.condition("p", v1.PodResizeInProgress)).To(Equal("True Error: cannot decrease memory limits: [" +
		"attempting to set pod memory limit (16777216) below current usage (33554432), " +
		`attempting to set container "app" memory limit (16777216) below current usage (33554432)]`))
}

func TestAnInheritedLimitOutlastsARestartOfTheSimulator(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `resources: {limits: {memory: 64Mi}}, containers: [{name: app, image: pause, resources: {limits: {cpu: 1}},
  resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]}]`)
	s.Run(time.Minute)
	s.forget()
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.writes).To(BeEmpty())
	s.Expect(s.pod("p").Status.ContainerStatuses[0].Resources.Limits.Memory().String()).To(Equal("64Mi"))
}

func TestAnotherClientsPhaseIsTakenBack(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("done", `restartPolicy: Never, containers: [{name: app, image: busybox, command: ["true"]}]`)
	s.start("running", pause)
	s.Run(5 * time.Second)
	s.patch("done", `{"status":{"phase":"Failed"}}`)
	s.patch("running", `{"status":{"phase":"Succeeded"}}`)
	s.Run(11 * time.Second)
	s.Expect(s.pod("done").Status.Phase).To(Equal(v1.PodSucceeded))
	s.Expect(s.pod("running").Status.Phase).To(Equal(v1.PodRunning))
	s.Expect(s.outcome("running")).To(Equal("ready"))
}

func TestStartedAndReadyShareAWriteHalfOfTheTime(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const pods = 100
	apart := map[string]bool{}
	s.Pod = func(_, after *v1.Pod) {
		if slices.ContainsFunc(after.Status.ContainerStatuses, func(c v1.ContainerStatus) bool { return *c.Started && !c.Ready }) {
			apart[after.Name] = true
		}
	}
	for i := range pods {
		s.start(fmt.Sprint("p", i), `containers: [{name: app, image: nginx, startupProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 3, periodSeconds: 2}}]`)
	}
	s.Run(10 * time.Second)
	s.Expect(len(apart)).To(BeNumerically("~", pods/2, pods/8))
}

func TestANewKubeletCannotMountWhatNoRunningPodHasRegistered(t *testing.T) {
	const mounting = `volumes: [{name: v, configMap: {name: %s}}], restartPolicy: Never,
  containers: [{name: app, image: busybox, command: [sleep, "%d"], volumeMounts: [{name: v, mountPath: /v}]}]`
	s := newStory(t, profile.Faithful())
	for _, name := range []string{"own", "shared"} {
		s.SetObject(podspec.ConfigMap, v1.NamespaceDefault, name, podspec.ConfigMapObject(&v1.ConfigMap{}))
	}
	s.start("runs", fmt.Sprintf(mounting, "shared", 1000))
	s.start("shares", fmt.Sprintf(mounting, "shared", 10))
	s.start("alone", fmt.Sprintf(mounting, "own", 10))
	s.inflict(fault.Stop)
	s.Run(20 * time.Second)
	s.inflict()
	s.Run(20 * time.Second)
	failures := slices.DeleteFunc(s.events, func(e string) bool { return !strings.Contains(e, "FailedMount") })
	s.Expect(failures).To(HaveEach(`alone FailedMount: MountVolume.SetUp failed for volume "v" : object "default"/"own" not registered`))
}

func TestSharedProcessesOutlastARestartOfTheSimulator(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `restartPolicy: Never, shareProcessNamespace: true, containers: [{name: app, image: busybox, command: [tail, -f, /dev/null]}, `+
		`{name: work, image: busybox, command: [sh, -c, "sleep 60; killall tail"]}]`)
	s.Run(30 * time.Second)
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.outcome("p")).To(MatchRegexp(`^143 after 1m[01]s$`))
}

func TestTheRuntimeRefusesWhatNoHostCouldRun(t *testing.T) {
	const mounting = `volumes: [{name: v, emptyDir: {}}], containers: [{name: app, image: pause, volumeMounts: [{name: v, mountPath: %s}]}]`
	s := newStory(t, profile.Faithful())
	s.SetObject(podspec.Secret, v1.NamespaceDefault, "key", podspec.ConfigMapObject(&v1.ConfigMap{Data: map[string]string{"KEY": "top\x00secret"}}))
	for i, c := range []struct{ spec, complaint string }{
		{fmt.Sprintf(mounting, "/"), "error closing exec fds"},
		{fmt.Sprintf(mounting, "/proc"), "it is not of type proc"},
		{`containers: [{name: app, image: pause, resources: {limits: {memory: 256Ki}}}, {name: b, image: pause}]`, "unable to set memory limit to 262144"},
		{`containers: [{name: app, image: pause, envFrom: [{secretRef: {name: key}}]}]`, `can't contain null(\x00): "KEY=..."`},
	} {
		name := fmt.Sprint("p", i)
		s.start(name, `restartPolicy: Never, `+c.spec)
		end := s.pod(name).Status.ContainerStatuses[0].State.Terminated
		s.Expect(end).To(HaveField("Message", ContainSubstring(c.complaint)))
	}
	s.start("cramped", `containers: [{name: app, image: pause, resources: {limits: {memory: 2Mi}}}]`)
	s.Expect(s.events).To(ContainElement(MatchRegexp(`^cramped FailedCreatePodSandBox: .* OOM-killed \(memory limit too low\?\)$`)))
	s.start("covers", fmt.Sprintf(mounting, "/proc/meminfo"))
	s.start("prepared", `volumes: [{name: a, emptyDir: {}}, {name: b, emptyDir: {}}], `+
		`initContainers: [{name: init, image: busybox, command: [mkdir, /a/b], volumeMounts: [{name: a, mountPath: /a}]}], `+
		`containers: [{name: app, image: pause, volumeMounts: [{name: a, mountPath: /a, readOnly: true}, {name: b, mountPath: /a/b}]}]`)
	s.Expect([]string{s.outcome("covers"), s.outcome("prepared")}).To(HaveEach("ready"))
}

func TestAnAdoptedNodeKeepsItsUserNamespaces(t *testing.T) {
	t.Parallel()
	s := &story{Gomega: NewWithT(t), Cluster: simcluster.New(simcluster.Config{
		Group: simcluster.Group(0, profile.Faithful(), 0, func(warning string) { t.Error(warning) }), AdoptionLabel: "group",
	})}
	adopted := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: node, Labels: map[string]string{"group": "sim"}}}
	adopted.Status.RuntimeHandlers = []v1.NodeRuntimeHandler{{Features: &v1.NodeRuntimeHandlerFeatures{UserNamespaces: new(true)}}}
	s.CreateNode(adopted)
	s.Run(time.Minute)
	s.StartProcess()
	s.Run(time.Minute)
	s.start("p", `hostUsers: false, `+pause)
	s.Expect(s.outcome("p")).To(Equal("ready"))
}

func TestARejectedPodTakesNoRoomFromOthersWhenTheKubeletRestarts(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("huge", asking(`requests: {cpu: 100}`))
	s.start("fits", asking(`requests: {cpu: 1}`))
	s.inflict(fault.Stop)
	s.inflict()
	s.Run(10 * time.Second)
	s.Expect(s.outcome("huge")).To(HavePrefix("137"))
	s.Expect(s.outcome("fits")).To(Equal("ready"))
}
