package podstatus_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// statusOf reads containers such as "init:0 sidecar:starting app:backoff1". A number alone is an exit code.
func statusOf(policy v1.RestartPolicy, containers string) podstatus.Status {
	pod, s := &v1.Pod{Spec: v1.PodSpec{RestartPolicy: policy}}, podstatus.Status{}
	exit := func(code int32) *fakeruntime.Termination { return &fakeruntime.Termination{Code: code} }
	for i, word := range strings.Fields(containers) {
		kind, state, _ := strings.Cut(word, ":")
		switch c := (v1.Container{Name: fmt.Sprint(i)}); kind {
		case "sidecar":
			c.RestartPolicy = new(v1.ContainerRestartPolicyAlways)
			fallthrough
		case "init":
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, c)
		case "app":
			pod.Spec.Containers = append(pod.Spec.Containers, c)
		case "debug":
			pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, v1.EphemeralContainer{})
		}
		waiting := podstatus.ContainerCreating
		s.Containers = append(s.Containers, map[string]podstatus.Container{
			"waiting": {Waiting: waiting}, "starting": {}, "running": {Started: true}, "0": {Terminated: exit(0)}, "1": {Terminated: exit(1)},
			"backoff0": {Waiting: waiting, Last: exit(0)}, "backoff1": {Waiting: waiting, Last: exit(1)},
			"removed": {Waiting: waiting, Last: &fakeruntime.Termination{Code: 137, Reason: podstatus.RestartingAll}},
		}[state])
	}
	codec, _ := load(pod)
	s.Template = codec.Pod.Template
	return s
}

// The cases follow getPhase in pkg/kubelet, which is not exported.
func TestPhase(t *testing.T) {
	// Under Always, OnFailure and Never, and under Always once the pod has been stopped.
	for containers, want := range map[string]string{
		"app:waiting":                   "Pending Pending Pending Pending",
		"app:running app:waiting":       "Pending Pending Pending Pending",
		"app:starting app:1":            "Running Running Running Running",
		"app:0 app:0":                   "Running Succeeded Succeeded Succeeded",
		"app:0 app:1":                   "Running Running Failed Failed",
		"app:backoff1":                  "Running Running Failed Failed",
		"app:backoff0":                  "Running Failed Failed Failed",
		"app:removed":                   "Running Running Running Failed",
		"app:0 debug:running":           "Running Succeeded Succeeded Succeeded",
		"app:running debug:waiting":     "Running Running Running Running",
		"init:running app:1":            "Pending Pending Pending Pending",
		"init:1 app:waiting":            "Pending Pending Failed Pending",
		"init:backoff1 app:waiting":     "Pending Pending Failed Pending",
		"init:removed app:removed":      "Running Running Running Failed",
		"init:0 app:running":            "Running Running Running Running",
		"sidecar:waiting app:running":   "Pending Pending Pending Pending",
		"sidecar:1 app:waiting":         "Pending Pending Pending Pending",
		"sidecar:running app:0":         "Running Running Running Running",
		"sidecar:starting app:running":  "Running Running Running Running",
		"sidecar:1 app:0":               "Running Succeeded Succeeded Succeeded",
		"sidecar:backoff1 init:0 app:0": "Running Succeeded Succeeded Succeeded",
	} {
		var got []string
		for i, policy := range []v1.RestartPolicy{"Always", "OnFailure", "Never", "Always"} {
			s := statusOf(policy, containers)
			got = append(got, string(s.ComputePhase(i == 3, true)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", containers, got, want)
		}
	}
	if s := statusOf("Always", "sidecar:starting app:1"); s.ComputePhase(false, false) != v1.PodPending {
		t.Error("a sidecar that starts in a new sandbox does not make the pod Pending")
	}
}

func TestTerminateMarksWhatWasDue(t *testing.T) {
	for containers, want := range map[string]string{
		"app:waiting app:0 debug:waiting":        "x..",
		"init:waiting init:waiting app:waiting":  "x..",
		"init:0 init:waiting app:waiting":        "...",
		"init:0 init:backoff1 app:waiting":       ".x.",
		"init:0 app:waiting":                     ".x",
		"sidecar:starting app:waiting":           "x.",
		"sidecar:running app:waiting":            "xx",
		"init:waiting init:waiting app:backoff1": "x.x",
	} {
		s, got := statusOf("Always", containers), ""
		s.Terminate(s.PassedInit())
		for _, c := range s.Containers {
			if c.Terminated != nil && c.Terminated.Reason == "ContainerStatusUnknown" && c.Waiting == nil {
				got += "x"
			} else {
				got += "."
			}
		}
		if got != want || s.Phase != v1.PodFailed {
			t.Errorf("%s: got %s and %s, want %s", containers, got, s.Phase, want)
		}
	}
}

func TestTimesMoveOnlyWithAConditionsState(t *testing.T) {
	old := statusOf("Always", "app:running app:running")
	old.Generation = 2
	old.SetReadiness(nil)
	old.Follow(&podstatus.Status{}, now)
	then, later := now, now.Add(time.Minute)

	s := old.Clone()
	s.Generation, s.Containers[0].Ready = 1, true
	s.SetReadiness(nil)
	if s.Follow(&old, later); s.Equal(&old) || s.Conditions[podstatus.Ready].Since != then || s.StartTime != then || s.Generation != 2 {
		t.Errorf("a new message gave %+v", s.Summary)
	}
	s.Containers[1].Ready = true
	s.SetReadiness(nil)
	if s.Follow(&old, later); s.Conditions[podstatus.Ready].Since != later {
		t.Errorf("a new state gave %+v", s.Summary)
	}
	again := old.Clone()
	again.SetReadiness(nil)
	if again.Follow(&old, later); !again.Equal(&old) {
		t.Error("the same status, built again, is news")
	}
}
