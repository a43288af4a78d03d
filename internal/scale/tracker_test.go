package scale

import (
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	report "github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// watched is a tracker of one object with one ready pod, "old", on a simulated clock.
type watched struct {
	*tracker
	Gomega
}

func second(s float64) time.Time {
	return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(s * float64(time.Second)))
}

var ofFirst = map[string]string{indexLabel: "0"}

func newWatched(t *testing.T, test string) watched {
	i := slices.IndexFunc(Tests, func(t *Test) bool { return t.Name == test })
	w := watched{&tracker{test: Tests[i], replicas: 1, objects: []*object{{}}, pods: map[types.UID]*pod{}}, NewWithT(t)}
	w.pod(0, "old", running)
	w.status(0, 1, 1)
	w.window = &window{}
	return w
}

func (w watched) pod(at float64, name string, changes ...func(*v1.Pod)) {
	p := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: ofFirst}}
	for _, change := range changes {
		change(p)
	}
	w.changed(second(at), p, p.Status.Reason == "gone")
}

func condition(kind v1.PodConditionType) func(*v1.Pod) {
	return func(p *v1.Pod) {
		p.Status.Conditions = append(p.Status.Conditions, v1.PodCondition{Type: kind, Status: v1.ConditionTrue})
	}
}

func bound(p *v1.Pod)   { p.Spec.NodeName = "sim-0" }
func deleted(p *v1.Pod) { p.DeletionTimestamp = &metav1.Time{} }
func gone(p *v1.Pod)    { p.DeletionTimestamp, p.Status.Reason = &metav1.Time{}, "gone" }
func failed(p *v1.Pod)  { p.Status.Phase = v1.PodFailed }

func running(p *v1.Pod) {
	bound(p)
	condition(v1.PodReady)(p)
	p.Status.ContainerStatuses = []v1.ContainerStatus{{State: v1.ContainerState{Running: &v1.ContainerStateRunning{}}}}
}

func (w watched) status(at float64, generation int64, ready int32) {
	w.changed(second(at), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Labels: ofFirst},
		Status:     appsv1.StatefulSetStatus{ObservedGeneration: generation, Replicas: ready, ReadyReplicas: ready, UpdatedReplicas: ready},
	}, false)
}

func (w watched) disturb(at float64, d disturbance, generation int64) {
	w.answered(second(at), w.begin(second(at), w.objects[0], d), generation)
}

func (w watched) took(at float64, m report.Measure) report.Latency {
	return w.window.samples(second(at)).latencies()[m]
}

func one(seconds float64) report.Latency {
	return report.Latency{Samples: 1, P50: seconds, P90: seconds, P99: seconds}
}

func TestAControllerIsNotTimedWhileItWaitsForAKubelet(t *testing.T) {
	w := newWatched(t, "statefulsets")
	w.disturb(10, deletePod, 0)
	w.pod(10, "old", running, deleted)
	w.Expect(w.took(30, report.Reaction)).To(BeZero())
	w.Expect(w.diagnose().waitsFor).To(Equal(report.Simulator))

	w.pod(40, "old", gone)
	w.Expect(w.took(43, report.Reaction)).To(Equal(report.Latency{Samples: 1, Unfinished: 1, P50: 3, P90: 3, P99: 3}))
	w.Expect(w.diagnose().waitsFor).To(Equal(report.Controller))
	w.pod(44, "new")
	w.Expect(w.diagnose().waitsFor).To(Equal(report.Scheduler))
	w.pod(45, "new", bound)
	w.pod(47, "new", running)
	w.Expect(w.pending).To(BeZero())
	w.Expect(w.window.samples(second(99)).latencies()).To(Equal(map[report.Measure]report.Latency{
		report.Reaction: one(4), report.Convergence: one(37), report.PodStartup: one(3), report.Scheduling: one(1), report.NodeStartup: one(2),
	}))
}

func TestAStaleStatusIsNoConvergence(t *testing.T) {
	w := newWatched(t, "statefulsets")
	w.disturb(10, roll, 2)
	w.pod(11, "old", running, deleted)
	w.pod(12, "old", gone)
	w.pod(13, "new", running)
	w.Expect(w.pending).To(Equal(1))
	w.status(15, 2, 1)
	w.Expect(w.took(99, report.Reaction)).To(Equal(one(1)))
	w.Expect(w.took(99, report.Convergence)).To(Equal(one(5)))
}

