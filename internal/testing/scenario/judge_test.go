package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The places in the log of sampleRun.
const (
	atCreating = iota + 1
	atPulling
	atRunning
	atDelete
	atExited
	atGone
)

// sampleRun starts a container, and ends it 10 s after a deletion.
func sampleRun() Run {
	with := func(phase v1.PodPhase, state v1.ContainerState) *v1.PodStatus {
		return &v1.PodStatus{Phase: phase, ContainerStatuses: []v1.ContainerStatus{{Name: "app", State: state}}}
	}
	return Run{
		Log: []Entry{
			{T: 0, Status: &v1.PodStatus{Phase: v1.PodPending}},
			{T: 0.1, Status: with(v1.PodPending, v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "ContainerCreating"}})},
			{T: 0.2, Status: with(v1.PodPending, v1.ContainerState{Waiting: &v1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no"}})},
			{T: 0.5, Status: with(v1.PodRunning, v1.ContainerState{Running: &v1.ContainerStateRunning{}})},
			{T: 3, Step: "delete"},
			{T: 13, Status: with(v1.PodFailed, v1.ContainerState{Terminated: &v1.ContainerStateTerminated{ExitCode: 137, Reason: "Error"}})},
			{T: 13, Gone: true},
		},
		Events: []Event{{"Normal", "Killing", "spec.containers{app}", 1, "Stopping container app"}},
	}
}

func delay(r *Run, from int, by Seconds) {
	for i := from; i < len(r.Log); i++ {
		r.Log[i].T += by
	}
}

func mustDigest(t *testing.T, runs ...Run) Digest {
	t.Helper()
	d, err := NewDigest(runs)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestJudge(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Run)
		fails  []Check
		// learnt says that the change is accepted once a reference run shows it too.
		learnt bool
	}{
		"the same":          {change: func(*Run) {}},
		"a later step":      {change: func(r *Run) { delay(r, atDelete, 30) }},
		"late within slack": {change: func(r *Run) { delay(r, atExited, 2.5) }},
		"another count":     {change: func(r *Run) { r.Events[0].Count = 7 }},

		"stuck": {change: func(r *Run) { r.Stuck = "gone" }, fails: []Check{CheckOutcome}},
		"another exit code": {
			func(r *Run) { r.Log[atExited].Status.ContainerStatuses[0].State.Terminated.ExitCode = 0 },
			[]Check{CheckOutcome, CheckStates, CheckTiming}, true,
		},
		"a missing state": {
			func(r *Run) { r.Log = slices.Delete(r.Log, atRunning, atRunning+1) },
			[]Check{CheckStates, CheckWrites, CheckTiming}, true,
		},
		"a strange state": {
			func(r *Run) {
				r.Log = slices.Insert(r.Log, atRunning, Entry{Status: &v1.PodStatus{Phase: v1.PodUnknown}})
			},
			[]Check{CheckStates, CheckWrites}, true,
		},
		"another order": {
			func(r *Run) { r.Log[atCreating], r.Log[atPulling] = r.Log[atPulling], r.Log[atCreating] },
			[]Check{CheckStates}, true,
		},
		"a further write": {func(r *Run) { r.Log = slices.Insert(r.Log, atRunning, r.Log[atRunning]) }, []Check{CheckWrites}, true},
		"late":            {func(r *Run) { delay(r, atGone, 2.51) }, []Check{CheckTiming}, true},
		"early":           {func(r *Run) { delay(r, atExited, -2.51) }, []Check{CheckTiming}, true},
		"a missing event": {func(r *Run) { r.Events = nil }, []Check{CheckEvents, CheckMessages}, true},
		"another type":    {func(r *Run) { r.Events[0].Type = "Warning" }, []Check{CheckEvents}, true},
		"a further event": {func(r *Run) { r.Events = append(r.Events, Event{Type: "Warning", Reason: "Odd"}) }, []Check{CheckEvents}, true},
		"a further field": {func(r *Run) { r.Log[atExited].Status.ContainerStatuses[0].ContainerID = "x" }, []Check{CheckFields}, true},
		"an event's text": {func(r *Run) { r.Events[0].Message = "Stopping app" }, []Check{CheckMessages}, true},
		"a status's text": {
			func(r *Run) { r.Log[atPulling].Status.ContainerStatuses[0].State.Waiting.Message = "No" },
			[]Check{CheckMessages}, true,
		},
		"nothing at all": {change: func(r *Run) { *r = Run{} }, fails: Checks()},
	} {
		t.Run(name, func(t *testing.T) {
			run := sampleRun()
			test.change(&run)
			verdict := Judge(run, mustDigest(t, sampleRun()))
			if failed := slices.DeleteFunc(Checks(), verdict.Passes); !slices.Equal(failed, test.fails) {
				t.Errorf("failed %v, want %v:\n%s", failed, test.fails, verdict)
			}
			if !test.learnt {
				return
			}
			dir, both := t.TempDir(), mustDigest(t, sampleRun(), run)
			if err := both.Save(dir, "s"); err != nil {
				t.Fatal(err)
			}
			loaded, err := LoadDigest(dir, "s")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(both, loaded, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("the file changed the digest:\n%s", diff)
			}
			if verdict := append(Judge(run, loaded), Judge(sampleRun(), loaded)...); len(verdict) > 0 {
				t.Errorf("a digest refuses one of its own runs:\n%s", verdict)
			}
		})
	}
}

