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

func TestCriticalPodPreemptsAsFewAsItCan(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("guaranteed", asking(`limits: {cpu: 10, memory: 1Gi}`))
	s.start("large", asking(`requests: {cpu: 14}`))
	s.start("small", asking(`requests: {cpu: 6}`))
	s.start("ordinary", asking(`requests: {cpu: 7}`))
	s.Expect(s.verdict("ordinary")).To(Equal(
		"Failed OutOfcpu: Pod was rejected: Node didn't have enough resource: cpu, requested: 7000, used: 30000, capacity: 32000"))

	s.start("critical", `priorityClassName: system-node-critical, `+asking(`requests: {cpu: 7}`))
	s.Expect(s.pod("critical").Status.StartTime).To(BeNil(), "it waits for its victim's grace period")
	s.Run(35 * time.Second)
	s.Expect(s.ended).To(Equal([]string{"ordinary", "small"}))
	s.Expect(s.verdict("small")).To(Equal("Failed Preempting: Preempted in order to admit critical pod"))
	s.Expect(s.ready("critical")).To(BeTrue())

	s.start("huge", `priorityClassName: system-node-critical, `+asking(`requests: {cpu: 26}`))
	s.Expect(s.verdict("huge")).To(HavePrefix("Failed UnexpectedAdmissionError"))
}

func TestResizeWaitsForRoom(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("neighbour", `terminationGracePeriodSeconds: 1, `+asking(`requests: {cpu: 20}`))
	s.start("p", asking(`requests: {cpu: 1}`))
	s.Expect(s.PatchPod(s.pod("p"), []byte(`{"spec":{"containers":[{"name":"app","resources":{"requests":{"cpu":"20"}}}]}}`))).To(Succeed())
	s.Run(time.Minute)
	cpu := func() string { return s.pod("p").Status.ContainerStatuses[0].Resources.Requests.Cpu().String() }
	s.Expect(s.condition("p", v1.PodResizePending)).To(HavePrefix("True Deferred"))
	s.Expect(cpu()).To(Equal("1"))

	s.DeletePod(s.pod("neighbour"), nil)
	s.Run(6 * time.Second)
	s.Expect(s.condition("p", v1.PodResizePending)).To(BeEmpty())
	s.Expect(cpu()).To(Equal("20"))
}

func TestPodWaitsForItsVolume(t *testing.T) {
	const volume = v1.UniqueVolumeName("kubernetes.io/csi/example.com^1")
	s := newStory(t, profile.Faithful())
	s.SetObject(podspec.VolumeClaim, v1.NamespaceDefault, "data", &podspec.Object{Problem: "PVC is not bound"})
	s.start("p", `volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],
		containers: [{name: app, image: example.com/db, volumeMounts: [{name: v, mountPath: /v}]}]`)
	s.Expect(s.events).To(ContainElement(SatisfyAll(HavePrefix("p FailedMount"), HaveSuffix("PVC is not bound"))))

	s.SetObject(podspec.VolumeClaim, v1.NamespaceDefault, "data", &podspec.Object{Attachment: volume})
	s.Run(30 * time.Second)
	s.Expect(s.node().InUse).To(ConsistOf(volume))
	s.Expect(s.ready("p")).To(BeFalse())

	s.EditNode(node, func(n *v1.Node) { n.Status.VolumesAttached = []v1.AttachedVolume{{Name: volume}} })
	s.Run(2 * time.Second)
	s.Expect(s.ready("p")).To(BeTrue())
	s.StartProcess()
	s.Expect(s.RunUntil(time.Minute, func() bool { return len(s.node().InUse) == 0 })).To(BeFalse(), "a restart must not let it be detached")

	s.DeletePod(s.pod("p"), nil)
	s.Run(15 * time.Second)
	s.Expect(s.node().InUse).To(BeEmpty())
}

