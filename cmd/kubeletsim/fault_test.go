package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// status is the documented output of 'status -o json'.
type status struct {
	FormatVersion int
	Groups        []struct {
		Name                 string
		Nodes, Pods          map[string]int
		LastHeartbeat        time.Time
		LeaseDurationSeconds int
	}
	Faults []struct {
		Node, Group, Kind, State, Problem string
		Until                             time.Time
	}
	PodFaults []struct {
		Namespace, Pod, Container, Node, Group, Kind, State, Problem string
		Until                                                        time.Time
	}
}

func (w *world) status() (s status) {
	w.t.Helper()
	decoder := json.NewDecoder(strings.NewReader(w.do("status", "--group", w.name, "-o", "json")))
	decoder.DisallowUnknownFields()
	w.Expect(decoder.Decode(&s)).To(Succeed())
	return s
}

func (w *world) faults() (list []string) {
	w.t.Helper()
	for _, f := range w.status().Faults {
		list = append(list, f.Node+" "+f.Kind+" "+f.State)
	}
	return list
}

func (w *world) bootID(node string) string { return w.node(node).Status.NodeInfo.BootID }

func sleeps(seconds string) func(*v1.Pod) {
	return func(pod *v1.Pod) {
		pod.Spec.Containers[0].Image, pod.Spec.Containers[0].Command = "busybox:1.36", []string{"sleep", seconds}
	}
}

// expectSilence also shows that a pod that arrives is not taken up.
func (w *world) expectSilence(node, pod string) {
	w.t.Helper()
	w.createPod("late", node)
	versions := func() []string {
		return []string{w.heartbeat(node), w.node(node).ResourceVersion, w.pod(pod).ResourceVersion, w.pod("late").ResourceVersion}
	}
	w.Consistently(versions, leasePeriod).Should(Equal(versions()))
}

func TestStopAndStart(t *testing.T) {
	w := newWorld(t, "stop")
	w.run("--nodes=2")
	w.awaitRun("stop-0")
	w.awaitRun("stop-1")
	w.runPod("steady", "stop-0")
	boot, other := w.bootID("stop-0"), w.heartbeat("stop-1")

	w.Expect(w.do("fault", "stop", "stop-0")).To(Equal("node/stop-0 stopped\n"))
	w.Expect(w.do("fault", "stop", "node/stop-0")).To(Equal("node/stop-0 unchanged\n"))
	w.Expect(w.pods.Delete(w.ctx, "steady", metav1.DeleteOptions{})).To(Succeed())
	w.expectSilence("stop-0", "steady")
	w.Eventually(w.heartbeat).WithArguments("stop-1").ShouldNot(Equal(other))

	silent := w.heartbeat("stop-0")
	w.Expect(w.do("fault", "start", "stop-0")).To(Equal("node/stop-0 started\n"))
	w.awaitPod("late")
	w.Eventually(w.pod).WithArguments("steady").Should(BeNil())
	w.Expect(w.heartbeat("stop-0")).NotTo(Equal(silent))
	w.Expect(w.bootID("stop-0")).To(Equal(boot))
	w.Eventually(func() int { return strings.Count(fmt.Sprint(w.events("stop-0")), "Starting") }).Should(Equal(2))
}

func TestPartitionAndHeal(t *testing.T) {
	w := newWorld(t, "cut")
	w.run("--nodes=1")
	w.runPod("app", "cut-0")
	w.do("fault", "partition", "cut-0")
	w.expectSilence("cut-0", "app")

	// That containers go on restarting meanwhile is shown on the simulated clock, by TestPartitionGoesOnUnseen.
	w.Expect(w.do("fault", "heal", "cut-0")).To(Equal("node/cut-0 healed\n"))
	w.awaitPod("late")
	w.Expect(w.node("cut-0").Annotations).NotTo(Or(HaveKey(faultAnnotation), HaveKey(faultAnnotation+"-seen")))
	w.Expect(strings.Count(fmt.Sprint(w.events("cut-0")), "Starting")).To(Equal(1))
}

