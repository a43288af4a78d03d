package patch_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// expect applies a patch as the API server does. It does not apply it to an
// object with the UID, so only a patch that carries one gives want.
func expect[T any](t *testing.T, old, want *T, body []byte, err error, tidy func(*T)) {
	t.Helper()
	before, encodeErr := json.Marshal(old)
	after, patchErr := strategicpatch.StrategicMergePatch(before, body, old)
	got, decoder := new(T), json.NewDecoder(strings.NewReader(string(after)))
	decoder.DisallowUnknownFields()
	if err := errors.Join(err, encodeErr, patchErr, decoder.Decode(got)); err != nil {
		t.Fatalf("%v\nin %s\non %s", err, body, before)
	}
	tidy(got)
	if tidy(want); !equality.Semantic.DeepEqual(got, want) {
		t.Fatalf("%s\nby %s\non %s", diff.Diff(want, got), body, before)
	}
}

func maybe[T any](r *rand.Rand, value T) (zero T) {
	if r.IntN(3) == 0 {
		return zero
	}
	return value
}

func amounts(r *rand.Rand) v1.ResourceList {
	list := v1.ResourceList{}
	for _, name := range []v1.ResourceName{"cpu", "memory", "example.com/gpu"} {
		if r.IntN(2) == 0 {
			list[name] = *resource.NewQuantity(1+r.Int64N(3), resource.DecimalSI)
		}
	}
	return list
}

// kubeletsPart returns a status in which anything may be absent.
func kubeletsPart(r *rand.Rand) *v1.PodStatus {
	text := func() string { return maybe(r, fmt.Sprint("<\"$patch", r.IntN(3))) }
	stamp := func() metav1.Time { return maybe(r, metav1.Unix(1+r.Int64N(3), 0)) }
	containers := func() (list []v1.ContainerStatus) {
		for i := range r.IntN(3) {
			list = append(list, v1.ContainerStatus{
				Name: fmt.Sprint(i), Ready: maybe(r, true), ContainerID: text(), AllocatedResources: amounts(r),
				VolumeMounts: maybe(r, []v1.VolumeMountStatus{{MountPath: text()}}),
				State:        []v1.ContainerState{{Waiting: &v1.ContainerStateWaiting{Reason: text()}}, {Running: &v1.ContainerStateRunning{StartedAt: stamp()}}}[r.IntN(2)],
			})
		}
		return list
	}
	s := &v1.PodStatus{
		ObservedGeneration: r.Int64N(3), Phase: v1.PodRunning, Reason: text(), Message: text(), HostIP: text(), PodIP: text(),
		StartTime: new(metav1.Unix(1+r.Int64N(3), 0)), AllocatedResources: amounts(r),
		Resources:             maybe(r, &v1.ResourceRequirements{Requests: amounts(r), Limits: amounts(r)}),
		InitContainerStatuses: containers(), ContainerStatuses: containers(), EphemeralContainerStatuses: containers(),
	}
	if s.HostIP != "" {
		s.HostIPs = []v1.HostIP{{IP: s.HostIP}}
	}
	if s.PodIP != "" {
		s.PodIPs = []v1.PodIP{{IP: s.PodIP}}
	}
	for _, i := range r.Perm(len(podstatus.OwnedConditions))[:maybe(r, r.IntN(len(podstatus.OwnedConditions)))] {
		s.Conditions = append(s.Conditions, v1.PodCondition{
			Type: podstatus.OwnedConditions[i], Status: v1.ConditionTrue, ObservedGeneration: r.Int64N(3),
			Reason: text(), Message: text(), LastProbeTime: stamp(), LastTransitionTime: stamp(),
		})
	}
	return s
}

func TestPodStatusReplacesOurPartAndKeepsTheRest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 700 {
		old, ours := &v1.Pod{Status: *kubeletsPart(r)}, kubeletsPart(r)
		// The spec lists every resource that a status of the pod can.
		all := v1.ResourceList{"cpu": {}, "memory": {}, "example.com/gpu": {}}
		template := &podspec.Template{Resources: podspec.Resources{Effective: &v1.ResourceRequirements{Requests: all, Limits: all}}}
		disrupted := r.IntN(4) == 0
		if disrupted {
			ours.Conditions = append(ours.Conditions, v1.PodCondition{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: "TerminationByKubelet"})
		}
		want := &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Status: *ours.DeepCopy()}

		gate, evicted, claims := maybe(r, true), maybe(r, true), maybe(r, []v1.PodResourceClaimStatus{{Name: "gpu"}})
		for _, pod := range []*v1.Pod{old, want} {
			s := &pod.Status
			pod.Labels, s.QOSClass, s.ResourceClaimStatuses = map[string]string{"a": "b"}, v1.PodQOSBurstable, claims
			if gate {
				s.Conditions = append(s.Conditions, v1.PodCondition{Type: "example.com/gate", Status: v1.ConditionFalse, Reason: "Closed"})
			}
			if evicted && (pod == old || !disrupted) {
				s.Conditions = append(s.Conditions, v1.PodCondition{Type: v1.DisruptionTarget, Status: v1.ConditionTrue, Reason: "EvictionByEvictionAPI", Message: "go"})
			}
		}
		pod := []*podspec.Pod{{UID: "uid"}, disruptedPod()}[r.IntN(2)]
		pod.Template = template
		body, err := patch.PodStatus(&request.PodStatus{Pod: pod, Status: ours})
		expect(t, old, want, body, err, func(p *v1.Pod) {
			slices.SortFunc(p.Status.Conditions, func(a, b v1.PodCondition) int { return strings.Compare(string(a.Type), string(b.Type)) })
		})
	}
}

