package podworker_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/kubeletsim/kubeletsim/internal/testing/chaos"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds the property test tries")

// seedsToTry leaves most of them to "make test".
func seedsToTry() uint64 {
	if testing.Short() {
		return *seeds / 5
	}
	return *seeds
}

// TestInvariants holds, for random pods and changes in random interleavings: a
// terminal phase never changes, restart counts never fall, no container runs
// before its init containers end, the API server would take every status, and
// every deleted pod goes.
func TestInvariants(t *testing.T) {
	for seed := range seedsToTry() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run := chaos.New(t, seed, 1)
			for range 60 {
				run.DisturbPod(10)
				run.Pause()
			}
			run.DeleteAll()
		})
	}
}
