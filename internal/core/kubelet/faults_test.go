package kubelet_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

const crashing = `containers: [{name: app, image: busybox, command: [sh, -c, "sleep 20; exit 1"]}]`

func TestStopIsSilentWhileContainersExit(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("server", pause)
	s.start("job", `restartPolicy: Never, `+crashing)
	s.start("crashing", crashing)
	s.inflict(fault.Stop)
	stoppedAt := s.Now().Std()
	s.forget()
	s.Run(3 * time.Minute)
	s.Expect(s.requests).To(BeZero())
	s.Expect(s.ready("server")).To(BeFalse())

	s.inflict()
	s.Run(8 * time.Second)
	s.Expect(s.ready("server")).To(BeTrue())
	s.Expect(s.writes["server"]).To(Equal(1))
	s.Expect(s.events).To(ContainElement("sim-0 Starting: Starting kubelet."))
	s.Expect(s.pod("job").Status.ContainerStatuses[0].State.Terminated.FinishedAt.Time).To(BeTemporally("<", stoppedAt.Add(20*time.Second)))
	s.Expect(s.pod("crashing").Status.ContainerStatuses[0].RestartCount).To(BeEquivalentTo(1), "nobody restarts it while the kubelet is down")
}

func TestStartAdmitsAgain(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.EditNode(node, func(n *v1.Node) { n.Labels["disk"] = "ssd" })
	s.start("picky", `nodeSelector: {disk: ssd}, `+asking("requests: {cpu: 20}"))
	s.start("polite", `nodeSelector: {disk: ssd}, `+pause)
	s.EditNode(node, func(n *v1.Node) { delete(n.Labels, "disk") })
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.ready("picky")).To(BeTrue(), "a restart of the simulator is none of the kubelet")

	s.inflict(fault.Stop)
	s.start("next", asking("requests: {cpu: 20}"))
	s.inflict()
	s.Run(10 * time.Second)
	s.Expect(s.ready("next")).To(BeTrue(), "a pod that is refused has no share of the node")
	s.Expect(s.pod("picky").Status.Phase).To(Equal(v1.PodRunning), "it has its grace period")
	s.Expect(s.pod("polite").Status.Phase).To(Equal(v1.PodSucceeded), "its container exits with 0")
	s.Run(30 * time.Second)
	s.Expect(s.verdict("picky")).To(HavePrefix("Failed NodeAffinity"))
}

func TestPartitionGoesOnUnseen(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("crashing", crashing)
	s.start("doomed", pause)
	s.inflict(fault.Partition)
	s.forget()
	s.start("late", pause)
	s.DeletePod(s.pod("doomed"), nil)
	s.Run(125 * time.Second)
	s.Expect(s.requests).To(BeZero())

	s.inflict()
	s.Run(500 * time.Millisecond)
	s.Expect(s.pod("crashing").Status.ContainerStatuses[0].RestartCount).To(BeNumerically(">=", 3))
	s.Expect(s.writes["crashing"]).To(Equal(1), "only the latest status")
	s.Run(5 * time.Second)
	s.Expect(s.node().IsReady()).To(BeTrue())
	s.Expect(s.ready("late")).To(BeTrue())
	s.Expect(s.pod("doomed")).To(BeNil())
}

func TestNotReadyKeepsHeartbeats(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("server", pause)
	s.inflict(fault.NotReady)
	s.forget()
	s.start("late", pause)
	s.Run(2 * time.Minute)
	s.Expect(s.node().Conditions[nodespec.Ready]).To(SatisfyAll(HaveField("Status", v1.ConditionFalse), HaveField("Message", "container runtime is down")))
	s.Expect(s.requests[request.Leases]).To(BeNumerically("~", 12, 1))
	s.Expect(s.pod("late").Status.StartTime).To(BeNil())

	s.inflict()
	s.Run(11 * time.Second)
	s.Expect([]bool{s.node().IsReady(), s.ready("server"), s.ready("late")}).To(HaveEach(true))
}