func TestNotReady(t *testing.T) {
	w := newWorld(t, "unready")
	// This name leads to the addresses of the group socket-logs, which may start at the same moment.
	w.run("--nodes=1", "--node-cidr=10.249.0.0/24")
	w.do("fault", "not-ready", "unready-0")
	w.awaitCondition("unready-0", v1.NodeReady, v1.ConditionFalse)
	w.Expect(w.condition("unready-0", v1.NodeReady).Message).To(ContainSubstring("container runtime is down"))
	w.createPod("late", "unready-0")
	w.Eventually(w.heartbeat).WithArguments("unready-0").ShouldNot(Equal(w.heartbeat("unready-0")))
	w.Expect(w.pod("late").Status.ContainerStatuses).To(BeEmpty())
	w.Expect(w.do("fault", "start", "unready-0")).To(Equal("node/unready-0 unchanged; still in force: not-ready\n"))

	w.do("fault", "heal", "unready-0")
	w.awaitCondition("unready-0", v1.NodeReady, v1.ConditionTrue)
	w.awaitPod("late")
}

func TestPressure(t *testing.T) {
	t.Parallel()
	for word, condition := range map[string]v1.NodeConditionType{"memory": v1.NodeMemoryPressure, "disk": v1.NodeDiskPressure, "PID": v1.NodePIDPressure} {
		t.Run(word, func(t *testing.T) {
			w := newWorld(t, "press-"+strings.ToLower(word))
			node := w.name + "-0"
			w.run("--nodes=1")
			w.createPod("critical", node, func(pod *v1.Pod) { pod.Spec.PriorityClassName = "system-node-critical" })
			w.runPod("victim", node, sleeps("1000"))
			w.awaitPod("critical")

			w.do("fault", "pressure", word, node)
			w.awaitCondition(node, condition, v1.ConditionTrue)
			w.createPod("late", node)
			for _, pod := range []string{"victim", "late"} {
				w.Eventually(w.pod).WithArguments(pod).Should(And(HaveField("Status.Phase", v1.PodFailed), HaveField("Status.Reason", "Evicted")))
			}
			w.Expect(w.pod("victim").Status.Message).To(ContainSubstring("The node was low on resource"))
			w.Expect(w.pod("late").Status.Message).To(ContainSubstring("The node had condition: [%s]", condition))
			w.Expect(w.pod("critical").Status.Phase).To(Equal(v1.PodRunning))

			w.do("fault", "heal", node)
			w.awaitCondition(node, condition, v1.ConditionFalse)
			w.runPod("after", node)
		})
	}
}

func TestShutdown(t *testing.T) {
	w := newWorld(t, "off")
	w.run("--nodes=1", "--shutdown-grace-period=9s")
	w.createPod("critical", "off-0", func(pod *v1.Pod) { pod.Spec.PriorityClassName = "system-node-critical" })
	w.runPod("slow", "off-0", sleeps("1000")) // It ignores SIGTERM.
	w.awaitPod("critical")
	boot := w.bootID("off-0")

	w.do("fault", "shutdown", "off-0")
	w.Eventually(w.condition).WithArguments("off-0", v1.NodeReady).Should(HaveField("Message", "node is shutting down"))
	ended := map[string]time.Time{}
	for _, name := range []string{"slow", "critical"} {
		w.Eventually(w.pod).WithArguments(name).Should(HaveField("Status.ContainerStatuses", ConsistOf(HaveField("State.Terminated", Not(BeNil())))))
		pod := w.pod(name)
		w.Expect(pod.Status.Conditions).To(ContainElement(And(HaveField("Type", v1.DisruptionTarget), HaveField("Message", ContainSubstring("imminent node shutdown")))))
		ended[name] = pod.Status.ContainerStatuses[0].State.Terminated.FinishedAt.Time
	}
	w.Expect(ended["critical"]).To(BeTemporally(">=", ended["slow"]), "critical pods wait for the others")

	// A shutdown that ends before the power does is called off.
	w.Eventually(func() error {
		_, err := w.logs("slow", v1.PodLogOptions{})
		return err
	}).Should(MatchError(ContainSubstring("node off-0 does not answer")))
	w.do("fault", "start", "off-0")
	w.awaitCondition("off-0", v1.NodeReady, v1.ConditionTrue)
	w.Expect(w.bootID("off-0")).NotTo(Equal(boot))
}

