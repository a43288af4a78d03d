package analysis

import (
	"cmp"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// matters is the least factor in CPU that makes a build worse. Two processes of one build differ by a few percent.
	matters = 1.07
	// alike is the factor that the rounds must rule out before two builds are the same.
	alike = 1.15
	// countMatters is the least factor in a count that makes a build worse.
	countMatters = 1.1
)

// compareSteps judges by CPU first. Any other figure can only make B worse, or better where CPU shows no change.
// A search gives up a step at its first slow round, which near the limit is a matter of chance, so there the limits are compared.
func compareSteps(a, b scalereport.Step, sideBySide, searched bool) scalereport.StepComparison {
	c := scalereport.StepComparison{Load: a.Load, Saturated: a.Saturated || b.Saturated, Verdict: scalereport.Undecided}
	c.Reason = "there are too few rounds to know the spread of the costs"
	var profiles shift
	if a.Cost != nil && b.Cost != nil {
		profiles = newShift(a.Cost, b.Cost, sideBySide)
		c.Rows = costRows(a.Cost, b.Cost, profiles, sideBySide)
		c.Diff = difference(a.Cost, b.Cost)
	}
	if len(c.Rows) > 0 && c.Rows[0].Ratio != nil {
		c.Verdict = c.Rows[0].Verdict
		c.Reason = c.Rows[0].Sentence()
	}
	c.Rows = append(c.Rows, singleRows(a, b)...)

	worse := slices.IndexFunc(c.Rows, func(row scalereport.Row) bool { return row.Verdict == scalereport.Worse })
	better := slices.IndexFunc(c.Rows, func(row scalereport.Row) bool { return row.Verdict == scalereport.Better })
	switch {
	case !searched && gaveWay(b, a):
		c.Verdict = scalereport.Worse
		c.Reason = "B gave way: " + b.Evidence
	case !searched && gaveWay(a, b):
		c.Verdict = scalereport.Better
		c.Reason = "A gave way: " + a.Evidence
	case c.Verdict == scalereport.Worse:
	case worse >= 0 && c.Verdict == scalereport.Better:
		c.Verdict = scalereport.Undecided
		c.Reason += ", but " + c.Rows[worse].Sentence()
	case worse >= 0:
		c.Verdict = scalereport.Worse
		c.Reason = c.Rows[worse].Sentence()
	case better >= 0:
		c.Verdict = scalereport.Better
		c.Reason = c.Rows[better].Sentence()
	}

	switch c.Verdict {
	case scalereport.Worse:
		c.Functions = profiles.functions()
	case scalereport.Better:
		c.Functions = profiles.reversed().functions()
		for i := range c.Functions {
			slices.Reverse(c.Functions[i].CPUSeconds[:])
			slices.Reverse(c.Functions[i].AllocatedBytes[:])
		}
	}
	return c
}

// gaveWay reports whether a controller did not get through one round of a load at which the other was measured.
func gaveWay(s, other scalereport.Step) bool {
	return s.Cost == nil && other.Cost != nil && !s.Passed && (s.Blame == scalereport.Controller || s.Blame == scalereport.RateLimit)
}

// costRows compares what was measured in rounds. CPU comes first.
func costRows(a, b *scalereport.Cost, profiles shift, sideBySide bool) (rows []scalereport.Row) {
	for _, figure := range scalereport.Figures {
		row := scalereport.Row{Figure: figure, A: a.Mean(figure), B: b.Mean(figure), RoundsA: a.Values(figure), RoundsB: b.Values(figure)}
		if row.A.Value == 0 || row.B.Value == 0 {
			continue
		}
		up := ratioBetween(a, b, figure, sideBySide)
		down := ratioBetween(b, a, figure, sideBySide)
		row.Ratio = up.shown()
		switch {
		case !up.known():
		case figure == scalereport.CPU:
			row.Verdict = judge(up, cpuRose(up, profiles, sideBySide), cpuRose(down, profiles.reversed(), sideBySide))
		case slices.Contains(counts, figure):
			row.Verdict = judge(up, up.exceeds(countMatters, strict), down.exceeds(countMatters, strict))
		}
		rows = append(rows, row)
	}
	return rows
}

