package kubelet_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

func busybox(text, more string) string {
	return fmt.Sprintf("{name: app, image: busybox, command: [sh, -c, %q], %s}", text, more)
}

func always(container string) string {
	return "terminationGracePeriodSeconds: 2, containers: [" + container + "]"
}

// outcome returns how a pod's first container has ended and after how long, or how it runs.
func (s *story) outcome(name string) string {
	c := s.pod(name).Status.ContainerStatuses[0]
	switch end := c.State.Terminated; {
	case c.RestartCount > 0:
		return "restarted"
	case end != nil:
		return fmt.Sprintf("%d after %v", end.ExitCode, end.FinishedAt.Sub(end.StartedAt.Time))
	case c.Ready:
		return "ready"
	default:
		return "not ready"
	}
}

// The restart comes 45 s into each pod, and 35 s after its ConfigMap was edited.
func TestWhatPodsDoAfterARestart(t *testing.T) {
	const (
		fromMap = `envFrom: [{configMapRef: {name: wait}}]`
		checks  = `{exec: {command: [cat, /tmp/ok]}, periodSeconds: 3}`
		waits   = `until [ -f /tmp/ok ]; do sleep 1; done`
	)
	for name, c := range map[string]struct{ spec, before, after, want string }{
		"an edited variable":        {spec: once(busybox("sleep $T", fromMap)), want: "0 after 1m10s"},
		"an edited exit code":       {spec: once(busybox("sleep 70; exit $T", fromMap)), want: "70 after 1m10s"},
		"a Service":                 {spec: once(busybox("set -u; echo $DB_SERVICE_HOST; sleep 70", "")), want: "0 after 1m10s"},
		"a long loop":               {spec: once(busybox("for i in $(seq 1 700); do echo step $i $(date); sleep 0.1; done", "")), want: "0 after 1m10s"},
		"a failure of its own":      {spec: once(busybox("cat /tmp/none; sleep 70; exit 3", "")), want: "3 after 1m10s"},
		"a file from a client":      {spec: once(busybox("sleep 20; cat /tmp/ok || exit 1; sleep 50", "")), before: "touch /tmp/ok", want: "0 after 1m10s"},
		"a wait that is not over":   {spec: once(busybox(waits, "")), want: "ready"},
		"a wait that a client ends": {spec: once(busybox(waits+"; exit 4", "")), after: "touch /tmp/ok", want: "4 after 56s"},
		"a file from a hook": {
			spec: always(busybox("sleep 9999", `lifecycle: {postStart: {exec: {command: [touch, /tmp/ok]}}}, livenessProbe: `+checks)), want: "ready",
		},
		"a server from a client": {
			spec: always(busybox("sleep 9999", `readinessProbe: {tcpSocket: {port: 80}}`)), before: "httpd", want: "ready",
		},
		"a probe that was failing": {spec: always(busybox("sleep 9999", `readinessProbe: `+checks)), want: "not ready"},
		"a probe that is going to fail": {
			spec: always(busybox("touch /tmp/ok; sleep 42; rm /tmp/ok; sleep 9999", `livenessProbe: `+checks)), want: "restarted",
		},
		"a lost file that a client removes": {
			spec: always(busybox("sleep 9999", `readinessProbe: `+checks)), before: "touch /tmp/ok", after: "rm /tmp/ok", want: "not ready",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newReader(t, profile.Faithful())
			s.setServices(map[string]time.Duration{"db": 0})
			s.set(podspec.ConfigMap, "wait", "T", "70")
			s.start("p", c.spec)
			s.Run(7 * time.Second)
			s.set(podspec.ConfigMap, "wait", "T", "5")
			if c.before != "" {
				s.execute("p", c.before)
			}
			s.Run(35 * time.Second)
			s.StartProcess()
			s.Run(10500 * time.Millisecond)
			if c.after != "" {
				s.execute("p", c.after)
			}
			s.Run(2 * time.Minute)
			s.Expect(s.outcome("p")).To(Equal(c.want))
		})
	}
}

