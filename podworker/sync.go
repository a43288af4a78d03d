package podworker

import (
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
)

// syncPod is the sync of a pod that should be running.
// It mirrors SyncPod in pkg/kubelet/kubelet.go.
func (w *Worker) syncPod() {
	w.checkResize()
	w.publish(w.generate(false), false)
	if podspec.Terminal(w.status.Phase) {
		w.enter(terminating)
		w.end()
		return
	}
	if !w.mounted {
		w.startMounting()
		return
	}
	w.refreshVolumes()
	w.then((*Worker).act)
}

// act makes the runtime follow the spec: kills, sandbox, resize, starts.
// It mirrors SyncPod in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) act() {
	w.startProbes()
	w.op.actions = w.computeActions()
	a := &w.op.actions
	w.op.acted = a.killPod || a.resize || len(a.kill)+len(a.remove)+len(a.start) > 0
	if !a.killPod {
		w.then((*Worker).killNext)
		return
	}
	if a.createSandbox && w.rt.Sandbox != fakeruntime.NoSandbox {
		w.tell(nil, "SandboxChanged", "Pod sandbox changed, it will be killed and re-created.")
	}
	// A kubelet asks the runtime to stop a sandbox that has stopped, and then
	// finds nothing new, so there is no cause to look again soon.
	w.op.acted = a.createSandbox || w.rt.Sandbox == fakeruntime.SandboxReady
	w.killPod(w.graceSeconds(), (*Worker).prepareSandbox)
}

// killNext stops the containers that must go, one after another.
func (w *Worker) killNext() {
	a := &w.op.actions
	if len(a.kill) > 0 {
		w.killContainers(a.kill[:1], (*Worker).killNext)
		a.kill = a.kill[1:]
		return
	}
	for _, index := range a.remove {
		w.rt.Remove(index)
		w.pending = true
	}
	if a.resize {
		w.sleep(w.latency().Resize, (*Worker).resize)
	} else {
		w.then((*Worker).startNext)
	}
}

func (w *Worker) prepareSandbox() {
	if !w.op.actions.createSandbox {
		w.end()
		return
	}
	// Init containers run again in a new sandbox.
	for i := range w.rt.Template.Inits {
		w.rt.Remove(i)
	}
	w.lookUp(w.refsOfKind(podspec.ResourceClaim), (*Worker).prepareClaims)
}

// runSandbox makes the sandbox, and reports it at once.
// It mirrors OnPodSandboxReady in pkg/kubelet/kubelet.go.
func (w *Worker) runSandbox() {
	if err := w.rt.RunSandbox(w.now); err != nil {
		w.sandboxFailed(err)
		return
	}
	w.actuated = w.rt.Template
	// This one condition does not wait for the next sync.
	status := w.status.Clone()
	status.Conditions[podstatus.SandboxReady] = podstatus.Condition{State: podstatus.True}
	w.publish(status, false)
	w.then((*Worker).startNext)
}

// finishSync ends a sync that got as far as starting containers.
// It mirrors getPullSecretsForPod in pkg/kubelet/kubelet_pods.go.
func (w *Worker) finishSync() {
	if !w.op.pullFailed {
		w.end()
		return
	}
	w.lookUp(w.rt.Template.PullSecrets, func(w *Worker) {
		var missing []string
		for _, ref := range w.rt.Template.PullSecrets {
			if o := w.rt.Object(ref); o != nil && o.Missing {
				missing = append(missing, w.rt.Spec.RefName(ref))
			}
		}
		if missing != nil {
			w.warn(nil, "FailedToRetrieveImagePullSecret", fmt.Sprintf(
				"Unable to retrieve some image pull secrets (%s); attempting to pull the image may not succeed.", strings.Join(missing, ", ")))
		}
		w.end()
	})
}

// syncTerminating stops the pod. While it waits for the containers, only probes can change the status.
// It mirrors SyncTerminatingPod in pkg/kubelet/kubelet.go.
func (w *Worker) syncTerminating() {
	status := w.generate(false)
	grace := w.graceSeconds()
	if k := w.known().kill; k != nil {
		status.Fail(k.Reason, k.Message, k.Disruption)
		if k.GraceSeconds > 0 {
			grace = min(grace, k.GraceSeconds)
		}
	}
	if w.profile().SettledOnly {
		status.Generation = w.status.Generation
	}
	w.publish(status, w.pod.Deleted && !w.profile().SettledOnly)
	w.stopProbes((*probeWorker).guardsRegular)
	w.killPod(max(grace, 1), func(w *Worker) {
		w.stopProbes(func(*probeWorker) bool { return true })
		// The worker's copy of the pod is from before the containers stopped.
		w.note().passedInit = w.status.PassedInit()
		w.note().shownRunning = w.rt.Spec.Phase == v1.PodRunning
		w.rt.Observe(w.now)
		w.publish(w.generate(true), w.pod.Deleted)
		w.enter(terminated)
		// The volumes go from now on, while the worker waits for the next relist.
		w.note().unmountedAt = w.now.Add(w.unmountTime())
		w.end()
	})
}

// syncTerminated waits for the volumes to go, and publishes the last status.
// It mirrors SyncTerminatedPod in pkg/kubelet/kubelet.go.
func (w *Worker) syncTerminated() {
	w.publish(w.generate(true), w.pod.Deleted)
	done := w.now
	if len(w.rt.Template.Volumes) > 0 {
		done = w.nextPoll(w.known().unmountedAt)
	}
	w.sleepUntil(done, func(w *Worker) {
		w.rt.Unmount()
		status := w.status.Clone()
		status.Terminate(w.known().passedInit)
		w.publish(status, true)
		w.state = finished
		w.op = nil
		w.probes = nil
		w.trouble = nil
	})
}

// graceSeconds returns the pod's grace period. It counts from when a kill begins.
// It mirrors calculateEffectiveGracePeriod in pkg/kubelet/pod_workers.go.
func (w *Worker) graceSeconds() int64 {
	if w.rt.Spec.Deleted {
		return w.rt.Spec.DeletionGrace
	}
	return w.rt.Template.GraceSeconds()
}
