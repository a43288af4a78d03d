package kubelet_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

const (
	readiness = `readinessProbe: {httpGet: {port: 80}, periodSeconds: 1, failureThreshold: 1}`
	liveness  = `livenessProbe: {exec: {command: [check]}, periodSeconds: 2}`
	probed    = `containers: [{name: app, image: example.com/app, ` + readiness + `}]`
)

var crash3 = fault.PodRequest{Action: fault.Action(fault.Crash), ExitCode: 3}

func asks(kind fault.Kind, container string, lasts time.Duration) fault.PodRequest {
	return fault.PodRequest{Action: fault.Action(kind), Container: container, For: lasts}
}

// inEachProfile tells a story twice.
func inEachProfile(t *testing.T, tell func(*story)) {
	t.Parallel()
	for name, p := range map[string]profile.Profile{"faithful": profile.Faithful(), "lean": profile.Lean()} {
		t.Run(name, func(t *testing.T) { tell(newStory(t, p)) })
	}
}

func (s *story) answered(name string) bool {
	return s.pod(name).Annotations[fault.Annotation] == s.pod(name).Annotations[fault.SeenAnnotation]
}

// strike returns once the fault is in force.
func (s *story) strike(name string, r fault.PodRequest) {
	s.Expect(s.AskPod(s.pod(name), r)).To(HaveField("Affects", true))
	s.Expect(s.RunUntil(10*time.Second, func() bool { return s.answered(name) })).To(BeTrue())
}

// course returns a container's restart count, its last end if it has had one, and whether it runs.
func (s *story) course(name, container string) string {
	status := &s.pod(name).Status
	all := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
	c := all[slices.IndexFunc(all, func(c v1.ContainerStatus) bool { return c.Name == container })]
	text := fmt.Sprint(c.RestartCount)
	end := c.State.Terminated
	if end == nil {
		end = c.LastTerminationState.Terminated
	}
	if end != nil {
		text += fmt.Sprintf(" %s:%d", end.Reason, end.ExitCode)
	}
	if c.State.Running != nil {
		text += " runs"
	}
	return text
}

func TestACrashEndsTheContainerOnce(t *testing.T) {
	inEachProfile(t, func(s *story) {
		s.start("always", pause)
		s.start("never", "restartPolicy: Never, "+pause)
		s.strike("always", crash3)
		s.Expect(s.course("always", "app")).To(ContainSubstring("Error:3"), "the answer follows the status")
		s.strike("never", asks(fault.OOM, "", 0))
		s.Run(time.Hour)
		s.Expect(s.course("always", "app")).To(Equal("1 Error:3 runs"))
		s.Expect(s.course("never", "app")).To(Equal("0 OOMKilled:137"))
		s.Expect(s.pod("never").Status.Phase).To(Equal(v1.PodFailed))

		s.strike("always", crash3)
		s.Run(5 * time.Second)
		s.strike("always", asks(fault.OOM, "", 0))
		s.Run(3 * time.Second)
		s.Expect(s.course("always", "app")).To(Equal("2 OOMKilled:137"), "it backs off")
		s.Expect(s.AskPod(s.pod("always"), crash3)).Error().To(MatchError(ContainSubstring("container app does not run")))
		s.Run(time.Minute)
		s.Expect(s.course("always", "app")).To(Equal("3 OOMKilled:137 runs"))
	})
}

func TestACrashStrikesOnceWheneverTheSimulatorDies(t *testing.T) {
	inEachProfile(t, func(s *story) {
		for after := time.Duration(0); after < 3*time.Second; after += time.Millisecond + after/3 {
			for _, dies := range []bool{true, false} {
				name := fmt.Sprint("pod-", after.Microseconds(), "-", dies)
				s.start(name, pause)
				s.Expect(s.AskPod(s.pod(name), crash3)).To(HaveField("Affects", true))
				s.Run(after)
				if dies {
					s.KillProcess()
					s.Run(2 * time.Second)
				}
				s.StartProcess()
				s.Run(30 * time.Second)
			}
		}
		for _, pod := range s.Pods() {
			s.Expect(s.course(pod.Name, "app")).To(Equal("1 Error:3 runs"), pod.Name)
			s.Expect(s.answered(pod.Name)).To(BeTrue())
		}
	})
}

