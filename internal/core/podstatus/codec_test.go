package podstatus_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// stored returns a status as a watch shows it: it is written as JSON, and read as protobuf.
func stored(t *testing.T, in *v1.PodStatus) *v1.PodStatus {
	var written, read v1.PodStatus
	text, err := json.Marshal(in)
	err = errors.Join(err, json.Unmarshal(text, &written))
	binary, encodeErr := written.Marshal()
	if err := errors.Join(err, encodeErr, read.Unmarshal(binary)); err != nil {
		t.Fatal(err)
	}
	return &read
}

// This is why a simulator that restarts writes nothing for a settled pod.
func TestRestoreGivesTheSameStatus(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for i := range 500 {
		pod, codec, s := randomStatus(t, r, podstatus.False)
		sent := codec.Render(&s)
		seen := stored(t, sent)
		if !equality.Semantic.DeepEqual(sent, seen) || podstatus.DigestOf(sent) != podstatus.DigestOf(seen) {
			t.Fatalf("status %d changes on its way through the API: %.3000s", i, diff.Diff(sent, seen))
		}
		if !slices.IsSortedFunc(sent.ContainerStatuses, func(a, b v1.ContainerStatus) int { return strings.Compare(a.Name, b.Name) }) {
			t.Fatalf("status %d is not sorted", i)
		}
		// A new image that has not reached its container yet.
		if c := &pod.Spec.Containers[0]; s.Containers[len(pod.Spec.InitContainers)].Instance != nil && r.IntN(4) == 0 {
			c.Image = "other"
		}
		codec, rt := load(pod)
		restored := codec.Restore(seen, rt)
		if again := codec.Render(&restored); !equality.Semantic.DeepEqual(sent, again) || podstatus.DigestOf(sent) != podstatus.DigestOf(again) {
			t.Fatalf("status %d is restored as another: %.3000s", i, diff.Diff(sent, again))
		}
		if rt.IP != s.PodIP || rt.Runtime().Addresses.Reserve(s.PodIP) {
			t.Fatalf("status %d: the address %v is not held", i, s.PodIP)
		}
	}
}

// mutations changes each value under v in turn, calls check, and changes it back.
func mutations(v reflect.Value, path string, check func(path string)) {
	try := func(other any) {
		old := reflect.ValueOf(v.Interface())
		v.Set(reflect.ValueOf(other).Convert(v.Type()))
		check(path)
		v.Set(old)
	}
	switch value := v.Interface().(type) {
	case metav1.Time:
		try(metav1.NewTime(value.Add(time.Second)))
		return
	case v1.ResourceList:
		for _, name := range []v1.ResourceName{v1.ResourceCPU, "other"} {
			other := v1.ResourceList{}
			if value != nil {
				other = value.DeepCopy()
			}
			other[name] = resource.MustParse("501m")
			try(other)
		}
		return
	}
	switch v.Kind() {
	case reflect.String:
		try(v.String() + "x")
	case reflect.Bool:
		try(!v.Bool())
	case reflect.Int32, reflect.Int64:
		try(v.Int() + 1)
	case reflect.Struct:
		for i := range v.NumField() {
			mutations(v.Field(i), path+"."+v.Type().Field(i).Name, check)
		}
	case reflect.Pointer:
		if v.IsNil() {
			try(reflect.New(v.Type().Elem()).Interface())
		} else {
			try(reflect.Zero(v.Type()).Interface())
			mutations(v.Elem(), path, check)
		}
	case reflect.Slice:
		if v.Len() > 0 {
			try(v.Slice(1, v.Len()).Interface())
		}
		for i := range v.Len() {
			mutations(v.Index(i), path, check)
		}
	default:
	}
}

func TestDigestCoversWhatTheKubeletOwns(t *testing.T) {
	// Other owners' fields, and those that no simulated pod has.
	others := []string{".NominatedNodeName", ".QOSClass", ".Resize", ".ExtendedResourceClaimStatus", ".StopSignal", ".VolumeStatus"}
	r := rand.New(rand.NewPCG(2, 0))
	for range 30 {
		_, codec, s := randomStatus(t, r, podstatus.False)
		status := stored(t, codec.Render(&s))
		want := podstatus.DigestOf(status)
		mutations(reflect.ValueOf(status).Elem(), "", func(path string) {
			foreign := slices.ContainsFunc(others, func(suffix string) bool { return strings.HasSuffix(path, suffix) })
			if same := podstatus.DigestOf(status) == want; same != foreign {
				t.Fatalf("after a change to %s the digest is the same: %v", path, same)
			}
		})
		status.Conditions = append(status.Conditions, v1.PodCondition{Type: "example.com/gate"}, v1.PodCondition{Type: v1.DisruptionTarget})
		status.ResourceClaimStatuses = []v1.PodResourceClaimStatus{{Name: "gpu"}}
		slices.Reverse(status.Conditions)
		if podstatus.DigestOf(status) != want {
			t.Fatal("other owners' conditions and claims, or the order of conditions, change the digest")
		}
	}
}

