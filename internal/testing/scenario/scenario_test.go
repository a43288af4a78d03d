package scenario

import (
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
)

func TestParse(t *testing.T) {
	all, err := Parse([]byte(`
s:
  objects: [{kind: Secret, metadata: {name: login}}]
  metadata: {labels: {a: b}}
  spec: {containers: [{name: app, image: busybox}]}
  steps: [{delete: {}}, {evict: {}}, {patch: {spec: {containers: [{image: pause}]}}}, {node: stop}]
`))
	if err != nil {
		t.Fatal(err)
	}
	s, pod := all[0], all[0].Pod("ns", "n")
	got := []string{s.Name, s.Objects[0].Secret.Name, pod.Namespace, pod.Name, pod.Labels["a"], pod.Spec.NodeName, pod.Spec.Containers[0].Image}
	for _, step := range s.Steps {
		got = append(got, step.Verb()+string(step.Patch))
	}
	want := `s login ns p b n busybox:1.36 delete evict patch{"spec":{"containers":[{"image":"registry.k8s.io/pause:3.10.2"}]}} node`
	if got := strings.Join(got, " "); got != want || !s.Disruptive() {
		t.Errorf("got  %s\nwant %s, and disruptive", got, want)
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"{}":                                  "no steps",
		"{spec: {container: []}}":             `"container"`,
		"{objects: [{kind: Node}]}":           `unknown kind "Node"`,
		"{steps: [{}]}":                       "exactly one",
		"{steps: [{sleep: 1, until: ready}]}": `"sleep and until"`,
		"{steps: [{sleep: -1}]}":              "negative",
		"{steps: [{sleep: 1, within: 2}]}":    "only with until",
		"{steps: [{delete: {}, to: status}]}": "only with patch",
		"{steps: [{node: halt}]}":             `"halt"`,
		"{steps: [{until: done}]}":            `"done"`,
		"{steps: [{until: restarts=many}]}":   `"restarts=many"`,
	} {
		if _, err := Parse([]byte("s: " + text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %s", text, err, want)
		}
	}
}

var sampleStatus = v1.PodStatus{
	Phase: v1.PodRunning, HostIP: "192.0.2.1", PodIP: "192.0.2.2",
	Conditions: []v1.PodCondition{
		{Type: v1.PodReady, Status: v1.ConditionFalse, Reason: "ContainersNotReady"},
		{Type: v1.PodScheduled, Status: v1.ConditionTrue},
		{Type: v1.PodReadyToStartContainers, Status: v1.ConditionTrue},
	},
	InitContainerStatuses: []v1.ContainerStatus{
		{Name: "sidecar", State: v1.ContainerState{Running: &v1.ContainerStateRunning{}}, Started: new(true), Ready: true},
	},
	ContainerStatuses: []v1.ContainerStatus{{
		Name: "app", RestartCount: 2,
		State:                v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: v1.ContainerState{Terminated: &v1.ContainerStateTerminated{Reason: "Completed"}},
	}},
}

func TestSummary(t *testing.T) {
	want := "Running +Sandbox -Ready:ContainersNotReady podIP sidecar[running started ready] " +
		"app[waiting:CrashLoopBackOff restarts=2 last=terminated:Completed:0]"
	if got := Summary(&sampleStatus); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range map[Condition]bool{
		"ready": false, "unready": true, "gone": false,
		"phase=Running": true, "phase=Failed": false,
		"restarts=1": true, "restarts=2": true, "restarts=3": false,
		"waiting=CrashLoopBackOff": true, "waiting=ErrImagePull": false,
		"running=sidecar": true, "running=app": false,
	} {
		if got := condition.Holds(&v1.Pod{Status: sampleStatus}, false); got != want {
			t.Errorf("%s: got %t", condition, got)
		}
		if got := condition.Holds(nil, true); got != (condition == "gone" || condition == "unready") {
			t.Errorf("%s with no pod: got %t", condition, got)
		}
	}
}

func TestEachScenarioOfTheSuiteHasADigest(t *testing.T) {
	const scenarios, digests = "../../../conformance/testdata/scenarios", "../../../conformance/testdata/digests"
	all, err := Load(scenarios)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range all {
		// Node scenarios take turns on the real node, and have fewer runs.
		if d, err := LoadDigest(digests, s.Name); err != nil {
			t.Error(err)
		} else if d.Runs < 10 && !s.Disruptive() {
			t.Errorf("%s: %d runs are too few to show how a kubelet varies; record 10 or more", s.Name, d.Runs)
		}
	}
	if files, err := os.ReadDir(digests); err != nil || len(files) != len(all) {
		t.Errorf("%d digests for %d scenarios (%v)", len(files), len(all), err)
	}
}