func TestWhichContainerIsStruck(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("app", `initContainers: [{name: proxy, image: proxy, restartPolicy: Always, `+readiness+`}, {name: setup, image: busybox, command: [sleep, "60"]}],
		containers: [{name: a, image: a}, {name: b, image: b}]`)
	s.Run(5 * time.Second)
	refusal := func(r fault.PodRequest) error {
		_, err := s.AskPod(s.pod("app"), r)
		return err
	}
	s.Expect(refusal(crash3)).To(MatchError(ContainSubstring(`container a does not run: it waits with "PodInitializing"`)))
	s.Expect(refusal(asks(fault.Unready, "b", 0))).To(MatchError(ContainSubstring("container b has no readiness probe")))
	s.Expect(refusal(asks(fault.Hang, "a", 0))).To(MatchError(ContainSubstring("container a has no readiness or liveness probe")))
	s.Expect(refusal(asks(fault.OOM, "proxi", 0))).To(MatchError(ContainSubstring(`did you mean "proxy"?`)))

	s.strike("app", asks(fault.OOM, "setup", 0))
	s.Run(2 * time.Minute)
	s.strike("app", asks(fault.OOM, "proxy", 0))
	s.Expect(s.PatchPod(s.pod("app"), []byte(`{"metadata":{"annotations":{"kubectl.kubernetes.io/default-container":"b"}}}`))).To(Succeed())
	s.strike("app", crash3)
	s.Run(time.Minute)
	for container, want := range map[string]string{"setup": "1 Completed:0", "proxy": "1 OOMKilled:137 runs", "a": "0 runs", "b": "1 Error:3 runs"} {
		s.Expect(s.course("app", container)).To(Equal(want), container)
	}
	s.strike("app", asks(fault.Unready, "", 0))
	s.Run(3 * time.Second)
	s.Expect(s.condition("app", v1.PodReady)).To(HaveSuffix("[proxy]"))
}

func TestUnreadyLasts(t *testing.T) {
	inEachProfile(t, func(s *story) {
		s.start("app", probed)
		s.Run(time.Hour)
		s.strike("app", asks(fault.Unready, "", 20*time.Second))
		s.Expect(s.takes(func() bool { return !s.ready("app") })).To(about(time.Second / 2))
		s.Run(5 * time.Second)
		s.StartProcess()
		s.Expect(s.takes(func() bool { return s.ready("app") })).To(BeNumerically("~", 15*time.Second, 2*time.Second))

		s.strike("app", asks(fault.Unready, "", 0))
		s.strike("app", crash3)
		s.Run(3 * time.Second)
		s.Expect(s.RunUntil(5*time.Minute, func() bool { return s.ready("app") })).To(BeFalse(), "it outlasts the container")
		s.strike("app", fault.PodRequest{Action: fault.Heal})
		s.Expect(s.takes(func() bool { return s.ready("app") })).To(about(time.Second / 2))
		s.Run(time.Minute)
		s.forget()
		s.Run(time.Hour)
		s.Expect([]int{s.requests[request.Statuses], s.requests[request.LookUps]}).To(HaveEach(0))
	})
}

func TestAHangEndsWithItsContainer(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("app", `containers: [{name: app, image: example.com/app, `+readiness+`, `+liveness+`}]`)
	s.strike("app", asks(fault.Hang, "", 0))
	restarted := func() bool { return s.course("app", "app") == "1 Error:137 runs" }
	s.Expect(s.takes(restarted)).To(BeNumerically("~", 37*time.Second, 3*time.Second), "three probes, and the grace period")
	s.Expect(s.events).To(ContainElements(ContainSubstring("Client.Timeout exceeded"), ContainSubstring(`"check" timed out after 1s`)))
	s.Run(10 * time.Minute)
	s.Expect([]bool{s.ready("app"), restarted()}).To(HaveEach(true))
}

func TestAHangHoldsSIGTERMBack(t *testing.T) {
	inEachProfile(t, func(s *story) {
		for lasts, takes := range map[time.Duration]time.Duration{0: 30 * time.Second, 10 * time.Second: 10 * time.Second} {
			s.start("app", probed)
			s.strike("app", asks(fault.Hang, "", lasts))
			s.DeletePod(s.pod("app"), nil)
			s.Expect(s.takes(func() bool { return s.pod("app") == nil })).To(BeNumerically("~", takes+time.Second, 2*time.Second))
		}
	})
}

func TestAFaultNeedsNoKubelet(t *testing.T) {
	for _, kind := range []fault.Kind{fault.Stop, fault.Partition, fault.NotReady} {
		t.Run(string(kind), func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.start("app", pause)
			s.inflict(kind)
			s.strike("app", crash3)
			s.Expect(s.AskPod(s.pod("app"), asks(fault.OOM, "", 0))).To(HaveField("Affects", false), "it has ended already")
			s.Expect(s.AskPod(s.pod("app"), fault.PodRequest{Action: fault.Heal})).To(HaveField("Affects", false), "that cannot be undone")
			s.Run(10 * time.Second)
			s.StartProcess()
			s.Run(10 * time.Second)
			s.Expect(s.course("app", "app")).To(Equal("0 runs"))
			s.inflict()
			s.Run(time.Minute)
			s.Expect(s.course("app", "app")).To(Equal("1 Error:3 runs"))
		})
	}
}

