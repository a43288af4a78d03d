package scalereport

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// ComparisonVersion is that of comparison.json. Fields may be added without a new one.
const ComparisonVersion = 1

// Verdict says how B is, beside A.
type Verdict string

// The verdicts.
const (
	Better    Verdict = "better"
	Worse     Verdict = "worse"
	Same      Verdict = "same"
	Undecided Verdict = "undecided"
)

// Comparison is comparison.json.
type Comparison struct {
	FormatVersion int     `json:"formatVersion"`
	Test          string  `json:"test"`
	Unit          string  `json:"unit"`
	Verdict       Verdict `json:"verdict"`
	// Function is where most of the difference lies, or empty.
	Function string `json:"function"`
	Summary  string `json:"summary"`
	A        Side   `json:"a"`
	B        Side   `json:"b"`
	// SideBySide is true if the two took their rounds in turn.
	SideBySide bool `json:"sideBySide"`
	// Differences are the settings that differ. With any, nothing is judged.
	Differences []Difference     `json:"differences"`
	Steps       []StepComparison `json:"steps"`
	// Diff is that of the step that has decided.
	Diff []byte `json:"-"`
}

// Side is one of the two controllers.
type Side struct {
	Version string `json:"version,omitempty"`
	Binary  Binary `json:"binary,omitzero"`
	Limit   string `json:"limit"`
}

// Difference is a setting with its two values.
type Difference struct {
	Setting string `json:"setting"`
	A       string `json:"a"`
	B       string `json:"b"`
}

// StepComparison is one load that both have measured.
type StepComparison struct {
	Load      int     `json:"load"`
	Verdict   Verdict `json:"verdict"`
	Reason    string  `json:"reason,omitempty"`
	Saturated bool    `json:"saturated,omitempty"`
	Rows      []Row   `json:"figures"`
	// Functions are those that account for the verdict, the greatest first.
	Functions []FunctionChange `json:"functions,omitempty"`
	// Diff is B's CPU profile with A's as its base, or nil.
	Diff []byte `json:"-"`
}

// Row is one figure of both.
type Row struct {
	Figure Figure   `json:"figure"`
	A      Estimate `json:"a"`
	B      Estimate `json:"b"`
	// Ratio is B over A. It is nil if the figure has no spread.
	Ratio *Estimate `json:"ratio,omitempty"`
	// Verdict is empty for a figure that is only shown.
	Verdict Verdict   `json:"verdict,omitempty"`
	RoundsA []float64 `json:"roundsA,omitempty"`
	RoundsB []float64 `json:"roundsB,omitempty"`
}

func (r Row) change() string {
	percent := func(factor float64) string { return fmt.Sprintf("%+.0f%%", 100*(factor-1)) }
	if r.Ratio == nil {
		return percent(r.B.Value/r.A.Value) + " (spread unknown)"
	}
	return fmt.Sprintf("%s (%s to %s)", percent(r.Ratio.Value), percent(r.Ratio.Low), percent(r.Ratio.High))
}

// Sentence words the row, without a capital or a full stop.
func (r Row) Sentence() string {
	return fmt.Sprintf("%s went from %s to %s, %s", r.Figure.Title(), r.Figure.Format(r.A.Value), r.Figure.Format(r.B.Value), r.change())
}

// tables returns all that is shown. The first row of each is its heading.
func (c *Comparison) tables() [][][]string {
	row := func(name, a, b string) []string { return []string{name, cmp.Or(a, "-"), cmp.Or(b, "-")} }
	sides := [][]string{
		{c.Test, "A", "B"},
		row("version", c.A.Version, c.B.Version),
		row("SHA-256", fmt.Sprintf("%.12s", c.A.Binary.SHA256), fmt.Sprintf("%.12s", c.B.Binary.SHA256)),
		row("holds", c.A.Limit, c.B.Limit),
	}
	for _, d := range c.Differences {
		sides = append(sides, row(d.Setting, d.A, d.B))
	}
	tables := [][][]string{sides}
	for _, step := range c.Steps {
		rows := [][]string{{"at " + markSaturated(Count(step.Load), step.Saturated), "A", "B", "change", "B is"}}
		for _, r := range step.Rows {
			rows = append(rows, []string{r.Figure.Title(), r.Figure.spread(r.A), r.Figure.spread(r.B), r.change(), string(r.Verdict)})
		}
		tables = append(tables, rows)
		if len(step.Functions) > 0 {
			tables = append(tables, functionTable(step.Functions, "in A", "in B"))
		}
	}
	return tables
}

const comparisonNote = "CPU, allocations, requests and syncs are for one disturbance. Ranges are 95% confidence intervals."

// Text returns the comparison for a terminal.
func (c *Comparison) Text() string {
	var parts []string
	for _, table := range c.tables() {
		parts = append(parts, columns(table))
	}
	return strings.Join(parts, "\n") + comparisonNote + "\n\n" + usertext.Printable(c.Summary) + "\n"
}

// markup matches what Markdown, or GitHub, would act on.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~#@$!]")

// Markdown returns the comparison for a pull request.
func (c *Comparison) Markdown() string {
	plain := func(text string) string { return markup.ReplaceAllString(usertext.Printable(text), `\$0`) }
	var text strings.Builder
	fmt.Fprintf(&text, "**%s**\n\n", plain(c.Summary))
	for _, table := range c.tables() {
		for i, row := range table {
			for _, cell := range row {
				fmt.Fprintf(&text, "| %s ", plain(cell))
			}
			text.WriteString("|\n")
			if i == 0 {
				text.WriteString("|---" + strings.Repeat("|--:", len(row)-1) + "|\n")
			}
		}
		text.WriteString("\n")
	}
	return text.String() + comparisonNote + "\n"
}

var notInName = regexp.MustCompile(`[^\w.-]`)

// benchmarks returns one side's rounds in the format of Go's benchmarks, which benchstat reads.
func (c *Comparison) benchmarks(rounds func(Row) []float64) []byte {
	var text []byte
	for _, step := range c.Steps {
		for _, row := range step.Rows {
			for _, value := range rounds(row) {
				if value > 0 {
					text = fmt.Appendf(text, "BenchmarkScale/test=%s/load=%d 1 %g %s\n", notInName.ReplaceAllString(c.Test, "_"), step.Load, value, figureKinds[row.Figure].unit)
				}
			}
		}
	}
	return text
}
