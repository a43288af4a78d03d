package usage

import (
	"slices"
	"time"
)

// StartBuckets are the upper bounds, in seconds, of the kubelet's histograms of pod starts.
var StartBuckets = [...]float64{0.5, 1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 45, 60, 120, 180, 240, 300, 360, 480, 600, 900, 1200, 1800, 2700, 3600}

// Histogram counts durations.
type Histogram struct {
	// Counts has those in each of StartBuckets, and then those beyond the last.
	Counts [len(StartBuckets) + 1]uint32
	Sum    time.Duration
}

// Observe takes a negative duration, which comes of the API server's clock, for none.
func (h *Histogram) Observe(d time.Duration) {
	d = max(d, 0)
	bucket, _ := slices.BinarySearch(StartBuckets[:], d.Seconds())
	h.Counts[bucket]++
	h.Sum += d
}

// Starts is how long pods took to run, since their kubelet began.
type Starts struct {
	// SinceSeen counts from the kubelet's first sight of a pod, and SinceCreated from its creation.
	SinceSeen, SinceCreated Histogram
	// SLI is SinceCreated without the pulling of images and the running of init containers.
	SLI Histogram
}

// Kubelet is a reading of what a kubelet reports about itself.
type Kubelet struct {
	Starts
	// Exited counts the containers that the runtime still has, and that no longer run.
	Exited int
	// MilliCPUs and MemoryBytes are the machine's.
	MilliCPUs, MemoryBytes int64
	// BootID, MachineID and SystemUUID are those of the Node's nodeInfo.
	BootID, MachineID, SystemUUID string
}
