package disturb

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// story shows a tracker one copy of a built-in test, second by second.
type story struct {
	*WithT
	*tracker
	version int
}

func at(second int) time.Time { return time.Unix(int64(1e9+second), 0) }

func workloadOf(t *testing.T, name string) *testfile.Workload {
	test, err := testfile.Load(name)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	w, err := test.Workload(testfile.Params{Load: 1, Replicas: 1, Namespaces: 1, Nodes: 1, Group: "sim", RunID: "run"})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return w
}

func newStory(t *testing.T, name string) *story {
	s := &story{WithT: NewWithT(t), tracker: newTracker(workloadOf(t, name), []int{0})}
	s.window = &window{}
	return s
}

func (s *story) show(second int, resource, text string, gone bool) *unstructured.Unstructured {
	data, err := yaml.YAMLToJSON([]byte("{apiVersion: v1, kind: Any, " + text + "}"))
	s.Expect(err).NotTo(HaveOccurred())
	object := &unstructured.Unstructured{}
	s.Expect(object.UnmarshalJSON(data)).To(Succeed())
	s.version++
	object.SetResourceVersion(strconv.Itoa(s.version))
	s.changed(at(second), resource, 0, object, gone)
	return object
}

const (
	readyPod   = "spec: {nodeName: sim-0}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}"
	oneOfOne   = "metadata: {name: s, generation: 1}, spec: {replicas: 1}, status: {observedGeneration: 1, replicas: 1, readyReplicas: 1, updatedReplicas: 1}"
	deletedOld = "metadata: {name: p, uid: old, deletionTimestamp: '2030-01-01T00:00:00Z'}, "
)

func (s *story) times(second int, measure scalereport.Measure) []Sample {
	return s.window.samples(at(second)).Times[measure]
}

func TestAReactionCountsFromTheCueLessTheAllowance(t *testing.T) {
	for _, c := range []struct {
		test, resource, object string
		disturbance            int
		want                   time.Duration
	}{
		{"deployments", "deployments", oneOfOne, 2, 20 * time.Second},
		{"statefulsets", "statefulsets", oneOfOne, 2, 14 * time.Second},
		{"jobs", "jobs", "metadata: {name: j}, spec: {parallelism: 1}, status: {active: 1, ready: 1}", 1, 4 * time.Second},
	} {
		s := newStory(t, c.test)
		s.show(0, c.resource, c.object, false)
		victim := s.show(0, "pods", "metadata: {name: p, uid: old}, "+readyPod, false)
		tr := s.begin(at(0), s.units[0], s.workload.Disturbances[c.disturbance].Do)
		tr.take(write{Request: tr.move.Requests[0], resource: "pods"}, victim)
		s.answered(at(0), tr)
		s.show(1, "pods", deletedOld+readyPod, false)
		s.show(5, "pods", deletedOld+"status: {phase: Failed}", false)
		s.show(6, "pods", deletedOld+"status: {phase: Failed}", true)
		s.Expect(s.times(19, scalereport.Reaction)).To(ConsistOf(Sample{c.want - time.Second, true}), c.test)
		s.show(20, "pods", "metadata: {name: p, uid: new}", false)
		s.Expect(s.diagnose()).To(HaveField("WaitsFor", scalereport.Scheduler))
		s.show(23, "pods", "metadata: {name: p, uid: new}, "+readyPod, false)
		s.Expect(s.times(99, scalereport.Reaction)).To(ConsistOf(Sample{c.want, false}), c.test)
		s.Expect(s.times(99, scalereport.Convergence)).To(ConsistOf(Sample{23 * time.Second, false}), c.test)
		s.Expect(s.pending).To(BeEmpty())
	}
}

func TestNoConditionIsAskedBeforeTheWatchShowsTheRequest(t *testing.T) {
	s := newStory(t, "secrets")
	s.show(0, "secrets", "metadata: {name: s}", false)
	s.show(0, "configmaps", "metadata: {name: c}", false)
	tr := s.begin(at(0), s.units[0], s.workload.Disturbances[2].Do)
	tr.echoes = []echo{{resource: "configmaps", version: "3"}}
	s.answered(at(0), tr)
	s.Expect(tr.reacted).To(BeZero(), "one ConfigMap is also what there was before")
	s.show(1, "configmaps", "metadata: {name: orphan}", false)
	s.show(3, "configmaps", "metadata: {name: orphan}", true)
	s.Expect(s.times(9, scalereport.Reaction)).To(ConsistOf(Sample{3 * time.Second, false}))
}

func TestAStallGivesTheErrorOfItsCondition(t *testing.T) {
	s := newStory(t, "deployments")
	s.show(0, "deployments", "metadata: {name: d, generation: 1}, spec: {replicas: 1}", false)
	s.settle(at(0))
	s.Expect(s.diagnose()).To(And(HaveField("WaitsFor", scalereport.Controller), HaveField("Why", ContainSubstring("no such key: status"))))
}

// Whatever the size of the load, and however long a copy takes, only an altered copy is undone, and the mix becomes even.
func TestTurnsKeepTheMix(t *testing.T) {
	disturbances := workloadOf(t, "deployments").Disturbances
	grow := disturbances[0]
	for seed := range uint64(50) {
		g, random := NewWithT(t), rand.New(rand.NewPCG(seed, 0))
		units := make([]*unit, 1+random.IntN(60))
		for i := range units {
			units[i] = &unit{index: i}
		}
		turns, takes := newTurns(disturbances, append([]*unit(nil), units...)), 1+random.IntN(20)
		grown, freeAt, counts := map[*unit]bool{}, map[*unit]int{}, map[*testfile.Move]int{}
		for tick := range 4000 {
			for u, end := range freeAt {
				if end == tick {
					u.trial = nil
				}
			}
			u, move := turns.take()
			if u == nil {
				continue
			}
			if u.trial != nil || grown[u] != (move == grow.Undo) {
				t.Fatalf("seed %d: %s is made in a copy that is not fit for it", seed, move.Name)
			}
			u.trial = &trial{}
			freeAt[u] = tick + takes
			grown[u] = move == grow.Do
			counts[move]++
		}
		g.Expect(counts).To(HaveLen(4), "seed %d", seed)
		if len(units) > 2*takes {
			g.Expect(counts).To(HaveEach(BeNumerically("~", 1000, takes)), "seed %d", seed)
		}
	}
}
