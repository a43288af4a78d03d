package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeletsim/kubeletsim/internal/scenario"
)

func TestRewrite(t *testing.T) {
	rows := []row{{"peer", scenario.Score{Results: []scenario.Result{
		{Scenario: "good"},
		{Scenario: "late", Faults: scenario.Verdict{{Check: scenario.CheckTiming}}, ReplayAgreed: true},
		{Scenario: "bad", Faults: scenario.Verdict{{Check: scenario.CheckOutcome}, {Check: scenario.CheckTiming}, {Check: scenario.CheckTiming}}},
	}}}}
	for name, test := range map[string]struct{ page, want string }{
		"between the markers": {
			"before\n" + beginMarker + "old\n" + endMarker + "\nafter\n",
			"before\n" + beginMarker +
				"| | Agree | outcome | states | writes | timing | events | fields | messages |\n" +
				"|---|--:|--:|--:|--:|--:|--:|--:|--:|\n" +
				"| peer | **1 of 3** | 2 | 3 | 3 | 1 | 3 | 3 | 3 |\n" + endMarker + "\nafter\n",
		},
		"no markers": {"text\n", "text\n"},
		"no end":     {beginMarker + "text\n", beginMarker + "text\n"},
	} {
		t.Run(name, func(t *testing.T) {
			page := filepath.Join(t.TempDir(), "page.md")
			if err := os.WriteFile(page, []byte(test.page), 0o600); err != nil {
				t.Fatal(err)
			}
			err := rewrite(page, func(string) string { return table(rows) })
			if wantErr := test.page == test.want; (err != nil) != wantErr {
				t.Errorf("got error %v, want one: %t", err, wantErr)
			}
			got, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, string(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
