package cost

import (
	"context"
	"time"
)

// FlatOut is the share of a core, beyond its idleness, from which a process may be working through a backlog.
const FlatOut = 0.4

// Lull is the moment at which a process was last seen at work.
type Lull struct {
	At time.Time
	// CPUSeconds is what it had taken by then, since its start.
	CPUSeconds float64
	// Reached is false if it was still working flat out when the wait ended.
	Reached bool
	// Standing is true if it went on from there with much work that never ends, such as a loop that polls.
	Standing bool
}

// activity is what a process had done by some moment, in seconds since its start.
type activity struct {
	at          time.Time
	ran, waited float64
}

// lullFinder follows the readings of one process.
type lullFinder struct {
	idleCores float64
	calm      time.Duration
	last      activity
	lull      Lull
	flatOutAt time.Time
	// stretch is the reading from which the next mean is taken.
	stretch activity
}

func newLullFinder(idleCores float64, calm time.Duration, first activity) *lullFinder {
	lull := Lull{At: first.at, CPUSeconds: first.ran, Reached: true}
	return &lullFinder{idleCores: idleCores, calm: calm, last: first, lull: lull, flatOutAt: first.at, stretch: first}
}

// see takes the next reading, and reports whether the lull has come. A process that stays
// busy but wants far less than a core has standing work or waits for others, so that counts as one too.
func (f *lullFinder) see(now activity) bool {
	const nearIdle, patience = 0.1, 3 * time.Second
	seconds := now.at.Sub(f.last.at).Seconds()
	beyondIdle := (now.ran-f.last.ran)/seconds - f.idleCores
	// Beside other programs a process may get only a part of the core that it wants. A thread that ends takes its waits with it.
	withheld := max(0, now.waited-f.last.waited) / seconds
	f.last = now
	busy := beyondIdle > nearIdle+f.idleCores
	if busy {
		f.lull.At = now.at
		f.lull.CPUSeconds = now.ran
	}
	if beyondIdle > FlatOut || busy && beyondIdle+withheld > FlatOut {
		f.flatOutAt = now.at
	}
	return now.at.Sub(f.lull.At) >= f.calm || now.at.Sub(f.flatOutAt) >= f.calm+patience || f.seesStandingWork(now)
}

// seesStandingWork tells heavy work that never ends from a backlog, which leaves no part of its core unused for long.
func (f *lullFinder) seesStandingWork(now activity) bool {
	const long, wholeCore = 20 * time.Second, 0.75
	from := f.stretch
	length := now.at.Sub(from.at)
	if length < long {
		return false
	}
	f.stretch = now
	wanted := now.ran - from.ran + max(0, now.waited-from.waited)
	if wanted/length.Seconds() >= wholeCore {
		return false
	}
	f.lull = Lull{At: from.at, CPUSeconds: from.ran, Reached: true, Standing: true}
	return true
}

// AwaitLull waits until the process has been near idleCores for calm, and at most for limit. Only
// its CPU shows work in event handlers, which is in no queue.
func (p Process) AwaitLull(ctx context.Context, idleCores float64, calm, limit time.Duration) (Lull, error) {
	every := 200 * time.Millisecond
	if _, free := p.clock(); !free {
		// Each reading is then a scrape, which must not pass for work.
		every = time.Second
	}
	first, known := p.activity(ctx)
	finder := newLullFinder(idleCores, calm, first)
	for known {
		err := Sleep(ctx, every)
		if err != nil {
			return finder.lull, err
		}
		var now activity
		now, known = p.activity(ctx)
		if finder.see(now) {
			break
		}
		if now.at.Sub(first.at) > limit {
			finder.lull.Reached = false
			break
		}
	}
	return finder.lull, nil
}

func (p Process) activity(ctx context.Context) (now activity, known bool) {
	now.ran, known = p.CPU(ctx)
	now.waited = p.waited()
	now.at = time.Now()
	return now, known
}
