// Package cost measures what a process takes, less what the measuring itself costs it.
package cost

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// The metrics that a Meter reads. Programs that use client-go and Prometheus' library have them.
const (
	cpuSeconds     = "process_cpu_seconds_total"
	allocatedBytes = "go_memstats_alloc_bytes_total"
	allocations    = "go_memstats_mallocs_total"
	heapInUse      = "go_memstats_heap_alloc_bytes"
	heapLive       = "go_gc_heap_live_bytes"
	heapGoal       = "go_memstats_next_gc_bytes"
	collections    = "go_gc_duration_seconds"
	residentBytes  = "process_resident_memory_bytes"
	requests       = "rest_client_requests_total"
	syncTime       = "workqueue_work_duration_seconds"
)

var prefixes = []string{"process_", "go_memstats_", heapLive, collections, "rest_client_", "workqueue_", "informer_store_"}

// longestProfile is below the time-out of Kubernetes' servers for a request.
const longestProfile = 50 * time.Second

// Meter measures spans of one process, one at a time.
type Meter struct {
	Process
	// Queues names the work queues whose syncs count. Without any, all do.
	Queues []string

	// These are what Calibrate has found: the cost of one scrape, and of one CPU profile.
	scraping, profiling Usage
	// collections holds the CPU seconds of the latest garbage collections that the Meter has asked for.
	collections []float64
}

// Usage is what a process took during a span. What could not be read is 0.
type Usage struct {
	Seconds float64
	// CPUSeconds has garbage collection in proportion to the allocations, if the process serves profiles.
	CPUSeconds                  float64
	AllocatedBytes, Allocations float64
	Requests                    float64
	// SyncSeconds is the time of all the Syncs together.
	Syncs, SyncSeconds float64
	// MissedSyncs ended between the span that this one follows and this one. No other figure has them.
	MissedSyncs float64

	// HeapBytes and ResidentBytes are as of the span's end.
	HeapBytes, ResidentBytes float64
	Profiles                 scalereport.Profiles
	Before, After            scrape.Snapshot
}

// Add adds a multiple of another's totals.
func (u *Usage) Add(other Usage, times float64) {
	u.Seconds += times * other.Seconds
	u.CPUSeconds += times * other.CPUSeconds
	u.AllocatedBytes += times * other.AllocatedBytes
	u.Allocations += times * other.Allocations
	u.Requests += times * other.Requests
	u.Syncs += times * other.Syncs
	u.SyncSeconds += times * other.SyncSeconds
}

// InQueues chooses the series of the Meter's work queues.
func (m *Meter) InQueues() scrape.Filter {
	if len(m.Queues) == 0 {
		return nil
	}
	return scrape.Where("name", m.Queues...)
}

// Calibrate finds what the measuring costs the process, which should be quiet. It takes a few seconds.
func (m *Meter) Calibrate(ctx context.Context) {
	const tries = 3
	m.scraping = Usage{}
	m.profiling = Usage{}
	var snapshots []scrape.Snapshot
	var took []float64
	for range tries {
		before, _ := m.CPU(ctx)
		snapshot, _ := m.scrape(ctx, prefixes...) // A failure shows again in the first span.
		after, _ := m.CPU(ctx)
		snapshots = append(snapshots, snapshot)
		took = append(took, after-before)
	}
	first := m.between(snapshots[0], snapshots[1])
	second := m.between(snapshots[1], snapshots[2])
	// Other work only ever adds, so the least of a few tries is the best.
	m.scraping = Usage{
		CPUSeconds:     slices.Min(took),
		AllocatedBytes: max(0, min(first.AllocatedBytes, second.AllocatedBytes)),
		Allocations:    max(0, min(first.Allocations, second.Allocations)),
	}
	if _, free := m.clock(); !free {
		// Reading the CPU was a scrape as well.
		m.scraping.Add(m.scraping, -0.5)
	}
	if m.Pprof.URL == "" {
		return
	}
	empty, err := m.Begin(ctx, time.Second).End(ctx)
	if err == nil {
		m.profiling = Usage{AllocatedBytes: empty.AllocatedBytes, Allocations: empty.Allocations}
	}
}

func (m *Meter) between(before, after scrape.Snapshot) Usage {
	gained := func(name string) float64 { return after.Sum(name, nil) - before.Sum(name, nil) }
	syncs := after.Since(before, syncTime, m.InQueues())
	return Usage{
		CPUSeconds: gained(cpuSeconds), AllocatedBytes: gained(allocatedBytes), Allocations: gained(allocations),
		Requests: gained(requests), Syncs: syncs.Count, SyncSeconds: syncs.Sum,
		ResidentBytes: after.Sum(residentBytes, nil), Before: before, After: after,
	}
}

