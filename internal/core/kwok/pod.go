package kwok

import (
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Setting is one of package behavior's, for one container.
type Setting struct {
	Name, Container, Value string
	// From is "annotation KEY" or "label KEY".
	From string
}

// Settings translates a pod's delay annotations and chaos labels. Of two for the same thing, the first wins.
func Settings(pod *v1.Pod) ([]Setting, []Problem) {
	if !mentionsStage(pod) || len(pod.Spec.Containers) == 0 {
		return nil, nil
	}
	t := translation{reader: reader{annotations: pod.Annotations}}
	regular, inits := names(pod.Spec.Containers), names(pod.Spec.InitContainers)
	// A sidecar is not meant to end.
	ending := names(slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c v1.Container) bool {
		return c.RestartPolicy != nil && *c.RestartPolicy == v1.ContainerRestartPolicyAlways
	}))
	if containerFailed.asked(pod.Labels) {
		t.fail(containerFailed, regular)
	}
	if initFailed.asked(pod.Labels) {
		t.fail(initFailed, ending)
	}

	// KWOK's stages move all containers at once. A kubelet starts them one after another, so the first takes the delay.
	if len(inits) == 0 {
		t.set("start-latency", regular[:1], podCreate, podReady)
	} else {
		t.set("start-latency", inits[:1], podCreate, initRunning)
		t.set("run-time", ending[:min(1, len(ending))], initCompleted)
		t.set("start-latency", regular[:1], podReady)
	}
	if policy := pod.Spec.RestartPolicy; policy == v1.RestartPolicyNever || policy == v1.RestartPolicyOnFailure {
		t.set("run-time", regular, podComplete)
	}
	t.set("stop-time", regular, podDelete)
	return t.settings, t.problems
}

func mentionsStage(pod *v1.Pod) bool {
	for key := range pod.Annotations {
		if strings.Contains(key, stageDomain+"/") {
			return true
		}
	}
	return containerFailed.asked(pod.Labels) || initFailed.asked(pod.Labels)
}

func names(containers []v1.Container) (list []string) {
	for i := range containers {
		list = append(list, containers[i].Name)
	}
	return list
}

type translation struct {
	reader
	settings []Setting
}

func (t *translation) add(name string, containers []string, value, from string) {
	for _, container := range containers {
		t.settings = append(t.settings, Setting{name, container, value, from})
	}
}

// set adds up the delays that the pod gives for those stages.
func (t *translation) set(name string, containers []string, stages ...stage) {
	var sum Delay
	var sources []string
	for _, s := range stages {
		if d, from := t.delay(s); from != "" {
			sum, sources = Delay{sum.Least + d.Least, sum.Most + d.Most}, append(sources, from)
		}
	}
	if sources != nil {
		t.add(name, containers, sum.String(), "annotation "+strings.Join(sources, " and "))
	}
}

func (t *translation) fail(s stage, containers []string) {
	if name := t.annotations[s.key("container-name")]; slices.Contains(containers, name) {
		containers = []string{name}
	} else if name != "" {
		t.problems = append(t.problems, Problem{s.key("container-name"), "it names no container that can fail; " + usertext.Suggest(name, containers)})
	}
	code := "1"
	if text := t.annotations[s.key("exit-code")]; text != "" {
		if _, err := strconv.ParseUint(text, 10, 8); err == nil {
			code = text
		} else {
			t.problems = append(t.problems, Problem{s.key("exit-code"), usertext.Quote(text) + " is not an exit code; write a number from 0 to 255"})
		}
	}
	after, _ := t.delay(s)
	from := "label " + string(s)
	t.add("run-time", containers, after.String(), from)
	t.add("exit-code", containers, code, from)
	if t.annotations[s.key("reason")] == "OOMKilled" {
		t.add("oom-kill", containers, "true", from)
	}
}
