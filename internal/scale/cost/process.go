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

// Lull is the moment at which a process was last seen at work.
type Lull struct {
	At time.Time
	// CPUSeconds is what it had taken by then, since its start.
	CPUSeconds float64
	// Reached is false if it was still working flat out when the wait ended.
	Reached bool
}

// AwaitLull waits until the process has been near idleCores for calm, and at most for limit. Only
// its CPU shows work in event handlers, which is in no queue. A process that stays busy but far from
// a whole core has standing work or waits for others, so that ends the wait too.
func (p Process) AwaitLull(ctx context.Context, idleCores float64, calm, limit time.Duration) (Lull, error) {
	const nearIdle, flatOut, patience = 0.1, 0.4, 3 * time.Second
	every := 200 * time.Millisecond
	if _, free := p.clock(); !free {
		// Each reading is then a scrape, which must not pass for work.
		every = time.Second
	}
	used, known := p.CPU(ctx)
	began := time.Now()
	lull := Lull{At: began, CPUSeconds: used, Reached: true}
	for readAt, flatOutAt := began, began; known; {
		err := Sleep(ctx, every)
		if err != nil {
			return lull, err
		}
		before := used
		used, known = p.CPU(ctx)
		now := time.Now()
		beyondIdle := (used-before)/now.Sub(readAt).Seconds() - idleCores
		readAt = now
		if beyondIdle > nearIdle+idleCores {
			lull.At = now
			lull.CPUSeconds = used
		}
		if beyondIdle > flatOut {
			flatOutAt = now
		}
		if now.Sub(lull.At) >= calm || now.Sub(flatOutAt) >= calm+patience {
			break
		}
		if now.Sub(began) > limit {
			lull.Reached = false
			break
		}
	}
	return lull, nil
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