func TestRestoreTakesOverFromKWOK(t *testing.T) {
	var pod v1.Pod
	if err := yaml.UnmarshalStrict([]byte(`
spec: {restartPolicy: Always, initContainers: [{name: init, image: busybox}], containers: [{name: app, image: nginx}]}
status:
  phase: Running
  podIP: 10.0.0.7
  startTime: &t "2026-01-01T00:00:00Z"
  conditions: [{type: Initialized, status: "True"}, {type: Ready, status: "True", lastTransitionTime: *t}]
  initContainerStatuses: [{name: init, image: busybox, ready: true, state: {terminated: {reason: Completed, startedAt: *t, finishedAt: *t}}}]
  containerStatuses: [{name: app, image: nginx, ready: true, state: {running: {startedAt: *t}}}]
`), &pod); err != nil {
		t.Fatal(err)
	}
	codec, rt := load(&pod)
	s := codec.Restore(&pod.Status, rt)
	rt.Revive(now, now)
	got := codec.Render(&s)
	app := got.ContainerStatuses[0]
	if got.PodIP != "10.0.0.7" || !app.Ready || !*app.Started || app.ContainerID == "" || !app.State.Running.StartedAt.Equal(pod.Status.StartTime) ||
		rt.Slot(1).Current.Exit != nil || s.ComputePhase(false, true) != v1.PodRunning {
		t.Errorf("got %v", got)
	}
}

func TestRestoreTakesAnyStatus(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	filler := randfill.NewWithSeed(3).NilChance(0.4).NumElements(0, 4).Funcs(
		func(t *metav1.Time, _ randfill.Continue) {
			t.Time = pick(r, time.Time{}, time.Unix(0, 0), time.Unix(-5e10, 0), time.Unix(2e11, 0), now.Std(), now.Std().Add(-time.Hour))
		},
		func(q *resource.Quantity, _ randfill.Continue) {
			*q = resource.MustParse(pick(r, "0", "-1", "1n", "1", "1e30"))
		},
		func(name *v1.ResourceName, _ randfill.Continue) {
			*name = pick[v1.ResourceName](r, "cpu", "memory", "")
		},
		func(kind *v1.PodConditionType, _ randfill.Continue) { *kind = pick(r, podstatus.OwnedConditions...) },
		func(state *v1.ConditionStatus, _ randfill.Continue) {
			*state = pick[v1.ConditionStatus](r, "True", "False", "")
		},
		func(c *v1.ContainerStatus, f randfill.Continue) {
			f.FillNoCustom(c)
			c.Name, c.ImageID = "c"+string(rune('0'+r.IntN(8))), pick(r, "", podspec.ParseImage(c.Image).ID)
		},
	)
	for range 1000 {
		pod := randomPod(r)
		filler.Fill(&pod.Status)
		pod.Status.PodIP = pick(r, pod.Status.PodIP, "240.4.0.9", "fe80::1%zone")
		codec, rt := load(pod)
		s := codec.Restore(&pod.Status, rt)
		rt.Revive(now, now)
		want := len(pod.Spec.Containers)
		if len(pod.Status.ContainerStatuses) == 0 {
			want = 0
		}
		got := stored(t, codec.Render(&s))
		for _, c := range got.ContainerStatuses {
			if state := c.State; len(slices.DeleteFunc([]bool{state.Waiting != nil, state.Running != nil, state.Terminated != nil}, func(set bool) bool { return !set })) != 1 {
				t.Fatalf("%v is restored as %v", &pod.Status, c)
			}
		}
		if s.Terminate(true); len(got.ContainerStatuses) != want || !podspec.Terminal(s.Phase) {
			t.Fatalf("%v is restored as %v", &pod.Status, got)
		}
	}
}
