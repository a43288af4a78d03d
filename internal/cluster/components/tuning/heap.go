package tuning

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// collectRarely lets the heap grow by headroom bytes between two collections.
//
// By default a heap may grow by its own size, so a small API server that starts
// pods collects all the time. A fixed, higher GOGC would cure that, but would not
// let a large cluster fit. Here a heap beyond the headroom is collected as by default.
func collectRarely(headroom int64) {
	current := percent(scanned(), headroom)
	debug.SetGCPercent(current)
	go func() {
		for range time.Tick(time.Second) {
			// A change stops the world, and is due only after a collection.
			wanted := percent(scanned(), headroom)
			if wanted != current {
				debug.SetGCPercent(wanted)
				current = wanted
			}
		}
	}()
}

// percent returns the GOGC that gives a heap that much room to grow.
func percent(scanned, headroom int64) int {
	// The floor bounds how far a young heap, which grows quickly, can overshoot before the next look at it.
	const byDefault, floor = 100, 32 << 20
	return int(max(byDefault, 100*headroom/max(scanned, floor)))
}

// scanned returns the size that GOGC is a percentage of, as the last collection found it.
func scanned() (bytes int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, sample := range samples {
		bytes += int64(sample.Value.Uint64())
	}
	return bytes
}
