//go:build long

package clustercli_test

import (
	"path/filepath"
	"testing"
	"time"
)

// TestTwinHolds exports the twin of the production dump, so that it has both
// kinds of source, and watches the twin of that for two minutes.
func TestTwinHolds(t *testing.T) {
	t.Parallel()
	u := user{home: t.TempDir()}
	nodes, pods := productionDump(t, filepath.Join(u.home, "dump.json"))
	u.up(t, "--from", "dump.json")
	first := connect(t, u.defaultDir())
	expectStill(t, first, nodes, podFacts(pods), time.Second)
	u.run(t, 0, "snapshot", "export", "exported")
	u.up(t, "--from", "exported", "--dir", "twin")
	expectStill(t, connect(t, filepath.Join(u.home, "twin")), nodes, podFacts(pods), 2*time.Minute)
	expectStill(t, first, nodes, podFacts(pods), time.Second)
}
