// Package record measures the controller manager under a load that comes from outside.
package record

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/analysis"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	// Interval is the length of one measurement, and of its CPU profile.
	Interval = 10 * time.Second
	// saveEvery is in intervals. Drawing the page takes CPU from the machine that is measured.
	saveEvery = 3
	// mostIntervals bounds the report of a cluster that runs for days.
	mostIntervals = 720
	// busyFrom is the number of syncs a second from which they, and not the idle work, make up an interval's cost.
	busyFrom = 5
)

// Recorder fills a report, and keeps its files up to date.
type Recorder struct {
	Meter *cost.Meter
	// Pods counts those of the cluster.
	Pods func(context.Context) (int, error)
	// Report has the fields that say how the cluster is run.
	Report *scalereport.Report
	Out    scalereport.Folder
	// Warn is told what could not be recorded.
	Warn func(message string)

	pods      int
	intervals []scalereport.Interval
	profiles  scalereport.Profiles
	// byLoad holds the profiles of each step.
	byLoad map[int]scalereport.Profiles
}

// Run records until ctx ends. It finishes the interval that is under way, since the end of a load would else be missing from the profiles.
func (r *Recorder) Run(ctx context.Context) {
	lasting := context.WithoutCancel(ctx)
	for done := 0; ctx.Err() == nil; done++ {
		r.note(r.measure(ctx, lasting))
		if done%saveEvery == 0 && ctx.Err() == nil {
			r.note(r.Save())
		}
	}
	r.Report.Complete = true
}

// note tells of each kind of trouble once.
func (r *Recorder) note(err error) {
	const mostNotes = 20
	if err != nil && len(r.Report.Skipped) < mostNotes && !slices.Contains(r.Report.Skipped, err.Error()) {
		r.Report.Skipped = append(r.Report.Skipped, err.Error())
		r.Warn("not recorded: " + err.Error())
	}
}

// measure adds one interval. Its requests are made with lasting, and only its idle wait ends with ctx.
func (r *Recorder) measure(ctx, lasting context.Context) error {
	lasting, cancel := context.WithTimeout(lasting, 3*Interval)
	defer cancel()
	span := r.Meter.Begin(lasting, Interval)
	watching, stopWatching := context.WithTimeout(ctx, Interval)
	defer stopWatching()
	machine := cost.WatchMachine(watching)
	// Without /proc the watch returns at once.
	<-watching.Done()
	used, err := span.End(lasting)
	if err != nil {
		return fmt.Errorf("an interval of the controller manager: %w", err)
	}
	pods, err := r.Pods(lasting)
	if err == nil {
		r.pods = pods
	} else {
		err = fmt.Errorf("a count of the pods, for which the last one stands: %w", err)
	}
	r.add(used, machine.Saturated())
	if used.Profiles.CPU == nil {
		err = errors.Join(err, errors.New("a CPU profile, since the controller manager serves none or another program was taking one"))
	}
	return err
}

func (r *Recorder) add(used cost.Usage, saturated bool) {
	interval := scalereport.Interval{
		Seconds: used.Seconds, CPUSeconds: used.CPUSeconds, AllocatedBytes: used.AllocatedBytes, Allocations: used.Allocations,
		Requests: used.Requests, Syncs: used.Syncs, SyncSeconds: used.SyncSeconds, Saturated: saturated,
		EndSeconds: time.Since(r.Report.Began).Seconds(), Pods: r.pods, HeapBytes: used.HeapBytes,
	}
	r.intervals = append(r.intervals, interval)
	if len(r.intervals) > mostIntervals {
		r.intervals = foldShortest(r.intervals)
	}
	r.profiles = cost.Merge(r.profiles, used.Profiles)
	if r.byLoad == nil {
		r.byLoad = map[int]scalereport.Profiles{}
	}
	if busy(interval) {
		r.byLoad[loadOf(interval)] = cost.Merge(r.byLoad[loadOf(interval)], used.Profiles)
	}
}

// foldShortest joins the two neighbours that are shortest together.
func foldShortest(intervals []scalereport.Interval) []scalereport.Interval {
	best := 0
	for i := range len(intervals) - 1 {
		if intervals[i].Seconds+intervals[i+1].Seconds < intervals[best].Seconds+intervals[best+1].Seconds {
			best = i
		}
	}
	return slices.Replace(intervals, best, best+2, intervals[best].Then(intervals[best+1]))
}

func busy(i scalereport.Interval) bool { return i.Syncs >= max(1, busyFrom*i.Seconds) }

// loadOf rounds an interval's pods up to a power of two.
func loadOf(i scalereport.Interval) int { return 1 << bits.Len(uint(max(i.Pods, 1)-1)) }

// steps sorts the busy intervals by their load.
func (r *Recorder) steps() []scalereport.Step {
	steps := []scalereport.Step{}
	for _, i := range r.intervals {
		if !busy(i) {
			continue
		}
		at := slices.IndexFunc(steps, func(s scalereport.Step) bool { return s.Load == loadOf(i) })
		if at < 0 {
			at = len(steps)
			steps = append(steps, scalereport.Step{Load: loadOf(i), Passed: true, Cost: &scalereport.Cost{Profiles: r.byLoad[loadOf(i)]}})
		}
		step := &steps[at]
		step.Seconds += i.Seconds
		step.Saturated = step.Saturated || i.Saturated
		step.Cost.HeapBytes = i.HeapBytes
		step.Cost.Rounds = append(step.Cost.Rounds, scalereport.Round{
			Disturbances: int(i.Syncs), CPUSeconds: i.CPUSeconds / i.Syncs, AllocatedBytes: i.AllocatedBytes / i.Syncs,
			Allocations: i.Allocations / i.Syncs, Requests: i.Requests / i.Syncs, Syncs: 1, SyncSeconds: i.SyncSeconds / i.Syncs,
		})
		step.Cost.Rate = float64(step.Cost.Disturbances()) / step.Seconds
	}
	return steps
}

// Save writes what has been recorded so far. It must not be called while Run runs.
func (r *Recorder) Save() error {
	report := r.Report
	report.FormatVersion = scalereport.FormatVersion
	report.Test = "record"
	report.Unit = "pods"
	report.LimitingComponent = scalereport.Nothing
	report.AtLeast = true
	report.Seconds = time.Since(report.Began).Seconds()
	report.Steps = r.steps()
	report.Growth = &scalereport.Growth{Class: scalereport.GrowthUndecided}
	report.Recording = &scalereport.Recording{Intervals: append([]scalereport.Interval{}, r.intervals...), Functions: analysis.Heaviest(r.profiles)}
	report.Verdict = report.Recording.Summary()
	err := r.Out.Write(report)
	for name, data := range map[string][]byte{scalereport.CPUProfileFile: r.profiles.CPU, scalereport.HeapProfileFile: r.profiles.Heap} {
		if data != nil {
			err = errors.Join(err, r.Out.WriteFile(name, data))
		}
	}
	return err
}
