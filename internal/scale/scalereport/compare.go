package scalereport

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	// noise is the share of the larger figure by which two runs of the same build may differ.
	noise = 0.25
	// Differences below these are noise at any size.
	noiseSeconds, noiseCores = 0.05, 0.02
	// A percentile needs this many samples above it before it says more than a single one would.
	samplesAbove = 5

	withinNoise = "within the noise"
)

// Compare sets two reports side by side.
func Compare(a, b *Report) (string, error) {
	if a.Test != b.Test {
		return "", fmt.Errorf("one is a report of %s and the other of %s; give two of the same test", usertext.Quote(a.Test), usertext.Quote(b.Test))
	}
	rows := [][]string{
		{"", "A", "B", ""},
		{"largest passing", a.Limit(), b.Limit(), ""},
		{"limited by", string(a.LimitingComponent), string(b.LimitingComponent), ""},
	}
	rows = append(rows, differences("--", a.Flags, b.Flags)...)
	rows = append(rows, differences("version of ", a.Versions, b.Versions)...)
	text := columns(rows) + "\n" + usertext.Printable(compareLimits(a, b)) + "\n"
	if a.Machine != b.Machine {
		text += usertext.Printable(fmt.Sprintf("The machines differ, which may explain any difference: A had %v, and B %v.", a.Machine, b.Machine)) + "\n"
	}

	// The heaviest load that both bore is where a patch shows, without the spread of an overload.
	for _, first := range slices.Backward(a.ByLoad()) {
		i := slices.IndexFunc(b.Steps, func(s Step) bool { return s.Load == first.Load })
		if i >= 0 && first.Passed && b.Steps[i].Passed {
			return text + "\n" + columns(compareSteps(first, b.Steps[i])), nil
		}
	}
	return text + "No load passed in both, so there are no times to compare.\n", nil
}

func differences(prefix string, a, b map[string]string) (rows [][]string) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if a[name] != b[name] && name != "out" {
			rows = append(rows, []string{prefix + name, cmp.Or(a[name], "-"), cmp.Or(b[name], "-"), ""})
		}
	}
	return rows
}

func compareLimits(a, b *Report) string {
	low, high, lowName, highName := a, b, "A", "B"
	if b.LargestPassing < a.LargestPassing {
		low, high, lowName, highName = b, a, "B", "A"
	}
	// The lower one's true limit lies anywhere below its smallest failing load.
	gap := float64(high.LargestPassing - low.LargestPassing)
	switch {
	case gap <= noise*float64(high.LargestPassing) || high.LargestPassing < low.SmallestFailing:
		if a.AtLeast && b.AtLeast {
			return "The difference is " + withinNoise + ", and neither run reached the controller manager's own limit."
		}
		return "The difference is " + withinNoise + "."
	case low.AtLeast:
		return fmt.Sprintf("%s went further, but %s did not reach the controller manager's own limit, so that says nothing about it.", highName, lowName)
	default:
		return fmt.Sprintf("%s holds more than %s: %s against %s. That is beyond the noise.", highName, lowName, high.Limit(), low.Limit())
	}
}

func compareSteps(a, b Step) [][]string {
	rows := [][]string{{fmt.Sprint("at a load of ", a.Load), "A", "B", ""}}
	for _, m := range Judged {
		x, y := a.Latencies[m], b.Latencies[m]
		samples := min(x.Samples, y.Samples)
		if samples == 0 {
			continue
		}
		row := func(percent int, x, y float64) {
			verdict := change(x, y, noiseSeconds)
			if samples*(100-percent) < samplesAbove*100 && verdict != withinNoise {
				verdict = "too few samples to tell"
			}
			rows = append(rows, []string{fmt.Sprintf("%s, p%d", m.Title(), percent), Seconds(x), Seconds(y), verdict})
		}
		if row(50, x.P50, y.P50); samples > 1 {
			row(99, x.P99, y.P99)
		}
	}
	if x, y := a.Usage[Controller], b.Usage[Controller]; x.MemoryMiB > 0 && y.MemoryMiB > 0 {
		rows = append(rows,
			[]string{"controller manager, cores", fmt.Sprintf("%.2f", x.Cores), fmt.Sprintf("%.2f", y.Cores), change(x.Cores, y.Cores, noiseCores)},
			[]string{"controller manager, MiB", fmt.Sprintf("%.0f", x.MemoryMiB), fmt.Sprintf("%.0f", y.MemoryMiB), change(x.MemoryMiB, y.MemoryMiB, 0)})
	}
	return rows
}

func change(a, b, floor float64) string {
	switch {
	case math.Abs(a-b) <= max(floor, noise*max(a, b)):
		return withinNoise
	case b < a:
		return "lower in B"
	default:
		return "higher in B"
	}
}