// SinceStart returns what the process has taken since it was started, as far as it can be read.
func (m *Meter) SinceStart(ctx context.Context, started time.Time) Usage {
	snapshot, _ := m.scrape(ctx, prefixes...)
	u := m.between(nil, snapshot)
	u.CPUSeconds, _ = m.CPU(ctx)
	u.Seconds = time.Since(started).Seconds()
	return u
}

// Span is a measurement under way.
type Span struct {
	meter  *Meter
	began  time.Time
	before scrape.Snapshot
	err    error
	// clock is the process's CPU at the beginning, if hasClock.
	clock    float64
	hasClock bool
	heap     []byte
	peeks    int
	// profiled delivers the CPU profile. It is nil if none is taken.
	profiled chan cpuProfile
	// earlier is the last scrape of the span that this one follows.
	earlier scrape.Snapshot
	// End leaves these for the span that follows.
	after     scrape.Snapshot
	heapAtEnd []byte
}

type cpuProfile struct {
	data []byte
	// writing is the CPU that the process took to write it out.
	writing float64
}

// Begin starts a span. Unless profileFor is 0 it takes profiles, that of the CPU for so long, and
// first has the process collect its garbage, so that each such span starts from the same heap.
func (m *Meter) Begin(ctx context.Context, profileFor time.Duration) *Span {
	return m.BeginAfter(ctx, nil, profileFor)
}

// BeginAfter is Begin for a span that follows one which has just ended, unless previous is nil.
// That one's last collection serves both, which keeps the gap between them short.
func (m *Meter) BeginAfter(ctx context.Context, previous *Span, profileFor time.Duration) *Span {
	s := &Span{meter: m}
	if previous != nil {
		s.earlier = previous.after
	}
	if previous != nil && profileFor > 0 {
		s.heap = previous.heapAtEnd
	}
	if s.heap == nil && profileFor > 0 {
		s.heap = m.collect(ctx)
	}
	s.before, s.err = m.scrape(ctx, prefixes...)
	s.clock, s.hasClock = m.clock()
	s.began = time.Now()
	if s.heap != nil {
		s.profiled = make(chan cpuProfile, 1)
		length := min((profileFor + time.Second - 1).Truncate(time.Second), longestProfile)
		go func() { s.profiled <- m.cpuProfile(ctx, length) }()
	}
	return s
}

func (m *Meter) cpuProfile(ctx context.Context, length time.Duration) cpuProfile {
	atEnd := make(chan float64, 1)
	timer := time.AfterFunc(length, func() {
		used, _ := m.clock()
		atEnd <- used
	})
	data, _ := m.pprof(ctx, cpuProfilePath(length), length) // Somebody else may be profiling it.
	if timer.Stop() {
		return cpuProfile{}
	}
	used, _ := m.clock()
	return cpuProfile{data: data, writing: max(0, used-<-atEnd)}
}

// Peek scrapes the process during the span, which then leaves out what that costs. It must return before End is called.
func (s *Span) Peek(ctx context.Context) scrape.Snapshot {
	s.peeks++
	snapshot, _ := s.meter.scrape(ctx, prefixes...) // A sample less does no harm.
	return snapshot
}

// End waits for the CPU profile, if one is taken, and ends the span.
func (s *Span) End(ctx context.Context) (Usage, error) {
	m := s.meter
	var profile cpuProfile
	if s.profiled != nil {
		profile = <-s.profiled
	}
	clock, hasClock := m.clock()
	seconds := time.Since(s.began).Seconds()
	after, err := m.scrape(ctx, prefixes...)
	err = errors.Join(s.err, err)
	if err != nil {
		return Usage{}, err
	}
	u := m.between(s.before, after)
	if hasClock && s.hasClock {
		// The clock, unlike the counters, is read inside the two scrapes.
		u.CPUSeconds = clock - s.clock + m.scraping.CPUSeconds
	}
	if u.CPUSeconds < 0 || u.AllocatedBytes < 0 || s.hasClock && !hasClock {
		return Usage{}, errors.New("the process ended while it was measured")
	}
	s.after = after
	if s.earlier != nil {
		u.MissedSyncs = m.between(s.earlier, s.before).Syncs
	}
	u.Seconds = seconds
	u.Add(m.scraping, -float64(1+s.peeks))
	u.CPUSeconds -= profile.writing
	if profile.data != nil {
		u.Add(m.profiling, -1)
	}
	u.AllocatedBytes = max(0, u.AllocatedBytes)
	u.Allocations = max(0, u.Allocations)
	u.HeapBytes = liveHeap(after)
	if s.heap != nil {
		s.heapAtEnd = m.collect(ctx)
		u.Profiles = scalereport.Profiles{CPU: encode(parse(profile.data)), Heap: heapBetween(s.heap, s.heapAtEnd)}
		// Only now is the heap known without its garbage.
		collected, _ := m.scrape(ctx, prefixes...)
		u.HeapBytes = liveHeap(collected)
	}
	u.CPUSeconds = max(0, u.CPUSeconds+m.collectionCPU()*missingCollections(u))
	return u, nil
}
