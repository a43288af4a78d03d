package conformance

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// scenariosPerReplay bounds the luck that a node may need. A real kubelet needs far less; see docs/fidelity.md.
const scenariosPerReplay = 20

var results []scenario.Result

func specText(s scenario.Scenario) string { return s.Name + ": " + s.About }

func describeScenarios() {
	Describe("does as a real kubelet in scenario", Label("scenario"), func() {
		for _, s := range scenarios {
			kind := "pod"
			if s.Disruptive() {
				kind = "node"
			}
			It(specText(s), Label(kind), func(ctx context.Context) {
				if !playable(s) {
					Skip("this scenario needs -node-control")
				}
				played.wait(ctx)
				Expect(played.errs[s.Name]).NotTo(HaveOccurred(), "the scenario could not be played")
				if *record > 0 {
					writeDigest(s, played.runs[s.Name])
				} else {
					judge(s, played.runs[s.Name])
				}
			})
		}

		It("after scenario, and seldom only in a replay", Label("pod", "node"), func() {
			lucky := slices.DeleteFunc(slices.Clone(results), func(r scenario.Result) bool { return !r.ReplayAgreed })
			Expect(len(lucky)).To(BeNumerically("<=", max(1, len(results)/scenariosPerReplay)), "agreed only in a replay: %v", lucky)
		})
	})
}

// judge takes the first run and, if that disagreed, its replay.
func judge(s scenario.Scenario, runs []scenario.Run) {
	digest := played.digests[s.Name]
	result := scenario.Result{Scenario: s.Name, Faults: scenario.Judge(runs[0], digest)}
	report := fmt.Sprintf("%s\n%s", result.Faults, runs[0].Transcript())
	for _, again := range runs[1:] {
		faults := scenario.Judge(again, digest)
		result.ReplayAgreed = len(faults) == 0
		report += fmt.Sprintf("\nIn the replay:\n%s", faults)
	}
	results = append(results, result)
	if result.ReplayAgreed {
		AddReportEntry("agreed only in a replay", result.Faults.String(), ReportEntryVisibilityAlways)
	} else if len(result.Faults) > 0 {
		Fail(fmt.Sprintf("The run differs from %d runs of a real kubelet.\n%s", digest.Runs, report))
	}
}

// writeDigest also reports each run that the others would not accept: many of those mean that the scenario races.
func writeDigest(s scenario.Scenario, runs []scenario.Run) {
	digest, err := scenario.NewDigest(runs)
	Expect(err).NotTo(HaveOccurred())
	Expect(digest.Save(*digestDir, s.Name)).To(Succeed())
	if len(runs) == 1 {
		return
	}
	for i, run := range runs {
		others, err := scenario.NewDigest(slices.Concat(runs[:i], runs[i+1:]))
		Expect(err).NotTo(HaveOccurred())
		if faults := scenario.Judge(run, others); len(faults) > 0 {
			AddReportEntry(fmt.Sprintf("run %d of %d differs from the others", i+1, len(runs)), faults.String())
		}
	}
}

var _ = AfterSuite(func() {
	if *scoreFile == "" || played == nil {
		return
	}
	Expect(results).To(HaveLen(len(chosen)), "no score is written, because some scenarios were not judged")
	Expect(scenario.SaveScore(*scoreFile, results)).To(Succeed())
})
