package kubelet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// These are the ways in which a kubelet's loops overtake each other. Random scenarios on a real kubelet showed each.

func (s *story) eventsWith(text string) []string {
	return slices.DeleteFunc(slices.Clone(s.events), func(e string) bool { return !strings.Contains(e, text) })
}

func TestAProbeFindsAContainerDeadBeforeTheRelistDoes(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const pods = 20
	ready, unreadyAt, ahead := map[string]bool{}, map[string]simtime.Time{}, map[string]bool{}
	s.Pod = func(_, after *v1.Pod) {
		for _, c := range after.Status.ContainerStatuses {
			switch name := after.Name; {
			case c.Ready:
				ready[name] = true
			case ready[name] && c.State.Running != nil:
				unreadyAt[name] = s.Now()
			case unreadyAt[name] != 0 && ready[name]:
				ready[name] = false
				if s.Now().Sub(unreadyAt[name]) > 50*time.Millisecond {
					ahead[name] = true
				}
			}
		}
	}
	for i := range pods {
		s.start(fmt.Sprint("p", i), `restartPolicy: Never, containers: [{name: app, image: busybox, command: [sh, -c, "httpd -p 80; sleep 20"],
  readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 3, periodSeconds: 1, failureThreshold: 1}}]`)
		s.Run(137 * time.Millisecond)
	}
	s.Run(30 * time.Second)
	s.Expect(len(unreadyAt)).To(BeNumerically(">", pods/2), "the relists fall behind the probes that they have triggered")
	s.Expect(len(ahead)).To(BeNumerically(">", pods/2), "the sync that a probe causes has only what the last relist found")
}

func TestAnUpdateDuringTheWaitForARelistCausesASyncOfItsOwn(t *testing.T) {
	// The reason why the app did not start shows only in the sync after the one that tried. The retry is 10 s away.
	const (
		app     = `containers: [{name: app, image: pause, envFrom: [{configMapRef: {name: missing}}]}], `
		sidecar = `{name: side, image: pause, restartPolicy: Always}`
		probed  = `{name: probed, image: nginx, restartPolicy: Always, readinessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 60}}`
		gate    = `readinessGates: [{conditionType: example.com/gate}], `
	)
	s := newStory(t, profile.Faithful())
	for _, c := range []struct{ name, spec, reason string }{
		{"plain", app + `initContainers: [` + sidecar + `]`, "PodInitializing"},
		{"probed", app + `initContainers: [` + probed + `, ` + sidecar + `]`, "CreateContainerConfigError"},
		{"gated", app + gate + `initContainers: [` + sidecar + `]`, "CreateContainerConfigError"},
	} {
		s.start(c.name, c.spec)
		s.Expect(s.pod(c.name).Status.ContainerStatuses[0].State.Waiting.Reason).To(Equal(c.reason), c.name)
	}
}

func TestAPodWithAGateAndASidecarSettlesAndEchoesADisruption(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `readinessGates: [{conditionType: example.com/gate}], initContainers: [{name: side, image: pause, restartPolicy: Always}], `+pause)
	s.Run(5 * time.Second)
	s.forget()
	s.Run(5 * time.Minute)
	s.Expect(s.writes).To(BeEmpty())

	s.patch("p", `{"status":{"$setElementOrder/conditions":[{"type":"PodScheduled"},{"type":"DisruptionTarget"}],
  "conditions":[{"type":"DisruptionTarget","status":"True"}]}}`)
	s.Expect(s.pod("p").Status.Conditions[0].Type).NotTo(Equal(v1.DisruptionTarget))
	s.Run(time.Minute)
	s.Expect(s.writes).To(Equal(map[string]int{"p": 1}))
	s.Expect(s.pod("p").Status.Conditions).To(HaveLen(6))
	s.Expect(s.pod("p").Status.Conditions[0].Type).To(Equal(v1.DisruptionTarget))
}

func TestASidecarThatHasStartedIsReadyWithinTwoWrites(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const pods = 20
	between := map[string]int{}
	s.Pod = func(_, after *v1.Pod) {
		if slices.ContainsFunc(after.Status.InitContainerStatuses, func(c v1.ContainerStatus) bool { return *c.Started && !c.Ready }) {
			between[after.Name]++
		}
	}
	for i := range pods {
		s.start(fmt.Sprint("p", i), pause+`, initContainers: [{name: side, image: nginx, restartPolicy: Always,
  startupProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 5, periodSeconds: 4}, readinessProbe: {tcpSocket: {port: 80}}}]`)
	}
	s.Run(15 * time.Second)
	s.Expect(between).To(HaveLen(pods))
	s.Expect(between).To(HaveEach(1))
}

func TestTheOldestContainerIsStoppedFirstAndThenTheNewest(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `containers: [{name: a, image: pause}, {name: b, image: pause}, {name: c, image: pause}, {name: d, image: pause}]`)
	s.DeletePod(s.pod("p"), nil)
	s.Run(3 * time.Second)
	const stopping = "p Killing: Stopping container "
	s.Expect(s.eventsWith("Killing")).To(Equal([]string{stopping + "a", stopping + "d", stopping + "c", stopping + "b"}))
}

