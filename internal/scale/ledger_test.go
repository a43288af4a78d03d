package scale

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

func TestACostLeavesOutIdlenessAndUnfinishedRounds(t *testing.T) {
	l := ledger{
		idle: cost.Usage{Seconds: 16, CPUSeconds: 2, Requests: 16},
		// The first two do the same work, and one of them has a longer tail.
		rounds: []cost.Usage{{Seconds: 8, CPUSeconds: 3, Requests: 48}, {Seconds: 24, CPUSeconds: 5, Requests: 64}, {Seconds: 8, CPUSeconds: 1}},
		made:   []int{8, 8, 0},
	}
	want := scalereport.Round{Disturbances: 8, CPUSeconds: 0.25, Requests: 5}
	NewWithT(t).Expect(l.cost(1)).To(SatisfyAll(HaveField("IdleCores", 0.125), HaveField("Rounds", HaveExactElements(want, want))))
}

func TestTheMemoryOfAUnitLeavesOutWhatIsNeededAnyway(t *testing.T) {
	var steps []scalereport.Step
	for _, load := range []int{10, 100, 1000} {
		steps = append(steps, scalereport.Step{Load: load, Cost: &scalereport.Cost{HeapBytes: float64(1<<20 + 300*load)}})
	}
	shareOutHeap(append(steps, scalereport.Step{Load: 2000}))
	NewWithT(t).Expect(steps).To(HaveEach(HaveField("Cost.BytesPerUnit", 300.0)))
}

func TestAScheduleKeepsItsRateAtAnyLoad(t *testing.T) {
	g := NewWithT(t)
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		o := Options{Test: &testfile.Test{}, Rate: float64(1+r.IntN(400)) / 10, Window: time.Duration(1+r.IntN(100)) * time.Second}
		cycle := 1 + r.IntN(6)
		s := o.newSchedule(1+r.IntN(50_000), cycle)
		g.Expect(s).To(Equal(o.newSchedule(1, cycle)))
		g.Expect(s.rate()).To(BeNumerically("~", o.Rate, 0.001))
		g.Expect([]int{s.count % cycle, s.warmUp % cycle}).To(HaveEach(0))
		g.Expect(float64(s.rounds * s.count)).To(BeNumerically("~", o.Rate*o.Window.Seconds(), s.rounds*cycle))
	}
}

func TestIdlenessIsMeasuredOverWholeResyncs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(restLength(40*time.Second, 0)).To(Equal(5 * time.Second))
	g.Expect(restLength(time.Second, 0)).To(Equal(2 * time.Second))
	g.Expect(restLength(40*time.Second, 2*time.Second)).To(Equal(4 * time.Second))
	for _, c := range []struct {
		test, binderPeriod string
		want               time.Duration
	}{
		{"claims", "", 15 * time.Second},
		{"claims", "40s", 40 * time.Second},
		{"claims", "10h", 2 * time.Second},
		{"autoscalers", "40s", 15 * time.Second},
		{"deployments", "40s", 2 * time.Second},
	} {
		test, err := testfile.Load(c.test)
		g.Expect(err).NotTo(HaveOccurred())
		workload, err := test.Workload(testfile.Params{Load: 10, Replicas: 1, Namespaces: 1, Nodes: 10, RunID: "run"})
		g.Expect(err).NotTo(HaveOccurred())
		workload.FollowBinder(c.binderPeriod)
		g.Expect(restLength(16*time.Second, workload.Resync)).To(Equal(c.want), "%+v", c)
	}
}

func TestABucketMissesItsObjectiveOnlyIfAllOfItDoes(t *testing.T) {
	objectives := map[scalereport.Measure]time.Duration{scalereport.MutatingCall: 700 * time.Millisecond}
	for _, c := range []struct {
		over, under float64
		passes      bool
	}{{0.6, 0.8, true}, {0.8, 1, false}} {
		f := newFindings(1, &Options{})
		f.slowestCall = c.over
		f.Latencies[scalereport.MutatingCall] = scalereport.Latency{P99: c.under, P99Is: scalereport.Under}
		f.judge(objectives)
		NewWithT(t).Expect(f.Passed).To(Equal(c.passes))
	}
}