func TestRebootFiresOnce(t *testing.T) {
	w := newWorld(t, "boot")
	simulator := w.run("--nodes=1")
	w.runPod("app", "boot-0")
	reboot := func(count int) {
		t.Helper()
		boot := w.bootID("boot-0")
		w.Expect(w.do("fault", "reboot", "boot-0")).To(Equal("node/boot-0 rebooting\n"))
		w.Eventually(w.bootID).WithArguments("boot-0").ShouldNot(Equal(boot))
		w.Eventually(w.restarts).WithArguments("app").Should(BeEquivalentTo(count))
		w.awaitPod("app")
		w.Eventually(func() int { return strings.Count(fmt.Sprint(w.events("boot-0")), "Rebooted") }).Should(Equal(count))
	}
	reboot(1)

	boot := w.bootID("boot-0")
	simulator.Kill()
	w.run("--nodes=1")
	w.Consistently(func() []any { return []any{w.bootID("boot-0"), w.restarts("app")} }, 6*time.Second).Should(Equal([]any{boot, int32(1)}))

	w.do("fault", "stop", "boot-0")
	reboot(2)
	w.Expect(w.faults()).To(BeEmpty())
}

func TestFaultsEndByThemselves(t *testing.T) {
	w := newWorld(t, "timed")
	simulator := w.run("--nodes=2")
	boot := w.bootID("timed-1")
	// A fault can be over before a busy machine has carried it out. Then a longer one is tried.
	for lasts := 12 * time.Second; ; lasts *= 2 {
		w.Expect(lasts).To(BeNumerically("<", time.Minute), "no fault has both struck and ended")
		asked := time.Now().Truncate(time.Second)
		w.do("fault", "shutdown", "timed-1", "--for="+lasts.String())
		w.Expect(w.do("fault", "not-ready", "timed-0", "--for="+lasts.String())).To(Equal(fmt.Sprintf("node/timed-0 not ready for %v\n", lasts)))
		w.Eventually(w.faults).WithPolling(time.Second).Should(BeEmpty())
		w.awaitCondition("timed-0", v1.NodeReady, v1.ConditionTrue)
		w.awaitCondition("timed-1", v1.NodeReady, v1.ConditionTrue)
		back := w.condition("timed-0", v1.NodeReady).LastTransitionTime.Time
		if back.After(asked) && w.bootID("timed-1") != boot {
			w.Expect(back).To(BeTemporally(">=", asked.Add(lasts)))
			break
		}
	}
	w.Eventually(w.events).WithArguments("timed-0").Should(ContainElement("NodeNotReady"))

	// What has run out is still on the Nodes, and must not strike again.
	boot = w.bootID("timed-1")
	simulator.Kill()
	w.run("--nodes=2")
	w.runPod("app", "timed-1")
	w.Expect(w.bootID("timed-1")).To(Equal(boot))
}

func TestFaultsOutlastTheSimulator(t *testing.T) {
	w := newWorld(t, "last")
	simulator := w.run("--nodes=3")
	w.runPod("app", "last-0")
	w.do("fault", "stop", "last-0")
	w.do("fault", "disk-pressure", "last-1")
	w.awaitCondition("last-1", v1.NodeDiskPressure, v1.ConditionTrue)
	simulator.Kill()

	w.Expect(w.refused("fault", "not-ready", "last-2", "--timeout=1s")).To(And(
		ContainSubstring(`no simulator has answered for last-2 (group "last")`), ContainSubstring("kubeletsim run")))
	w.Expect(w.faults()).To(Equal([]string{"last-0 stop in-force", "last-1 disk-pressure in-force", "last-2 not-ready requested"}))

	w.run("--nodes=3")
	w.awaitCondition("last-2", v1.NodeReady, v1.ConditionFalse)
	w.Eventually(func() string { return w.node("last-0").Annotations[ownerAnnotation] }).Should(HavePrefix("last/2/"))
	w.expectSilence("last-0", "app")
	w.Expect(w.condition("last-1", v1.NodeDiskPressure).Status).To(Equal(v1.ConditionTrue))
	w.do("fault", "heal", "-l", groupLabel+"=last")
	w.awaitPod("late")
	w.Expect(w.restarts("app")).To(BeZero())
	w.Expect(w.faults()).To(BeEmpty())
}

