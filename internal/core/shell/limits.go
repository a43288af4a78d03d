package shell

import "time"

// Work is counted in units of about a nanosecond of real CPU. It is counted and
// not timed, so that a run can be repeated.
const (
	stepWork = 300
	forkWork = 1000
	// sliceWork is what a job may do before it is parked.
	sliceWork = 1_500_000
	// callWork is what one call into a Sandbox may do before it returns.
	callWork = 3_000_000
	// maxStepWork is what a step, which cannot be suspended, may do at all.
	maxStepWork = 6_000_000
	// restPerWork is the simulated time that earns back one unit of work.
	restPerWork = 4000 * time.Nanosecond

	firstPause = 8 * time.Millisecond
	maxPause   = 16 * time.Second
	// briskPause is the longest pause in the first maxBriskSlices of a calculation. It keeps that within a pod's budget.
	briskPause     = 400 * time.Millisecond
	maxBriskSlices = 250
)

// The limits that docs/commands.md states. Each account has its own maxMemory and maxProcesses.
const (
	maxMemory      = 4 << 20
	maxValue       = 1 << 20
	maxProcesses   = 128
	maxDepth       = 200
	maxScript      = 64 << 10
	maxPath        = 4096
	maxFiles       = 2048
	maxFileKept    = 256 << 10
	maxVolumeBytes = 4 << 20
	maxLogBytes    = 1 << 20
	maxLogLine     = 16 << 10
	maxExecOutput  = 10 << 10
	maxMessage     = 4096
	pipeCapacity   = 64 << 10
	chunkSize      = 16 << 10
	// itemOverhead is the memory charged for a word, a variable or a line, beyond its text.
	itemOverhead = 32
)

// Steps are abandoned by panicking with one of these. machine.guard recovers.
type (
	// beyondLimits ends the simulation of the running process, which goes on as an unknown program.
	beyondLimits struct{}
	// outOfMemory ends the container as OOMKilled.
	outOfMemory struct{}
	// notRepeatable ends a rehearsal that looked at its surroundings.
	notRepeatable struct{}
	// mistake takes an interactive shell back to its prompt.
	mistake struct{ *conversation }
)

// checkSize refuses a single value that is too large.
func checkSize(n int) {
	if n > maxValue {
		panic(beyondLimits{})
	}
}

func sizeOf(words []string) int {
	n := len(words) * itemOverhead
	for _, w := range words {
		n += len(w)
	}
	return n
}