func TestAFaultFindsAnInstanceThatTheStatusDoesNotShowYet(t *testing.T) {
	for _, test := range []struct {
		name     string
		request  fault.PodRequest
		restarts bool
		want     string
	}{
		{"crash", crash3, false, "2 Error:3 runs"},
		{"oom", asks(fault.OOM, "", 0), false, "2 OOMKilled:137 runs"},
		{"hang", asks(fault.Hang, "", 0), false, "2 Error:137 runs"},
		// A new process knows nothing of the restart that was never reported. It may strike before it repeats that, or after.
		{"crash, and a new simulator", crash3, true, "^[12] Error:3 runs"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.start("app", `containers: [{name: app, image: example.com/app, `+liveness+`}]`, "run-time", "10m")
			s.inflict(fault.Partition)
			s.Run(11 * time.Minute)
			s.Expect(s.course("app", "app")).To(Equal("0 runs"))
			s.strike("app", test.request)
			if test.request.Action != fault.Action(fault.Hang) {
				s.Expect(s.AskPod(s.pod("app"), crash3)).To(HaveField("Affects", false), "it has ended already")
			}
			if test.restarts {
				s.StartProcess()
			}
			s.Run(time.Minute)
			s.inflict()
			s.Run(2 * time.Minute)
			s.Expect(s.course("app", "app")).To(MatchRegexp(test.want))
			s.Expect(s.answered("app")).To(BeTrue())
		})
	}
}

func TestAFaultThatIsWrittenByHand(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("app", pause, "fault", "crash exit-code=7", "start-latency", "10s")
	s.Run(time.Hour)
	s.Expect(s.course("app", "app")).To(Equal("1 Error:7 runs"), "it waits for the container")
	s.annotate("app", "fault", "oom")
	s.Run(time.Hour)
	s.Expect(s.course("app", "app")).To(Equal("2 OOMKilled:137 runs"))
	s.Expect(s.events).NotTo(ContainElement(ContainSubstring("Ignoring")))

	for value, problem := range map[string]string{"stop": "no fault of a pod", "unready": "has no readiness probe", "oom exit-code=1": "no option", "crash exit-code=256": "no exit code"} {
		s.annotate("app", "fault", value)
		s.Run(time.Minute)
		s.Expect(s.events).To(ContainElement(ContainSubstring(problem)))
	}
	s.Expect(s.course("app", "app")).To(Equal("2 OOMKilled:137 runs"))
}

func TestASuccessorOfTheSameNameIsNotStruck(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("db-0", pause)
	s.strike("db-0", crash3)
	copied := s.pod("db-0").Annotations[fault.Annotation]
	s.DeletePod(s.pod("db-0"), new(int64))
	s.start("db-0", pause, "fault", copied)
	s.Run(time.Minute)
	s.Expect(s.course("db-0", "app")).To(Equal("0 runs"))
}

func TestAFaultLetsAHeldPodGo(t *testing.T) {
	s := newStory(t, profile.Faithful())
	for _, name := range []string{"crashed", "annotated"} {
		s.start(name, probed)
		hold := podspec.HoldValue(s.node().BootID, s.pod(name).Generation)
		s.Expect(s.PatchPod(s.pod(name), fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, podspec.HoldAnnotation, hold))).To(Succeed())
	}
	s.StartProcess()
	s.Run(time.Minute)
	s.strike("crashed", crash3)
	s.annotate("annotated", "readiness-probe", "fail")
	s.Run(time.Minute)
	s.Expect(s.course("crashed", "app")).To(Equal("1 Error:3 runs"))
	s.Expect(s.ready("annotated")).To(BeFalse())
}

func TestPodChurnKeepsItsRateAndItsTarget(t *testing.T) {
	const pods, hours, rate = 20, 10, 1.0
	rules, _ := behavior.Compile(nil)
	target, _, err := rules.AddTarget(behavior.Match{Labels: "app=web", Container: "b"})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	group := simcluster.Group(1, profile.Lean(), 1, func(warning string) { t.Error(warning) })
	group.PodChurn = []kubelet.PodChurn{{Request: crash3, Target: target, PerPodHour: rate}}
	s := &story{Cluster: simcluster.New(simcluster.Config{Group: group, Rules: rules}), Gomega: NewWithT(t)}
	s.Run(time.Minute)
	for i := range pods {
		for _, app := range []string{"web", "db"} {
			s.create(fmt.Sprint(app, i), "labels: {app: "+app+"}", "containers: [{name: a, image: a}, {name: b, image: b}]")
		}
	}
	s.Run(hours * time.Hour)
	restarts := map[string]int32{}
	for _, pod := range s.Pods() {
		for _, c := range pod.Status.ContainerStatuses {
			restarts[pod.Labels["app"]+"/"+c.Name] += c.RestartCount
		}
	}
	// Three standard deviations of a Poisson count of 200 are 42.
	s.Expect(restarts["web/b"]).To(BeNumerically("~", pods*hours*rate, 42))
	s.Expect([]int32{restarts["web/a"], restarts["db/a"], restarts["db/b"]}).To(HaveEach(BeZero()))
}
