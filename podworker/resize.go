package podworker

import (
	"encoding/json"
	"fmt"

	v1 "k8s.io/api/core/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// AcceptResize says that the kubelet has allocated the resources in the pod's newest spec.
func (w *Worker) AcceptResize(now simtime.Time) {
	t := w.note()
	t.resizePending = nil
	t.resizeInProgress = newResize(now, nil, podstatus.Reason{}, w.pod.Generation)
	w.allocated = w.pod.Template
	w.pending = true
	w.tell(nil, "ResizeStarted", resizeMessage("started", w.allocated, w.pod.Generation, ""))
}

// DeferResize says why the pod's newest resources do not fit. With no reason,
// it says that no resize waits any more.
// It mirrors SetPodResizePendingCondition in pkg/kubelet/status/status_manager.go.
func (w *Worker) DeferResize(now simtime.Time, reason, message string) {
	old := w.known().resizePending
	if reason == "" {
		if old != nil {
			w.note().resizePending = nil
			w.pending = true
		}
		return
	}
	if old == nil || old.Generation != w.pod.Generation {
		w.warn(nil, "ResizeDeferred", resizeMessage(reason, w.pod.Template, w.pod.Generation, message))
	} else if old.Message == message {
		return
	}
	w.note().resizePending = newResize(now, old, podstatus.Reason{Reason: v1.PodReasonDeferred, Message: message}, w.pod.Generation)
	w.pending = true
}

func newResize(now simtime.Time, old *podstatus.Resize, why podstatus.Reason, generation int64) *podstatus.Resize {
	r := &podstatus.Resize{Reason: why, Generation: generation, Probed: now, Since: now}
	if old != nil && old.Reason.Reason == why.Reason {
		r.Since = old.Since
	}
	return r
}

// checkResize keeps PodResizeInProgress for as long as what runs differs from what is allocated.
// It mirrors IsPodResizeInProgress in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) checkResize() {
	t, old := w.rt.Template, w.known().resizeInProgress
	behind := t.Spec.Resources != nil && w.anyInstance() && !w.actuated.SamePodLevel(t)
	for i := range t.Inits + t.Regulars {
		// An init container is resized too, but the kubelet does not count it here.
		c, spec := w.running(i), &t.Containers[i]
		behind = behind || c != nil && spec.Kind != podspec.Init && !c.Spec.SameCgroup(spec)
	}
	switch {
	case behind && old == nil:
		w.note().resizeInProgress = newResize(w.now, nil, podstatus.Reason{}, w.rt.Spec.Generation)
	case !behind && old != nil:
		w.note().resizeInProgress = nil
		w.tell(nil, "ResizeCompleted", resizeMessage("completed", t, old.Generation, ""))
	}
}

// resize gives the pod and its running containers their allocated resources.
// It mirrors doPodResizeAction in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) resize() {
	t := w.rt.Template
	w.then((*Worker).startNext)
	if problem := w.resizeProblem(); problem != "" {
		old := w.known().resizeInProgress
		if old != nil && old.Message != problem {
			w.note().resizeInProgress = newResize(w.now, old, podstatus.Reason{Reason: v1.PodReasonError, Message: problem}, old.Generation)
			w.warn(nil, "ResizeError", resizeMessage("error", t, old.Generation, problem))
		}
		w.op.failed = true
		return
	}
	for i := range t.Inits + t.Regulars {
		if c := w.running(i); c != nil && c.Exit == nil && c.Spec.Image == t.Containers[i].Image {
			c.Resize(w.now, &t.Containers[i])
		}
	}
	w.actuated = t
	w.pending = true
}

// resizeProblem returns why a memory limit cannot be lowered, or "".
// It mirrors validateMemoryResizeAction in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) resizeProblem() string {
	t := w.rt.Template
	var problems []error
	check := func(what string, from, to, usage int64) {
		if lowered := to > 0 && (from == 0 || to < from); lowered && to <= usage {
			problems = append(problems, fmt.Errorf("attempting to set %s memory limit (%d) below current usage (%d)", what, to, usage))
		}
	}
	var live []*fakeruntime.Container
	var total int64
	for i := range t.Inits + t.Regulars {
		if c := w.running(i); c != nil && c.Exit == nil {
			live = append(live, c)
			total += c.Asked().MemoryBytes.Value
		}
	}
	check("pod", w.actuated.MemoryLimit, t.MemoryLimit, total)
	for _, c := range live {
		spec := &t.Containers[c.Spec.Index]
		check(fmt.Sprintf("container %q", spec.Name), c.Spec.Limit(v1.ResourceMemory), spec.Limit(v1.ResourceMemory), c.Asked().MemoryBytes.Value)
	}
	if problems == nil {
		return ""
	}
	return "cannot decrease memory limits: " + utilerrors.NewAggregate(problems).Error()
}

// resizeMessage returns the text of an event about a resize.
// It mirrors podResizeMessage in pkg/kubelet/events/resize.go.
func resizeMessage(stage string, t *podspec.Template, generation int64, problem string) string {
	type container struct {
		Name      string                  `json:"name"`
		Resources v1.ResourceRequirements `json:"resources"`
	}
	list := func(containers []podspec.Container) (out []container) {
		for i := range containers {
			out = append(out, container{containers[i].Name, containers[i].Resources})
		}
		return out
	}
	// Nothing in it can fail to encode.
	summary, _ := json.Marshal(struct {
		InitContainers []container `json:"initContainers,omitempty"`
		Containers     []container `json:"containers,omitempty"`
		Generation     int64       `json:"generation"`
		Error          string      `json:"error,omitempty"`
	}{list(t.Containers[:t.Inits]), list(t.Regular()), generation, problem})
	return fmt.Sprintf("Pod resize %s: %s", stage, summary)
}
