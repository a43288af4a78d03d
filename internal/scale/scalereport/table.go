package scalereport

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// p99 returns a cell of a table.
func (s Step) p99(m Measure) string {
	switch l := s.Latencies[m]; {
	case l.Samples == 0:
		return "-"
	case l.Unfinished > 0:
		return "≥" + Seconds(l.P99)
	default:
		return Seconds(l.P99)
	}
}

// markSaturated adds to a step's name that its times say little.
func markSaturated(name string, saturated bool) string {
	if saturated {
		return name + " (machine saturated)"
	}
	return name
}

// Outcome returns "pass", or "FAIL" and the blame.
func (s Step) Outcome() string {
	if s.Passed {
		return "pass"
	}
	return "FAIL: " + string(s.Blame)
}

// Table returns the report for a terminal.
func (r *Report) Table() string {
	rows := [][]string{{"LOAD"}}
	for _, m := range Judged {
		rows[0] = append(rows[0], strings.ToUpper(m.Title()))
	}
	rows[0] = append(rows[0], "RESULT")
	for _, step := range r.ByLoad() {
		row := []string{fmt.Sprint(step.Load)}
		for _, m := range Judged {
			row = append(row, step.p99(m))
		}
		rows = append(rows, append(row, step.Outcome()))
	}
	text := usertext.Printable(r.Verdict) + "\n"
	if len(r.Steps) > 0 {
		text = columns(rows) + "Times are the 99th percentile.\n\n" + text
	}
	for _, skipped := range r.Skipped {
		text += "Skipped: " + usertext.Printable(skipped) + "\n"
	}
	return text
}

func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = usertext.Printable(row[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // A Builder cannot fail.
	}
	_ = w.Flush()
	return text.String()
}
