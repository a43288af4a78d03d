package scalereport

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// p99 returns a cell of a table.
func (s Step) p99(m Measure) string {
	switch l := s.Latencies[m]; {
	case l.Samples == 0:
		return "-"
	case l.P99Is != "":
		return string(l.P99Is) + " " + Seconds(l.P99)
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

func (s Step) markedOutcome() string { return markSaturated(s.Outcome(), s.Saturated) }

// stepTable has a row for each step that has a cost. It is nil if none has.
func (r *Report) stepTable(heading []string, cells func(Step) []string) (rows [][]string) {
	for _, step := range r.ByLoad() {
		if step.Cost != nil {
			rows = append(rows, append([]string{markSaturated(Count(step.Load), step.Saturated)}, cells(step)...))
		}
	}
	if rows == nil {
		return nil
	}
	return slices.Insert(rows, 0, append([]string{"load"}, heading...))
}

func (r *Report) costTable() [][]string {
	figures := slices.DeleteFunc(slices.Clone(Figures), func(f Figure) bool {
		// A recording's figures are for one sync.
		return f == Syncs && r.Recording != nil
	})
	var heading []string
	for _, figure := range figures {
		heading = append(heading, figure.Title())
	}
	return r.stepTable(heading, func(s Step) (cells []string) {
		for _, figure := range figures {
			cells = append(cells, figure.spread(s.Cost.Mean(figure)))
		}
		return cells
	})
}

// detailTable holds what a step has measured once.
func (r *Report) detailTable() [][]string {
	if r.Recording != nil {
		return nil
	}
	heading := []string{
		IdleCores.Title(), Heap.Title(), "heap for each", "start until quiet", StartCPU.Title(), "informer lag, p99", "queue wait, p99", "throttling, p99",
	}
	return r.stepTable(heading, func(s Step) []string {
		c := s.Cost
		return []string{
			IdleCores.Format(c.IdleCores), Heap.Format(c.HeapBytes), Heap.Format(c.BytesPerUnit), StartCPU.Format(c.StartSeconds), StartCPU.Format(c.StartCPUSeconds),
			s.p99(InformerLag), s.p99(QueueWait), s.p99(Throttling),
		}
	})
}

func (r *Report) functionTable() [][]string {
	switch {
	case r.Recording != nil:
		return r.Recording.functionTable()
	case r.Growth != nil:
		return functionTable(r.Growth.Functions, "at "+Count(r.Growth.From), "at "+Count(r.Growth.To))
	default:
		return nil
	}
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
		rows = append(rows, append(row, step.markedOutcome()))
	}
	text := usertext.Printable(r.Verdict) + "\n"
	if functions := r.functionTable(); functions != nil {
		text = columns(functions) + "\n" + text
	}
	if costs := r.costTable(); costs != nil {
		for i, title := range costs[0] {
			costs[0][i] = strings.ToUpper(title)
		}
		text = columns(costs) + "Costs are for one " + r.Per() + ", with their 95% confidence intervals.\n\n" + text
	}
	if len(r.Steps) > 0 && r.Recording == nil {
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
