package behavior

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kwok"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// maxProblems bounds the events that one pod's annotations can cause.
const maxProblems = 20

// Problem is an annotation that was ignored.
type Problem struct {
	// Annotation is the key, as it stands in the pod.
	Annotation string
	// Message gives the cause and the cure. It does not repeat the key.
	Message string
}

// Pod holds the settings of a pod's containers. The nil Pod has none.
type Pod struct{ containers []Container }

// Resolve finds the settings of each of the pod's containers, or nil if there
// are none. For each setting the first of these wins: the container's
// annotation, the pod's annotation, KWOK's, the rules in their order.
func (r *Rules) Resolve(pod *v1.Pod) (*Pod, []Problem) {
	annotations, problems := readAnnotations(pod)
	translated, problems := readKWOK(pod, problems)
	matched := r.matching(pod)
	if len(annotations)+len(translated)+len(matched) == 0 {
		return nil, problems
	}
	return resolve(pod, annotations, translated, matched), problems
}

func resolve(pod *v1.Pod, annotations, translated []*assignment, rules []*rule) *Pod {
	var containers []Container
	for m := range members(pod) {
		c := Container{name: m.name}
		c.fill(annotations, m.regular)
		c.fill(translated, m.regular)
		for _, r := range rules {
			if r.matchesContainer(m) {
				c.fill(r.assignments, m.regular || r.container != nil)
				c.targets |= r.target
			}
		}
		if c != (Container{name: m.name}) {
			containers = append(containers, c)
		}
	}
	if containers == nil {
		return nil
	}
	return &Pod{containers}
}

// fill gives values to the settings that have none yet: first from the
// assignments that name c, then from those for the whole pod.
func (c *Container) fill(assignments []*assignment, mayEnd bool) {
	for _, a := range assignments {
		if a.container != "" && a.container == c.name && c.settings[a.setting] == nil {
			c.settings[a.setting] = a
		}
	}
	for _, a := range assignments {
		if a.container == "" && c.settings[a.setting] == nil && (mayEnd || !vocabulary[a.setting].regularOnly) {
			c.settings[a.setting] = a
		}
	}
}

// member is a container of any type.
type member struct {
	name, image string
	regular     bool
}

func members(pod *v1.Pod) iter.Seq[member] {
	return func(yield func(member) bool) {
		for i := range pod.Spec.InitContainers {
			if c := &pod.Spec.InitContainers[i]; !yield(member{c.Name, c.Image, false}) {
				return
			}
		}
		for i := range pod.Spec.Containers {
			if c := &pod.Spec.Containers[i]; !yield(member{c.Name, c.Image, true}) {
				return
			}
		}
		for i := range pod.Spec.EphemeralContainers {
			if c := &pod.Spec.EphemeralContainers[i]; !yield(member{c.Name, c.Image, false}) {
				return
			}
		}
	}
}

// IsSetting reports whether the key of a pod's annotation is meant for a setting.
func IsSetting(key string) bool {
	return strings.HasPrefix(key, Prefix) && key != fault.Annotation && key != fault.SeenAnnotation && key != ChangedAnnotation
}

func readAnnotations(pod *v1.Pod) (assignments []*assignment, problems []Problem) {
	var keys []string
	for key := range pod.Annotations {
		if IsSetting(key) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, nil
	}
	slices.Sort(keys)
	var names []string
	for m := range members(pod) {
		names = append(names, m.name)
	}
	bad := 0
	for _, key := range keys {
		a, err := parseAssignment(key[len(Prefix):], pod.Annotations[key], "annotation "+key)
		if err == nil && (a.container == "" || slices.Contains(names, a.container)) {
			assignments = append(assignments, a)
			continue
		}
		if bad++; bad > maxProblems {
			continue
		}
		if err == nil {
			err = fmt.Errorf("the pod has no container %s; %s", usertext.Quote(a.container), usertext.Suggest(a.container, names))
		}
		problems = append(problems, Problem{Annotation: key, Message: err.Error()})
	}
	if bad > maxProblems {
		problems[maxProblems-1].Message += fmt.Sprintf(" (and %d more annotations are ignored)", bad-maxProblems)
	}
	return assignments, problems
}

func readKWOK(pod *v1.Pod, problems []Problem) (assignments []*assignment, _ []Problem) {
	settings, ignored := kwok.Settings(pod)
	for _, p := range ignored {
		problems = append(problems, Problem(p))
	}
	for _, s := range settings {
		// Only a container with no name fails, and the API server takes none.
		if a, err := parseAssignment(s.Name+"."+s.Container, s.Value, s.From); err == nil {
			assignments = append(assignments, a)
		}
	}
	for _, usage := range [...]struct {
		key string
		setting
	}{{kwok.UsageCPU, usageCPU}, {kwok.UsageMemory, usageMemory}} {
		text, given := pod.Annotations[usage.key]
		if !given {
			continue
		}
		if a, err := parseAssignment(vocabulary[usage.setting].name, text, "annotation "+usage.key); err != nil {
			problems = append(problems, Problem{Annotation: usage.key, Message: err.Error()})
		} else {
			assignments = append(assignments, a)
		}
	}
	return assignments, problems
}

// For returns the settings of the named container, or nil if it has none.
func (p *Pod) For(container string) *Container {
	if p != nil {
		for i := range p.containers {
			if p.containers[i].name == container {
				return &p.containers[i]
			}
		}
	}
	return nil
}

// Fingerprint is equal for two Pods if either can stand in for the other.
// It is empty for the nil Pod.
func (p *Pod) Fingerprint() string {
	if p == nil {
		return ""
	}
	var b []byte
	for i := range p.containers {
		c := &p.containers[i]
		b = strconv.AppendQuote(b, c.name)
		b = strconv.AppendUint(b, uint64(c.targets), 16)
		for _, s := range c.Sources() {
			b = strconv.AppendQuote(strconv.AppendQuote(append(b, s.Name...), s.Value), s.From)
		}
	}
	return string(b)
}