// The scheduler can bind a pod before its claim has the phase Bound. The sync's back-off of up to
// 15 s and the Node's cycle of 10 s then pass side by side, wherever in that cycle the pod arrives.
func TestALateClaimIsReportedWhileTheSyncBacksOff(t *testing.T) {
	const volume = v1.UniqueVolumeName("kubernetes.io/csi/example.com^1")
	for arrival := range 10 {
		t.Run(fmt.Sprint(arrival), func(t *testing.T) {
			s := newStory(t, profile.Faithful())
			s.Run(time.Duration(arrival) * time.Second)
			s.SetObject(podspec.VolumeClaim, v1.NamespaceDefault, "data", &podspec.Object{Problem: "PVC is not bound"})
			s.create("p", "", `volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],
				containers: [{name: app, image: example.com/db, volumeMounts: [{name: v, mountPath: /v}]}]`)
			s.Run(time.Second)
			s.Expect(s.events).To(ContainElement(HavePrefix("p FailedMount")))

			s.SetObject(podspec.VolumeClaim, v1.NamespaceDefault, "data", &podspec.Object{Attachment: volume})
			s.EditNode(node, func(n *v1.Node) { n.Status.VolumesAttached = []v1.AttachedVolume{{Name: volume}} })
			s.Run(12 * time.Second)
			s.Expect(s.node().InUse).To(ConsistOf(volume))
			s.Run(5 * time.Second)
			s.Expect(s.ready("p")).To(BeTrue())
		})
	}
}

func TestOverfullEmptyDirEvicts(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `volumes: [{name: v, emptyDir: {sizeLimit: 1Ki}}], containers: [{name: app, image: busybox,
		command: [sh, -c, "seq 1000 > /v/f; sleep 1000"], volumeMounts: [{name: v, mountPath: /v}]}]`)
	s.Run(70 * time.Second)
	s.Expect(s.verdict("p")).To(Equal(`Failed Evicted: Usage of EmptyDir volume "v" exceeds the limit "1Ki". `))
}

func TestLimitsOnEphemeralStorageEvict(t *testing.T) {
	s := newStory(t, profile.Faithful())
	writes := func(name, script string) string {
		return `{name: ` + name + `, image: busybox, command: [sh, -c, "` + script + `; sleep 1000"],
			resources: {limits: {ephemeral-storage: 1Mi}}, volumeMounts: [{name: v, mountPath: /v}]}`
	}
	pod := func(name string, containers ...string) {
		s.start(name, `volumes: [{name: v, emptyDir: {}}], containers: [`+strings.Join(containers, ",")+`]`)
	}
	const fill = "dd if=/dev/zero bs=1k count=1500 of="
	pod("within", writes("app", "seq 1000 > /f"))
	pod("layer", writes("app", fill+"/f"))
	pod("volume", writes("app", fill+"/v/f"))
	pod("one-of-two", writes("quiet", "true"), writes("app", fill+"/f"))
	s.Run(70 * time.Second)

	const total = "Failed Evicted: Pod ephemeral local storage usage exceeds the total limit of containers 1Mi. "
	s.Expect(s.ready("within")).To(BeTrue())
	s.Expect(s.verdict("layer")).To(Equal(total))
	s.Expect(s.verdict("volume")).To(Equal(total))
	s.Expect(s.verdict("one-of-two")).To(Equal(`Failed Evicted: Container app exceeded its local ephemeral storage limit "1Mi". `))
	s.Expect(s.condition("layer", v1.DisruptionTarget)).To(BeEmpty())
}

func TestVariablesFromAFile(t *testing.T) {
	s := newStory(t, profile.Faithful())
	pod := func(name, writer, ref string) {
		s.start(name, `restartPolicy: Never, volumes: [{name: v, emptyDir: {}}],
			initContainers: [{name: init, `+writer+`, volumeMounts: [{name: v, mountPath: /v}]}],
			containers: [{name: app, image: busybox, command: [sh, -c, "exit ${X:-1}"], env: [{name: X, valueFrom: {fileKeyRef: {volumeName: v, `+ref+`}}}]}]`)
	}
	const writer = `image: busybox, command: [sh, -c, "echo \"CODE='7'\" > /v/env"]`
	pod("found", writer, "path: env, key: CODE")
	pod("optional", writer, "path: env, key: OTHER, optional: true")
	pod("unknown-writer", "image: example.com/setup", "path: env, key: CODE")
	pod("no-key", writer, "path: env, key: OTHER")
	pod("no-file", writer, "path: other, key: CODE, optional: true")
	s.Run(20 * time.Second)

	state := func(name string) v1.ContainerState { return s.pod(name).Status.ContainerStatuses[0].State }
	s.Expect(state("found").Terminated).To(HaveField("ExitCode", int32(7)))
	s.Expect(state("optional").Terminated).To(HaveField("ExitCode", int32(1)))
	s.Expect(state("unknown-writer").Terminated).To(HaveField("ExitCode", int32(0)), "the variable is set, and its value is unknown")
	s.Expect(state("no-key").Waiting).To(HaveField("Message", HavePrefix(`environment variable key "OTHER" not found in file "/var/lib/kubelet/pods/`)))
	s.Expect(state("no-file").Waiting).To(Equal(&v1.ContainerStateWaiting{Reason: "CreateContainerConfigError", Message: "couldn't parse env file"}))
}

