package analysis

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/pprof/profile"
	. "github.com/onsi/gomega"
	"golang.org/x/perf/benchfmt"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const seeds = 100

// rates runs a trial on many machines, and checks how many of them give each outcome.
func rates(t *testing.T, name string, atLeast, atMost map[string]int, trial func(machine) string) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		g := NewWithT(t)
		seen := map[string]int{}
		// A short run counts the machines that it leaves out as good ones, so it fails only where the whole would.
		leftOut := 0
		if testing.Short() {
			leftOut = seeds * 3 / 4
		}
		for seed := range seeds - leftOut {
			seen[trial(newMachine(seed))]++
		}
		t.Log(seen)
		for outcome, n := range atLeast {
			g.Expect(seen[outcome]+leftOut).To(BeNumerically(">=", n), outcome)
		}
		for prefix, n := range atMost {
			count := 0
			for outcome := range seen {
				if strings.HasPrefix(outcome, prefix) {
					count += seen[outcome]
				}
			}
			g.Expect(count).To(BeNumerically("<=", n), prefix)
		}
	})
}

type tallies = map[string]int

func growthOf(r *scalereport.Report) string {
	return fmt.Sprint(r.Growth.Class, " ", r.Growth.Function)
}

func verdictOf(a, b *scalereport.Report) string {
	c, err := Compare(a, b)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(c.Verdict, " ", c.Function)
}

func withoutProfiles(r *scalereport.Report) *scalereport.Report {
	for _, step := range r.Steps {
		step.Cost.Profiles = scalereport.Profiles{}
	}
	Conclude(r)
	return r
}

func TestGrowthOnNoisyMachines(t *testing.T) {
	rates(t, "flat", tallies{"flat ": 96}, tallies{"growing": 0}, func(m machine) string { return growthOf(m.curve()) })
	rates(t, "flat, with no profiles", nil, tallies{"growing": 0}, func(m machine) string { return growthOf(withoutProfiles(m.curve())) })
	rates(t, "a list", tallies{"growing " + listParts: 100}, nil, func(m machine) string { return growthOf(m.curve(listing(0.009, 900)...)) })
	rates(t, "a loop that allocates nothing", tallies{"growing " + listParts: 98}, tallies{"flat": 0}, func(m machine) string {
		return growthOf(m.curve(listing(0.007, 0)...))
	})
	rates(t, "allocations alone", tallies{"growing " + listParts: 98}, nil, func(m machine) string { return growthOf(m.curve(listing(0, 900)...)) })
	rates(t, "a rise that is spread over many callees", tallies{"growing " + syncWidget: 90}, tallies{"flat": 0}, func(m machine) string {
		var added []work
		for i := range 40 {
			added = append(added, inSync(0.0004, 0, fmt.Sprint(widgets, "check", i)))
		}
		return growthOf(m.curve(added...))
	})
	rates(t, "idle work is no cost of a disturbance", nil, tallies{"growing": 1}, func(m machine) string {
		r := m.curve()
		sweeping := m.step(5000, controller(work{[]string{widgets + "sweep"}, 0.006, 0}), []float64{1, 1, 1, 1, 1, 1})
		r.Steps[1].Cost.Profiles = sweeping.Cost.Profiles
		r.Steps[1].Cost.IdleCores = 0.006 * 5
		Conclude(r)
		return growthOf(r)
	})
}

func TestComparisonsOnNoisyMachines(t *testing.T) {
	const planted = widgets + "checksum"
	with := func() []work { return controller(inSync(0.15*0.016, 0, planted, "crypto/sha256.block")) }
	rates(t, "the same", tallies{"same ": 96}, tallies{"worse": 1, "better": 1}, func(m machine) string { return verdictOf(m.sideBySide(controller(), controller())) })
	rates(t, "15% in one function", tallies{"worse " + planted: 98}, tallies{"same": 1}, func(m machine) string { return verdictOf(m.sideBySide(controller(), with())) })
	rates(t, "15% less", tallies{"better " + planted: 98}, nil, func(m machine) string { return verdictOf(m.sideBySide(with(), controller())) })
	rates(t, "15% in a function that was there", tallies{"worse " + listParts: 90}, tallies{"same": 3}, func(m machine) string {
		return verdictOf(m.sideBySide(controller(), controller(listing(0.15*0.016, 0)...)))
	})
	rates(t, "15% everywhere", tallies{"worse ": 70}, tallies{"same": 3}, func(m machine) string {
		return verdictOf(m.sideBySide(controller(), slower(controller(), 1.15)))
	})
	rates(t, "a renamed function", tallies{"same ": 90}, tallies{"worse": 2, "better": 2}, func(m machine) string {
		return verdictOf(m.sideBySide(with(), controller(inSync(0.15*0.016, 0, widgets+"digest"))))
	})
	rates(t, "the same, at different times", nil, tallies{"worse": 1, "better": 1}, func(m machine) string { return verdictOf(m.apart(controller(), controller())) })
	rates(t, "30% at different times", tallies{"worse " + planted: 90}, tallies{"better": 0}, func(m machine) string {
		return verdictOf(m.apart(controller(), controller(inSync(0.3*0.016, 0, planted))))
	})
}

