package record

import (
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
	r.add(cost.Usage{Seconds: 10, CPUSeconds: 1, Syncs: 2}, false)
	for i := range 2000 {
		r.pods = 100 + 900*(i/1000)
		r.add(cost.Usage{Seconds: 10, CPUSeconds: 0.5, Syncs: 100}, i == 1999)
		if i == 0 {
			g.Expect(r.steps()).To(HaveExactElements(HaveField("Cost.Rounds", HaveExactElements(HaveField("CPUSeconds", 0.005)))), "an idle interval is no round")
		}
	}
	g.Expect(r.Save()).To(Succeed())
	report, err := scalereport.Load(string(r.Out))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(report.Recording.Intervals).To(HaveLen(mostIntervals))
	g.Expect(report.Verdict).To(HavePrefix("In 20010 s, with up to 1,000 pods, the controller manager took 1001 s of CPU for 200,002 syncs"))
	g.Expect(report.Steps).To(HaveExactElements(
		SatisfyAll(HaveField("Load", 128), HaveField("Saturated", false)),
		SatisfyAll(HaveField("Load", 1024), HaveField("Saturated", true))))
}