func TestEffectsMayShowBeforeTheAnswer(t *testing.T) {
	w := newWatched(t, "deployments")
	tr := w.begin(second(10), w.objects[0], rescale)
	w.pod(11, "new", running)
	w.status(11, 2, 2)
	w.answered(second(12), tr, 2)
	w.Expect(w.pending).To(BeZero())
	w.Expect(w.took(99, report.Reaction)).To(Equal(one(0)))
}

func TestAJobsFixedTimersAreLeftOut(t *testing.T) {
	w := newWatched(t, "jobs")
	w.disturb(10, deletePod, 0)
	w.pod(12, "old", deleted, failed)
	w.pod(23.5, "new")
	w.Expect(w.took(99, report.Reaction)).To(Equal(one(0.5)))
}

func TestStartupLeavesOutInitContainersAndPulls(t *testing.T) {
	w := newWatched(t, "deployments")
	sandbox := func(p *v1.Pod) {
		p.Status.InitContainerStatuses = make([]v1.ContainerStatus, 1)
		condition(v1.PodReadyToStartContainers)(p)
	}
	pulled := func(container string) {
		w.changed(second(0), &v1.Event{
			InvolvedObject: v1.ObjectReference{UID: "new", FieldPath: container}, Message: `Successfully pulled image "x" in 1s (7s including waiting).`,
		}, false)
	}
	w.pod(10, "new")
	w.pod(11, "new", bound, sandbox)
	pulled("spec.initContainers{init}")
	w.pod(41, "new", bound, sandbox, condition(v1.PodInitialized))
	pulled("spec.containers{app}")
	w.pod(49, "new", running, sandbox, condition(v1.PodInitialized))
	w.Expect(w.took(99, report.PodStartup)).To(Equal(one(2)))
}

var unreachable = v1.Taint{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute}

// newOutage has one failed node with one pod. node sets that Node's state.
func newOutage(t *testing.T) (w watched, node func(at float64, ready v1.ConditionStatus, taints ...v1.Taint)) {
	w = newWatched(t, "node-failure")
	stranded := w.pods["old"]
	stranded.tolerates = 5 * time.Second
	w.window.outage = &outage{
		timers: NodeTimers{Grace: 50 * time.Second, MonitorPeriod: 5 * time.Second, EvictionRate: 0.1},
		nodes:  map[string]*failedNode{"sim-0": {heartbeat: second(0)}}, pods: map[*pod]*strandedPod{stranded: {wasReady: true}},
	}
	return w, func(at float64, ready v1.ConditionStatus, taints ...v1.Taint) {
		w.changed(second(at), &v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "sim-0"}, Spec: v1.NodeSpec{Taints: taints},
			Status: v1.NodeStatus{Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: ready}}},
		}, false)
	}
}

func TestAnEvictionThatNeverComesIsLate(t *testing.T) {
	for _, spared := range []bool{false, true} {
		w, node := newOutage(t)
		node(60, v1.ConditionUnknown, unreachable)
		w.pod(60, "old", bound)
		want := []sample{{}, {}, {Duration: 15 * time.Second, unfinished: true}}
		if spared {
			node(62, v1.ConditionUnknown)
			want = want[:2]
		}
		w.window.outage.ended = second(80)
		w.Expect(w.window.samples(second(200))[report.Reaction]).To(ConsistOf(want))
	}
}

func TestAnOutageIsJudgedByItsExcess(t *testing.T) {
	w, node := newOutage(t)
	w.Expect(w.took(59, report.Reaction)).To(BeZero())
	node(61, v1.ConditionUnknown)
	w.pod(63, "old", bound)
	node(65, v1.ConditionUnknown, unreachable)
	w.pod(73, "old", bound, deleted)
	w.window.outage.ended = second(80)
	node(82, v1.ConditionTrue, unreachable)
	node(96, v1.ConditionTrue)
	w.Expect(w.window.samples(second(200))[report.Reaction]).To(ConsistOf(
		sample{Duration: time.Second}, sample{Duration: 2 * time.Second}, sample{Duration: 3 * time.Second}, sample{Duration: 4 * time.Second}))
}

func TestAStepIsLostOnlyWhenItsP99Is(t *testing.T) {
	for total := 1; total < 400; total += 7 {
		for late := range min(total, 6) {
			list := make([]sample, total)
			for i := range late {
				list[i].Duration = time.Minute
			}
			if got, want := lost(list[:late], total, time.Second), (samples{report.Reaction: list}).latencies()[report.Reaction].P99 > 1; got != want {
				t.Errorf("with %d of %d late, lost is %v", late, total, got)
			}
		}
	}
}