func TestNoContainerEndsWhileItsStatusShowsItRunning(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", once(busybox("sleep 10; exit 3", "")))
	s.KillProcess()
	s.Run(20 * time.Second)
	restart := s.Now().Truncate().Std()
	s.StartProcess()
	s.Run(5 * time.Second)
	end := s.pod("p").Status.ContainerStatuses[0].State.Terminated
	s.Expect(end.ExitCode).To(BeEquivalentTo(3))
	s.Expect(end.FinishedAt.Time).To(BeTemporally(">=", restart))
}

func TestAContainerIDTellsNothingOfASecret(t *testing.T) {
	t.Parallel()
	ids := map[string]bool{}
	for _, password := range []string{"one", "other"} {
		s := &story{Cluster: newCluster(t, 1, profile.Faithful(), 0), Gomega: NewWithT(t)}
		s.SetObject(podspec.Secret, v1.NamespaceDefault, "login", &podspec.Object{Version: 7, Data: map[string][]byte{"P": []byte(password)}})
		s.start("p", once(busybox("echo $P; sleep 70", `envFrom: [{secretRef: {name: login}}]`)))
		ids[s.pod("p").Status.ContainerStatuses[0].ContainerID] = true
	}
	NewWithT(t).Expect(ids).To(HaveLen(1))
}

// The earlier process kills the container, and its word of that arrives after the next one has listed the pod.
func TestAReportedEndStands(t *testing.T) {
	for _, late := range []time.Duration{100 * time.Millisecond, time.Second, 1900 * time.Millisecond, 2500 * time.Millisecond} {
		t.Run(late.String(), func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.start("p", `terminationGracePeriodSeconds: 2, `+once(busybox("sleep 8; exit 3", "")))
			s.Expect(s.PatchPod(s.pod("p"), []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`))).To(Succeed())
			s.Run(2 * time.Second)

			var ends []string
			s.Pod = func(_, after *v1.Pod) {
				if end := after.Status.ContainerStatuses[0].State.Terminated; end != nil || len(ends) > 0 {
					ends = append(ends, s.outcome("p"))
				}
			}
			sent := false
			s.Request = func(r request.Request) simcluster.Fate {
				status, ok := r.(*request.PodStatus)
				if ok && !sent && status.Status.ContainerStatuses[0].State.Terminated != nil {
					sent = true
					s.Latency = func() time.Duration {
						s.Latency = nil
						return late
					}
				}
				return simcluster.Answered
			}
			s.EvictPod(s.pod("p"))
			s.Expect(s.RunUntil(time.Minute, func() bool { return sent })).To(BeTrue())
			s.StartProcess()
			s.Run(time.Minute)

			s.Expect(s.pod("p").Status.Phase).To(Equal(v1.PodFailed))
			s.Expect(ends).To(HaveEach(ends[0]), strings.Join(ends, "; "))
		})
	}
}

func TestVolumesStayMountedBetweenTwoContainers(t *testing.T) {
	s := newReader(t, profile.Faithful())
	s.set(podspec.ConfigMap, "settings", "A", "1")
	s.start("p", `initContainers: [{name: init, image: busybox, command: ["true"]}], volumes: [{name: v, configMap: {name: settings}}], `+
		once(busybox("cat /v/A", `volumeMounts: [{name: v, mountPath: /v}]`)), "start-latency", "10s")
	s.Run(12 * time.Second)
	s.Expect(s.pod("p").Status.InitContainerStatuses[0].State.Terminated).NotTo(BeNil())
	s.Expect(s.pod("p").Status.Phase).To(Equal(v1.PodPending))

	s.SetObject(podspec.ConfigMap, v1.NamespaceDefault, "settings", podspec.MissingObject(podspec.ConfigMap, "settings"))
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.pod("p").Status.Phase).To(Equal(v1.PodSucceeded))
}