func judge(r ratio, rose, fell bool) scalereport.Verdict {
	switch {
	case rose:
		return scalereport.Worse
	case fell:
		return scalereport.Better
	case r.exceeds(1, strict) && r.exceeds(matters, even), r.below(1, strict) && r.below(1/matters, even):
		// This is too much for the same, and too little to rule out the process's bias.
		return scalereport.Undecided
	case r.below(alike, likely) && r.exceeds(1/alike, likely):
		return scalereport.Same
	default:
		return scalereport.Undecided
	}
}

// cpuRose asks the less of the rounds, the more clearly the profiles show a function that explains the rise.
func cpuRose(r ratio, profiles shift, sideBySide bool) bool {
	surely := 1 + profiles.net(sure)
	if !sideBySide {
		// The machine's drift can hide a rise from the rounds, and can feign one.
		return surely >= alike && !r.below(1/drift, even) || surely >= matters && r.exceeds(1, likely) || r.exceeds(drift*alike, scalereport.Confidence)
	}
	large := r.at(even).Value >= matters
	switch {
	case surely >= matters:
		return r.exceeds(1, even)
	case surely > 1 && profiles.cpu.reversed().risen(probable) == 0 && large && r.exceeds(1, scalereport.Confidence):
		// The function is too small to decide alone, but shows that the rise is not all the process's bias.
		return true
	case profiles.net(probable) >= weighty:
		return large && r.exceeds(1, likely)
	default:
		return r.exceeds(1, strict) && r.exceeds(1+weighty, even)
	}
}

// single is a figure of which a step has one value, and so no spread. Only a gross change in it is judged.
type single struct {
	figure scalereport.Figure
	value  func(scalereport.Step) float64
	// A change is gross from this factor, if it is also over the floor. With no factor it is never judged.
	factor, floor float64
	// wallTime is true if a saturated machine may cause any change.
	wallTime bool
}

func medianOf(measure scalereport.Measure) func(scalereport.Step) float64 {
	return func(s scalereport.Step) float64 { return s.Latencies[measure].P50 }
}

func costOf(s scalereport.Step) *scalereport.Cost { return cmp.Or(s.Cost, &scalereport.Cost{}) }

var singles = []single{
	{figure: scalereport.StartCPU, factor: 2, floor: 2, value: func(s scalereport.Step) float64 { return costOf(s).StartCPUSeconds }},
	{figure: scalereport.IdleCores, factor: 3, floor: 0.05, value: func(s scalereport.Step) float64 { return costOf(s).IdleCores }},
	{figure: scalereport.Heap, factor: 1.3, floor: 16 << 20, value: func(s scalereport.Step) float64 { return costOf(s).HeapBytes }},
	{figure: scalereport.CatchUpTime, factor: 3, floor: 15, wallTime: true, value: medianOf(scalereport.CatchUp)},
	{figure: scalereport.ReactionTime, factor: 3, floor: 0.1, wallTime: true, value: medianOf(scalereport.Reaction)},
	{figure: scalereport.Cores, value: func(s scalereport.Step) float64 { return s.Usage[scalereport.Controller].Cores }},
	{figure: scalereport.Resident, value: func(s scalereport.Step) float64 { return s.Usage[scalereport.Controller].MemoryMiB * (1 << 20) }},
}

func singleRows(a, b scalereport.Step) (rows []scalereport.Row) {
	for _, s := range singles {
		first := s.value(a)
		second := s.value(b)
		if first <= 0 || second <= 0 {
			continue
		}
		row := scalereport.Row{Figure: s.figure, A: scalereport.Estimate{Value: first}, B: scalereport.Estimate{Value: second}}
		gross := func(from, to float64) bool { return to > s.factor*from && to-from > s.floor }
		switch {
		case s.factor == 0 || s.wallTime && (a.Saturated || b.Saturated):
		case gross(first, second):
			row.Verdict = scalereport.Worse
		case gross(second, first):
			row.Verdict = scalereport.Better
		}
		rows = append(rows, row)
	}
	return rows
}
