// Package tuning sets up Go's runtime and the scheduler's cache for the local cluster. It
// spends memory that the machine has to spare, to save the CPU that it lacks.
// The user's own GOGC, GOMEMLIMIT and GOMAXPROCS always win.
package tuning

import (
	"os"
	"runtime"
)

// Wanted is false if the user has taken the components' memory in hand, as one does to compare them with other builds.
func Wanted() bool { return os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" }

// SpendMemory trades about headroom bytes for speed, for the rest of the process's
// life. What it adds dwindles as the process grows, so a large cluster needs little more than without it.
func SpendMemory(headroom int64) {
	if !Wanted() {
		return
	}
	preferHugePages(headroom)
	startWithLargeStacks(headroom / 16)
	collectRarely(headroom)
}

// KeepToOneOfTwoCores is for a process that needs less than a core beside the
// API server. With two it would spend a fifth of its time on waking its other
// thread. On a larger machine it does nothing.
func KeepToOneOfTwoCores() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == 2 {
		runtime.GOMAXPROCS(1)
	}
}
