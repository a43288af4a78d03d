package scalereport

import "fmt"

// Recording is what the controller manager took under a load from outside. Nobody counts such a load's
// disturbances, so in the report's steps a round is an interval, and its figures are for one sync.
type Recording struct {
	Intervals []Interval `json:"intervals"`
	// Functions are the controller manager's own that took the most, the greatest first.
	Functions []FunctionCost `json:"functions"`
}

// Interval is a part of a recording. Its figures are totals, less what the measuring took.
type Interval struct {
	Seconds        float64 `json:"seconds"`
	CPUSeconds     float64 `json:"cpuSeconds"`
	AllocatedBytes float64 `json:"allocatedBytes"`
	Allocations    float64 `json:"allocations"`
	Requests       float64 `json:"requests"`
	Syncs          float64 `json:"syncs"`
	SyncSeconds    float64 `json:"syncSeconds"`
	Saturated      bool    `json:"saturated,omitempty"`
	// MissedSyncs ended in the gap before it. No other figure has them.
	MissedSyncs float64 `json:"missedSyncs"`
	PodsAtStart int     `json:"podsAtStart"`
	// These are as of its end.
	EndSeconds float64 `json:"endSeconds"`
	Pods       int     `json:"pods"`
	HeapBytes  float64 `json:"heapBytes"`
}

// MostPods is the greater of the interval's two counts, so that the work of deleting pods is not put down to an empty cluster.
func (i Interval) MostPods() int { return max(i.PodsAtStart, i.Pods) }

// Then returns the interval that covers this one and the next.
func (i Interval) Then(next Interval) Interval {
	next.Seconds += i.Seconds
	next.CPUSeconds += i.CPUSeconds
	next.AllocatedBytes += i.AllocatedBytes
	next.Allocations += i.Allocations
	next.Requests += i.Requests
	next.Syncs += i.Syncs
	next.SyncSeconds += i.SyncSeconds
	next.MissedSyncs += i.MissedSyncs
	next.PodsAtStart = i.PodsAtStart
	next.Saturated = next.Saturated || i.Saturated
	return next
}

// FunctionCost is all that a function took, with the libraries that it calls.
type FunctionCost struct {
	Name           string  `json:"name"`
	CPUSeconds     float64 `json:"cpuSeconds"`
	AllocatedBytes float64 `json:"allocatedBytes"`
}

// Summary words the whole of the recording.
func (r *Recording) Summary() string {
	if len(r.Intervals) == 0 {
		return "Nothing has been recorded."
	}
	var all Interval
	pods := 0
	for _, interval := range r.Intervals {
		all = all.Then(interval)
		pods = max(pods, interval.MostPods())
	}
	text := fmt.Sprintf("In %s, with up to %s pods, the controller manager took %s of CPU for %s syncs and %s API requests.",
		Seconds(all.Seconds), Count(pods), Seconds(all.CPUSeconds), Count(int(all.Syncs)), Count(int(all.Requests)))
	if all.MissedSyncs > 0 {
		text += fmt.Sprintf(" Another %s syncs fell between the intervals, and were not measured.", Count(int(all.MissedSyncs)))
	}
	// This is ten of a CPU profile's samples. With fewer, chance decides which function comes first.
	const namedFrom = 0.1
	if len(r.Functions) > 0 && r.Functions[0].CPUSeconds >= namedFrom {
		text += fmt.Sprintf(" Of its own functions, %s took the most: %s.", ShortName(r.Functions[0].Name), Seconds(r.Functions[0].CPUSeconds))
	}
	if all.Saturated {
		text += " The machine was saturated for some of the time."
	}
	return text
}

func (r *Recording) functionTable() [][]string {
	if len(r.Functions) == 0 {
		return nil
	}
	rows := [][]string{{"function", "CPU", "allocated"}}
	for _, f := range r.Functions {
		rows = append(rows, []string{ShortName(f.Name), CPU.Format(f.CPUSeconds), AllocatedBytes.Format(f.AllocatedBytes)})
	}
	return rows
}

// Per returns what the figures of a round are for one of.
func (r *Report) Per() string {
	if r.Recording != nil {
		return "sync"
	}
	return "disturbance"
}
