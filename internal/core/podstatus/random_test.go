package podstatus_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const now = simtime.Time(1.8e18 + 5e8)

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

// load returns a pod's codec, and the pod in a runtime that has nothing of it yet.
func load(pod *v1.Pod) (podstatus.Codec, *fakeruntime.Pod) {
	codec := podstatus.Codec{Pod: new(podspec.Converter).Convert(pod.DeepCopy()), HostIP: netip.MustParseAddr("240.0.0.2"), Wall: &simtime.Wall{}}
	rt := &fakeruntime.Pod{}
	rt.Init(&fakeruntime.Runtime{
		Shared: &fakeruntime.Shared{Profile: new(profile.Faithful())}, Addresses: ipam.NewPool(netip.MustParsePrefix("240.4.0.0/24")),
	}, codec.Pod)
	return codec, rt
}

func randomPod(r *rand.Rand) *v1.Pod {
	pod := &v1.Pod{Spec: v1.PodSpec{RestartPolicy: pick[v1.RestartPolicy](r, "Always", "OnFailure", "Never")}}
	pod.Generation = 1 + r.Int64N(3)
	names := r.Perm(8)
	container := func() v1.Container {
		c := v1.Container{Name: fmt.Sprint("c", names[0]), Image: pick(r, "nginx", "pause")}
		if names = names[1:]; r.IntN(2) == 0 {
			c.Resources.Requests = v1.ResourceList{"cpu": resource.MustParse("0.5"), "ephemeral-storage": resource.MustParse("1024Mi")}
			c.VolumeMounts = []v1.VolumeMount{{Name: "v", MountPath: "/v", ReadOnly: r.IntN(2) == 0}}
		}
		return c
	}
	for range r.IntN(4) {
		c := container()
		c.RestartPolicy = pick(r, nil, new(v1.ContainerRestartPolicyAlways))
		pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
	}
	for range 1 + r.IntN(3) {
		pod.Spec.Containers = append(pod.Spec.Containers, container())
	}
	if r.IntN(4) == 0 {
		pod.Spec.EphemeralContainers = []v1.EphemeralContainer{{EphemeralContainerCommon: v1.EphemeralContainerCommon(container())}}
	}
	for i := range r.IntN(3) {
		gate := v1.PodConditionType(fmt.Sprint("example.com/gate", i))
		pod.Spec.ReadinessGates = append(pod.Spec.ReadinessGates, v1.PodReadinessGate{ConditionType: gate})
		if status := pick[v1.ConditionStatus](r, "", "True", "True", "False", "Unknown"); status != "" {
			pod.Status.Conditions = append(pod.Status.Conditions, v1.PodCondition{Type: gate, Status: status})
		}
	}
	return pod
}

func randomContainer(r *rand.Rand, rt *fakeruntime.Pod, spec *podspec.Container) podstatus.Container {
	c := podstatus.Container{Waiting: podstatus.ContainerCreating}
	for runs := r.IntN(3); runs > 0; runs-- {
		started := now.Add(-time.Duration(runs) * time.Minute)
		instance, _ := rt.Start(started, spec)
		c = podstatus.Container{Instance: instance, Actuated: spec, Restarts: instance.Attempt, Last: c.Terminated}
		if runs == 1 && r.IntN(3) > 0 {
			c.Started = r.IntN(5) > 0 && spec.Kind != podspec.Ephemeral
			c.Ready = c.Started && r.IntN(5) > 0 && spec.Kind != podspec.Init
			break
		}
		c.Terminated = &fakeruntime.Termination{
			ID: instance.ID, StartedAt: pick(r, started, started, fakeruntime.NeverStarted), FinishedAt: started.Add(time.Second),
			Code: r.Int32N(2), Reason: "Error", Message: pick(r, "", "done", strings.Repeat("é\xffx", 1024)),
		}
		c.Ready = spec.Kind == podspec.Init && c.Terminated.Code == 0
	}
	if c.Terminated != nil && r.IntN(3) == 0 {
		c.Waiting, c.Terminated, c.Last, c.Ready = &podstatus.Reason{Reason: "CrashLoopBackOff", Message: "back-off"}, nil, c.Terminated, false
	}
	return c
}

// randomStatus returns a pod and a status for it, whose Initialized condition was as given before.
func randomStatus(t *testing.T, r *rand.Rand, initialized podstatus.State) (*v1.Pod, podstatus.Codec, podstatus.Status) {
	pod := randomPod(r)
	codec, rt := load(pod)
	if err := rt.RunSandbox(now.Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	template := rt.Template
	s := podstatus.Status{Summary: podstatus.Summary{
		Template: template, Resources: pick(r, template.Effective, template.Cgroup), Generation: pod.Generation, PodIP: rt.IP,
	}}
	for i := range template.Containers {
		s.Containers = append(s.Containers, randomContainer(r, rt, &template.Containers[i]))
	}
	s.Phase = s.ComputePhase(r.IntN(2) == 0, r.IntN(2) == 0)
	if r.IntN(8) == 0 {
		s.Fail("Evicted", "The node was low on resource: memory. ", "")
	}
	if r.IntN(4) == 0 {
		s.ResizeInProgress = &podstatus.Resize{Reason: podstatus.Reason{Reason: "Error", Message: "no"}, Generation: 1, Probed: now, Since: now}
	}
	if r.IntN(4) == 0 {
		s.ResizePending = &podstatus.Resize{Reason: podstatus.Reason{Reason: "Deferred"}, Generation: 2, Probed: now, Since: now}
	}
	s.Conditions[podstatus.SandboxReady] = podstatus.SandboxCondition(rt.Sandbox)
	s.Conditions[podstatus.Initialized] = s.InitializedCondition(podstatus.Condition{State: initialized})
	s.SetReadiness(codec.Pod.Rare().Gates)
	s.Conditions[podstatus.Scheduled].State = podstatus.True
	s.Follow(&podstatus.Status{}, now)
	pod.Status.Phase = s.Phase
	return pod, codec, s
}
