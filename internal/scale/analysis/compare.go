package analysis

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Compare judges b against a, at each load that both have measured.
func Compare(a, b *scalereport.Report) (*scalereport.Comparison, error) {
	if a.Test != b.Test {
		return nil, fmt.Errorf("one is a report of %s and the other of %s; give two of the same test", usertext.Quote(a.Test), usertext.Quote(b.Test))
	}
	if a.Recording != nil || b.Recording != nil {
		return nil, errors.New("recordings are not judged, since nothing shows that their loads were the same; compare their profiles with go tool pprof -diff_base")
	}
	c := &scalereport.Comparison{
		FormatVersion: scalereport.ComparisonVersion, Test: a.Test, Unit: a.Unit, Verdict: scalereport.Undecided,
		A: side(a), B: side(b), Differences: differences(a, b), Steps: []scalereport.StepComparison{},
		// Only the two sides of one run begin at the same instant.
		SideBySide: !a.Began.IsZero() && a.Began.Equal(b.Began) && a.Settings != nil,
	}
	for _, first := range a.ByLoad() {
		i := slices.IndexFunc(b.Steps, func(s scalereport.Step) bool { return s.Load == first.Load })
		if i >= 0 {
			c.Steps = append(c.Steps, compareSteps(first, b.Steps[i], c.SideBySide, a.Searched || b.Searched))
		}
	}
	if len(c.Differences) > 0 {
		withdrawVerdicts(c)
	} else {
		decide(c, a, b)
	}
	return c, nil
}

func side(r *scalereport.Report) scalereport.Side {
	return scalereport.Side{Version: r.Versions[string(scalereport.Controller)], Binary: r.Binaries[scalereport.Controller], Limit: r.Limit()}
}

func differences(a, b *scalereport.Report) []scalereport.Difference {
	first := conditions(a)
	second := conditions(b)
	names := slices.AppendSeq(slices.Collect(maps.Keys(first)), maps.Keys(second))
	slices.Sort(names)
	found := []scalereport.Difference{}
	for _, name := range slices.Compact(names) {
		if first[name] != second[name] {
			found = append(found, scalereport.Difference{Setting: name, A: first[name], B: second[name]})
		}
	}
	return found
}

// conditions returns all that bears on a run's figures, but for the controller under test.
func conditions(r *scalereport.Report) map[string]string {
	all := map[string]string{"machine": r.Machine.String()}
	for _, component := range []scalereport.Component{scalereport.APIServer, scalereport.Etcd, scalereport.Scheduler} {
		all["version of "+string(component)] = r.Versions[string(component)]
	}
	maps.Copy(all, r.Settings)
	if r.Settings != nil {
		return all
	}
	// A report without settings has only the flags that were given.
	all["nodes"] = fmt.Sprint(r.Nodes)
	for name, value := range r.Flags {
		if !slices.Contains([]string{"controller-manager", "max", "nodes", "out", "precision", "require", "seed", "start"}, name) {
			all["--"+name] = value
		}
	}
	return all
}

func withdrawVerdicts(c *scalereport.Comparison) {
	c.Summary = "The runs are not judged, since their settings differ. Run both with the same, or use --against."
	for i := range c.Steps {
		step := &c.Steps[i]
		step.Verdict = scalereport.Undecided
		step.Reason = ""
		step.Functions = nil
		for j := range step.Rows {
			step.Rows[j].Verdict = ""
		}
	}
}

// decide lets the heaviest load that shows a difference speak, and a loss before a gain.
func decide(c *scalereport.Comparison, a, b *scalereport.Report) {
	candidates := slices.Clone(c.Steps)
	slices.Reverse(candidates)
	switch {
	case holdsLess(b, a):
		candidates = append(candidates, scalereport.StepComparison{Verdict: scalereport.Worse, Reason: fmt.Sprintf("it holds %s %s, and A %s", b.Limit(), b.Unit, a.Limit())})
	case holdsLess(a, b):
		candidates = append(candidates, scalereport.StepComparison{Verdict: scalereport.Better, Reason: fmt.Sprintf("it holds %s %s, and A %s", b.Limit(), b.Unit, a.Limit())})
	case len(candidates) == 0:
		c.Summary = "No load was measured in both runs, so there is nothing to judge. Give both the same --sizes."
		return
	}
	// A step that a search gave up has no rounds, and must not outweigh those that have.
	rank := func(s scalereport.StepComparison) int {
		measured := slices.ContainsFunc(s.Rows, func(row scalereport.Row) bool { return row.Ratio != nil })
		return slices.Index([]bool{s.Verdict == scalereport.Worse, s.Verdict == scalereport.Better, measured, true}, true)
	}
	decisive := slices.MinFunc(candidates, func(x, y scalereport.StepComparison) int { return rank(x) - rank(y) })
	c.Verdict = decisive.Verdict
	c.Summary = map[scalereport.Verdict]string{
		scalereport.Worse: "B is worse", scalereport.Better: "B is better", scalereport.Same: "B is the same as A", scalereport.Undecided: "It is undecided",
	}[c.Verdict]
	if decisive.Load > 0 {
		c.Summary += fmt.Sprintf(" at %s %s", scalereport.Count(decisive.Load), c.Unit)
	}
	c.Summary += ": " + decisive.Reason + "."
	if len(decisive.Functions) > 0 {
		c.Function = decisive.Functions[0].Name
		c.Summary += " The function that differs most is " + scalereport.ShortName(c.Function) + "."
	}
	if decisive.Saturated {
		c.Summary += " The machine was saturated."
	}
	c.Diff = decisive.Diff
}

// holdsLess reports whether a search found the controller's own limit well below a load that the other has passed.
func holdsLess(r, other *scalereport.Report) bool {
	return !r.AtLeast && r.SmallestFailing > 0 && float64(r.SmallestFailing)*drift <= float64(other.LargestPassing)
}