func TestSelectingNodes(t *testing.T) {
	w := newWorld(t, "pick")
	w.run("--nodes=10", "--profile=lean")
	const all = "--selector=" + groupLabel + "=pick"
	first := w.do("fault", "stop", all, "--count=3", "--seed=7")
	w.Expect(w.faults()).To(HaveLen(3))
	w.do("fault", "stop", all, "--percent=15")
	w.Expect(w.faults()).To(HaveLen(5), "two more, of those that were not stopped")
	w.Expect(w.refused("fault", "stop", all, "--count=6")).To(ContainSubstring("only 5 of the 10 nodes"))
	w.do("fault", "start", all, "--count=4")
	w.Expect(w.faults()).To(HaveLen(1))
	w.do("fault", "heal", all)
	w.Expect(w.do("fault", "stop", all, "--count=3", "--seed=7")).To(Equal(first))
}

func TestFaultsAskedAtOnceAddUp(t *testing.T) {
	w := newWorld(t, "race")
	w.run("--nodes=1", "--profile=lean")
	var wait []func(time.Duration) int
	for _, action := range []string{"not-ready", "memory-pressure", "disk-pressure", "pid-pressure", "partition"} {
		wait = append(wait, cluster.Kubeletsim(t, "fault", action, "race-0").Wait)
	}
	for _, code := range wait {
		w.Expect(code(patience)).To(BeZero())
	}
	w.Expect(w.faults()).To(And(HaveLen(5), HaveEach(HaveSuffix(" in-force"))))
}

func TestFaultRefusesForeignNodes(t *testing.T) {
	w := newWorld(t, "mixed")
	labels := map[string]string{"test": "mixed"}
	w.run("--nodes=1", "--node-labels=test=mixed")
	real, bare := w.realNode("mixed-real", labels), w.bareNode("mixed-bare", labels, nil)

	w.Expect(w.refused("fault", "stop", "mixed-0", real.Name)).To(ContainSubstring("mixed-real (a real kubelet has reported on it)"))
	w.Expect(w.refused("fault", "stop", bare.Name)).To(ContainSubstring("mixed-bare (no group runs it)"))
	w.Expect(w.refused("fault", "stop", "mixed-0", "mixed-9")).To(ContainSubstring(`there is no Node "mixed-9"`))
	w.Expect(w.refused("fault", "stop", "node/no/such,name")).To(ContainSubstring(`there is no Node "no/such,name"`))
	w.Expect(w.refused("fault", "stop", "no/such,name")).To(ContainSubstring(`"no/such,name" is neither a node nor a pod`))
	w.Expect(w.refused("fault", "stop", "-l", "test=nothing")).To(ContainSubstring("no Node matches"))
	w.Expect(w.refused("fault", "stop", "-l", "test=mixed", "--count=1")).To(ContainSubstring("Add ," + groupLabel))
	w.Expect(w.node("mixed-0").Annotations).NotTo(HaveKey(faultAnnotation))
	w.Expect(w.node(real.Name)).To(Equal(real))
	w.Expect(w.node(bare.Name)).To(Equal(bare))
	w.Expect(w.do("fault", "stop", "-l", "test=mixed,"+groupLabel)).To(Equal("node/mixed-0 stopped\n"))
}

func TestAnnotationWrittenByHand(t *testing.T) {
	w := newWorld(t, "hand")
	w.run("--nodes=1")
	annotate := func(text string) {
		w.patchNode("hand-0", fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, faultAnnotation, text))
	}
	annotate("  pid-pressure,not-ready ")
	w.awaitCondition("hand-0", v1.NodePIDPressure, v1.ConditionTrue)
	w.Eventually(w.faults).Should(ConsistOf("hand-0 pid-pressure in-force", "hand-0 not-ready in-force"))

	annotate("explode")
	w.Eventually(w.events).WithArguments("hand-0").Should(ContainElement(ContainSubstring("Invalid")))
	w.Expect(w.do("status", "--group=hand")).To(MatchRegexp(`hand-0 +hand +- +- +invalid: "explode" is no fault`))
	w.Expect(w.do("fault", "stop", "hand-0")).To(Equal("node/hand-0 stopped; still in force: pid-pressure, not-ready\n"))
}

