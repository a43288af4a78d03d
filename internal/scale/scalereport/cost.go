package scalereport

// Cost is what the controller under test took at one load.
type Cost struct {
	// Rate is the number of disturbances a second.
	Rate float64 `json:"rate"`
	// Rounds are the repeated measurements, from which the spread is known.
	Rounds []Round `json:"rounds"`
	// IdleCores is what it takes while the load stands undisturbed.
	IdleCores float64 `json:"idleCores"`
	// HeapBytes is what is live after a collection.
	HeapBytes float64 `json:"heapBytes,omitempty"`
	// BytesPerUnit is the live heap beyond that of the same controller in a cluster without the load, divided by the load.
	BytesPerUnit float64 `json:"bytesPerUnit,omitempty"`
	// StartSeconds and StartCPUSeconds run from the start of its process until it was quiet.
	StartSeconds    float64 `json:"startSeconds,omitempty"`
	StartCPUSeconds float64 `json:"startCPUSeconds,omitempty"`
	// BacklogSeconds is the longest that it stayed busy after a round had converged, as it does when its event handlers are behind.
	BacklogSeconds float64 `json:"backlogSeconds"`
	// Profiles cover all the rounds together.
	Profiles Profiles `json:"-"`
}

// Round is one series of disturbances. Its figures are for one disturbance, less what the
// controller takes when idle and what the measuring takes. One that could not be read is 0.
type Round struct {
	Disturbances int `json:"disturbances"`
	// CPUSeconds has garbage collection in proportion to the allocations, wherever the collections fell.
	CPUSeconds     float64 `json:"cpuSeconds"`
	AllocatedBytes float64 `json:"allocatedBytes,omitempty"`
	Allocations    float64 `json:"allocations,omitempty"`
	Requests       float64 `json:"requests,omitempty"`
	Syncs          float64 `json:"syncs,omitempty"`
	// SyncSeconds is the mean time of one sync, with its waits for the API server.
	SyncSeconds float64 `json:"syncSeconds,omitempty"`
}

// Profiles are in pprof's format, as totals. Each is nil if the process does not serve it.
// The samples of the process's own HTTP handlers, which are the measuring, are left out.
type Profiles struct {
	CPU []byte
	// Heap has the allocations of the time that was measured, and what was in use at its end.
	Heap []byte
}

// Bound says on which side of a histogram's figure the true value lies. It is empty for a time that was measured.
type Bound string

// The bounds.
const (
	Under Bound = "under"
	Over  Bound = "over"
)

// InformerLag is the time from a write until the controller's informers have it.
const InformerLag Measure = "informerLag"

// Binary identifies a program of a run.
type Binary struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	// Build is what Go has recorded in it: "go", "path", "version", and settings such as "vcs.revision".
	Build map[string]string `json:"build,omitempty"`
}
