//go:build long || race

package main

import (
	"fmt"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// Simulated nodes stand for the real ones too, which need root.
func TestTheLabPlaysScenariosSideBySide(t *testing.T) {
	const runs = 2
	g := NewWithT(t)
	l := &lab{options: options{nodes: 1, dir: t.TempDir()}, cluster: testcluster.Start(t, testcluster.Options{})}
	defer func() { g.Expect(l.close()).To(Succeed()) }()
	g.Expect(l.startSimulator()).To(Succeed())
	l.real = l.simulated
	var all []*recording
	for i := range 2 {
		all = append(all, &recording{Scenario: scenario.Warmup(), file: filepath.Join(l.dir, fmt.Sprint(i, ".json"))})
	}

	g.Expect(l.record(t.Context(), all, runs, true)).To(Succeed())
	becameReady := And(HaveField("Stuck", BeEmpty()), HaveField("Log", Not(BeEmpty())))
	for _, r := range all {
		g.Expect(r.Real).To(And(HaveLen(runs), HaveEach(becameReady)))
		g.Expect(r.live).To(HaveExactElements(becameReady))
		g.Expect(r.file).To(BeARegularFile())
	}
}
