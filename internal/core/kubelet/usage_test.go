package kubelet_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// uses reads the node, and returns it as "", each pod by name and each container as "POD/CONTAINER".
func (s *story) uses() map[string]usage.Use {
	reading, err := s.Engine().Node(node).Usage(s.Now())
	s.Expect(err).NotTo(HaveOccurred())
	uses := map[string]usage.Use{"": reading.Use}
	for _, p := range reading.Pods {
		uses[p.Name] = p.Use
		for _, c := range p.Containers {
			uses[p.Name+"/"+c.Name] = c.Use
		}
	}
	return uses
}

func (s *story) setUsage(pod, name, value string) {
	s.Expect(s.PatchPod(s.pod(pod), fmt.Appendf(nil, `{"metadata": {"annotations": {"kubeletsim.dev/%s": %q}}}`, name, value))).To(Succeed())
}

func using(milliCPU, mebibytes int) OmegaMatcher {
	return And(HaveField("MilliCPU", uint64(milliCPU)), HaveField("MemoryBytes", uint64(mebibytes)<<20))
}

func TestWhereUsageComesFrom(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const two = "containers: [{name: a, image: a}, {name: b, image: b}]"
	s.start("bare", pause)
	s.start("requests", asking("requests: {cpu: 300m, memory: 1Gi}"))
	s.start("pod-level", "resources: {requests: {cpu: 2, memory: 1Gi}}, "+two)
	s.start("named", two, "usage-cpu", "1.5", "usage-cpu.b", "20m", "usage-memory.a", "64Mi")
	s.start("throttled", asking("limits: {cpu: 500m}"), "usage-cpu", "4")
	s.create("kwok", "annotations: {kwok.x-k8s.io/usage-cpu: 70m, kwok.x-k8s.io/usage-memory: 7Mi, kubeletsim.dev/usage-cpu.b: 9m}", two)
	s.create("bad", "annotations: {kwok.x-k8s.io/usage-memory: lots, kubeletsim.dev/usage-cpu: 1Gi}", pause)
	s.start("done", "restartPolicy: Never, "+pause, "run-time", "1s", "usage-cpu", "8")
	s.start("initialised", "initContainers: [{name: init, image: i}, {name: side, image: s, restartPolicy: Always}], "+pause, "usage-cpu", "10m")
	s.Run(time.Minute)

	uses := s.uses()
	for name, want := range map[string]OmegaMatcher{
		"bare/app": using(1, 1), "requests/app": using(150, 512), "pod-level/a": using(500, 256), "pod-level": using(1000, 512),
		"named/a": using(1500, 64), "named/b": using(20, 1), "named": using(1520, 65), "throttled/app": using(500, 1),
		"kwok/a": using(70, 7), "kwok/b": using(9, 7), "bad/app": using(1, 1), "initialised": using(20, 2),
		"": using(50+1+150+1000+1520+500+79+1+20, 256+1+512+512+65+1+14+1+2),
	} {
		s.Expect(uses[name]).To(want, name)
	}
	s.Expect(uses).NotTo(Or(HaveKey("done"), HaveKey("initialised/init")))
	s.Expect(s.events).To(ContainElements(
		And(HavePrefix("bad "), ContainSubstring(`"kwok.x-k8s.io/usage-memory": "lots" is not a quantity`)),
		And(HavePrefix("bad "), ContainSubstring(`"kubeletsim.dev/usage-cpu": "1Gi" is not an amount of CPU`))))
	s.Expect(s.Now().Std().Sub(uses[""].Started)).To(BeNumerically("<", time.Hour))
}

func TestARangeOfUsageIsDrawnOnce(t *testing.T) {
	s := newStory(t, profile.Lean())
	for i := range 10 {
		s.start(fmt.Sprint(i), pause, "usage-cpu", "1..2")
	}
	before, drawn := s.uses(), map[uint64]bool{}
	s.KillProcess()
	s.StartProcess()
	s.Run(time.Minute)
	after := s.uses()
	for i := range 10 {
		name := fmt.Sprint(i, "/app")
		s.Expect(after[name].MilliCPU).To(And(BeNumerically("~", 1500, 500), Equal(before[name].MilliCPU)))
		s.Expect(after[name].CPUMicroseconds).To(BeNumerically(">", before[name].CPUMicroseconds))
		drawn[after[name].MilliCPU] = true
	}
	s.Expect(len(drawn)).To(BeNumerically(">", 5))
}

