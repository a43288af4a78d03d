package main

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

func TestTable(t *testing.T) {
	rows := []row{{"peer", scenario.Score{Results: []scenario.Result{
		{Scenario: "good"},
		{Scenario: "late", Faults: scenario.Verdict{{Check: scenario.CheckTiming}}, ReplayAgreed: true},
		{Scenario: "bad", Faults: scenario.Verdict{{Check: scenario.CheckOutcome}, {Check: scenario.CheckTiming}, {Check: scenario.CheckTiming}}},
	}}}}
	NewWithT(t).Expect(table(rows)).To(Equal("" +
		"| | Agree | outcome | states | writes | timing | events | fields | messages |\n" +
		"|---|--:|--:|--:|--:|--:|--:|--:|--:|\n" +
		"| peer | **1 of 3** | 2 | 3 | 3 | 1 | 3 | 3 | 3 |\n"))
}
