//go:build long

package clustercli_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestThresholdsGoOnWithTheMissingCells(t *testing.T) {
	t.Parallel()
	g, u := newGomega(t), newTester(t)
	args := []string{
		"scale", "thresholds", "--out=out", "--tests=endpoints", "--namespaces=2", "--", "--max=6", "--nodes=3", "--window=1s", "--cores=0",
		"--objective-reaction=0", "--objective-pod-startup=0", "--objective-mutating-call=0", "--objective-catch-up=0",
	}
	g.Expect(u.run(t, 0, args...)).To(ContainSubstring("load 6: pass"))
	g.Expect(u.run(t, 0, args...)).NotTo(ContainSubstring("load 6"))
	g.Expect(os.ReadFile(filepath.Join(u.home, "out", "thresholds.md"))).To(ContainSubstring("| 2 | at least 6 |"))
}