func TestUsageFollowsARunningPod(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("annotated", pause, "usage-cpu", "2")
	s.start("resized", asking("requests: {cpu: 2}"))
	s.Run(time.Hour)
	before := s.uses()
	s.setUsage("annotated", "usage-cpu", "100m")
	s.setUsage("annotated", "usage-memory", "3Mi")
	s.Expect(s.PatchPod(s.pod("resized"), []byte(`{"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "200m"}}}]}}`))).To(Succeed())
	s.Run(10 * time.Second)
	changed := s.uses()
	s.Expect(changed["annotated/app"]).To(using(100, 3))
	s.Run(time.Minute)
	for _, name := range []string{"annotated/app", "resized/app"} {
		s.Expect(changed[name].Started).To(Equal(before[name].Started))
		s.Expect(changed[name].CPUMicroseconds).To(BeNumerically(">", before[name].CPUMicroseconds))
		s.Expect(s.uses()[name].CPUMicroseconds-changed[name].CPUMicroseconds).To(BeEquivalentTo(6e6), "a minute of 100m")
	}
}

func TestCPUCountersNeverGoBackwards(t *testing.T) {
	s := newStory(t, profile.Faithful())
	random := rand.New(rand.NewPCG(1, 2))
	last, began, restarts := s.uses(), map[string]time.Time{}, 0
	for round := range 40 {
		name := fmt.Sprint("p", round)
		s.start(name, "containers: [{name: a, image: a}, {name: b, image: b}]", "usage-cpu", "0..4", "run-time.b", "1s..20s")
		for range 30 {
			switch other := fmt.Sprint("p", random.IntN(round+1)); {
			case s.pod(other) == nil:
			case random.IntN(40) == 0:
				s.DeletePod(s.pod(other), nil)
			default:
				s.setUsage(other, "usage-cpu", fmt.Sprint(random.IntN(4000), "m"))
			}
			s.Run(time.Duration(random.Int64N(int64(time.Second))))
			now := s.uses()
			for name, use := range now {
				if was, ok := last[name]; ok && was.Started.Equal(use.Started) {
					s.Expect(use.CPUMicroseconds).To(BeNumerically(">=", was.CPUMicroseconds), "%q", name)
				}
				if was, ok := began[name]; ok && !was.Equal(use.Started) {
					restarts++
				}
				began[name] = use.Started
			}
			last = now
		}
	}
	s.Expect(restarts).To(BeNumerically(">", 20))
}

func TestNoUsageWithoutARuntime(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.inflict(fault.NotReady)
	s.Expect(s.Engine().Node(node).Usage(s.Now())).Error().To(MatchError(ContainSubstring("Unavailable")))
}

func TestAKubeletCountsThePodsThatItHasStarted(t *testing.T) {
	s := newStory(t, profile.Faithful())
	starts := func() usage.Starts {
		reading, err := s.Engine().Node(node).Usage(s.Now())
		s.Expect(err).NotTo(HaveOccurred())
		return reading.Kubelet.Starts
	}
	s.start("p", `initContainers: [{name: init, image: busybox, command: [sleep, "12"]}], `+pause)
	s.Run(time.Minute)
	s.DeletePod(s.pod("p"), nil)
	s.Run(time.Minute)
	const from10To20 = 9
	s.Expect(starts().SinceSeen.Counts[from10To20]).To(BeEquivalentTo(1))
	s.Expect(starts().SinceCreated.Sum-starts().SLI.Sum).To(BeNumerically("~", 12400*time.Millisecond, 200*time.Millisecond), "the init container and two pulls")

	// A new kubelet counts only its first sync of the pod.
	s.start("stays", pause)
	s.inflict(fault.Stop)
	s.inflict()
	s.Run(time.Minute)
	var firstSync usage.Starts
	firstSync.SinceSeen.Observe(0)
	s.Expect(starts()).To(Equal(firstSync))
}
