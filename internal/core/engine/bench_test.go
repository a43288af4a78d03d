package engine_test

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

var profiles = []struct {
	name string
	profile.Profile
}{{"lean", profile.Lean()}, {"faithful", profile.Faithful()}}

func cpuTime(tb testing.TB) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		tb.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func liveHeap() float64 {
	// What weak pointers and pools hold takes more than one cycle to go.
	for range 3 {
		runtime.GC()
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

var scaleUnits = [...]string{"B/node", "B/pod", "µs/node-start", "µs/pod-start", "µs/node-minute"}

// measureScale returns a figure for each of scaleUnits.
func measureScale(b *testing.B, nodes int) (figures [len(scaleUnits)]float64) {
	const podsPerNode, idleMinutes = 30, 5
	micros := func(do func()) float64 {
		before := cpuTime(b)
		do()
		return float64((cpuTime(b) - before).Microseconds())
	}
	empty := liveHeap()
	e := newEcho(b, nodes, profile.Lean())
	figures[2] = micros(e.startNodes) / float64(nodes)
	withNodes := liveHeap()
	figures[0] = (withNodes - empty - float64(e.ownBytes)) / float64(nodes)

	pods := nodes * podsPerNode
	figures[3] = micros(func() {
		for i := range pods {
			e.create(i)
		}
		e.run(10 * time.Second)
	}) / float64(pods)
	if e.running != pods {
		b.Fatalf("%d of %d pods run", e.running, pods)
	}
	figures[1] = (liveHeap() - withNodes) / float64(pods)
	figures[4] = micros(func() { e.run(idleMinutes * time.Minute) }) / float64(nodes*idleMinutes)
	return figures
}

// BenchmarkScale shows that a node and a pod cost about the same in a group ten times the size.
func BenchmarkScale(b *testing.B) {
	const most = 1.3
	for b.Loop() {
		small, large := measureScale(b, 5_000), measureScale(b, 50_000)
		for i, unit := range scaleUnits {
			ratio := large[i] / small[i]
			if b.Logf("%-15s %7.1f at 5,000 nodes, %7.1f at 50,000: %.2f×", unit, small[i], large[i], ratio); ratio > most {
				b.Errorf("%s grows more than %v times", unit, most)
			}
		}
	}
}

// live takes pods through their whole lives, a thousand at a time, each thousand with a spec and an image of its own.
func (e *echo) live(pods int) {
	const batch = 1000
	for range pods / batch {
		e.revision++
		first := e.revision * batch
		for i := range batch {
			e.create(first + i)
		}
		e.run(30 * time.Second) // some meet the limit on pulls, and try again
		if e.running != batch {
			e.tb.Fatalf("%d of %d pods run", e.running, batch)
		}
		for i := range batch {
			e.delete(first + i)
		}
		e.run(40 * time.Second)
		if left := e.Census().Pods; left != 0 {
			e.tb.Fatalf("%d pods are left", left)
		}
	}
}

// expectNoGrowth allows for some noise, which is far less than one allocation for each life.
func expectNoGrowth(tb testing.TB, p profile.Profile, lives int) (before, after float64) {
	e := newEcho(tb, 20, p)
	e.startNodes()
	e.fillImageStores()
	e.live(5000)
	before = liveHeap()
	e.live(lives)
	if after = liveHeap(); after > before+float64(min(8*lives, 512<<10)) {
		tb.Errorf("the heap grew from %.0f to %.0f bytes in %d lives", before, after, lives)
	}
	runtime.KeepAlive(e)
	return before, after
}

// fillImageStores brings each node to its limit of images, up to which it does grow.
func (e *echo) fillImageStores() {
	for range 300 {
		e.revision++
		for i := range e.size {
			e.create(e.revision*1000 + i)
		}
		e.run(5 * time.Second)
		for i := range e.size {
			e.delete(e.revision*1000 + i)
		}
		e.run(35 * time.Second)
	}
}

func TestNothingGrows(t *testing.T) {
	for _, p := range profiles {
		t.Run(p.name, func(t *testing.T) { expectNoGrowth(t, p.Profile, 10_000) })
	}
}

// BenchmarkMillionLives fails if the heap does not come back to its level.
func BenchmarkMillionLives(b *testing.B) {
	const lives = 1_000_000
	for _, p := range profiles {
		b.Run(p.name, func(b *testing.B) {
			for b.Loop() {
				began := cpuTime(b)
				before, after := expectNoGrowth(b, p.Profile, lives)
				b.ReportMetric(float64((cpuTime(b)-began).Microseconds())/lives, "µs/life")
				b.Logf("heap: %.0f KiB before, %.0f KiB after", before/1024, after/1024)
			}
		})
	}
}