func TestImageVolumesArePulled(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("p", `volumes: [{name: good, image: {reference: example.com/model:1}}, {name: bad, image: {reference: registry.invalid/model:1}}],
		containers: [{name: a, image: example.com/app, volumeMounts: [{name: good, mountPath: /m}]},
			{name: b, image: example.com/app, volumeMounts: [{name: bad, mountPath: /m}]}]`)
	s.Run(time.Minute)
	statuses := s.pod("p").Status.ContainerStatuses
	s.Expect(statuses[0].Ready).To(BeTrue())
	s.Expect(statuses[1].State.Waiting).To(HaveField("Message", ContainSubstring("registry.invalid/model:1")))
	s.Expect(s.events).To(ContainElements(`p Pulling: Pulling image "example.com/model:1"`,
		"p Failed: Error: ErrImagePull", `p BackOff: Back-off pulling image "registry.invalid/model:1"`))
	s.Expect(s.node().Images).To(ContainElement(ContainSubstring("example.com/model")))
}

func TestBadAnnotationIsNamedAndIgnored(t *testing.T) {
	for name, p := range map[string]profile.Profile{"faithful": profile.Faithful(), "lean": profile.Lean()} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t, p)
			s.start("p", pause, "run-time", "soon")
			s.Expect(s.ready("p")).To(BeTrue())
			s.Expect(s.events).To(ContainElement(HavePrefix(`p InvalidAnnotation: Ignoring annotation "kubeletsim.dev/run-time"`)))
		})
	}
}

func TestAnnotationsDecideWhatAContainerDoes(t *testing.T) {
	s := newStory(t, profile.Faithful())
	const job = `restartPolicy: Never, containers: [{name: app, image: example.com/job}]`
	s.start("fails", job, "run-time", "1m", "exit-code", "3")
	s.start("oom", job, "oom-kill", "true")
	s.start("no-image", job, "pull-error", "true")
	s.start("slow-start", job, "start-latency", "2m")
	s.start("slow-stop", pause, "stop-time", "20s")
	s.start("flaps", `containers: [{name: app, image: example.com/web, readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}}]`,
		"readiness-probe", "pass 30s, fail")
	s.Expect(s.ready("flaps")).To(BeTrue())
	s.Run(time.Minute)

	state := func(name string) v1.ContainerState { return s.pod(name).Status.ContainerStatuses[0].State }
	exit := state("fails").Terminated
	s.Expect(exit.ExitCode).To(BeEquivalentTo(3))
	s.Expect(exit.FinishedAt.Sub(exit.StartedAt.Time)).To(Equal(time.Minute))
	s.Expect(state("oom").Terminated.Reason).To(Equal("OOMKilled"))
	s.Expect(state("no-image").Waiting.Reason).To(BeElementOf("ErrImagePull", "ImagePullBackOff"))
	s.Expect(state("slow-start").Waiting.Reason).To(Equal("ContainerCreating"))
	s.Expect(s.ready("flaps")).To(BeFalse())

	s.DeletePod(s.pod("slow-stop"), nil)
	s.Run(19 * time.Second)
	s.Expect(s.pod("slow-stop")).NotTo(BeNil())
	s.Run(4 * time.Second)
	s.Expect(s.pod("slow-stop")).To(BeNil())
}

