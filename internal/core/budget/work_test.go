package budget_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

const spin = "until [ -f /tmp/ready ]; do :; done"

func busyProbe() v1.Container {
	c := script("sleep 99999")
	c.ReadinessProbe = execProbe(spin)
	return c
}

// workRate returns the work that pods do in a second, on average over the next d.
func (s *scene) workRate(d time.Duration) time.Duration {
	before, _ := s.Engine().Budget().Drawn()
	s.Run(d)
	after, _ := s.Engine().Budget().Drawn()
	return (after - before) / (d / time.Second)
}

func TestBusyPodsShareTheProcessBudget(t *testing.T) {
	hook := script("sleep 99999")
	hook.Lifecycle = &v1.Lifecycle{PostStart: &v1.LifecycleHandler{Exec: execProbe(spin).Exec}}
	unready := script("sleep 99999")
	unready.ReadinessProbe = execProbe("false")
	for name, test := range map[string]struct {
		pods int
		spec v1.PodSpec
	}{
		"probes":       {120, podOf(1, busyProbe())},
		"cheap probes": {50, podOf(50, unready)},
		"hooks":        {120, podOf(1, hook)},
		"containers":   {20, podOf(20, script(spin))},
		"crash loops":  {20, podOf(20, script("for i in $(seq 1000); do :; done; exit 1"))},
	} {
		t.Run(name, func(t *testing.T) {
			const groups = 4
			lean := profile.Lean()
			lean.Events, lean.MaxCrashBackOff = true, time.Second
			s := newScene(t, lean, groups)
			s.createHogs(test.pods, test.spec)
			s.Run(5 * time.Second)
			s.create("plain", 0, podOf(1, script("sleep 1000")))
			s.create("innocent", 1, innocent())
			s.Expect(s.RunUntil(100*time.Millisecond, func() bool { return s.ready("plain") })).To(BeTrue())
			s.Run(15 * time.Second)
			s.Expect(s.workRate(20 * time.Second)).To(BeNumerically("~", budget.ProcessRate/groups, budget.ProcessRate/groups/4))
			s.expectUnharmed("innocent")
		})
	}
}

func TestOnePodKeepsToItsBudget(t *testing.T) {
	const most = budget.PodRate * 11 / 10
	t.Run("probes", func(t *testing.T) {
		s := newScene(t, profile.Faithful(), 1)
		s.create("hog", 0, podOf(3, busyProbe()))
		s.Run(10 * time.Second)
		s.Expect(s.workRate(time.Minute)).To(BeNumerically("~", budget.PodRate, most-budget.PodRate))
		s.Expect(s.ready("hog")).To(BeFalse())
		s.Expect(s.warnings["hog"]).To(ConsistOf("Unhealthy"), "a probe that never ends still times out")
	})
	t.Run("sessions", func(t *testing.T) {
		s := newScene(t, profile.Faithful(), 1)
		s.create("hog", 0, podOf(1, script("sleep 99999")))
		s.Run(10 * time.Second)
		for range 100 {
			s.open("hog", spin)
		}
		s.Run(10 * time.Second)
		s.Expect(s.workRate(time.Minute)).To(BeNumerically("~", budget.PodRate, most-budget.PodRate))
	})
}

// The pod is held for most of the time, so by the wall clock its first container is late for everything.
func TestAHoldFailsNothing(t *testing.T) {
	s := newScene(t, profile.Faithful(), 1)
	careful := script(`trap 'exit 0' TERM; timeout 2 sh -c 'sleep 0.5; sleep 0.5; sleep 0.5' || exit 1; sleep 2; touch /tmp/up; echo hello; sleep 1000 & wait`)
	careful.LivenessProbe = execProbe("sleep 0.5; test -f /tmp/up")
	careful.LivenessProbe.InitialDelaySeconds, careful.LivenessProbe.FailureThreshold = 5, 1
	spec := podOf(20, script("trap 'exit 0' TERM; "+spin))
	careful.Name = "c0"
	spec.Containers[0] = careful
	s.create("held", 0, spec)
	s.Run(90 * time.Second)
	held, _ := s.Engine().Node("sim-0").Runtime(s.pod("held").UID).Held()
	s.Expect(held).To(BeNumerically(">", 30*time.Second))
	s.expectUnharmed("held")

	var last *v1.Pod
	s.Pod = func(before, _ *v1.Pod) { last = before }
	s.DeletePod(s.pod("held"), nil)
	s.Run(time.Minute)
	s.Expect(last.Status.ContainerStatuses).To(HaveEach(HaveField("State.Terminated.ExitCode", BeZero())))
}

func TestOnlyOurPodsAreConverted(t *testing.T) {
	s := newScene(t, profile.Lean(), 1)
	var converted []string
	for _, node := range []string{"real-0", "sim-0"} {
		s.Engine().Apply(s.Now(), engine.PodSeen{Node: node, UID: "u", Status: &v1.PodStatus{}, Convert: func(func(request.Pod)) { converted = append(converted, node) }})
	}
	s.Expect(converted).To(ConsistOf("sim-0"))
}

func TestADeletedPodsPullHoldsNobodyUp(t *testing.T) {
	for _, grace := range []*int64{nil, new(int64)} {
		s := newScene(t, profile.Faithful(), 1)
		spec := podOf(1, v1.Container{Image: "app:latest"})
		for _, name := range []string{"pulling", "queued"} {
			s.create(name, 0, spec, "pull-latency", "1h")
			s.Run(3 * time.Second)
		}
		s.create("behind", 0, spec)
		s.Run(time.Minute)
		s.DeletePod(s.pod("queued"), grace)
		s.Run(time.Minute)
		s.Expect(s.ready("behind")).To(BeFalse(), "a node pulls one image at a time")
		s.DeletePod(s.pod("pulling"), grace)
		s.Run(5 * time.Second)
		s.create("later", 0, spec)
		s.Run(5 * time.Second)
		s.Expect(s.Pods()).To(HaveLen(2))
		s.Expect(s.ready("behind") && s.ready("later")).To(BeTrue())
		s.Expect(s.warnings).To(BeEmpty())
	}
}
