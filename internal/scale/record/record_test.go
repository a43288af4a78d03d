package record

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func TestALongRecordingKeepsItsTotalsAndItsSize(t *testing.T) {
	g := NewWithT(t)
	r := &Recorder{Report: &scalereport.Report{Began: time.Now()}, Out: scalereport.Folder(t.TempDir())}
	g.Expect(r.Save()).To(Succeed())
	r.add(ending{at: time.Now(), used: cost.Usage{Seconds: 10, CPUSeconds: 1, Syncs: 2}})
	for i := range 2000 {
		r.pods = 100 + 900*(i/1000)
		r.add(ending{at: time.Now(), used: cost.Usage{Seconds: 10, CPUSeconds: 0.5, Syncs: 100, MissedSyncs: 3}, saturated: i == 1999})
		if i == 0 {
			g.Expect(r.steps()).To(HaveExactElements(HaveField("Cost.Rounds", HaveExactElements(HaveField("CPUSeconds", 0.005)))), "an idle interval is no round")
		}
	}
	g.Expect(r.Save()).To(Succeed())
	report, err := scalereport.Load(string(r.Out))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Recording.Intervals).To(HaveLen(mostIntervals))
	g.Expect(report.Verdict).To(HavePrefix("In 20010 s, with up to 1,000 pods, the controller manager took 1001 s of CPU for 200,002 syncs"))
	g.Expect(report.Verdict).To(ContainSubstring("Another 6,000 syncs fell between the intervals"))
	g.Expect(report.Steps).To(HaveExactElements(
		SatisfyAll(HaveField("Load", 128), HaveField("Saturated", false)),
		SatisfyAll(HaveField("Load", 1024), HaveField("Saturated", true))))
}

func TestAnIntervalThatDeletesPodsHasTheLoadThatItBeganWith(t *testing.T) {
	g := NewWithT(t)
	r := &Recorder{Report: &scalereport.Report{Began: time.Now()}, Out: scalereport.Folder(t.TempDir()), pods: 200}
	r.Pods = func(context.Context) (int, error) { return 0, nil }
	err := r.keep(t.Context(), ending{at: time.Now(), used: cost.Usage{Seconds: 10, CPUSeconds: 1, Syncs: 1000}})
	g.Expect(err).To(MatchError(HavePrefix("a CPU profile")))
	g.Expect(r.Save()).To(Succeed())
	g.Expect(r.Report.Steps).To(HaveExactElements(HaveField("Load", 256)))
	g.Expect(r.Report.Verdict).To(ContainSubstring("up to 200 pods"))
	g.Expect(r.Report.Table()).To(MatchRegexp(`API REQUESTS +TIME OF A SYNC`), "a sync always takes one sync, so that has no column")
}

func TestTheVerdictNamesNoFunctionForAFewSamples(t *testing.T) {
	g := NewWithT(t)
	recording := scalereport.Recording{
		Intervals: []scalereport.Interval{{Seconds: 10}},
		Functions: []scalereport.FunctionCost{{Name: "example.com/deletion.deleteAll", CPUSeconds: 0.01}},
	}
	g.Expect(recording.Summary()).NotTo(ContainSubstring("deleteAll"))
	recording.Functions[0].CPUSeconds = 0.5
	g.Expect(recording.Summary()).To(ContainSubstring("deleteAll took the most"))
}