func TestLeanWritesOnlyWhatSettles(t *testing.T) {
	s := newStory(t, profile.Lean())
	s.start("plain", `initContainers: [{name: init, image: busybox, command: ["true"]}],
		containers: [{name: app, image: example.com/web, readinessProbe: {tcpSocket: {port: 80}}}]`)
	s.start("held", pause)
	s.Expect(s.PatchPod(s.pod("held"), []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`))).To(Succeed())
	s.Expect(s.ready("plain")).To(BeTrue())
	s.DeletePod(s.pod("plain"), nil)
	s.DeletePod(s.pod("held"), nil)
	s.Run(time.Second)

	s.Expect(s.pod("plain")).To(BeNil())
	s.Expect(s.pod("held").Status.Phase).To(Equal(v1.PodSucceeded), "the Job controller waits for it")
	s.Expect(s.writes).To(Equal(map[string]int{"plain": 1, "held": 2}))
	s.Expect(s.requests[request.Events] + s.requests[request.LookUps]).To(BeZero())
}

func TestNoAddressIsGivenOutTwiceAfterARestart(t *testing.T) {
	s := newStory(t, profile.Faithful())
	for i := range 40 {
		if i == 20 {
			s.KillProcess()
		}
		// The pods that wait come first in the list.
		s.start(fmt.Sprint("p", 99-i), pause)
	}
	s.StartProcess()
	s.Run(20 * time.Second)
	addresses := map[string]bool{}
	for _, pod := range s.Pods() {
		addresses[pod.Status.PodIP] = true
	}
	s.Expect(addresses).To(SatisfyAll(HaveLen(40), Not(HaveKey(""))))
}

func TestHeartbeatsDoNotWaitForTheClaimAfterARestart(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("settled", pause)
	s.Run(time.Minute)
	s.KillProcess()
	s.start("new", pause)
	count, claims := s.Request, simcluster.Lost
	s.Request = func(r request.Request) simcluster.Fate {
		if _, isClaim := r.(*request.MarkNode); isClaim {
			return claims
		}
		return count(r)
	}
	s.forget()
	s.StartProcess()
	s.Expect(s.RunUntil(3*time.Minute, func() bool { return !s.node().IsReady() })).To(BeFalse())
	s.Expect(s.requests).To(Equal([request.Lanes]int{request.Leases: 18}), "nothing else is written to a Node that is not yet this process's")

	claims = simcluster.Answered
	s.Run(time.Minute)
	s.Expect(s.ready("new")).To(BeTrue())
	s.Expect(s.writes).NotTo(HaveKey("settled"))
}

func TestHTTPSHookFallsBackWithAWarning(t *testing.T) {
	s := newStory(t, profile.Faithful())
	s.start("server", `containers: [{name: app, image: registry.k8s.io/e2e-test-images/agnhost:2.53, args: [netexec],
		lifecycle: {preStop: {httpGet: {scheme: HTTPS, port: 8080}}}}]`)
	s.DeletePod(s.pod("server"), nil)
	s.Run(5 * time.Second)
	s.Expect(s.events).To(ContainElement(HavePrefix("server LifecycleHTTPFallback: request to HTTPS lifecycle hook ")))
	s.Expect(s.events).NotTo(ContainElement(ContainSubstring("FailedPreStopHook")))
}

func TestAPodThatIsBoundBeforeItsNodeExistsWaitsForIt(t *testing.T) {
	for _, p := range []profile.Profile{profile.Faithful(), profile.Lean()} {
		s := &story{Gomega: NewWithT(t), Cluster: simcluster.New(simcluster.Config{Group: simcluster.Group(1, p, 0, func(warning string) { t.Error(warning) })})}
		s.Request = func(r request.Request) simcluster.Fate {
			if _, registers := r.(*request.Register); registers {
				return simcluster.Lost
			}
			return simcluster.Answered
		}
		s.start("early", `nodeSelector: {kubernetes.io/os: linux}, `+asking(`requests: {cpu: 1}`))
		s.start("gone", pause)
		s.DeletePod(s.pod("gone"), nil)
		s.Run(30 * time.Second)
		s.Expect(s.Node(node)).To(BeNil())
		s.Expect(s.pod("early").Status.StartTime).To(BeNil())

		s.Request = nil
		s.Run(30 * time.Second)
		s.Expect(s.ready("early")).To(BeTrue())
		s.Expect(s.pod("gone")).To(BeNil())
	}
}
