package cost

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
)

// answerWithin is how long a busy process gets for a scrape, or beyond the length of a profile.
const answerWithin = time.Minute

// Process is where a program's costs can be read. Any part may be missing.
type Process struct {
	// PID returns its ID, or 0 while it does not run.
	PID func() int
	// Metrics serves /metrics, and Pprof serves /debug/pprof/.
	Metrics, Pprof scrape.Endpoint
}

// clock returns the seconds of CPU that the process and its children have taken, where the system tells.
func (p Process) clock() (seconds float64, known bool) {
	if p.PID == nil {
		return 0, false
	}
	pid := p.PID()
	if pid == 0 {
		return 0, false
	}
	total, err := processCPU(pid)
	// The program may be a script that runs the real one.
	for _, child := range descendants(pid) {
		used, _ := processCPU(child) // It may have ended.
		total += used
	}
	return total.Seconds(), err == nil
}

// waited returns for how many seconds the process and its children could have run, but had no core. It is 0 where the system does not tell.
func (p Process) waited() float64 {
	if p.PID == nil {
		return 0
	}
	pid := p.PID()
	var total time.Duration
	for _, member := range append(descendants(pid), pid) {
		total += processWaited(member)
	}
	return total.Seconds()
}

// CPU returns the seconds of CPU that the process has taken. Where the system does not tell, it asks the process.
func (p Process) CPU(ctx context.Context) (seconds float64, known bool) {
	seconds, known = p.clock()
	if known {
		return seconds, true
	}
	snapshot, _ := p.scrape(ctx, cpuSeconds) // Then it is not known.
	return snapshot.Least(cpuSeconds, nil)
}

// scrape returns nothing, and no error, for a process that has no metrics.
func (p Process) scrape(ctx context.Context, prefixes ...string) (scrape.Snapshot, error) {
	if p.Metrics.URL == "" {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return p.Metrics.Metrics(ctx, prefixes...)
}

func (p Process) pprof(ctx context.Context, path string, takes time.Duration) ([]byte, error) {
	if p.Pprof.URL == "" {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, takes+answerWithin)
	defer cancel()
	return p.Pprof.Get(ctx, "/debug/pprof/"+path)
}

func cpuProfilePath(length time.Duration) string {
	return fmt.Sprint("profile?seconds=", int(length.Seconds()))
}

// Profile returns a CPU profile of the next whole seconds, without the samples of the measuring.
func (p Process) Profile(ctx context.Context, length time.Duration) ([]byte, error) {
	data, err := p.pprof(ctx, cpuProfilePath(length), length)
	if err != nil {
		return nil, err
	}
	return encode(parse(data)), nil
}

// Sleep returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
