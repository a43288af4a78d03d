package kubelet_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

func (s *story) served(name string) *kubelet.ServedPod {
	return s.Engine().Node(node).PodNamed(v1.NamespaceDefault, name)
}

// logs returns the log of a pod's container, or why there is none.
func (s *story) logs(pod, container string, previous bool) string {
	source, err := s.served(pod).LogSource(container, previous)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	lines, _ := source.ReadLog(0, 1<<20)
	for _, line := range lines {
		text.WriteString(line.Text)
	}
	return text.String()
}

// execute runs a script as a client of the kubelet's API does.
func (s *story) execute(name, script string) (session *shell.Session) {
	pod := s.served(name)
	container, err := pod.Running("app")
	s.Expect(err).NotTo(HaveOccurred())
	pod.Act(s.Now(), func() {
		session = container.Open(s.Now(), shell.Compile("busybox", []string{"sh", "-c", script}, nil), shell.SessionOptions{})
	})
	s.Engine().Touch(s.Now(), node)
	return session
}

func TestLogsFollowAContainerThroughItsRestarts(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("crasher", `volumes: [{name: v, emptyDir: {}}], containers: [{name: app, image: busybox, volumeMounts: [{name: v, mountPath: /v}],
		command: [sh, -c, "echo >>/v/runs; echo run $(wc -l </v/runs); sleep 20; echo bye; exit 1"]}]`)
	status := func() v1.ContainerStatus { return s.pod("crasher").Status.ContainerStatuses[0] }
	s.Expect(s.logs("crasher", "app", false)).To(Equal("run 1\n"))
	s.Expect(s.logs("crasher", "app", true)).To(Equal(`previous terminated container "app" in pod "crasher" not found`))

	s.Expect(s.RunUntil(time.Minute, func() bool { return status().RestartCount == 1 && status().State.Running != nil })).To(BeTrue())
	s.Expect([]string{s.logs("crasher", "app", true), s.logs("crasher", "app", false)}).To(HaveExactElements("run 1\nbye\n", "run 2\n"))

	s.Expect(s.RunUntil(10*time.Minute, func() bool { return status().RestartCount == 3 && status().State.Running == nil })).To(BeTrue())
	s.Expect(s.logs("crasher", "app", false)).To(Equal("run 4\nbye\n"))
	s.Expect(s.served("crasher").Running("app")).To(BeNil())
}

func TestWhyThereIsNoLog(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("initializing", `initContainers: [{name: init, image: busybox, command: [sh, -c, "echo first; sleep 1000"]}], `+pause)
	s.start("unpullable", `containers: [{name: app, image: registry.invalid/app}]`)
	s.start("quiet", pause)
	s.Expect(s.logs("initializing", "init", false)).To(Equal("first\n"))
	s.Expect(s.logs("initializing", "app", false)).To(Equal(`container "app" in pod "initializing" is waiting to start: PodInitializing`))
	s.Expect(s.logs("unpullable", "app", false)).To(MatchRegexp("waiting to start: (image can't be pulled|trying and failing to pull image)$"))
	s.Expect(s.logs("quiet", "other", false)).To(Equal(kubelet.ErrNoContainer.Error()))
	s.Expect(s.logs("quiet", "app", false)).To(BeEmpty())
	s.Expect(s.served("absent")).To(BeNil())
	s.inflict(fault.NotReady)
	s.Expect(s.logs("quiet", "app", false)).To(ContainSubstring("Unavailable"))
}

func TestWhichLogsOutlastRestarts(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("job", `restartPolicy: Never, containers: [{name: app, image: busybox, command: [echo, done]}]`)
	s.start("server", `containers: [{name: app, image: busybox, command: [sh, -c, "echo up; sleep 10; echo still; sleep 100000"]}]`)
	both := func() []string { return []string{s.logs("job", "app", false), s.logs("server", "app", false)} }

	s.inflict(fault.Stop)
	s.Run(20 * time.Second)
	s.inflict()
	s.Run(20 * time.Second)
	s.Expect(both()).To(HaveExactElements("done\n", "up\nstill\n"))

	s.StartProcess()
	s.Run(20 * time.Second)
	s.Expect(both()).To(HaveExactElements(HavePrefix("unable to retrieve container logs for containerd://"), "up\nstill\n"))
}

func TestTheKubeletSeesWhatAnExecDoes(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("web", `containers: [{name: app, image: busybox, command: [sh, -c, "trap 'exit 5' TERM; sleep 100000 & wait"],
		readinessProbe: {exec: {command: [test, -f, /tmp/ready]}, periodSeconds: 1, failureThreshold: 1}}]`)
	for _, step := range []struct {
		script string
		ready  bool
	}{{"true", false}, {"touch /tmp/ready", true}, {"sleep 20; rm /tmp/ready", false}} {
		s.execute("web", step.script)
		s.Run(time.Minute)
		s.Expect(s.ready("web")).To(Equal(step.ready), step.script)
	}

	waiting := s.execute("web", "sleep 1000")
	s.execute("web", "kill 1")
	s.Run(10 * time.Second)
	s.Expect(s.pod("web").Status.ContainerStatuses[0].LastTerminationState.Terminated).To(HaveField("ExitCode", int32(5)))
	result, ended := waiting.Result()
	s.Expect([]any{result.Code, ended}).To(HaveExactElements(int32(137), true))
}

func TestRunningPodsAreThoseOfTheRuntime(t *testing.T) {
	s := newStory(t, profile.Faithful())
	running := func() (names []string) {
		pods, err := s.Engine().Node(node).RunningPods()
		s.Expect(err).NotTo(HaveOccurred())
		for _, pod := range pods {
			name := pod.Name
			for _, c := range pod.Spec.Containers {
				name += " " + c.Name
			}
			names = append(names, name)
		}
		return names
	}
	s.start("done", `restartPolicy: Never, containers: [{name: app, image: busybox}]`)
	s.start("initializing", `initContainers: [{name: init, image: busybox, command: [sleep, 1d]}], `+pause)
	s.start("forced", stubborn)
	s.Run(10 * time.Second)
	s.DeletePod(s.pod("forced"), new(int64(0)))
	s.Run(time.Second)
	s.Expect(running()).To(ConsistOf("initializing init", "forced app"))
	s.Run(time.Minute)
	s.Expect(running()).To(ConsistOf("initializing init"))
}