func TestFirstStatusHasTheKubeletsOrder(t *testing.T) {
	old, want := &v1.Pod{}, &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}
	old.Status.Conditions = []v1.PodCondition{{Type: v1.PodScheduled}}
	want.Status.Conditions = []v1.PodCondition{{Type: v1.PodReadyToStartContainers}, {Type: v1.PodInitialized}, {Type: v1.PodReady}, {Type: v1.PodScheduled}}
	body, err := patch.PodStatus(&request.PodStatus{Pod: &podspec.Pod{UID: "uid", Template: &podspec.Template{}}, Status: &want.Status})
	expect(t, old, want, body, err, func(*v1.Pod) {})
}

// disruptedPod returns one with a readiness gate, which another client is about to delete.
func disruptedPod() *podspec.Pod {
	return new(podspec.Converter).Convert(&v1.Pod{
		ObjectMeta: metav1.ObjectMeta{UID: "uid"},
		Spec:       v1.PodSpec{ReadinessGates: []v1.PodReadinessGate{{ConditionType: "example.com/gate"}}},
		Status:     v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.DisruptionTarget}}},
	})
}

func TestAnotherClientsDisruptionMovesAheadOfOurConditions(t *testing.T) {
	old, want := &v1.Pod{}, &v1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "uid"}}
	ours := []v1.PodCondition{{Type: v1.PodReady}, {Type: v1.PodScheduled}}
	theirs := []v1.PodCondition{{Type: v1.DisruptionTarget, Reason: "EvictionByEvictionAPI"}}
	old.Status.Conditions = slices.Concat(ours, theirs)
	want.Status.Conditions = slices.Concat(theirs, ours)
	body, err := patch.PodStatus(&request.PodStatus{Pod: disruptedPod(), Status: &v1.PodStatus{Conditions: ours}})
	expect(t, old, want, body, err, func(*v1.Pod) {})
}

func TestNodeStatus(t *testing.T) {
	one, two := resource.MustParse("1"), resource.MustParse("2")
	foreign, ready := v1.NodeCondition{Type: "Foreign"}, v1.NodeCondition{Type: v1.NodeReady, Status: v1.ConditionTrue}
	full := v1.NodeStatus{
		Conditions: []v1.NodeCondition{{Type: v1.NodeReady}, foreign}, NodeInfo: v1.NodeSystemInfo{BootID: "old"},
		Capacity: v1.ResourceList{"cpu": one, "a/b": one}, Allocatable: v1.ResourceList{"cpu": one, "a/b": one},
		Addresses: []v1.NodeAddress{{Type: v1.NodeHostName, Address: "old"}}, Images: []v1.ContainerImage{{SizeBytes: 1}},
		VolumesInUse: []v1.UniqueVolumeName{"old"}, VolumesAttached: []v1.AttachedVolume{{Name: "old"}},
	}
	apply := func(old v1.NodeStatus, r request.NodeStatus, want v1.NodeStatus) {
		t.Helper()
		r.UID = "uid"
		body, err := patch.NodeStatus(&r)
		expect(t, &v1.Node{Status: old}, &v1.Node{ObjectMeta: metav1.ObjectMeta{UID: "uid"}, Status: want}, body, err, func(*v1.Node) {})
	}
	heartbeat, want := v1.NodeStatus{Conditions: []v1.NodeCondition{ready}}, *full.DeepCopy()
	want.Conditions[0] = ready
	apply(full, request.NodeStatus{Status: heartbeat}, want)

	want.VolumesInUse, want.Allocatable = nil, v1.ResourceList{"cpu": one}
	apply(full, request.NodeStatus{Status: heartbeat, ClearInUse: true, Withdrawn: []v1.ResourceName{"a/b"}}, want)

	all := v1.NodeStatus{
		Conditions: heartbeat.Conditions, NodeInfo: v1.NodeSystemInfo{BootID: "new"}, DeclaredFeatures: []string{"new"},
		Capacity: v1.ResourceList{"cpu": two}, Allocatable: v1.ResourceList{"cpu": two},
		Addresses: []v1.NodeAddress{{Type: v1.NodeInternalIP, Address: "a"}, {Type: v1.NodeInternalIP, Address: "b"}},
		Images:    []v1.ContainerImage{{SizeBytes: 2}}, VolumesInUse: []v1.UniqueVolumeName{"new"},
	}
	apply(v1.NodeStatus{}, request.NodeStatus{Status: all}, all)
	want = *all.DeepCopy()
	want.Conditions, want.VolumesAttached, want.Capacity["a/b"], want.Allocatable["a/b"] = append(want.Conditions, foreign), full.VolumesAttached, one, one
	apply(full, request.NodeStatus{Status: all}, want)
}

func TestMarkNode(t *testing.T) {
	type text = map[string]string
	old := &v1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: text{"kept": "1"}, Annotations: text{"kept": "1", "dropped": "1"}},
		Spec:       v1.NodeSpec{Taints: []v1.Taint{{Key: "old"}}},
	}
	want := old.DeepCopy()
	want.UID = "uid"
	body, err := patch.MarkNode(&request.MarkNode{UID: "uid"})
	expect(t, old, want, body, err, func(*v1.Node) {})

	want.ResourceVersion, want.Labels["new"], want.Annotations, want.Spec.Taints = "7", "", text{"kept": "1", "new": "2"}, nil
	body, err = patch.MarkNode(&request.MarkNode{
		UID: "uid", IfVersion: 7, Labels: text{"new": ""}, Annotations: text{"new": "2", "dropped": ""}, Taints: []v1.Taint{},
	})
	expect(t, old, want, body, err, func(*v1.Node) {})
}