func TestAHooksCommandStartsAfterTheRuntimesOwnTime(t *testing.T) {
	s := newStory(t, profile.Faithful())
	// The container is killed after 1 s for the hook and 2 s more.
	for _, seconds := range []string{"2", "3"} {
		s.start("sleeps-"+seconds, `terminationGracePeriodSeconds: 1, containers: [{name: app, image: busybox, command: [sleep, "600"],
  lifecycle: {preStop: {exec: {command: [sleep, "`+seconds+`"]}}}}]`)
		s.DeletePod(s.pod("sleeps-"+seconds), nil)
	}
	s.Run(10 * time.Second)
	s.Expect(s.eventsWith("PreStop")).To(Equal([]string{"sleeps-3 FailedPreStopHook: PreStopHook failed"}))
}

func TestANewEphemeralContainerMayStandBeforeTheOthers(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", pause)
	for _, c := range [][2]string{{"a", "sleep 600"}, {"b", "exit 3"}, {"c", "exit 4"}} {
		s.patch("p", fmt.Sprintf(`{"spec":{"ephemeralContainers":[{"name":%q,"image":"busybox","command":["sh","-c",%q]}]}}`, c[0], c[1]))
		s.Run(5 * time.Second)
		s.Expect(s.pod("p").Spec.EphemeralContainers[0].Name).To(Equal(c[0]))
	}
	const want = "a[running] b[terminated:Error:3] c[terminated:Error:4]"
	s.Expect(scenario.Summary(&s.pod("p").Status)).To(HaveSuffix(want))

	s.forget()
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.writes).To(BeEmpty())
	s.Expect(scenario.Summary(&s.pod("p").Status)).To(HaveSuffix(want))
}

func TestANewKubeletDoesNotKnowTheAddressOfAPodThatHasEnded(t *testing.T) {
	const job = `restartPolicy: Never, containers: [{name: app, image: busybox, command: [sh, -c, "exit 3"]}]`
	s := newStory(t, profile.Faithful())
	s.start("ended", job)
	s.start("on-host", `hostNetwork: true, `+job)
	s.start("running", pause)
	s.Run(5 * time.Second)
	s.StartProcess()
	s.Run(2 * time.Minute)
	before := scenario.Summary(&s.pod("ended").Status)
	s.Expect(before).To(ContainSubstring(" podIP"), "a restart of the simulator is none of the kubelet")

	s.forget()
	s.inflict(fault.Stop)
	s.inflict()
	s.Run(time.Minute)
	s.Expect(scenario.Summary(&s.pod("ended").Status)).To(Equal(strings.Replace(before, " podIP", "", 1)))
	s.Expect(s.writes).To(Equal(map[string]int{"ended": 1}))
}

// shownResources returns which of a CPU request and a memory limit the status has for the pod as a whole.
func (s *story) shownResources(name string) string {
	shown := s.pod(name).Status.Resources
	return fmt.Sprintf("cpu=%s memory=%s", shown.Requests.Cpu(), shown.Limits.Memory())
}

const sizedJob = `restartPolicy: Never, containers: [{name: app, image: busybox, command: [sleep, "600"], resources: {requests: {cpu: 10m}, limits: {memory: 64Mi}}}]`

func TestTheHousekeepingMayGetToACgroupBeforeTheLastSync(t *testing.T) {
	s := newStory(t, profile.Faithful())
	seen := map[string]int{}
	for i := range 60 {
		name := fmt.Sprint("p", i)
		s.start(name, sizedJob+`, terminationGracePeriodSeconds: 1, activeDeadlineSeconds: 3`)
		s.Run(7130 * time.Millisecond)
		seen[s.shownResources(name)]++
	}
	s.Expect(seen).To(HaveLen(3))
	s.Expect(seen).To(HaveKeyWithValue("cpu=10m memory=64Mi", BeNumerically(">", 30)))
	s.Expect(seen).To(HaveKey("cpu=0 memory=64Mi"))
	s.Expect(seen).To(HaveKey("cpu=0 memory=0"))
}

func TestAPodThatARebootEndsHasNoCgroup(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("ends", sizedJob)
	s.start("restarts", strings.Replace(sizedJob, "Never", "Always", 1))
	s.forget()
	s.inflict(fault.Reboot)
	s.Run(7 * time.Second)
	s.Expect(s.writes["ends"]).To(Equal(3), "the containers' ends, the loss of the resources, and the phase")
	s.Expect(s.pod("ends").Status.Phase).To(Equal(v1.PodFailed))
	s.Expect(s.shownResources("ends")).To(Equal("cpu=0 memory=0"))
	s.Expect(s.shownResources("restarts")).To(Equal("cpu=10m memory=64Mi"))
}
