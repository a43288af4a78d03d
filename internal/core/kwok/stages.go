// Package kwok reads the labels and annotations that KWOK's users put on pods
// and Nodes. It is pure. docs/kwok.md describes what each becomes.
package kwok

import (
	"fmt"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// stage is the prefix of the keys that one of KWOK's stock stages reads. A chaos stage's label is the prefix itself.
type stage string

const (
	stageDomain = ".stage.kwok.x-k8s.io"

	podCreate       stage = "pod-create" + stageDomain
	initRunning     stage = "pod-init-container-running" + stageDomain
	initCompleted   stage = "pod-init-container-completed" + stageDomain
	podReady        stage = "pod-ready" + stageDomain
	podComplete     stage = "pod-complete" + stageDomain
	podDelete       stage = "pod-delete" + stageDomain
	initFailed      stage = "pod-init-container-running-failed" + stageDomain
	containerFailed stage = "pod-container-running-failed" + stageDomain
	nodeNotReady    stage = "node-not-ready" + stageDomain
)

func (s stage) key(name string) string { return string(s) + "/" + name }

func (s stage) asked(labels map[string]string) bool { return labels[string(s)] == "true" }

// Delay is a range of times, with both its ends.
type Delay struct{ Least, Most time.Duration }

func (d Delay) String() string {
	if d.Least == d.Most {
		return d.Least.String()
	}
	return fmt.Sprintf("%v..%v", d.Least, d.Most)
}

// Problem is an annotation that was ignored.
type Problem struct{ Annotation, Message string }

// reader keeps the problems of one object's annotations.
type reader struct {
	annotations map[string]string
	problems    []Problem
}

// longest keeps the sum of two delays from overflowing.
const longest = 100 * 365 * 24 * time.Hour

func (r *reader) duration(key string) (time.Duration, bool) {
	text, given := r.annotations[key]
	if !given {
		return 0, false
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		r.problems = append(r.problems, Problem{key, usertext.Quote(text) + " is not a duration; write one with its unit, such as 500ms or 5s"})
		return 0, false
	}
	return min(d, longest), true
}

// delay also returns the annotation that it comes from. With none, it is the stock stages' second.
func (r *reader) delay(s stage) (d Delay, from string) {
	d = Delay{time.Second, time.Second}
	if least, ok := r.duration(s.key("delay")); ok {
		d, from = Delay{least, least}, s.key("delay")
	}
	// KWOK's jitter is the upper end of the range, and caps the delay.
	if most, ok := r.duration(s.key("jitter-delay")); ok {
		if d = (Delay{min(d.Least, most), most}); from == "" {
			from = s.key("jitter-delay")
		}
	}
	return d, from
}
