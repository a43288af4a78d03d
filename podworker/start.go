package podworker

import (
	"fmt"
	"strings"

	"k8s.io/kubernetes/pkg/probe"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/prober"
)

// startNext begins the next start. They go one after another: back-off check,
// pull, config, create, start, postStart.
func (w *Worker) startNext() {
	op := w.op
	if len(op.actions.start) == 0 {
		w.finishSync()
		return
	}
	if !op.configured {
		op.configured = true
		w.warnOfResolver()
	}
	if len(op.volumeImages) < len(w.rt.Template.ImageVolumes) {
		w.ensureVolumeImage()
		return
	}
	op.starting = &w.rt.Template.Containers[op.actions.start[0]]
	op.actions.start = op.actions.start[1:]
	if w.inCrashBackOff(op.starting) || w.lacksVolumeImage(op.starting) {
		return
	}
	w.ensureImage(op.starting, (*Worker).readConfig)
}

func (w *Worker) readConfig() {
	if problem := w.op.imageProblem; problem != nil {
		w.warn(w.op.starting, "Failed", "Error: "+problem.Reason)
		w.startFailed(problem.Reason, problem.Message)
		return
	}
	w.lookUp(w.op.starting.EnvRefs, (*Worker).createContainer)
}

// startFailed keeps the reason for the next status. A failed init container holds up all that follow.
// It mirrors Update in pkg/kubelet/reason_cache.go.
func (w *Worker) startFailed(reason, message string) {
	op := w.op
	op.failed = true
	w.troubleOf(op.starting.Index).waiting = &podstatus.Reason{Reason: reason, Message: message}
	if op.starting.Kind == podspec.Init {
		op.actions.start = nil
	}
	w.then((*Worker).startNext)
}

func (w *Worker) started() {
	if index := w.op.starting.Index; w.waitingReason(index) != nil {
		w.troubleOf(index).waiting = nil
	}
	w.then((*Worker).startNext)
}

// inCrashBackOff fails the start of a container that has ended too recently.
// It mirrors doBackOff in pkg/kubelet/kuberuntime/kuberuntime_manager.go.
func (w *Worker) inCrashBackOff(spec *podspec.Container) bool {
	slot := w.rt.Slot(spec.Index)
	var exit *fakeruntime.Termination
	// An instance that this sync has just killed still counts as running.
	for _, c := range [...]*fakeruntime.Container{slot.Previous, slot.Current} {
		if c != nil && c.Observed() != nil {
			exit = c.Observed()
		}
	}
	if exit == nil {
		return false
	}
	b := w.troubleOf(spec.Index).crashBackOff(spec)
	if !b.holds(w.now, exit.FinishedAt) {
		b.next(w.now, exit.FinishedAt, w.profile().FirstCrashBackOff, w.profile().MaxCrashBackOff)
		return false
	}
	w.warn(spec, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", spec.Name, w.rt.Spec))
	w.op.backOffEnds = min(w.op.backOffEnds, exit.FinishedAt.Add(b.delay))
	w.startFailed(crashLoopBackOff, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", b.delay, spec.Name, w.rt.Spec))
	return true
}

const configError = "CreateContainerConfigError"

func (w *Worker) createContainer() {
	spec := w.op.starting
	if problem := w.configProblem(spec); problem != "" {
		w.warn(spec, "Failed", "Error: "+problem)
		w.startFailed(configError, problem)
		return
	}
	if problem := w.rt.CreateProblem(spec); problem != "" {
		w.warn(spec, "Failed", "Error: "+problem)
		w.startFailed("CreateContainerError", problem)
		return
	}
	w.sleep(w.rt.StartLatency(spec), (*Worker).startContainer)
}

func (w *Worker) configProblem(spec *podspec.Container) string {
	if spec.Target != nil && w.rt.Slot(*spec.Target).Current == nil {
		return "unable to find target container " + w.rt.Template.Containers[*spec.Target].Name
	}
	if len(spec.EnvRefs) > 0 || spec.ReadsEnvFile() || spec.HasSubPathExpr() || spec.ExpandsEnv() || spec.ReadsResources() {
		scope := w.rt.Scope()
		env, err := scope.Env(spec)
		if err == nil {
			err = scope.CheckSubPaths(spec, env)
		}
		if err != nil {
			return err.Error()
		}
	}
	if spec.User.Refusal != "" {
		return fmt.Sprintf("%s (pod: %q, container: %s)", spec.User.Refusal, w.rt.Spec, spec.Name)
	}
	return ""
}

// startContainer starts the container, and then its postStart hook.
// It mirrors startContainer in pkg/kubelet/kuberuntime/kuberuntime_container.go.
func (w *Worker) startContainer() {
	op, spec := w.op, w.op.starting
	w.tell(spec, "Created", "Container created")
	var failure string
	op.instance, failure = w.rt.Start(w.now, spec)
	if failure != "" {
		// A kubelet puts the name in place of the ID, so that the events of all attempts are alike.
		w.warn(spec, "Failed", "Error: "+strings.ReplaceAll(failure, op.instance.ID.Bare(), spec.Name))
		w.startFailed("RunContainerError", failure)
		return
	}
	w.tell(spec, "Started", "Container started")
	if spec.PostStart == nil {
		w.started()
		return
	}
	op.hook = prober.Hook(w.now, w.rt, op.instance, spec.PostStart)
	w.then((*Worker).awaitPostStart)
}

// awaitPostStart has no timeout: the pod's other containers and its status wait with it.
func (w *Worker) awaitPostStart() {
	op, spec := w.op, w.op.starting
	outcome, done := op.hook.Poll(w.now)
	switch {
	case !done:
		w.block(op.hook.Deadline())
	case outcome.Err == nil:
		w.noteFallback(outcome)
		w.started()
	default:
		w.warn(spec, "FailedPostStartHook", "PostStartHook failed")
		w.killContainers([]containerKill{w.newKill(op.instance, "FailedPostStartHook", nil)}, func(w *Worker) {
			w.startFailed("PostStartHookError", prober.HookFailure(w.rt.Spec, spec, spec.PostStart, outcome))
		})
	}
}

// noteFallback follows a hook that has succeeded.
func (w *Worker) noteFallback(outcome prober.Outcome) {
	if outcome.Result == probe.Warning {
		w.warn(nil, "LifecycleHTTPFallback", outcome.Output)
	}
}
