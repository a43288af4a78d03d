package scalereport

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"golang.org/x/perf/benchmath"
)

// Confidence is that of each interval in a report.
const Confidence = 0.95

// Estimate is a value with its confidence interval. High is 0 if it has none.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low,omitempty"`
	High  float64 `json:"high,omitempty"`
}

// Figure is something that a controller takes.
type Figure string

// These are measured in each round, for one disturbance.
const (
	CPU            Figure = "cpuSeconds"
	AllocatedBytes Figure = "allocatedBytes"
	Allocations    Figure = "allocations"
	Requests       Figure = "requests"
	Syncs          Figure = "syncs"
	SyncTime       Figure = "syncSeconds"
)

// A step has one value of each of these.
const (
	StartCPU     Figure = "startCPUSeconds"
	IdleCores    Figure = "idleCores"
	Heap         Figure = "heapBytes"
	CatchUpTime  Figure = "catchUpSeconds"
	ReactionTime Figure = "reactionP50Seconds"
	Cores        Figure = "cores"
	Resident     Figure = "residentBytes"
)

// Figures are those of a Round.
var Figures = []Figure{CPU, AllocatedBytes, Allocations, Requests, Syncs, SyncTime}

type figureKind struct {
	title  string
	format func(float64) string
	// These are set for the figures of a Round. The unit is benchstat's.
	unit string
	of   func(Round) float64
}

var figureKinds = map[Figure]figureKind{
	CPU:            {"CPU", fineSeconds, "cpu-sec/op", func(r Round) float64 { return r.CPUSeconds }},
	AllocatedBytes: {"allocated memory", byteSize, "B/op", func(r Round) float64 { return r.AllocatedBytes }},
	Allocations:    {"allocations", number, "allocs/op", func(r Round) float64 { return r.Allocations }},
	Requests:       {"API requests", number, "requests/op", func(r Round) float64 { return r.Requests }},
	Syncs:          {"syncs", number, "syncs/op", func(r Round) float64 { return r.Syncs }},
	SyncTime:       {"time of a sync", fineSeconds, "sec/sync", func(r Round) float64 { return r.SyncSeconds }},
	StartCPU:       {title: "CPU of a start", format: Seconds},
	IdleCores:      {title: "cores when idle", format: number},
	Heap:           {title: "live heap", format: byteSize},
	CatchUpTime:    {title: "catching up", format: Seconds},
	ReactionTime:   {title: "median reaction", format: Seconds},
	Cores:          {title: "cores in all", format: number},
	Resident:       {title: "resident memory", format: byteSize},
}

// Title returns the figure's name in a sentence.
func (f Figure) Title() string { return figureKinds[f].title }

// Format returns a value with its unit, or a dash for one that could not be read.
func (f Figure) Format(value float64) string {
	if value == 0 {
		return "-"
	}
	return figureKinds[f].format(value)
}

// spread returns a value with the reach of its interval.
func (f Figure) spread(e Estimate) string {
	if e.High == 0 || e.Value == 0 {
		return f.Format(e.Value)
	}
	return fmt.Sprintf("%s ±%.0f%%", f.Format(e.Value), 100*(e.High/e.Value-1))
}

// Values returns one of Figures for each round.
func (c *Cost) Values(f Figure) (values []float64) {
	for _, round := range c.Rounds {
		values = append(values, figureKinds[f].of(round))
	}
	return values
}

// Mean returns that of one of Figures over the rounds in which it could be read.
func (c *Cost) Mean(f Figure) Estimate {
	values := slices.DeleteFunc(c.Values(f), func(value float64) bool { return value <= 0 })
	switch len(values) {
	case 0:
		return Estimate{}
	case 1:
		return Estimate{Value: values[0]}
	}
	mean := benchmath.AssumeNormal.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), Confidence)
	return Estimate{Value: mean.Center, Low: max(0, mean.Lo), High: mean.Hi}
}

// Disturbances returns the number in all rounds.
func (c *Cost) Disturbances() (all int) {
	for _, round := range c.Rounds {
		all += round.Disturbances
	}
	return all
}

// fineSeconds is for times that may be only a few milliseconds.
func fineSeconds(seconds float64) string {
	if seconds < 0.9995 {
		return number(1000*seconds) + " ms"
	}
	return Seconds(seconds)
}

func byteSize(bytes float64) string {
	if bytes < 1<<20 {
		return number(bytes/(1<<10)) + " KiB"
	}
	return number(bytes/(1<<20)) + " MiB"
}

func number(value float64) string {
	switch {
	case value >= 99.95:
		return Count(int(value + 0.5))
	case value >= 1:
		return fmt.Sprintf("%.1f", value)
	default:
		return fmt.Sprintf("%.2g", value)
	}
}

// Count returns a number with commas between its thousands.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}

var importPath = regexp.MustCompile(`^.*/`)

// ShortName returns a function's name without its package's path.
func ShortName(function string) string { return importPath.ReplaceAllString(function, "") }
