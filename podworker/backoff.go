package podworker

import (
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	crashLoopBackOff = "CrashLoopBackOff"

	firstPullBackOff = 10 * time.Second
	maxPullBackOff   = 5 * time.Minute
	// forgetAfter is how long things must go well for a back-off to start over.
	forgetAfter = 10 * time.Minute
)

// backOff is a delay that doubles. Its zero value lets the first retry go at once.
type backOff struct {
	delay   time.Duration
	updated simtime.Time
}

// holds reports whether a retry must still wait after a failure.
func (b *backOff) holds(now, failed simtime.Time) bool {
	return !b.forgotten(failed) && now.Sub(failed) < b.delay
}

func (b *backOff) forgotten(failed simtime.Time) bool {
	return b.delay == 0 || failed.Sub(b.updated) > forgetAfter
}

func (b *backOff) next(now, failed simtime.Time, first, limit time.Duration) {
	if b.forgotten(failed) {
		b.delay = first / 2
	}
	b.delay, b.updated = min(2*b.delay, limit), now
}

// containerTrouble is what a kubelet remembers of a container that did not start or stay up.
type containerTrouble struct {
	// waiting is why its last start failed.
	waiting *podstatus.Reason
	crash   backOff
	// crashed is the version of the container that crash is about.
	crashed *podspec.Container
}

type pullBackOff struct {
	backOff
	image, cause string
	failures     uint64
}

func (w *Worker) troubleOf(index int) *containerTrouble {
	t := w.note()
	if missing := index + 1 - len(t.containers); missing > 0 {
		t.containers = append(t.containers, make([]containerTrouble, missing)...)
	}
	return &t.containers[index]
}

func (w *Worker) waitingReason(index int) *podstatus.Reason {
	if known := w.known().containers; index < len(known) {
		return known[index].waiting
	}
	return nil
}

// crashBackOff starts over when the container gets another image or other resources.
func (t *containerTrouble) crashBackOff(spec *podspec.Container) *backOff {
	if t.crashed == nil || t.crashed.Image != spec.Image || !t.crashed.SameResources(spec) {
		t.crash, t.crashed = backOff{}, spec
	}
	return &t.crash
}

// failedPull returns the back-off of an image, which the pod's containers and volumes share.
func (w *Worker) failedPull(image string) *pullBackOff {
	known := w.known().pulls
	for i := range known {
		if known[i].image == image {
			return &known[i]
		}
	}
	return nil
}

func (w *Worker) pullAttempt(spec *podspec.Container) uint64 {
	if failed := w.failedPull(spec.Image); failed != nil {
		return failed.failures
	}
	return 0
}

func (w *Worker) notePullFailure(spec *podspec.Container, cause string) {
	failed := w.failedPull(spec.Image)
	if failed == nil {
		t := w.note()
		t.pulls = append(slices.DeleteFunc(t.pulls, func(b pullBackOff) bool { return b.forgotten(w.now) }), pullBackOff{image: spec.Image})
		failed = &t.pulls[len(t.pulls)-1]
	}
	failed.cause = cause
	failed.failures++
	failed.next(w.now, w.now, firstPullBackOff, maxPullBackOff)
}

// resume rebuilds, from the status, what the kubelet had in memory when the simulator stopped.
func (w *Worker) resume() {
	w.resuming = true
	w.reported = true
	w.mounted = w.rt.Dormant()
	for i := range w.status.Containers {
		c, spec := &w.status.Containers[i], &w.allocated.Containers[i]
		if c.Waiting != nil && c.Waiting.Message != "" && c.Waiting.Reason != podstatus.RestartingAll {
			w.troubleOf(i).waiting = c.Waiting
		}
		if c.Instance != nil && c.Restarts > 0 {
			// As if every restart so far had been a quick one.
			b := w.troubleOf(i).crashBackOff(spec)
			b.delay = min(w.profile().FirstCrashBackOff<<min(c.Restarts-1, 10), w.profile().MaxCrashBackOff)
			b.updated = c.Instance.StartedAt
		}
	}
	if w.mounted {
		w.resumeProbes()
	}
}