func TestASecondVisitIsItsOwnState(t *testing.T) {
	twice := sampleRun()
	twice.Log = slices.Insert(twice.Log, atRunning, twice.Log[atCreating])
	if Judge(sampleRun(), mustDigest(t, twice)).Passes(CheckStates) {
		t.Error("one visit passed for two")
	}
}

func TestNoDigestOfStuckRuns(t *testing.T) {
	for _, runs := range [][]Run{nil, {sampleRun(), {Stuck: "ready"}}} {
		if _, err := NewDigest(runs); err == nil {
			t.Errorf("made a digest of %v", runs)
		}
	}
}

func TestLoadDigestRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2\nnovelty: 1": "version 2",
		"runs: 3":                "version 0",
		"version: 1\nstats: []":  "stats",
		"":                       "EOF",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "s.yaml"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadDigest(dir, "s"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestNormalize(t *testing.T) {
	for message, want := range map[string]string{
		"back-off 10s restarting failed container=app pod=p_fidelity-b23153f3(f2135774-61b3-48e3-979f-078d875b592e)": "back-off 10s restarting failed container=app pod=p_<namespace>(<uid>)",
		`Successfully pulled image "pause:3.10.2" in 1.2s (3s including waiting). Image size: 320 bytes.`:            `Successfully pulled image "pause:3.10.2" in <time> (<time> including waiting). Image size: <size> bytes.`,

		"dial tcp 10.244.0.7:9999: connect: connection refused\n": `dial tcp <address>:9999: connect: connection refused\n`,
		"cpu, requested: 4000000, used: 0, capacity: 2000":        "cpu, requested: 4000000, used: <amount>, capacity: <amount>",

		`rpc error: code = Unknown desc = failed to pull and unpack image "a": failed to resolve reference "a": no such host`: `failed to pull and unpack image "a": failed to resolve reference "a": <cause>`,
	} {
		if got := normalize(message); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestNoteStatusKeepsOnlyChanges(t *testing.T) {
	var run Run
	status := &v1.PodStatus{Phase: v1.PodRunning, Resources: &v1.ResourceRequirements{}}
	run.NoteStatus(time.Second, status)
	status.Resources.Limits = v1.ResourceList{v1.ResourceMemory: resource.MustParse("9007199254740988Ki")}
	run.NoteStatus(2*time.Second, status)
	run.NoteStep(2500*time.Millisecond, Step{Evict: &struct{}{}})
	run.NoteStatus(3*time.Second, status)
	status.Phase = v1.PodFailed
	run.NoteStatus(4004*time.Millisecond, status)
	run.NoteGone(5 * time.Second)
	for _, source := range []string{"kubelet", "node-controller"} {
		for _, name := range []string{PodName, "neighbour"} {
			run.NoteEvent(&v1.Event{Type: "Normal", Reason: "R", Message: "m", Source: v1.EventSource{Component: source}, InvolvedObject: v1.ObjectReference{Name: name}})
		}
	}
	want := "  1.00  Running\n  2.50  > evict\n  4.00  Failed\n  5.00  gone\n        Normal R x1: m\n"
	if diff := cmp.Diff(want, run.Transcript()); diff != "" {
		t.Error(diff)
	}
}
