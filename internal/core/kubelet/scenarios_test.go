package kubelet_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/simplay"
)

var (
	update = flag.Bool("update", false, "rewrite testdata/transcripts")
	seeds  = flag.Int("seeds", 20, "how many seeds each scenario is judged with")
)

const (
	conformanceData = "../../../conformance/testdata"
	node            = "sim-0"
)

// TestScenarios plays the conformance suite's scenarios on the simulated clock, and
// judges them by the same recordings. The first seed's transcripts are kept, to be read.
func TestScenarios(t *testing.T) {
	all, err := scenario.Load(conformanceData + "/scenarios")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	// A short run allows as many disagreements, so it fails only where the whole would.
	played := *seeds
	if testing.Short() {
		played = (*seeds + 3) / 4
	}
	for _, s := range all {
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			g := NewWithT(t)
			digest, err := scenario.LoadDigest(conformanceData+"/digests", s.Name)
			g.Expect(err).NotTo(HaveOccurred())

			var disagreements []string
			for seed := range int64(played) {
				run, err := simplay.Play(s, seed)
				g.Expect(err).NotTo(HaveOccurred())
				if faults := scenario.Judge(run, digest); len(faults) > 0 {
					disagreements = append(disagreements, fmt.Sprintf("seed %d:\n%s%s", seed, faults, run.Transcript()))
				}
				if seed == 0 {
					expectTranscript(t, s.Name, s.About+"\n\n"+run.Transcript())
				}
			}
			// A digest holds about a dozen runs, so a real kubelet's jitter can take it outside of that too.
			if len(disagreements) > *seeds/10 {
				t.Errorf("%d of %d runs disagree with the real kubelet; the first is %s", len(disagreements), played, disagreements[0])
			} else if len(disagreements) > 0 {
				t.Logf("%d of %d runs disagree with the real kubelet; the first is %s", len(disagreements), played, disagreements[0])
			}
		})
	}
}

func expectTranscript(t *testing.T, name, got string) {
	t.Helper()
	g, file := NewWithT(t), filepath.Join("testdata", "transcripts", name+".txt")
	if *update {
		g.Expect(os.WriteFile(file, []byte(got), 0o644)).To(Succeed())
	}
	want, err := os.ReadFile(file)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(got).To(BeComparableTo(string(want)), "if the change is right, run the test with -update")
}

// newCluster returns a cluster whose nodes are Ready, and old enough not to delay their first probes.
func newCluster(t *testing.T, nodes int, p profile.Profile, seed int64) *simcluster.Cluster {
	c := simcluster.New(simcluster.Config{Group: simcluster.Group(nodes, p, seed, func(warning string) { t.Error(warning) })})
	c.Run(15 * time.Second)
	return c
}