func TestMemoryPressureEvictsInOrder(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("critical", `priorityClassName: system-node-critical, `+stubborn)
	s.start("within", asking(`requests: {memory: 1Gi}`))
	s.start("important", `priority: 10, `+asking(`requests: {memory: 1Gi}`), "usage-memory", "9Gi")
	s.start("over", asking(`requests: {memory: 1Gi}`), "usage-memory", "2Gi")
	s.start("far-over", asking(`requests: {memory: 1Gi}`), "usage-memory", "3Gi")
	s.inflict(fault.MemoryPressure)
	s.Run(time.Minute)
	s.Expect(s.node().Conditions[nodespec.MemoryPressure].Status).To(Equal(v1.ConditionTrue))
	s.Expect(s.ended).To(Equal([]string{"far-over", "over", "important", "within"}))
	s.Expect(s.verdict("over")).To(SatisfyAll(
		HavePrefix("Failed Evicted: The node was low on resource: memory."), ContainSubstring("Container app was using 2Gi, request is 1Gi")))
	s.Expect(s.condition("over", v1.DisruptionTarget)).To(HavePrefix("True TerminationByKubelet"))
	s.Expect(s.ready("critical")).To(BeTrue())

	s.start("best-effort", pause)
	s.Expect(s.verdict("best-effort")).To(Equal("Failed Evicted: Pod was rejected: The node had condition: [MemoryPressure]. "))
	s.inflict()
	s.start("after", pause)
	s.Run(time.Minute)
	s.Expect(s.ready("after")).To(BeTrue())
}

func TestOtherPressuresRefuseAllButCriticalPods(t *testing.T) {
	for kind, condition := range map[fault.Kind]string{fault.DiskPressure: "DiskPressure", fault.PIDPressure: "PIDPressure"} {
		t.Run(condition, func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.inflict(kind)
			s.start("burstable", asking(`requests: {memory: 1Gi}`))
			s.start("critical", `priorityClassName: system-node-critical, `+pause)
			s.Expect(s.verdict("burstable")).To(HaveSuffix("The node had condition: [" + condition + "]. "))
			s.Expect(s.ready("critical")).To(BeTrue())
		})
	}
}

func TestShutdownGoesByPriority(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("critical", `priorityClassName: system-node-critical, `+stubborn)
	s.start("slow", stubborn)
	s.start("prompt", pause)
	boot := s.node().BootID
	s.inflict(fault.Shutdown)
	s.start("late", pause)
	s.Expect(s.node().Conditions[nodespec.Ready].Message).To(Equal("node is shutting down"))
	s.Run(40 * time.Second)
	s.Expect(s.ended).To(Equal([]string{"late", "prompt", "slow", "critical"}))
	s.Expect(s.verdict("late")).To(HavePrefix("Failed NodeShutdown"))
	s.Expect(s.verdict("prompt")).To(Equal("Succeeded : "), "exit codes decide, and the reason goes with the phase")
	s.Expect(s.verdict("critical")).To(Equal("Failed Terminated: Pod was terminated in response to imminent node shutdown."))

	s.forget()
	s.Run(2 * time.Minute)
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.requests[request.Leases]).To(BeZero(), "the machine stays off")
	s.inflict()
	s.Run(10 * time.Second)
	s.Expect(s.node().IsReady()).To(BeTrue())
	s.Expect(s.node().BootID).NotTo(Equal(boot))
}

func TestRebootHappensOnce(t *testing.T) {
	for _, restartAfter := range []time.Duration{0, time.Second, 4 * time.Second, 5 * time.Second, time.Minute} {
		t.Run(restartAfter.String(), func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.start("server", pause)
			boot := s.node().BootID
			s.inflict(fault.Reboot)
			s.Run(restartAfter)
			s.StartProcess()
			s.Run(time.Minute)
			s.StartProcess()
			s.Run(time.Minute)
			s.Expect(s.node().BootID).NotTo(Equal(boot))
			s.Expect(s.pod("server").Status.ContainerStatuses).To(ConsistOf(SatisfyAll(HaveField("RestartCount", int32(1)), HaveField("Ready", true))))
		})
	}
}

func TestChurnHasItsRateAndRepeats(t *testing.T) {
	strikes := func(seed int64) (at []time.Duration) {
		group := simcluster.Group(10, profile.Lean(), seed, func(warning string) { t.Error(warning) })
		group.Churn = []kubelet.Churn{{Kind: fault.NotReady, PerNodeHour: 4, For: 10 * time.Second}}
		c := simcluster.New(simcluster.Config{Group: group})
		start := c.Now()
		c.Request = func(r request.Request) simcluster.Fate {
			if mark, ok := r.(*request.MarkNode); ok && mark.Annotations[fault.Annotation] != "" {
				at = append(at, c.Now().Sub(start))
			}
			return simcluster.Answered
		}
		c.Run(2 * time.Hour)
		return at
	}
	g, first := NewWithT(t), strikes(1)
	g.Expect(len(first)).To(BeNumerically("~", 80, 27), "three standard deviations")
	g.Expect(strikes(1)).To(Equal(first))
	g.Expect(strikes(2)).NotTo(Equal(first))
}
