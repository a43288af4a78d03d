package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/simplay"
)

// clockSeeds is how often a scenario is played on the simulated clock.
const clockSeeds = 10

// trial is a scenario's real runs beside the simulator's.
type trial struct {
	*recording
	reference, onClock []scenario.Run
	digest             scenario.Digest
}

// newTrial plays the scenario on the simulated clock. It returns nil if there are not two real runs, or one was stuck.
func newTrial(r *recording, runs int) (*trial, error) {
	t := &trial{recording: r, reference: r.reference(runs)}
	if len(t.reference) < 2 || slices.ContainsFunc(t.reference, func(run scenario.Run) bool { return run.Stuck != "" }) {
		return nil, nil
	}
	for seed := range int64(clockSeeds) {
		run, err := simplay.Play(r.Scenario, seed)
		if err != nil {
			return nil, fmt.Errorf("playing %s on the simulated clock: %w", r.Scenario.Name, err)
		}
		t.onClock = append(t.onClock, run)
	}
	var err error
	t.digest, err = scenario.NewDigest(t.reference)
	return t, err
}

// disagreement returns the faults of the simulator's closest run. So there are none if chance can explain them.
func (t *trial) disagreement() (scenario.Verdict, scenario.Run) {
	closest := slices.MinFunc(t.onClock, func(a, b scenario.Run) int {
		return len(scenario.Judge(a, t.digest)) - len(scenario.Judge(b, t.digest))
	})
	return scenario.Judge(closest, t.digest), closest
}

// tally counts one contender's verdicts.
type tally struct {
	title            string
	verdicts, agreed int
	passed           map[scenario.Check]int
}

func (t *tally) add(digest scenario.Digest, runs ...scenario.Run) {
	for _, run := range runs {
		verdict := scenario.Judge(run, digest)
		t.verdicts++
		if len(verdict) == 0 {
			t.agreed++
		}
		for _, check := range scenario.Checks() {
			if verdict.Passes(check) {
				t.passed[check]++
			}
		}
	}
}

// score leaves out each real run in turn, and judges it and the simulator's runs by the others. So all meet the same references.
func score(trials []*trial) (kubelet, live, onClock *tally, _ error) {
	newTally := func(title string) *tally { return &tally{title: title, passed: map[scenario.Check]int{}} }
	kubelet = newTally("The real kubelet")
	live = newTally("kubeletsim")
	onClock = newTally("kubeletsim on the simulated clock")
	for _, t := range trials {
		for i, run := range t.reference {
			others, err := scenario.NewDigest(slices.Concat(t.reference[:i], t.reference[i+1:]))
			if err != nil {
				return nil, nil, nil, err
			}
			kubelet.add(others, run)
			live.add(others, t.live...)
			onClock.add(others, t.onClock...)
		}
	}
	return kubelet, live, onClock, nil
}

// table returns the shares in Markdown, for those that have played.
func table(tallies ...*tally) string {
	var b strings.Builder
	b.WriteString("| | Agree |")
	for _, check := range scenario.Checks() {
		fmt.Fprintf(&b, " %s |", check)
	}
	b.WriteString("\n|---|" + strings.Repeat("--:|", 1+len(scenario.Checks())) + "\n")
	for _, t := range tallies {
		if t.verdicts == 0 {
			continue
		}
		share := func(count int) float64 { return 100 * float64(count) / float64(t.verdicts) }
		fmt.Fprintf(&b, "| %s | **%.1f%%** |", t.title, share(t.agreed))
		for _, check := range scenario.Checks() {
			fmt.Fprintf(&b, " %.1f%% |", share(t.passed[check]))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// print writes the scenario as conformance/testdata/scenarios holds them, under comments that show the difference.
func (t *trial) print(w io.Writer, faults scenario.Verdict, run scenario.Run) error {
	text, err := yaml.Marshal(map[string]scenario.Scenario{t.Scenario.Name: t.Scenario})
	if err != nil {
		return err
	}
	comment := fmt.Sprintf("%s differs from %d runs of a real kubelet.\n%sThe kubelet:\n%skubeletsim:\n%s",
		t.Scenario.Name, len(t.reference), faults, t.reference[0].Transcript(), run.Transcript())
	_, err = fmt.Fprintf(w, "# %s\n%s\n", strings.ReplaceAll(strings.TrimSpace(comment), "\n", "\n# "), text)
	return err
}

// finding returns the run to show for a scenario, and its faults. There are none unless every run on the simulated
// clock disagrees, or some run ends in a way that no real one did.
func (t *trial) finding() (scenario.Verdict, scenario.Run) {
	faults, closest := t.disagreement()
	if len(faults) > 0 {
		return faults, closest
	}
	for _, run := range slices.Concat(t.live, t.onClock) {
		if faults := scenario.Judge(run, t.digest); !faults.Passes(scenario.CheckOutcome) {
			return faults, run
		}
	}
	return nil, closest
}