func TestStatus(t *testing.T) {
	w := newWorld(t, "tally")
	w.bareNode("tally-guest", nil, nil)
	w.run("--nodes=2", "--manage-single-node=tally-guest", "--cpu=1")
	w.createPod("done", "tally-0", sleeps("0"), func(pod *v1.Pod) { pod.Spec.RestartPolicy = v1.RestartPolicyNever })
	w.createPod("too-big", "tally-0", func(pod *v1.Pod) {
		pod.Spec.Containers[0].Resources.Requests = v1.ResourceList{v1.ResourceCPU: resource.MustParse("2")}
	})
	w.createPod("elsewhere", "no-such-node")
	w.runPod("running", "tally-guest")
	w.do("fault", "stop", "tally-1", "--for=1h")
	w.createPod("waiting", "tally-1")
	w.createPod("ending", "tally-1")
	w.Expect(w.pods.Delete(w.ctx, "ending", metav1.DeleteOptions{})).To(Succeed())
	w.Eventually(w.pod).WithArguments("done").Should(HaveField("Status.Phase", v1.PodSucceeded))
	w.Eventually(w.pod).WithArguments("too-big").Should(HaveField("Status.Phase", v1.PodFailed))

	s := w.status()
	w.Expect(s.FormatVersion).To(Equal(1))
	w.Expect(s.Groups).To(ConsistOf(And(
		HaveField("Nodes", map[string]int{"total": 3, "ready": 3, "adopted": 1, "faulty": 1}),
		HaveField("Pods", map[string]int{"total": 5, "ready": 1, "pending": 1, "running": 1, "succeeded": 1, "failed": 1, "terminating": 1}),
		HaveField("LastHeartbeat", BeTemporally("~", time.Now(), patience)))))
	w.Expect(s.Faults).To(ConsistOf(HaveField("Until", BeTemporally("~", time.Now().Add(time.Hour), patience))))
	w.Expect(w.do("status")).To(MatchRegexp(`\ntally +3/3 +1 +1 +1/5 +1 +1 +1 +1 +1 +\d+s ago\n`))
	w.Expect(w.do("status", "--group=tally")).To(MatchRegexp(`\ntally-1 +tally +stop +in \d+m +in-force\n`))
	w.Expect(w.refused("status", "--group=taly")).To(ContainSubstring(`did you mean "tally"?`))
}

func (w *world) file(content string) string {
	path := filepath.Join(w.t.TempDir(), "file")
	w.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
	return path
}

func TestChurnFromTheConfigFile(t *testing.T) {
	w := newWorld(t, "churn")
	simulator := cluster.Kubeletsim(t, "run", "--config", w.file(`
groups: [{name: churn, nodes: 1}, {name: calm, nodes: 1}]
faults: [{action: memory-pressure, perNodeHour: 3600, for: 1h, groups: [churn]}]
`))
	// A short fault may be over before a busy server has passed it on, so the test ends a long one.
	w.awaitCondition("churn-0", v1.NodeMemoryPressure, v1.ConditionTrue)
	w.Eventually(w.events).WithArguments("churn-0").Should(ContainElement("NodeHasInsufficientMemory"))
	w.Expect(w.status().Faults).To(ConsistOf(HaveField("Until", BeTemporally("~", time.Now().Add(time.Hour), 3*patience))))
	first := w.node("churn-0").Annotations[faultAnnotation]
	w.patchNode("churn-0", fmt.Sprintf(`{"metadata":{"annotations":{%q:null}}}`, faultAnnotation))
	w.Eventually(w.node).WithArguments("churn-0").Should(HaveField("Annotations",
		HaveKeyWithValue(faultAnnotation+"-seen", And(HavePrefix("memory-pressure "), Not(Equal(first))))))
	w.awaitRun("calm-0")
	w.Expect(w.node("calm-0").Annotations).NotTo(HaveKey(faultAnnotation))

	// The process goes on with its other group.
	w.do("delete", "--group=churn")
	simulator.WaitForOutput("the group has been deleted", patience)
	w.runPod("app", "calm-0")
	w.do("delete", "--group=calm")
	w.Expect(simulator.Wait(patience)).To(BeZero())
}
