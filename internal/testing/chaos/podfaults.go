package chaos

import (
	"cmp"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// Each crash gets an exit code of its own, from a range that nothing else in a run ends with.
const firstCrashCode, lastCrashCode = 150, 250

// crash is one request for a crash.
type crash struct {
	pod  types.UID
	code int32
}

// FaultPod gives one of a pod's containers a fault, heals the pod, or changes its settings.
func (r *Run) FaultPod() {
	if len(r.Pods()) == 0 {
		return
	}
	s := r.Random
	pod := randompod.Pick(s, r.Pods()...)
	if s.OneIn(4) {
		r.retune(pod)
		return
	}
	request := fault.PodRequest{Action: fault.Action(randompod.Pick(s, fault.PodKinds()...))}
	if s.OneIn(2) {
		request.Container = randompod.Pick(s, fault.ContainersOf(pod)...).Name
	}
	switch kind := fault.Kind(request.Action); {
	case s.OneIn(5):
		request.Action = fault.Heal
	case kind == fault.Crash:
		request.ExitCode = firstCrashCode + r.crashCount%(lastCrashCode-firstCrashCode)
		r.crashCount++
	case !kind.Ends():
		request.For = time.Duration(s.IntN(90)) * time.Second
	}
	change, err := r.AskPod(pod, request)
	r.note(pod.Name, "> %s: %s, refused: %v", request.Action, change.Faults, err)
	for _, f := range change.Faults {
		if f.Kind == fault.Crash && f.ExitCode == request.ExitCode {
			// The status that names the instance may be behind, so strayCrash learns which one is struck.
			f.Instance = ""
			r.crashes[crash{pod.UID, f.ExitCode}] = f
		}
	}
}

func (r *Run) retune(pod *v1.Pod) {
	key, value := r.Random.Setting()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
	if pod.Annotations[key] != "" {
		patch = fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, key)
	}
	r.note(pod.Name, "> patch %s", patch)
	err := r.PatchPod(pod, patch)
	if err != nil {
		r.t.Fatal(err)
	}
}

// strayCrash tells of a crash that has struck a second instance, or another container than the one that it was for, or returns "".
func (r *Run) strayCrash(pod *v1.Pod) string {
	for _, c := range scenario.AllContainers(&pod.Status) {
		end := c.State.Terminated
		if end == nil || end.ExitCode < firstCrashCode || end.ExitCode >= lastCrashCode {
			continue
		}
		key := crash{pod.UID, end.ExitCode}
		asked := r.crashes[key]
		asked.Instance = cmp.Or(asked.Instance, fault.Instance(pod.UID, c.RestartCount))
		r.crashes[key] = asked
		if asked.Container != c.Name || asked.Instance != fault.Instance(pod.UID, c.RestartCount) {
			return fmt.Sprintf("%q has struck %s after %d restarts", asked, c.Name, c.RestartCount)
		}
	}
	return ""
}

// ExpectFaultsAnswered is for a run that has been healed and has settled. No instance that was to end may still run.
func (r *Run) ExpectFaultsAnswered() {
	for _, pod := range r.Pods() {
		switch state := fault.ReadPod(pod); {
		case state == nil:
		case state.Accepted != state.Seen:
			r.Fail(pod, "its fault has no answer")
		case state.Unreported && !r.Unheard(pod):
			r.Fail(pod, "a container that was to end still runs")
		}
	}
}
