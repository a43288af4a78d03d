package podworker

import (
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// ensureImage pulls the image of a container or a volume, if it must. It goes on with op.imageProblem set or nil.
// It mirrors EnsureImageExists in pkg/kubelet/images/image_manager.go.
func (w *Worker) ensureImage(spec *podspec.Container, after step) {
	w.op.pulling = spec
	w.op.after = after
	switch {
	case spec.Source.Invalid != "":
		message := fmt.Sprintf("Failed to apply default image tag %q: %s", spec.Image, spec.Source.Invalid)
		w.warn(spec, "InspectFailed", message)
		w.imageFailed("InvalidImageName", message)
	case spec.ImagePullPolicy != v1.PullAlways && w.hasImage(spec):
		w.imagePresent(spec.Source.Present)
	case spec.ImagePullPolicy == v1.PullNever:
		message := fmt.Sprintf("Container image %q is not present with pull policy of Never", spec.Image)
		w.warn(spec, "ErrImageNeverPull", message)
		w.imageFailed("ErrImageNeverPull", message)
	default:
		w.pull(spec)
	}
}

func (w *Worker) imagePresent(message string) {
	w.tell(w.op.pulling, "Pulled", message)
	w.op.imageProblem = nil
	w.then(w.op.after)
}

func (w *Worker) imageFailed(reason, message string) {
	w.op.imageProblem = &podstatus.Reason{Reason: reason, Message: message}
	w.then(w.op.after)
}

func (w *Worker) hasImage(spec *podspec.Container) bool {
	// Only a container whose pull has succeeded gets as far as its config. That is all that a restarted simulator knows.
	if waiting := w.waitingReason(spec.Index); waiting != nil && waiting.Reason == configError && w.rt.Runtime().Images.Use(&spec.Source) {
		return true
	}
	return w.rt.HasImage(spec, w.pullAttempt(spec))
}

// pull asks for the image, unless its back-off holds.
// It mirrors pullImage in pkg/kubelet/images/image_manager.go.
func (w *Worker) pull(spec *podspec.Container) {
	if failed := w.failedPull(spec.Image); failed != nil && failed.holds(w.now, failed.updated) {
		message := fmt.Sprintf("Back-off pulling image %q", spec.Image)
		w.tell(spec, "BackOff", message)
		w.imageFailed("ImagePullBackOff", message+": ErrImagePull: "+failed.cause)
		return
	}
	w.tell(spec, "Pulling", fmt.Sprintf("Pulling image %q", spec.Image))
	w.op.pullAskedAt = w.now
	w.op.pull = w.rt.Pull(w.now, spec, w.pullAttempt(spec))
	w.then((*Worker).awaitPull)
}

// slowPull is how much of a pull must be left for the end of its pod to cancel it.
const slowPull = time.Second

// awaitPull gives up a slow pull once its pod is ending. A kubelet sees it through, but here
// one annotation could keep the node's other pods from starting for ever.
func (w *Worker) awaitPull() {
	switch pull := w.op.pull; {
	case w.now >= pull.Ends:
		w.rt.EndPull(w.now, pull)
		w.then((*Worker).pulled)
	case w.Ending() && pull.Ends.Sub(w.now) > slowPull:
		w.rt.EndPull(w.now, pull)
		w.end()
	default:
		w.block(pull.Ends)
	}
}

func (w *Worker) pulled() {
	spec, pull := w.op.pulling, w.op.pull
	if pull.Err != nil {
		w.warn(spec, "Failed", fmt.Sprintf("Failed to pull image %q: %v", spec.Image, pull.Err))
		w.notePullFailure(spec, pull.Err.Error())
		w.op.pullFailed = true
		w.imageFailed("ErrImagePull", pull.Err.Error())
		return
	}
	w.rt.Runtime().Images.Add(&spec.Source)
	w.pullMillis += uint32(pull.Ends.Sub(w.op.pullAskedAt).Milliseconds())
	w.imagePresent(fmt.Sprintf("Successfully pulled image %q in %v (%v including waiting). Image size: %v bytes.", spec.Image,
		pull.Ends.Sub(pull.Began).Truncate(time.Millisecond), pull.Ends.Sub(w.op.pullAskedAt).Truncate(time.Millisecond), spec.Source.Size))
}

// ensureVolumeImage goes on to the next image volume. A sync that starts any container asks for them all first.
// It mirrors getImageVolumes in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) ensureVolumeImage() {
	w.ensureImage(&w.rt.Template.ImageVolumes[len(w.op.volumeImages)], func(w *Worker) {
		w.op.volumeImages = append(w.op.volumeImages, w.op.imageProblem)
		w.then((*Worker).startNext)
	})
}

// lacksVolumeImage fails the start of a container that mounts an image which could not be had.
// It mirrors toKubeContainerImageVolumes in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) lacksVolumeImage(spec *podspec.Container) bool {
	var last *podstatus.Reason
	for _, mount := range spec.VolumeMounts {
		i := slices.IndexFunc(w.rt.Template.ImageVolumes, func(v podspec.Container) bool { return v.Name == mount.Name })
		if i >= 0 && w.op.volumeImages[i] != nil {
			last = w.op.volumeImages[i]
			w.warn(spec, "Failed", "Error: "+last.Reason)
		}
	}
	if last != nil {
		w.startFailed(last.Reason, last.Message)
	}
	return last != nil
}
