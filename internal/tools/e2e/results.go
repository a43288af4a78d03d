package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/onsi/ginkgo/v2/types"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// result is what became of one spec. One that was skipped has not passed.
type result struct {
	spec
	state types.SpecState
	took  time.Duration
	// cause is the first line of its failure.
	cause string
}

func (r result) passed() bool { return r.state == types.SpecStatePassed }

func passes(results []result) (n int) {
	for _, r := range results {
		if r.passed() {
			n++
		}
	}
	return n
}

// readReport finds specs in Ginkgo's JSON report. A failure outside any spec is an error, beside the results.
func readReport(data []byte, specs []spec) (results []result, trouble error) {
	var reports []types.Report
	if err := json.Unmarshal(data, &reports); err != nil {
		return nil, fmt.Errorf("reading the suite's report: %w", err)
	}
	for _, report := range reports {
		for _, ran := range report.SpecReports {
			cause, name := firstLine(ran.Failure.Message+"\n"+ran.Failure.ForwardedPanic), ran.FullText()
			if ran.LeafNodeType != types.NodeTypeIt && ran.Failed() {
				trouble = errors.Join(trouble, fmt.Errorf("the suite's %s failed: %s", ran.LeafNodeType, cause))
			} else if i := slices.IndexFunc(specs, func(s spec) bool { return s.name == name }); i >= 0 {
				results = append(results, result{specs[i], ran.State, ran.RunTime, cause})
			}
		}
	}
	return results, trouble
}

func firstLine(text string) string {
	const most = 300
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return usertext.Excerpt(line, most)
}

// complete returns one result for each spec, in their order.
func complete(specs []spec, batches [][]result) (results []result) {
	known := slices.Concat(batches...)
	for _, s := range specs {
		r := result{spec: s, state: types.SpecStateSkipped, cause: "no report has a spec of this name"}
		if i := slices.IndexFunc(known, func(r result) bool { return r.spec == s }); i >= 0 {
			r = known[i]
		}
		results = append(results, r)
	}
	return results
}

// score names the specs that did not pass, and then counts.
func score(results []result) string {
	var text strings.Builder
	for _, r := range results {
		if !r.passed() {
			fmt.Fprintf(&text, "\n%s, tier %s: %s\n    %s\n", strings.ToUpper(r.state.String()), r.tier, r.name, r.cause)
		}
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(title string, counts func(result) bool) {
		if some := slices.DeleteFunc(slices.Clone(results), func(r result) bool { return !counts(r) }); len(some) > 0 {
			_, _ = fmt.Fprintf(table, "%s\t%3d of %3d\n", title, passes(some), len(some))
		}
	}
	text.WriteString("\n")
	for _, tier := range strings.Split(tiers, "") {
		row("Tier "+tier, func(r result) bool { return r.tier == tier && !r.controlPlane })
	}
	isOther := func(r result) bool { return strings.Contains(otherTiers, r.tier) }
	row("Conformance, with a node", func(r result) bool { return !isOther(r) && !r.controlPlane })
	row("Conformance, control plane only", func(r result) bool { return !isOther(r) && r.controlPlane })
	row("Other specs", isOther)
	_ = table.Flush() // It writes to memory.
	return text.String()
}

// listing has a line for each spec: its tier, state, seconds, name and cause.
func listing(results []result) string {
	var text strings.Builder
	for _, r := range results {
		fmt.Fprintf(&text, "%s\t%s\t%.0f\t%s\t%s\n", r.tier, r.state, r.took.Seconds(), r.name, r.cause)
	}
	return text.String()
}
