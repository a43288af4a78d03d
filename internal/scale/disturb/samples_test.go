package disturb

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func TestStartupLeavesOutInitContainersAndPulls(t *testing.T) {
	s := newStory(t, "deployments")
	const bound = "metadata: {name: p, uid: new}, spec: {nodeName: sim-0}, status: {initContainerStatuses: [{}], "
	const sandbox, initialized = "{type: PodReadyToStartContainers, status: 'True'}", "{type: Initialized, status: 'True'}"
	pulled := func(container string) {
		s.pods["new"].pulled(&v1.Event{InvolvedObject: v1.ObjectReference{FieldPath: container}, Message: `Successfully pulled image "x" in 1s (7s including waiting).`})
	}
	s.show(10, "pods", "metadata: {name: p, uid: new}", false)
	s.show(11, "pods", bound+"conditions: ["+sandbox+"]}", false)
	pulled("spec.initContainers{init}")
	s.show(41, "pods", bound+"conditions: ["+sandbox+", "+initialized+"]}", false)
	pulled("spec.containers{app}")
	s.show(49, "pods", bound+"containerStatuses: [{state: {running: {}}}]}", false)
	s.Expect(s.times(99, scalereport.PodStartup)).To(ConsistOf(Sample{Duration: 2 * time.Second}))
}

var unreachable = v1.Taint{Key: v1.TaintNodeUnreachable, Effect: v1.TaintEffectNoExecute}

const unreadyOld = "metadata: {name: p, uid: old}, spec: {nodeName: sim-0}"

// newOutage has one failed node with one pod. node sets that Node's state.
func newOutage(t *testing.T) (s *story, node func(second int, ready v1.ConditionStatus, taints ...v1.Taint)) {
	s = newStory(t, "node-failure")
	s.show(0, "pods", "metadata: {name: p, uid: old}, "+readyPod, false)
	stranded := s.pods["old"]
	stranded.tolerates = 5 * time.Second
	s.window.outage = &outage{
		timers: NodeTimers{Grace: 50 * time.Second, MonitorPeriod: 5 * time.Second, EvictionRate: 0.1},
		nodes:  map[string]*failedNode{"sim-0": {heartbeat: at(0)}}, pods: map[*pod]*strandedPod{stranded: {wasReady: true}},
	}
	return s, func(second int, ready v1.ConditionStatus, taints ...v1.Taint) {
		s.window.outage.nodeChanged(at(second), &v1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "sim-0"}, Spec: v1.NodeSpec{Taints: taints},
			Status: v1.NodeStatus{Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: ready}}},
		})
	}
}

func TestAnEvictionThatNeverComesIsLate(t *testing.T) {
	for _, spared := range []bool{false, true} {
		s, node := newOutage(t)
		node(60, v1.ConditionUnknown, unreachable)
		s.show(60, "pods", unreadyOld, false)
		want := []Sample{{}, {}, {Duration: 15 * time.Second, Unfinished: true}}
		if spared {
			node(62, v1.ConditionUnknown)
			want = want[:2]
		}
		s.window.outage.ended = at(80)
		s.Expect(s.times(200, scalereport.Reaction)).To(ConsistOf(want))
	}
}

func TestAnOutageIsJudgedByItsExcess(t *testing.T) {
	s, node := newOutage(t)
	s.Expect(s.times(59, scalereport.Reaction)).To(BeEmpty())
	node(61, v1.ConditionUnknown)
	s.show(63, "pods", unreadyOld, false)
	node(65, v1.ConditionUnknown, unreachable)
	s.show(73, "pods", deletedOld+"spec: {nodeName: sim-0}", false)
	s.window.outage.ended = at(80)
	node(82, v1.ConditionTrue, unreachable)
	node(96, v1.ConditionTrue)
	s.Expect(s.times(200, scalereport.Reaction)).To(ConsistOf(
		Sample{Duration: time.Second}, Sample{Duration: 2 * time.Second}, Sample{Duration: 3 * time.Second}, Sample{Duration: 4 * time.Second}))
}

func TestARoundIsLostOnlyWhenItsP99Is(t *testing.T) {
	objectives := map[scalereport.Measure]time.Duration{scalereport.Reaction: time.Second}
	for total := 1; total < 400; total += 7 {
		for late := range min(total, 6) {
			all := make([]time.Duration, total)
			soFar := Samples{Times: map[scalereport.Measure][]Sample{}}
			for i := range late {
				all[i] = time.Minute
				soFar.add(scalereport.Reaction, Sample{Duration: time.Minute})
			}
			if got, want := soFar.lost(total, objectives), scalereport.Summarize(all).P99 > 1; got != want {
				t.Errorf("with %d of %d late, lost is %v", late, total, got)
			}
		}
	}
}