func TestGrowthInWords(t *testing.T) {
	g := NewWithT(t)
	steady := func(load int, seconds float64) scalereport.Step {
		round := scalereport.Round{Disturbances: disturbances, CPUSeconds: seconds}
		return scalereport.Step{Load: load, Passed: true, Cost: &scalereport.Cost{Rate: 5, Rounds: []scalereport.Round{round, round, round}}}
	}
	g.Expect(report(steady(500, 0.03), steady(5000, 0.06)).Verdict).To(HavePrefix(
		"Each Widget costs more as there are more: 30.0 ms at 500 and 60.0 ms at 5,000. One core holds about 26,000 at 5 disturbances a second"))
	g.Expect(report(steady(500, 0.03), steady(5000, 0.03)).Growth.Class).To(Equal(scalereport.Flat))
	g.Expect(report(steady(500, 0.03), steady(600, 0.03)).Growth.Class).To(Equal(scalereport.GrowthUndecided), "the loads are too close")
	g.Expect(report(steady(500, 0.03), scalereport.Step{Load: 5000}).Growth.Class).To(Equal(scalereport.GrowthUndecided))
	blurred := steady(500, 0.024)
	blurred.Saturated = true
	g.Expect(report(blurred, steady(2000, 0.03), steady(5000, 0.03)).Growth).To(SatisfyAll(HaveField("Class", scalereport.Flat), HaveField("From", 2000)))
	g.Expect(report().Growth.Class).To(Equal(scalereport.GrowthUndecided))
	g.Expect(newMachine(1).curve(listing(0.009, 900)...).Verdict).To(ContainSubstring(", in widget.(*Controller).listParts."))
}

func TestRunsWhoseSettingsDifferAreNotJudged(t *testing.T) {
	g := NewWithT(t)
	a, b := newMachine(1).apart(controller(), slower(controller(), 3))
	g.Expect(verdictOf(a, b)).To(HavePrefix("worse"))
	b.Settings["rate"] = "20"
	c, err := Compare(a, b)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Verdict).To(Equal(scalereport.Undecided))
	g.Expect(c.Text()).To(SatisfyAll(MatchRegexp(`rate +5 +20`), Not(ContainSubstring("worse"))))
	b.Test = "claims"
	g.Expect(verdictOf(a, b)).To(ContainSubstring("give two of the same test"))
}

func TestAControllerThatGivesWayIsWorse(t *testing.T) {
	g := NewWithT(t)
	a, _ := newMachine(1).sideBySide(controller(), controller())
	dead := report(scalereport.Step{Load: 3000, Blame: scalereport.Controller, Evidence: "it died"})
	g.Expect(verdictOf(a, dead)).To(Equal("worse "))
	g.Expect(verdictOf(dead, a)).To(Equal("better "))
	g.Expect(verdictOf(a, report(scalereport.Step{Load: 3000, Blame: scalereport.Host}))).To(Equal("undecided "))

	searched := report(scalereport.Step{Load: 500, Passed: true}, scalereport.Step{Load: 1000, Blame: scalereport.Controller})
	g.Expect(verdictOf(a, searched)).To(Equal("worse "))
}

func TestReportsWithoutRounds(t *testing.T) {
	g := NewWithT(t)
	a, err := scalereport.Load("testdata/cmp-a.json")
	g.Expect(err).NotTo(HaveOccurred())
	b, err := scalereport.Load("testdata/cmp-b.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Compare(a, b)).To(HaveField("Summary", HavePrefix("B is worse at 200 StatefulSets: catching up went from 5 s to 58 s")))
	g.Expect(verdictOf(a, a)).To(Equal("undecided "), "without a spread nothing shows that two are the same")
	b.Flags["disturb"] = "5"
	g.Expect(verdictOf(a, b)).To(Equal("undecided "))
}

func TestEachFormOfAComparison(t *testing.T) {
	g := NewWithT(t)
	a, b := newMachine(1).sideBySide(controller(), controller(listing(0.008, 0)...))
	var loaded []*scalereport.Report
	for _, r := range []*scalereport.Report{a, b} {
		r.Unit = "<b>|@all"
		folder := scalereport.Folder(t.TempDir())
		g.Expect(folder.Write(r)).To(Succeed())
		read, err := scalereport.Load(string(folder))
		g.Expect(err).NotTo(HaveOccurred())
		loaded = append(loaded, read)
	}
	c, err := Compare(loaded[0], loaded[1])
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.Function).To(Equal(listParts), "the profiles are read back")
	g.Expect(c.Markdown()).To(SatisfyAll(ContainSubstring(`\<b\>\|\@all`), ContainSubstring(`| widget.(\*Controller).listParts |`)))

	folder := scalereport.Folder(t.TempDir())
	g.Expect(folder.WriteComparison(c)).To(Succeed())
	g.Expect(os.ReadFile(folder.Path(scalereport.ComparisonFile))).To(SatisfyAll(ContainSubstring(`"formatVersion": 1`), ContainSubstring(`"verdict": "worse"`)))
	diff, err := os.ReadFile(folder.Path("diff.cpu.pprof"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(profile.ParseData(diff)).To(HaveField("Sample", ContainElement(HaveField("Label", HaveKey("pprof::base")))))

	benchmarks := benchfmt.Files{Paths: []string{folder.Path("b.bench")}}
	var seconds []float64
	for benchmarks.Scan() {
		result, ok := benchmarks.Result().(*benchfmt.Result)
		g.Expect(ok).To(BeTrue())
		if value, ok := result.Value("cpu-sec/op"); ok {
			seconds = append(seconds, value)
		}
	}
	g.Expect(seconds).To(Equal(b.Steps[0].Cost.Values(scalereport.CPU)))

	claim, err := folder.Prepare()
	g.Expect(err).NotTo(HaveOccurred())
	defer claim.Release()
	g.Expect(os.ReadDir(claim.Earlier)).To(HaveLen(5), "a second run keeps the first one's files")
}
