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

	// pods is the latest count, and podsAtStart is that at the start of the interval that add gets next.
	pods, podsAtStart int
	intervals         []scalereport.Interval
	profiles          scalereport.Profiles
	// byLoad holds the profiles of each step.
	byLoad map[int]scalereport.Profiles
}

// ending is what was measured in an interval.
type ending struct {
	at        time.Time
	used      cost.Usage
	saturated bool
	err       error
}

// Start records until ctx ends, and then closes the channel. It returns when the first interval has begun, and it
// finishes the one that is under way, since the two ends of a load would else be missing from the profiles.
func (r *Recorder) Start(ctx context.Context) <-chan struct{} {
	r.note(r.countPods(ctx))
	begun := make(chan struct{})
	endings := make(chan ending, 1)
	go r.measure(ctx, begun, endings)
	<-begun

	// Merging profiles and drawing the page go on beside the next interval, so that they widen no gap.
	done := make(chan struct{})
	go func() {
		defer close(done)
		kept := 0
		for ended := range endings {
			r.note(r.keep(ctx, ended))
			if kept%saveEvery == 0 && ctx.Err() == nil {
				r.note(r.Save())
			}
			kept++
		}
		r.Report.Complete = true
	}()
	return done
}

// note tells of each kind of trouble once.
func (r *Recorder) note(err error) {
	const mostNotes = 20
	if err != nil && len(r.Report.Skipped) < mostNotes && !slices.Contains(r.Report.Skipped, err.Error()) {
		r.Report.Skipped = append(r.Report.Skipped, err.Error())
		r.Warn("not recorded: " + err.Error())
	}
}

// measure sends one interval after another, and at least one. Only its idle waits end with ctx.
func (r *Recorder) measure(ctx context.Context, begun chan<- struct{}, endings chan<- ending) {
	defer close(endings)
	var span *cost.Span
	for span == nil || ctx.Err() == nil {
		lasting, cancel := outlast(ctx)
		first := span == nil
		span = r.Meter.BeginAfter(lasting, span, Interval)
		if first {
			close(begun)
		}
		saturated := watchMachine(ctx).Saturated()
		used, err := span.End(lasting)
		cancel()
		endings <- ending{at: time.Now(), used: used, saturated: saturated, err: err}
	}
}

// outlast returns the context for requests that must be answered even though the recording ends.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*Interval)
}

// watchMachine takes an interval, unless ctx ends sooner.
func watchMachine(ctx context.Context) cost.MachineLoad {
	ctx, cancel := context.WithTimeout(ctx, Interval)
	defer cancel()
	machine := cost.WatchMachine(ctx)
	// Without /proc the watch returns at once.
	<-ctx.Done()
	return machine
}

func (r *Recorder) countPods(ctx context.Context) error {
	ctx, cancel := outlast(ctx)
	defer cancel()
	pods, err := r.Pods(ctx)
	if err != nil {
		return fmt.Errorf("a count of the pods, for which the last one stands: %w", err)
	}
	r.pods = pods
	return nil
}

// keep adds an interval to the recording, and returns what it lacks.
func (r *Recorder) keep(ctx context.Context, ended ending) error {
	r.podsAtStart = r.pods
	err := r.countPods(ctx)
	if ended.err != nil {
		return fmt.Errorf("an interval of the controller manager: %w", ended.err)
	}
	r.add(ended)
	if ended.used.Profiles.CPU == nil {
		err = errors.Join(err, errors.New("a CPU profile, since the controller manager serves none or another program was taking one"))
	}
	return err
}

func (r *Recorder) add(ended ending) {
	used := ended.used
	interval := scalereport.Interval{
		Seconds: used.Seconds, CPUSeconds: used.CPUSeconds, AllocatedBytes: used.AllocatedBytes, Allocations: used.Allocations,
		Requests: used.Requests, Syncs: used.Syncs, SyncSeconds: used.SyncSeconds, MissedSyncs: used.MissedSyncs, Saturated: ended.saturated,
		PodsAtStart: r.podsAtStart, EndSeconds: ended.at.Sub(r.Report.Began).Seconds(), Pods: r.pods, HeapBytes: used.HeapBytes,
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
func loadOf(i scalereport.Interval) int { return 1 << bits.Len(uint(max(i.MostPods(), 1)-1)) }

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

// Save writes what has been recorded so far. It must not be called between Start and the end of the recording.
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
