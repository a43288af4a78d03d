package podworker

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	mountTimeout      = 2*time.Minute + 3*time.Second
	firstMountBackOff = 500 * time.Millisecond
	maxMountBackOff   = 2*time.Minute + 2*time.Second
)

func (w *Worker) refsOfKind(kind podspec.RefKind) (refs []int) {
	for i, ref := range w.rt.Template.Refs {
		if ref.Kind == kind && w.rt.Spec.RefName(i) != podspec.NoClaimNeeded {
			refs = append(refs, i)
		}
	}
	return refs
}

// volumeRefs returns what the pod's volumes are made from, with or without the token's.
func (w *Worker) volumeRefs(token bool) (refs []int) {
	for i := range w.rt.Template.Volumes {
		if v := &w.rt.Template.Volumes[i]; token || !v.IsToken() {
			refs = append(refs, v.Refs...)
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// neededRefs returns what containers that are already running may have read. No certificate
// is among it, since each look-up of one would make a new PodCertificateRequest.
func (w *Worker) neededRefs() []int {
	refs := slices.DeleteFunc(w.volumeRefs(false), func(ref int) bool { return w.rt.Template.Refs[ref].Kind == podspec.Certificate })
	for i := range w.rt.Template.Containers {
		spec := &w.rt.Template.Containers[i]
		refs = append(refs, spec.EnvRefs...)
		if slices.ContainsFunc(slices.Concat(spec.Command, spec.Args), mentionsService) {
			refs = append(refs, w.rt.Template.Ref(podspec.Services, podspec.APIService))
		}
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

// mentionsService reports whether a word of a command line holds the name of a Service's variable.
func mentionsService(word string) bool {
	names := strings.FieldsFunc(word, func(r rune) bool { return r != '_' && !unicode.IsUpper(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(names, shell.IsServiceVariable)
}

// nextPoll returns when a sync that polls for its volumes first sees what is so from t on.
func (w *Worker) nextPoll(t simtime.Time) simtime.Time {
	return simtime.Ticker{Phase: w.op.began, Period: w.latency().MountPoll}.AtOrAfter(max(t, w.now))
}

// unmountTime is how long the volumes of a pod outlast its containers: a turn each of the populator and the reconciler.
func (w *Worker) unmountTime() time.Duration { return 2 * w.latency().VolumeLoop }

// startMounting begins the wait for the volumes of the pod.
// It mirrors WaitForAttachAndMount in pkg/kubelet/volumemanager/volume_manager.go.
func (w *Worker) startMounting() {
	if len(w.rt.Template.Volumes) == 0 {
		w.mounted = true
		w.then((*Worker).act)
		return
	}
	w.op.mountedAt = w.now.Add(w.latency().VolumeLoop)
	w.then((*Worker).awaitMountAttempt)
}

// interrupted ends a sync whose wait for volumes is cut short. It is the only
// wait that the end of a pod interrupts.
func (w *Worker) interrupted() bool {
	if w.state == syncing && w.now < w.op.began.Add(mountTimeout) {
		return false
	}
	w.op.failed = true
	w.end()
	return true
}

func (w *Worker) awaitMountAttempt() {
	if w.interrupted() {
		return
	}
	if at := w.known().mountRetryAt; w.now < at {
		w.block(min(at, w.op.began.Add(mountTimeout)))
		return
	}
	w.lookUp(w.volumeRefs(true), (*Worker).mount)
}

func (w *Worker) mount() {
	failed := false
	for i := range w.rt.Template.Volumes {
		v := &w.rt.Template.Volumes[i]
		name := w.rt.Spec.VolumeName(v.Name)
		if problem := w.unprocessable(v); problem != "" {
			w.warn(nil, "FailedMount", fmt.Sprintf("Unable to attach or mount volumes: unmounted volumes=[%[1]s], unattached volumes=[], "+
				"failed to process volumes=[%[1]s]: %s", name, problem))
			w.note().populator.backOff(w.now)
			w.op.failed = true
			w.end()
			return
		}
		if err := w.setUp(v); err != nil {
			w.mountFailed(name, err.Error())
			failed = true
		}
	}
	if failed {
		w.retryMount()
	} else {
		w.then((*Worker).awaitAttachment)
	}
}

func (w *Worker) retryMount() {
	t := w.note()
	t.mountBackOff = min(max(2*t.mountBackOff, firstMountBackOff), maxMountBackOff)
	t.mountRetryAt = w.now.Add(t.mountBackOff + w.latency().VolumeLoop/2)
	w.then((*Worker).awaitMountAttempt)
}

// retryAssumedMounts ends the back-off of a mount that waits for an object or a key which the new template takes to exist.
func (w *Worker) retryAssumedMounts(t *podspec.Template) {
	for ref, o := range w.rt.Objects {
		if t.Completed(ref, o) != o {
			w.note().mountRetryAt = 0
		}
	}
}

func (w *Worker) mountFailed(volume, cause string) {
	w.warn(nil, "FailedMount", fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume, cause))
}

func (w *Worker) claimOf(v *podspec.Volume) *podspec.Object {
	if !v.IsDisk() {
		return nil
	}
	return w.rt.Object(v.Refs[0])
}

func (w *Worker) awaitAttachment() {
	if w.interrupted() {
		return
	}
	for i := range w.rt.Template.Volumes {
		if claim := w.claimOf(&w.rt.Template.Volumes[i]); claim != nil && claim.Attachment != "" && !w.host.Attached(claim.Attachment) {
			w.block(w.op.began.Add(mountTimeout))
			return
		}
	}
	if !w.mountDisks() {
		w.retryMount()
		return
	}
	w.mounted = true
	w.sleepUntil(w.nextPoll(w.op.mountedAt), func(w *Worker) {
		if !w.interrupted() {
			w.then((*Worker).act)
		}
	})
}

// refreshVolumes follows updates to the projected volumes that a program reads. It holds nothing up.
func (w *Worker) refreshVolumes() {
	w.request(w.rt.Followed())
	w.rt.Reproject(w.now)
}

// meetDemands asks for what processes wait for. If one has begun to read a volume, the periodic sync is needed again.
func (w *Worker) meetDemands() {
	w.request(w.rt.TakeDemands())
	if w.op == nil && w.requeueAt == simtime.Never && len(w.rt.Followed()) > 0 {
		w.requeue(resyncInterval)
	}
}
