package kubelet_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

func ownedBy(apiVersion, kind string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: owner, uid: owner}]", apiVersion, kind)
}

// endingPod is a pod that is never restarted, and the phase that it has after some minutes.
type endingPod struct {
	metadata, container string
	want                v1.PodPhase
}

func (s *story) expectPhases(pods []endingPod) {
	for i, p := range pods {
		s.create(fmt.Sprint("p", i), p.metadata, "restartPolicy: Never, containers: [{name: c, "+p.container+"}]")
		s.Run(time.Second)
	}
	s.Run(5 * time.Minute)
	for i, p := range pods {
		name := fmt.Sprint("p", i)
		s.Expect(s.pod(name).Status.Phase).To(Equal(p.want), "%s %s", p.metadata, p.container)
		s.Expect(s.ready(name)).To(Equal(p.want == v1.PodRunning), "readiness of %s %s", p.metadata, p.container)
	}
}

var (
	ofJob        = ownedBy("batch/v1", "Job")
	ofVolcanoJob = ownedBy("batch.volcano.sh/v1alpha1", "Job")
	ofPyTorchJob = ownedBy("kubeflow.org/v1", "PyTorchJob")
)

func TestAServerRunsOnAndAJobCompletes(t *testing.T) {
	const ports, probe = "image: app, ports: [{containerPort: 80}]", "image: app, livenessProbe: {tcpSocket: {port: 80}}"
	const sshd = "image: app, command: [/usr/sbin/sshd, -D]"
	newStory(t, profile.Faithful()).expectPhases([]endingPod{
		{"", "image: app", v1.PodSucceeded},
		{"", ports, v1.PodRunning},
		{"", probe, v1.PodRunning},
		{"", probe + `, command: [sh, -c, "ray start --head && sleep infinity"]`, v1.PodRunning},
		{"", sshd, v1.PodRunning},
		{"", "image: docker.io/library/nginx:1.29", v1.PodRunning},
		{"", "image: redis, args: [--appendonly, 'yes']", v1.PodRunning},
		{"", "image: redis, args: [redis-cli, ping]", v1.PodSucceeded},
		{"", "image: postgres, command: [pg_dump]", v1.PodSucceeded},
		{"", "image: busybox, command: [cat], tty: true", v1.PodRunning},
		{"", "image: busybox, command: [cat], stdin: true", v1.PodRunning},
		{"", "image: busybox, command: [cat]", v1.PodSucceeded},
		{"", "image: busybox, tty: true", v1.PodRunning},
		{"", "image: maven, args: [cat], tty: true", v1.PodRunning},
		{"", "image: python, stdin: true, tty: true", v1.PodRunning},
		{"", `image: busybox, command: [sh, -c, "exit 1"], ports: [{containerPort: 80}]`, v1.PodFailed},
		{"annotations: {kubeletsim.dev/run-time: 5s}", "image: nginx", v1.PodSucceeded},
		{"annotations: {kubeletsim.dev/exit-code: '3'}", ports, v1.PodFailed},
		{ofJob, ports, v1.PodSucceeded},
		{ofJob, probe, v1.PodSucceeded},
		{ofJob, "image: nginx", v1.PodSucceeded},
		{ofJob, `image: app, command: [sh, -c, "train; exit 1"]`, v1.PodFailed},
		{ofPyTorchJob, ports, v1.PodSucceeded},
		{ofVolcanoJob, ports, v1.PodSucceeded},
		{ownedBy("kubeflow.org/v2beta1", "MPIJob"), sshd, v1.PodRunning},
	})
}

func TestOnlyAJobCompletesOnANodeFromKWOK(t *testing.T) {
	s := newStory(t, profile.Lean())
	s.EditNode(node, func(n *v1.Node) { n.Annotations["kwok.x-k8s.io/node"] = "fake" })
	s.Run(time.Second)
	s.expectPhases([]endingPod{
		{"", "image: app", v1.PodRunning},
		{ofPyTorchJob, "image: app", v1.PodRunning},
		{ofJob, "image: app", v1.PodSucceeded},
		{ofVolcanoJob, "image: app", v1.PodSucceeded},
	})
	s.StartProcess()
	s.Run(time.Minute)
	s.Expect(s.ready("p0")).To(BeTrue(), "after a restart of the simulator")
}

func TestTheRunTimeCanBeForever(t *testing.T) {
	p := profile.Lean()
	p.RunTime = simtime.Forever
	s := newStory(t, p)
	s.create("init", ofJob, "restartPolicy: Never, initContainers: [{name: i, image: migrate}], containers: [{name: c, image: app}]")
	s.expectPhases([]endingPod{
		{ofJob, "image: app", v1.PodRunning},
		{ofJob, `image: app, command: [sh, -c, "train; echo done"]`, v1.PodRunning},
		{ofJob, "image: busybox, command: [sleep, '5']", v1.PodSucceeded},
		{"annotations: {kubeletsim.dev/run-time: 5s}", "image: app", v1.PodSucceeded},
	})
	s.Expect(s.ready("init")).To(BeTrue(), "an init container still ends")
}

func TestTheStatusNamesTheUserThatProcessesHave(t *testing.T) {
	s := newStory(t, profile.Faithful())
	for uid, context := range map[int64]string{0: "", 65532: "runAsNonRoot: true", 1000: "runAsUser: 1000"} {
		name := fmt.Sprint("user", uid)
		s.create(name, "", "restartPolicy: Never, securityContext: {"+context+
			`}, containers: [{name: c, image: app, command: [sh, -c, "id -u >/dev/termination-log"]}]`)
		s.Run(10 * time.Second)
		status := s.pod(name).Status.ContainerStatuses[0]
		s.Expect(status.State.Terminated.Message).To(Equal(fmt.Sprintln(uid)))
		s.Expect(status.User.Linux.UID).To(Equal(uid))
	}
}
