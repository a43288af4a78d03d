package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// result is all runs of a trial.
type result struct {
	trial
	costs []sample
}

// figure is one column of the table.
type figure struct {
	title    string
	decimals int
	of       func(sample) float64
	// most is the highest ratio to the baseline that each profile may have, with plain pods.
	most map[string]float64
}

var figures = []figure{
	{"CPU per pod, ms", 2, func(c sample) float64 { return c.MillisPerPod }, map[string]float64{lean: 0.4, faithful: 1}},
	{"Idle CPU, millicores", 0, func(c sample) float64 { return c.IdleMillicores }, map[string]float64{lean: 0.5, faithful: 0.5}},
	{"Peak memory, MiB", 0, func(c sample) float64 { return c.PeakMiB }, map[string]float64{lean: 0.6, faithful: 0.6}},
	{"Starts a second", 0, func(c sample) float64 { return c.StartsPerSecond }, nil},
}

func (f figure) spread(r result) (low, median, high float64) {
	var values []float64
	for _, c := range r.costs {
		values = append(values, f.of(c))
	}
	slices.Sort(values)
	n := len(values)
	return values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]
}

// ratio compares medians with the baseline's, if that ran the same load.
func (f figure) ratio(r result, all []result) (float64, bool) {
	i := slices.IndexFunc(all, func(other result) bool {
		return other.Contender == baseline && other.Workload == r.Workload && other.Nodes == r.Nodes && other.Pods == r.Pods
	})
	if i < 0 || r.Contender == baseline {
		return 0, false
	}
	_, own, _ := f.spread(r)
	_, theirs, _ := f.spread(all[i])
	return own / theirs, true
}

// table gives, in Markdown, each median, the lowest and highest run, and the ratio to the baseline.
func table(results []result) string {
	var b strings.Builder
	b.WriteString("| | Nodes | Pods | Runs |")
	for _, f := range figures {
		fmt.Fprintf(&b, " %s |", f.title)
	}
	b.WriteString("\n|---|--:|--:|--:|" + strings.Repeat("--:|", len(figures)) + "\n")
	for _, r := range results {
		fmt.Fprintf(&b, "| `%s` | %d | %d %s | %d |", r.Contender, r.Nodes, r.Pods, r.Workload, len(r.costs))
		for _, f := range figures {
			low, median, high := f.spread(r)
			if fmt.Fprintf(&b, " %.*f", f.decimals, median); len(r.costs) > 1 {
				fmt.Fprintf(&b, " (%.[1]*[2]f–%.[1]*[3]f)", f.decimals, low, high)
			}
			if ratio, ok := f.ratio(r, results); ok {
				fmt.Fprintf(&b, " **%.2f×**", ratio)
			}
			b.WriteString(" |")
		}
		b.WriteString("\n")
	}
	return b.String()
}

// judge returns each ratio that is too high.
func judge(results []result) (err error) {
	for _, r := range results {
		for _, f := range figures {
			most, bound := f.most[r.Contender]
			if ratio, ok := f.ratio(r, results); ok && bound && r.Workload == plain && !(ratio <= most) {
				err = errors.Join(err, fmt.Errorf("%s: %s is %.2f times that of %s, and may be %.1f", r.Contender, f.title, ratio, baseline, most))
			}
		}
	}
	return err
}
