package podstatus_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
	kubecontainer "k8s.io/kubernetes/pkg/kubelet/container"
	"k8s.io/kubernetes/pkg/kubelet/status"
	kubetypes "k8s.io/kubernetes/pkg/kubelet/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

func expectCondition(t *testing.T, in *v1.PodStatus, want v1.PodCondition) {
	t.Helper()
	var got v1.PodCondition
	if i := slices.IndexFunc(in.Conditions, func(c v1.PodCondition) bool { return c.Type == want.Type }); i >= 0 {
		got = in.Conditions[i]
	}
	if got.LastTransitionTime = (metav1.Time{}); got != want {
		t.Fatalf("got %+v\nwant %+v\nin %v", got, want, in)
	}
}

func TestConditionsAgreeWithUpstream(t *testing.T) {
	r, reasons := rand.New(rand.NewPCG(1, 0)), map[string]bool{}
	for range 1500 {
		old, initialized := &v1.PodStatus{}, pick(r, podstatus.False, podstatus.True)
		if initialized == podstatus.True {
			old.Conditions = []v1.PodCondition{{Type: v1.PodInitialized, Status: v1.ConditionTrue}}
		}
		pod, codec, s := randomStatus(t, r, initialized)
		got := codec.Render(&s)
		all := slices.Concat(got.InitContainerStatuses, got.ContainerStatuses)
		for _, want := range []v1.PodCondition{
			status.GeneratePodInitializedCondition(pod, old, all, got.Phase),
			status.GeneratePodReadyCondition(pod, old, pod.Status.Conditions, all, got.Phase),
			status.GenerateContainersReadyCondition(pod, old, all, got.Phase),
		} {
			expectCondition(t, got, want)
			reasons[want.Reason] = true
		}
	}
	if len(reasons) != 6 {
		t.Errorf("only %v were compared", reasons)
	}
}

func TestRuntimeConditionsAgreeWithUpstream(t *testing.T) {
	pod := &v1.Pod{Spec: v1.PodSpec{Containers: []v1.Container{{
		Name: "app", RestartPolicy: new(v1.ContainerRestartPolicyNever),
		RestartPolicyRules: []v1.ContainerRestartRule{{
			Action: "RestartAllContainers", ExitCodes: &v1.ContainerRestartRuleOnExitCodes{Operator: "In", Values: []int32{1}},
		}},
	}}}}
	codec, _ := load(pod)
	s := podstatus.Status{Summary: podstatus.Summary{Template: codec.Pod.Template}, Containers: []podstatus.Container{{Waiting: podstatus.ContainerCreating}}}
	sandbox := func(state cri.PodSandboxState) []*cri.PodSandboxStatus {
		return []*cri.PodSandboxStatus{{State: state, Metadata: &cri.PodSandboxMetadata{}, Network: &cri.PodSandboxNetworkStatus{Ip: "240.4.0.2"}}}
	}
	for state, sandboxes := range map[fakeruntime.SandboxState][]*cri.PodSandboxStatus{
		fakeruntime.NoSandbox:      nil,
		fakeruntime.SandboxReady:   sandbox(cri.PodSandboxState_SANDBOX_READY),
		fakeruntime.SandboxStopped: sandbox(cri.PodSandboxState_SANDBOX_NOTREADY),
	} {
		s.Conditions[podstatus.SandboxReady] = podstatus.SandboxCondition(state)
		expectCondition(t, codec.Render(&s), status.GeneratePodReadyToStartContainersCondition(pod, &pod.Status, &kubecontainer.PodStatus{SandboxStatuses: sandboxes}))
	}
	for _, s.Phase = range []v1.PodPhase{v1.PodPending, v1.PodRunning, v1.PodSucceeded, v1.PodFailed} {
		for code := range 2 {
			observed := &kubecontainer.PodStatus{ContainerStatuses: []*kubecontainer.Status{{Name: "app", State: kubecontainer.ContainerStateExited, ExitCode: code}}}
			s.Conditions[podstatus.AllRestarting] = s.AllRestartingCondition(code == 1)
			expectCondition(t, codec.Render(&s), status.GenerateAllContainersRestartingCondition(pod, observed, &pod.Status, s.Phase))
		}
	}
	for _, owned := range podstatus.OwnedConditions {
		if !kubetypes.PodConditionByKubelet(owned) {
			t.Errorf("%s is not the kubelet's", owned)
		}
	}
}
