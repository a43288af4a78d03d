// Package scalereport is the result of a scale test, and the forms in which it is shown.
package scalereport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// FormatVersion is that of report.json. Fields may be added without a new one.
const FormatVersion = 1

// Report is report.json.
type Report struct {
	FormatVersion int    `json:"formatVersion"`
	Test          string `json:"test"`
	// Unit is what a load counts.
	Unit string `json:"unit"`
	// LargestPassing is 0 if the first step failed, and SmallestFailing if none did.
	LargestPassing  int `json:"largestPassing"`
	SmallestFailing int `json:"smallestFailing"`
	// LimitingComponent is what gave way at SmallestFailing.
	LimitingComponent Component `json:"limitingComponent"`
	// AtLeast is false only if LargestPassing is the controller's own limit.
	AtLeast bool   `json:"atLeast"`
	Verdict string `json:"verdict"`
	// Growth is nil in a report of a release that measured no costs.
	Growth *Growth `json:"growth,omitempty"`
	// Recording is set in the report of "up --record", which judges no limit and no growth.
	Recording *Recording `json:"recording,omitempty"`
	// Complete is false if the search was cut short.
	Complete bool `json:"complete"`
	// Required is the load that the run had to reach, or 0.
	Required int `json:"required"`
	// Objectives holds the highest p99 that each measure may have, in seconds.
	Objectives map[Measure]float64 `json:"objectives"`
	// Steps are in the order in which they ran.
	Steps []Step `json:"steps"`
	// Skipped says what could not be done or seen.
	Skipped []string `json:"skipped"`

	Began    time.Time         `json:"began"`
	Seconds  float64           `json:"seconds"`
	Nodes    int               `json:"nodes"`
	Seed     int64             `json:"seed"`
	Flags    map[string]string `json:"flags"`
	Versions map[string]string `json:"versions"`
	Machine  Machine           `json:"machine"`
	// Settings holds every effective setting that bears on the figures, whether or not a flag gave it.
	Settings map[string]string `json:"settings,omitempty"`
	// Binaries are the programs that ran. That of Controller is the one under test.
	Binaries map[Component]Binary `json:"binaries,omitempty"`
	// Cores is the CPU budget of the controller under test, or 0 if it had none.
	Cores int `json:"cores,omitempty"`
	// OwnController is true if the user's controller was under test, in place of the controller manager.
	OwnController bool `json:"ownController,omitempty"`
	// Searched is true if the loads were chosen by a search for the limit, and not by the user.
	Searched bool `json:"searched,omitempty"`
}

// Machine is where the command ran.
type Machine struct {
	OS        string  `json:"os"`
	Arch      string  `json:"arch"`
	CPU       string  `json:"cpu"`
	Cores     int     `json:"cores"`
	MemoryGiB float64 `json:"memoryGiB"`
}

func (m Machine) String() string {
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s/%s", m.Cores, cmp.Or(m.CPU, "an unknown CPU"), m.MemoryGiB, m.OS, m.Arch)
}

// Step is one load, and how the cluster bore it.
type Step struct {
	Load   int  `json:"load"`
	Passed bool `json:"passed"`
	// Missed describes each objective that failed.
	Missed []string `json:"missed,omitempty"`
	// Blame and Evidence are set if the step failed.
	Blame    Component `json:"blame,omitempty"`
	Evidence string    `json:"evidence,omitempty"`
	Seconds  float64   `json:"seconds"`

	Latencies map[Measure]Latency `json:"latencies"`
	Usage     map[Component]Usage `json:"usage"`
	// QueueDepth is the most that waited in the work queues of the controllers under test.
	QueueDepth int `json:"queueDepth"`
	// ThrottledShare is the part of its requests' time that the controller manager spent in its own rate limit.
	ThrottledShare float64 `json:"throttledShare"`
	// MachineBusy is the part of the machine's CPU that was in use, in the busier seconds.
	MachineBusy float64 `json:"machineBusy"`
	// SimulatorLag is the simulator's own worst delay.
	SimulatorLag float64 `json:"simulatorLagSeconds"`
	// Saturated is true if the machine had no CPU or memory to spare, so that the step's times say little.
	Saturated bool `json:"saturated,omitempty"`
	// Cost is nil if the controller could not be read, or the step ended before its first round.
	Cost *Cost `json:"cost,omitempty"`
}

// Usage is what one process took during a step.
type Usage struct {
	Cores     float64 `json:"cores"`
	MemoryMiB float64 `json:"memoryMiB"`
}

// Component is something that can give way.
type Component string

// The components. The first two are the controller manager.
const (
	Controller Component = "controller"
	RateLimit  Component = "rate-limit"
	Scheduler  Component = "scheduler"
	APIServer  Component = "api-server"
	Etcd       Component = "etcd"
	Simulator  Component = "simulator"
	Host       Component = "machine"
	Nothing    Component = "none"
)

