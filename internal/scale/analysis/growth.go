package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// growsFrom is the factor from which a cost counts as growing.
	growsFrom = 1.2
	// drift is the factor by which a shared machine's speed commonly changes between two steps.
	drift = 1.4
	// leastSpan is the factor between the loads, under which a cost that stays the same shows nothing.
	leastSpan = 2
)

// counts are the figures that do not depend on the machine's speed.
var counts = []scalereport.Figure{scalereport.AllocatedBytes, scalereport.Allocations, scalereport.Requests}

// Conclude works out a report's limits, growth and verdict from its steps so far.
func Conclude(r *scalereport.Report) {
	r.Conclude()
	steps := slices.DeleteFunc(r.ByLoad(), func(s scalereport.Step) bool {
		return s.Cost == nil || !ratioBetween(s.Cost, s.Cost, scalereport.CPU, false).known()
	})
	r.Growth = &scalereport.Growth{Class: scalereport.GrowthUndecided}
	if len(steps) < 2 || steps[0].Load == steps[len(steps)-1].Load {
		return
	}
	light := steps[0]
	heavy := steps[len(steps)-1]
	r.Growth = growthBetween(light, heavy)
	// On a saturated machine a controller falls behind and merges its syncs, which blurs even the counts.
	if r.Growth.Class == scalereport.GrowthUndecided && light.Saturated && len(steps) > 2 && !steps[1].Saturated {
		light = steps[1]
		r.Growth = growthBetween(light, heavy)
	}
	if r.Growth.Class == scalereport.Growing && r.AtLeast {
		r.Growth.Holds = extrapolate(steps, r.Cores)
	}
	r.Verdict = wordGrowth(r, light, heavy) + " " + r.Verdict
}

func growthBetween(light, heavy scalereport.Step) *scalereport.Growth {
	cpu := ratioBetween(light.Cost, heavy.Cost, scalereport.CPU, false)
	profiles := newShift(light.Cost, heavy.Cost, false)
	g := &scalereport.Growth{Class: scalereport.GrowthUndecided, From: light.Load, To: heavy.Load, Factors: map[scalereport.Figure]scalereport.Estimate{}}
	g.Factors[scalereport.CPU] = *cpu.shown()

	counted := false
	countsGrow := false
	countsFlat := true
	for _, figure := range counts {
		count := ratioBetween(light.Cost, heavy.Cost, figure, false)
		if count.known() {
			g.Factors[figure] = *count.shown()
			counted = true
			countsGrow = countsGrow || count.exceeds(growsFrom, scalereport.Confidence)
			countsFlat = countsFlat && count.below(growsFrom, even)
		}
	}
	// The profiles, unlike the rounds, include what the controller does when it is left alone.
	risen := profiles.cpu.risen(sure) - idleGain(light.Cost, heavy.Cost, profiles.cpu)
	// Where a witness speaks against it, CPU time alone must rise by more than any drift.
	alone := drift
	if profiles.telling() || counted {
		alone = drift * drift
	}
	switch {
	case countsGrow, 1+risen > growsFrom, cpu.exceeds(alone, scalereport.Confidence):
		g.Class = scalereport.Growing
		g.Functions = profiles.functions()
		if len(g.Functions) > 0 {
			g.Function = g.Functions[0].Name
		}
	case heavy.Load < leastSpan*light.Load || !countsFlat:
	case cpu.below(growsFrom, scalereport.Confidence), profiles.telling() && risen < (growsFrom-1)/2 && cpu.below(drift*growsFrom, even):
		g.Class = scalereport.Flat
	}
	return g
}

// idleGain returns what the heavier load's idle work adds to its profile, as a part of the lighter one's.
func idleGain(light, heavy *scalereport.Cost, cpu *pair) float64 {
	if cpu == nil || light.Rate <= 0 || heavy.Rate <= 0 {
		return 0
	}
	added := heavy.IdleCores/heavy.Rate/cpu.slowdown - light.IdleCores/light.Rate
	return max(0, added) / (cpu.from.total * cpu.from.weight)
}

// extrapolate returns the load at which a straight line through the steps uses up the cores, to two
// digits. It returns 0 if their rates differ, or if the line does not surely rise or ends far beyond them.
func extrapolate(steps []scalereport.Step, cores int) int {
	const farthest = 50
	var loads, demands []float64
	for _, s := range steps {
		if s.Cost.Rate != steps[0].Cost.Rate {
			return 0
		}
		loads = append(loads, float64(s.Load))
		demands = append(demands, s.Cost.IdleCores+s.Cost.Rate*s.Cost.Mean(scalereport.CPU).Value)
	}
	base, slope := stat.LinearRegression(loads, demands, nil, false)
	load := (float64(cores) - base) / slope
	rises := ratioBetween(steps[0].Cost, steps[len(steps)-1].Cost, scalereport.CPU, false).exceeds(1, scalereport.Confidence)
	if !rises || slope <= 0 || load < 1 || load > farthest*slices.Max(loads) {
		return 0
	}
	unit := math.Pow(10, max(0, math.Floor(math.Log10(load))-1))
	return int(math.Round(load/unit) * unit)
}

func wordGrowth(r *scalereport.Report, light, heavy scalereport.Step) string {
	g := r.Growth
	both := func(figure scalereport.Figure) string {
		return fmt.Sprintf("%s at %s and %s at %s", figure.Format(light.Cost.Mean(figure).Value), scalereport.Count(light.Load),
			figure.Format(heavy.Cost.Mean(figure).Value), scalereport.Count(heavy.Load))
	}
	figures := both(scalereport.CPU)
	each, more := subject(r.Unit)
	var text string
	switch g.Class {
	case scalereport.Growing:
		// The machine's drift may have hidden the growth in CPU time, and then the reader needs the figure that shows it.
		shows := slices.IndexFunc(counts, func(figure scalereport.Figure) bool { return g.Factors[figure].Low > growsFrom })
		if shows >= 0 && g.Factors[scalereport.CPU].Value < growsFrom {
			figures += fmt.Sprintf(" (%s: %s)", counts[shows].Title(), both(counts[shows]))
		}
		if g.Function != "" {
			figures += ", in " + scalereport.ShortName(g.Function)
		}
		text = fmt.Sprintf("%s costs more as there are %s: %s.", each, more, figures)
	case scalereport.Flat:
		text = fmt.Sprintf("%s costs no more as there are %s: %s.", each, more, figures)
	default:
		text = fmt.Sprintf("It is undecided whether the cost grows: %s. Loads that are further apart, or a longer --window, would tell.", figures)
	}
	if g.Holds > 0 {
		budget := fmt.Sprint(r.Cores, " cores hold")
		if r.Cores == 1 {
			budget = "One core holds"
		}
		text += fmt.Sprintf(" %s about %s at %v disturbances a second once it has started, by a straight line through the steps.", budget, scalereport.Count(g.Holds), heavy.Cost.Rate)
	}
	if light.Saturated || heavy.Saturated {
		text += " The machine was saturated for some of these figures."
	}
	return text
}

// subject words a unit, which is a plural. Only a plain one is put in the singular.
func subject(unit string) (each, more string) {
	one, plural := strings.CutSuffix(unit, "s")
	irregular := slices.ContainsFunc([]string{"ie", "se", "xe", "he"}, func(end string) bool { return strings.HasSuffix(one, end) })
	if !plural || irregular || strings.Contains(unit, " ") {
		return "A disturbance", "more " + unit
	}
	return "Each " + one, "more"
}
