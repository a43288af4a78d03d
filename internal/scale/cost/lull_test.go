package cost

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestALullComesOnlyWhenTheWorkIsDone(t *testing.T) {
	const step, backlog = 200 * time.Millisecond, 50 * time.Second
	for name, c := range map[string]struct {
		// runs is the share of a core that the process gets until its backlog is done, and waits what it is kept waiting throughout.
		runs, waits float64
		found       time.Duration
	}{
		"with a core of its own":   {runs: 1, found: backlog + time.Second},
		"starved by other work":    {runs: 0.25, waits: 0.75, found: backlog + time.Second},
		"with light standing work": {runs: 0.25, found: 4 * time.Second},
		"with heavy standing work": {runs: 0.6, found: 20 * time.Second},
		"idle on a full machine":   {runs: 0.02, waits: 0.6, found: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			began := time.Unix(0, 0)
			now := activity{at: began}
			finder := newLullFinder(0, time.Second, now)
			for found := false; !found; found = finder.see(now) {
				if now.at.Sub(began) < backlog {
					now.ran += c.runs * step.Seconds()
				}
				now.waited += c.waits * step.Seconds()
				now.at = now.at.Add(step)
			}
			NewWithT(t).Expect(now.at.Sub(began)).To(Equal(c.found))
		})
	}
}