// Processes are the components that have a Usage.
var Processes = []Component{Controller, APIServer, Etcd, Scheduler, Simulator}

// Title returns the component's name in a sentence.
func (c Component) Title() string {
	return cmp.Or(map[Component]string{
		Controller: "the controller", RateLimit: "the controller manager's rate limit", Scheduler: "the scheduler",
		APIServer: "the API server", Simulator: "the simulator", Host: "the machine", Nothing: "nothing",
	}[c], string(c))
}

// Measure is something that is timed.
type Measure string

// The measures. The first five can have an objective.
const (
	Reaction     Measure = "reaction"
	Convergence  Measure = "convergence"
	PodStartup   Measure = "podStartup"
	MutatingCall Measure = "mutatingCall"
	CatchUp      Measure = "catchUp"
	Scheduling   Measure = "scheduling"
	NodeStartup  Measure = "nodeStartup"
	QueueWait    Measure = "queueWait"
	Throttling   Measure = "throttling"
	EtcdCall     Measure = "etcdCall"
)

// Judged are the measures that can have an objective.
var Judged = []Measure{Reaction, Convergence, PodStartup, MutatingCall, CatchUp}

// Title returns the measure's name in a sentence.
func (m Measure) Title() string {
	return cmp.Or(map[Measure]string{PodStartup: "pod start-up", MutatingCall: "mutating call", CatchUp: "catching up"}[m], string(m))
}

// Latency is a distribution, in seconds.
type Latency struct {
	Samples int `json:"samples"`
	// Unfinished counts the samples that had not ended with the step. Each is taken at its age.
	Unfinished int     `json:"unfinished,omitempty"`
	P50        float64 `json:"p50"`
	P90        float64 `json:"p90"`
	P99        float64 `json:"p99"`
	// A percentile from a histogram is the edge of its bucket, and has a Bound.
	P50Is Bound `json:"p50Is,omitempty"`
	P90Is Bound `json:"p90Is,omitempty"`
	P99Is Bound `json:"p99Is,omitempty"`
}

// Summarize takes percentiles by nearest rank, so each is a time that was measured.
func Summarize(samples []time.Duration) Latency {
	if len(samples) == 0 {
		return Latency{}
	}
	sorted := slices.Sorted(slices.Values(samples))
	at := func(percent int) float64 {
		return sorted[(len(sorted)*percent+99)/100-1].Round(time.Microsecond).Seconds()
	}
	return Latency{Samples: len(sorted), P50: at(50), P90: at(90), P99: at(99)}
}

// Seconds formats a time to about three digits.
func Seconds(seconds float64) string {
	switch {
	case seconds < 0.9995:
		return fmt.Sprintf("%.0f ms", math.Abs(seconds*1000))
	case seconds < 100:
		return fmt.Sprintf("%.3g s", seconds)
	default:
		return fmt.Sprintf("%.0f s", seconds)
	}
}

// ByLoad returns the steps from the lightest to the heaviest.
func (r *Report) ByLoad() []Step {
	return slices.SortedStableFunc(slices.Values(r.Steps), func(a, b Step) int { return a.Load - b.Load })
}

// Conclude works out the verdict from the steps so far.
func (r *Report) Conclude() {
	r.LargestPassing = 0
	r.SmallestFailing = 0
	r.LimitingComponent = Nothing
	var failed Step
	for _, step := range r.ByLoad() {
		if !step.Passed {
			failed = step
			r.SmallestFailing = step.Load
			r.LimitingComponent = step.Blame
			break
		}
		r.LargestPassing = step.Load
	}
	r.AtLeast = !r.Complete || r.LimitingComponent != Controller && r.LimitingComponent != RateLimit

	switch {
	case len(r.Steps) == 0:
		r.Verdict = "No step was finished."
	case r.LargestPassing == 0:
		r.Verdict = "No load passed."
	case r.OwnController:
		r.Verdict = fmt.Sprintf("Your controller holds %s %s.", r.Limit(), r.Unit)
	default:
		r.Verdict = fmt.Sprintf("The controller manager holds %s %s.", r.Limit(), r.Unit)
	}
	if r.SmallestFailing > 0 {
		r.Verdict += fmt.Sprintf(" At %d, %s gave way: %s.", failed.Load, failed.Blame.Title(), failed.Evidence)
	} else if r.Complete {
		r.Verdict += " Nothing gave way."
	}
	if !r.Complete {
		r.Verdict += " The search was cut short."
	}
}

// Limit returns "N" or "at least N".
func (r *Report) Limit() string {
	if r.AtLeast {
		return fmt.Sprint("at least ", r.LargestPassing)
	}
	return fmt.Sprint(r.LargestPassing)
}
