package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/randomscenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/simplay"
)

// recordOddKubelet stands in for the real nodes. It is the simulator, but with one more event for a pod that has a claim.
func recordOddKubelet(all []*recording, runs int, _ bool) error {
	for _, r := range all {
		for len(r.Real) < runs {
			run, err := simplay.Play(r.Scenario, int64(len(r.Real)))
			if err != nil {
				return err
			}
			if slices.Contains(r.parts, "claim") {
				run.Events = append(run.Events, scenario.Event{Type: "Warning", Reason: "Odd"})
			}
			if err := r.addReal(run); err != nil {
				return err
			}
		}
	}
	return nil
}

// optionsFor returns those for the first scenario of some size that has a claim, or has none.
func optionsFor(t *testing.T, claim bool) options {
	o := options{seed: 1, count: 1, runs: 2, small: 1, dir: t.TempDir()}
	NewWithT(t).Expect(os.Mkdir(o.recordings(), 0o755)).To(Succeed())
	for ; ; o.first++ {
		_, parts := randomscenario.Recipe{Seed: o.seed, Number: o.first}.Scenario()
		if len(parts) >= 6 && slices.Contains(parts, "claim") == claim {
			return o
		}
	}
}

func TestADisagreementIsPrintedAsASmallScenario(t *testing.T) {
	g := NewWithT(t)
	o := optionsFor(t, true)
	var out strings.Builder
	g.Expect(compare(&out, o, recordOddKubelet)).To(MatchError("1 of 1 scenarios disagree"))
	g.Expect(out.String()).To(ContainSubstring("# events: missing Warning Odd\n"))
	g.Expect(out.String()).To(ContainSubstring("| kubeletsim on the simulated clock | **0.0%** | 100.0% |"))

	text, _, _ := strings.Cut(out.String(), "| | Agree")
	printed, err := scenario.Parse([]byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(printed).To(HaveLen(1))
	g.Expect(printed[0].About).To(HaveSuffix(", app, claim."))
	g.Expect(printed[0].Spec.InitContainers).To(BeEmpty())
	g.Expect(printed[0].Spec.Containers).To(HaveLen(1))

	var offline strings.Builder
	g.Expect(compare(&offline, o, recordNothing)).To(HaveOccurred())
	g.Expect(offline.String()).To(Equal(out.String()), "the recordings are kept")
}

func TestAgreementPrintsOnlyTheScore(t *testing.T) {
	g := NewWithT(t)
	o := optionsFor(t, false)
	var out strings.Builder
	g.Expect(compare(&out, o, recordNothing)).To(MatchError(ContainSubstring("holds no runs")))
	out.Reset()
	g.Expect(compare(&out, o, recordOddKubelet)).To(Succeed())
	g.Expect(out.String()).To(And(HavePrefix("| | Agree"), ContainSubstring("In 1 of 1 scenarios")))
}

func TestARunThatTheMachineHeldUpGivesWay(t *testing.T) {
	g := NewWithT(t)
	firstStatusAt := func(at scenario.Seconds) scenario.Run { return scenario.Run{Log: []scenario.Entry{{}, {T: at}}} }
	r := &recording{Real: []scenario.Run{firstStatusAt(2), firstStatusAt(0.1), firstStatusAt(0.5)}}
	g.Expect(r.countKept(0)).To(Equal(3), "with no retries nothing is played again")
	g.Expect(r.countKept(1)).To(Equal(1))
	g.Expect(r.reference(2)).To(Equal([]scenario.Run{firstStatusAt(0.1), firstStatusAt(0.5)}))
}
