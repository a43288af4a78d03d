package scalereport

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// found returns the report of a search that passed some loads, and failed the last unless nothing is to blame.
func found(blame Component, loads ...int) *Report {
	r := &Report{FormatVersion: FormatVersion, Test: "jobs", Unit: "Jobs", Complete: true, Objectives: map[Measure]float64{Reaction: 2}}
	for i, load := range loads {
		step := Step{
			Load: load, Passed: true, Usage: map[Component]Usage{Controller: {Cores: 0.5, MemoryMiB: 100}},
			Latencies: map[Measure]Latency{Reaction: {Samples: load, P50: 0.1, P90: 0.2, P99: 0.3}},
		}
		if i == len(loads)-1 && blame != Nothing {
			step.Passed, step.Blame, step.Evidence, step.Missed = false, blame, "so it was", []string{"late"}
		}
		r.Steps = append(r.Steps, step)
	}
	r.Conclude()
	return r
}

func TestOnlyTheControllerManagersOwnLimitIsExact(t *testing.T) {
	g := NewWithT(t)
	g.Expect(found(RateLimit, 10, 20).Verdict).To(Equal("The controller manager holds 10 Jobs. At 20, the controller manager's rate limit gave way: so it was."))
	g.Expect(found(Controller, 10, 20).Limit()).To(Equal("10"))
	for _, other := range []Component{Scheduler, APIServer, Etcd, Simulator, Host} {
		g.Expect(found(other, 10, 20).Verdict).To(ContainSubstring("holds at least 10 Jobs"))
	}
	g.Expect(found(Nothing, 10, 20).Verdict).To(Equal("The controller manager holds at least 20 Jobs. Nothing gave way."))

	own := found(Nothing, 10, 20)
	own.OwnController = true
	own.Conclude()
	g.Expect(own.Verdict).To(HavePrefix("Your controller holds at least 20 Jobs."))
	g.Expect(found(Controller, 10)).To(HaveField("LargestPassing", 0))

	cut := found(Controller, 10, 20)
	cut.Complete = false
	cut.Conclude()
	g.Expect(cut.Verdict).To(SatisfyAll(ContainSubstring("at least 10"), HaveSuffix("The search was cut short.")))
}

func TestPercentilesAreMeasuredTimes(t *testing.T) {
	var times []time.Duration
	for i := range 200 {
		times = append(times, time.Duration(200-i)*time.Second)
	}
	g := NewWithT(t)
	g.Expect(Summarize(times)).To(Equal(Latency{Samples: 200, P50: 100, P90: 180, P99: 198}))
	g.Expect(Summarize(times[:3])).To(Equal(Latency{Samples: 3, P50: 199, P90: 200, P99: 200}))
}

func TestEachFormIsWritten(t *testing.T) {
	const hostile = "<script>alert(1)</script>\x1b[2J"
	g, folder := NewWithT(t), Folder(t.TempDir())
	r := found(Controller, 10, 20)
	r.Required, r.Flags, r.Skipped, r.Steps[1].Evidence = 20, map[string]string{"template": hostile}, []string{hostile}, hostile
	r.Conclude()
	g.Expect(folder.Write(r)).To(Succeed())
	read := func(name string) []byte {
		data, err := os.ReadFile(folder.Path(name))
		g.Expect(err).NotTo(HaveOccurred())
		return data
	}

	g.Expect(Load(string(folder))).To(Equal(r))
	page := string(read(HTMLFile))
	g.Expect(page).NotTo(Or(ContainSubstring("<script"), ContainSubstring("src="), ContainSubstring("ZgotmplZ")))
	g.Expect(strings.Count(page, "<svg")).To(Equal(4))
	g.Expect(strings.Index(page, "holds 10 Jobs")).To(BeNumerically("<", strings.Index(page, "<svg")))
	g.Expect(r.Table()).NotTo(ContainSubstring("\x1b"))

	var items struct{ DataItems []json.RawMessage }
	g.Expect(json.Unmarshal(read(dataItemsFile), &items)).To(Succeed())
	g.Expect(items.DataItems[0]).To(MatchJSON(`{"data": {"Perc50": 100, "Perc90": 200, "Perc99": 300}, "unit": "ms",
		"labels": {"Metric": "reaction", "Test": "jobs", "Load": "10", "Count": "10"}}`))
	var suite junitSuite
	g.Expect(xml.Unmarshal(read(junitFile), &suite)).To(Succeed())
	g.Expect([]int{suite.Tests, suite.Failures}).To(Equal([]int{3, 2}))

	claim, err := folder.Prepare()
	g.Expect(err).NotTo(HaveOccurred())
	defer claim.Release()
	g.Expect(Load(claim.Earlier)).To(Equal(r), "a second run must not destroy the first one's report")
	for _, short := range []*Report{found(Nothing), found(Nothing, 1), {Test: "jobs", Steps: []Step{{Load: 5}}}} {
		short.Conclude()
		g.Expect(folder.Write(short)).To(Succeed())
	}
}

func TestFormatVersion1StaysReadable(t *testing.T) {
	const path = "testdata/v1/report.json"
	g := NewWithT(t)
	r, err := Load(path)
	g.Expect(err).NotTo(HaveOccurred())
	saved, err := os.ReadFile(path)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Marshal(r)).To(MatchJSON(saved))
}

func TestWhatIsNoReportIsRefused(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "r.json")
	for content, want := range map[string]string{
		"": "is no report", "[]": "is no report", "{}": "it has no formatVersion", `{"formatVersion": 1}`: "names no test",
		`{"formatVersion": 2, "steps": 7}`: "use a newer kubeletsim-cluster",
	} {
		g.Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed())
		g.Expect(Load(path)).Error().To(MatchError(ContainSubstring(want)))
	}
	g.Expect(os.WriteFile(path, []byte("\ufeff{\"formatVersion\": 1,\r\n\"test\": \"jobs\"}"), 0o600)).To(Succeed())
	g.Expect(Load(path)).To(HaveField("Test", "jobs"))
}
