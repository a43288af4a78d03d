package main

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTableAndVerdict(t *testing.T) {
	g := NewWithT(t)
	of := func(contender string, nodes int, costs ...sample) result {
		return result{trial{Contender: contender, Workload: plain, Nodes: nodes, Pods: 100}, costs}
	}
	results := []result{
		of(baseline, 10, sample{5, 100, 200, 50}, sample{4, 90, 190, 60}, sample{9, 110, 210, 70}),
		of(lean, 10, sample{2.5, 20, 50, 120}),
		of(faithful, 10, sample{2.5, 20, 50, 30}),
		of(kubemark, 3, sample{30, 200, 700, 5}),
	}
	g.Expect(table(results)).To(HaveSuffix("" +
		"| `kwok-fast` | 10 | 100 plain | 3 | 5.00 (4.00–9.00) | 100 (90–110) | 200 (190–210) | 60 (50–70) |\n" +
		"| `lean` | 10 | 100 plain | 1 | 2.50 **0.50×** | 20 **0.20×** | 50 **0.25×** | 120 **2.00×** |\n" +
		"| `faithful` | 10 | 100 plain | 1 | 2.50 **0.50×** | 20 **0.20×** | 50 **0.25×** | 30 **0.50×** |\n" +
		"| `kubemark` | 3 | 100 plain | 1 | 30.00 | 200 | 700 | 5 |\n"))
	g.Expect(judge(results)).To(MatchError("lean: CPU per pod, ms is 0.50 times that of kwok-fast, and may be 0.4"))
}

func TestHeavyPodIs10KB(t *testing.T) {
	data, err := json.Marshal(heavySpec())
	NewWithT(t).Expect(len(data), err).To(BeNumerically("~", 10<<10, 1<<10))
}
