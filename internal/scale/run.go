package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/analysis"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// Run measures each load on each side. A search has one side. It adds to the sides' reports, and
// saves them after each step. If ctx ends, it returns the cause.
func Run(ctx context.Context, options *Options, sides ...*Side) error {
	s := search{start: options.Start, most: options.Max, precision: options.Precision}
	for done := 0; ; done++ {
		load, more := s.next()
		if !options.searches() {
			more = done < len(options.Sizes)
			load = options.Sizes[min(done, len(options.Sizes)-1)]
		}
		if !more {
			break
		}
		stages, err := measure(ctx, options, sides, load)
		if err != nil {
			return err
		}
		for _, stage := range stages {
			stage.tell("%s", describe(stage.Step))
			err = errors.Join(err, stage.side.record(stage.findings))
		}
		// Somebody else's cluster is unfit for another step once a part of it has failed.
		if err != nil || stages[0].cluster != nil && stages[0].cluster.Controller == nil && breaksCluster(stages[0].trouble) {
			return err
		}
		s.record(load, stages[0].Passed)
	}
	for _, side := range sides {
		side.Report.Complete = true
	}
	return nil
}

// record adds a step to the report, and saves that.
func (s *Side) record(f *findings) (err error) {
	// The profiles to look at are those of the lightest load that has failed, or else of the heaviest.
	lighterFailed := slices.ContainsFunc(s.Report.Steps, func(step scalereport.Step) bool { return !step.Passed && step.Load < f.Load })
	anyFailed := slices.ContainsFunc(s.Report.Steps, func(step scalereport.Step) bool { return !step.Passed })
	if !anyFailed || !f.Passed && !lighterFailed {
		for name, data := range f.profiles {
			if data != nil {
				err = errors.Join(err, s.Out.WriteFile(name, data))
			}
		}
	}
	s.Report.Steps = append(s.Report.Steps, f.Step)
	shareOutHeap(s.Report.ByLoad())
	return errors.Join(err, s.Save())
}

// Save works out the verdict from the steps so far, and writes the report.
func (s *Side) Save() error {
	s.Report.Seconds = time.Since(s.Report.Began).Round(time.Millisecond).Seconds()
	analysis.Conclude(s.Report)
	return s.Out.Write(s.Report)
}

// Skip notes in the report what could not be done or seen, once.
func (s *Side) Skip(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if !slices.Contains(s.Report.Skipped, text) {
		s.Report.Skipped = append(s.Report.Skipped, text)
	}
}

// shareOutHeap takes the memory of one unit from the heaps of neighbouring loads, which leaves out what the controller needs anyway.
func shareOutHeap(steps []scalereport.Step) {
	steps = slices.DeleteFunc(steps, func(step scalereport.Step) bool { return step.Cost == nil || step.Cost.HeapBytes == 0 })
	for i := 1; i < len(steps); i++ {
		light := steps[i-1]
		heavy := steps[i]
		heavy.Cost.BytesPerUnit = max(0, heavy.Cost.HeapBytes-light.Cost.HeapBytes) / float64(heavy.Load-light.Load)
		if i == 1 {
			light.Cost.BytesPerUnit = heavy.Cost.BytesPerUnit
		}
	}
}

func describe(step scalereport.Step) string {
	var parts []string
	if step.Cost != nil {
		parts = append(parts, scalereport.Seconds(meanCPU(step.Cost.Rounds))+" of CPU for a disturbance")
	}
	for _, m := range scalereport.Judged {
		if l, ok := step.Latencies[m]; ok && step.Passed {
			parts = append(parts, m.Title()+" "+p99Of(l))
		}
	}
	if step.Saturated {
		parts = append(parts, "the machine was saturated")
	}
	return step.Outcome() + ": " + strings.Join(append(parts, step.Missed...), "; ")
}

func p99Of(l scalereport.Latency) string {
	return strings.TrimSpace(string(l.P99Is) + " " + scalereport.Seconds(l.P99))
}

func meanCPU(rounds []scalereport.Round) (seconds float64) {
	for _, round := range rounds {
		seconds += round.CPUSeconds / float64(len(rounds))
	}
	return seconds
}
