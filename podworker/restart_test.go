package podworker_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/randompod"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

const node = "sim-0"

// firstProbed is when the plots' readiness probes have had their first say.
const firstProbed = 16 * time.Second

// world is a cluster as a randompod.World.
type world struct {
	*simcluster.Cluster
	t *testing.T
}

func newWorld(t *testing.T, seed uint64) world {
	group := simcluster.Group(1, profile.Faithful(), int64(seed), func(warning string) { t.Fatal(warning) })
	w := world{simcluster.New(simcluster.Config{Group: group}), t}
	w.Run(5 * time.Second)
	return w
}

func (w world) Create(pod *v1.Pod) {
	if err := w.CreatePod(pod); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) Patch(namespace, patch string) {
	if err := w.PatchPod(w.Find(namespace, randompod.Main), []byte(patch)); err != nil {
		w.t.Fatal(err)
	}
}

func (w world) Exec(namespace, script string) {
	pod := w.Engine().Node(node).PodNamed(namespace, randompod.Main)
	container, err := pod.Running(randompod.Main)
	if err != nil || container == nil {
		return // It is between two runs.
	}
	pod.Act(w.Now(), func() {
		container.Open(w.Now(), shell.Compile("busybox", []string{"sh", "-c", script}, nil), shell.SessionOptions{})
	})
	w.Engine().Touch(w.Now(), node)
}

// play takes the steps in the order of their times, and then lets the pods end.
func (w world) play(steps []randompod.Step) {
	slices.SortStableFunc(steps, func(a, b randompod.Step) int { return cmp.Compare(a.At, b.At) })
	start := w.Now()
	for _, step := range steps {
		w.Run(start.Add(step.At).Sub(w.Now()))
		step.Do(w)
	}
	w.Run(5 * time.Minute)
}

// TestRestartMakesNothingWorse plays each seed with and without a restart of the
// simulator, and compares pods that depend on what a restart loses.
func TestRestartMakesNothingWorse(t *testing.T) {
	for seed := range seedsToTry() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := randompod.New(seed)
			var plots []*randompod.Plot
			var steps []randompod.Step
			for i := range 8 {
				plot := random.Plot(fmt.Sprint("plot-", i), node)
				plots = append(plots, plot)
				steps = append(steps, plot.Steps...)
			}
			undisturbed := newWorld(t, seed)
			undisturbed.play(steps)

			restarted := newWorld(t, seed)
			killAt := randompod.Written + time.Duration(random.Int64N(int64(100*time.Second)))
			down := randompod.Pick(random, 0, 0, time.Second, 15*time.Second)
			if killAt < firstProbed {
				// A pod whose first probe fell into the outage has the same status as one that has been failing it.
				down = 0
			}
			if random.OneIn(3) {
				// The next process then has only what a restarted one has reported.
				again := killAt + down + time.Duration(10+random.IntN(40))*time.Second
				steps = append(steps, randompod.Step{At: again, Do: func(randompod.World) { restarted.StartProcess() }})
			}
			var atRestart []*v1.Pod
			var restartedAt time.Time
			restarted.play(append(steps,
				randompod.Step{At: killAt, Do: func(randompod.World) { restarted.KillProcess() }},
				randompod.Step{At: killAt + down, Do: func(randompod.World) {
					atRestart, restartedAt = restarted.Pods(), restarted.Now().Truncate().Std()
					restarted.StartProcess()
				}},
			))

			for _, plot := range plots {
				namespace := plot.Pod.Namespace
				want, got := undisturbed.Find(namespace, randompod.Main), restarted.Find(namespace, randompod.Main)
				shown := atRestart[slices.IndexFunc(atRestart, func(pod *v1.Pod) bool { return pod.UID == got.UID })]
				problem := cmp.Or(worse(want, got), backdated(shown, got, restartedAt))
				if problem == "" && plot.Exact {
					problem = otherEnd(want, got, down)
				}
				if problem != "" {
					t.Errorf("%s, with the simulator down from %v for %v: %s\n%q\nwithout: %s\nwith:    %s", plot.Story, killAt, down, problem,
						plot.Pod.Spec.Containers[0].Command, scenario.Summary(&want.Status), scenario.Summary(&got.Status))
				}
			}
		})
	}
}

func worse(want, got *v1.Pod) string {
	a, b := want.Status.ContainerStatuses[0], got.Status.ContainerStatuses[0]
	switch {
	case want.Status.Phase != v1.PodFailed && got.Status.Phase != want.Status.Phase:
		return "it has another phase"
	case podspec.Terminal(want.Status.Phase) && !podspec.Terminal(got.Status.Phase):
		return "it does not end"
	case a.Ready && !b.Ready:
		return "it is not ready"
	case b.RestartCount > a.RestartCount:
		return "it was restarted more often"
	default:
		return ""
	}
}

func backdated(shown, got *v1.Pod, restartedAt time.Time) string {
	before, end := shown.Status.ContainerStatuses[0], got.Status.ContainerStatuses[0].State.Terminated
	if before.State.Running != nil && end != nil && end.FinishedAt.Time.Before(restartedAt) {
		return "it ended at a time when its status showed it running"
	}
	return ""
}

// otherEnd allows for whole seconds, and for an end that had to wait for the simulator.
func otherEnd(want, got *v1.Pod, down time.Duration) string {
	a, b := want.Status.ContainerStatuses[0].State.Terminated, got.Status.ContainerStatuses[0].State.Terminated
	if a == nil {
		return ""
	}
	late := b.FinishedAt.Sub(a.FinishedAt.Time)
	if a.ExitCode != b.ExitCode || late < -2*time.Second || late > down+2*time.Second {
		return fmt.Sprintf("it ended with another code, or %v later", late)
	}
	return ""
}
