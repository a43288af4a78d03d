// Package analysis judges measured costs: whether they grow with the load, whether two builds differ, and in which function.
//
// It weighs three witnesses. CPU time is what matters, but a shared machine changes its speed from
// one minute to the next, which the spread of a step's rounds does not show. Counts, such as
// allocations, repeat on any machine, but miss a loop that allocates nothing. A profile has few
// samples, but a function's share of them does not depend on the machine's speed.
package analysis

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// fewestRounds is the number from which a spread says something.
	fewestRounds = 3
	// These are confidences, from that for a bound with a wide margin to that for a claim that no other witness supports.
	even, likely, strict = 0.5, 0.8, 0.99
)

// ratio is how many times as large one series of rounds is as another.
type ratio struct {
	// logs holds the logarithms of each side, or those of the pairs' ratios alone. It is nil if the ratio is unknown.
	logs []*benchmath.Sample
}

// newRatio divides b by a. If they are paired, a[i] and b[i] were measured side by side, so the machine's drift cancels out.
func newRatio(a, b []float64, paired bool) ratio {
	a = withoutHiccups(a)
	b = withoutHiccups(b)
	if paired && len(a) == len(b) {
		var each []float64
		for i := range a {
			if a[i] > 0 {
				each = append(each, b[i]/a[i])
			}
		}
		return ratioOf(logarithms(each, 1))
	}
	return ratioOf(logarithms(a, -1), logarithms(b, 1))
}

// withoutHiccups caps the rounds that lie far above the others. Other programs and a controller's
// periodic chores only ever add, and one such round must not hide what the rest show.
func withoutHiccups(values []float64) []float64 {
	const mostDeviations, alwaysNear = 2.5, 0.08
	read := slices.DeleteFunc(slices.Clone(values), func(value float64) bool { return value <= 0 })
	if len(read) < fewestRounds {
		return values
	}
	middle := median(read)
	for i, value := range read {
		read[i] = math.Abs(value - middle)
	}
	most := middle + max(alwaysNear*middle, mostDeviations*median(read))
	capped := slices.Clone(values)
	for i := range capped {
		capped[i] = min(capped[i], most)
	}
	return capped
}

func ratioOf(logs ...*benchmath.Sample) ratio {
	if slices.Contains(logs, nil) {
		return ratio{}
	}
	return ratio{logs}
}

// logarithms leaves out what could not be read, and returns nil if too little is left.
func logarithms(values []float64, sign float64) *benchmath.Sample {
	var logs []float64
	for _, value := range values {
		if value > 0 {
			logs = append(logs, sign*math.Log(value))
		}
	}
	if len(logs) < fewestRounds {
		return nil
	}
	return sample(logs)
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

func median(values []float64) float64 {
	return benchmath.AssumeNothing.Summary(sample(values), scalereport.Confidence).Center
}

func (r ratio) known() bool { return r.logs != nil }

// at returns the ratio with its confidence interval.
func (r ratio) at(confidence float64) scalereport.Estimate {
	var center, reach float64
	for _, logs := range r.logs {
		summary := benchmath.AssumeNormal.Summary(logs, confidence)
		center += summary.Center
		reach = math.Hypot(reach, summary.Hi-summary.Center)
	}
	return scalereport.Estimate{Value: math.Exp(center), Low: math.Exp(center - reach), High: math.Exp(center + reach)}
}

// shown returns the ratio for a report, or nil if it is unknown.
func (r ratio) shown() *scalereport.Estimate {
	if !r.known() {
		return nil
	}
	return new(r.at(scalereport.Confidence))
}

// exceeds reports whether the ratio is over a factor, with that confidence.
func (r ratio) exceeds(factor, confidence float64) bool {
	return r.known() && r.at(confidence).Low > factor
}

// below reports whether the ratio is under a factor, with that confidence.
func (r ratio) below(factor, confidence float64) bool {
	return r.known() && r.at(confidence).High < factor
}

// ratioBetween compares one figure of two steps.
func ratioBetween(a, b *scalereport.Cost, figure scalereport.Figure, paired bool) ratio {
	return newRatio(a.Values(figure), b.Values(figure), paired)
}
