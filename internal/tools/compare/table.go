package main

import (
	"fmt"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

type row struct {
	title string
	score scenario.Score
}

// table counts, in Markdown, the scenarios that pass all checks and each check.
func table(rows []row) string {
	var b strings.Builder
	checks := scenario.Checks()
	b.WriteString("| | Agree |")
	for _, check := range checks {
		fmt.Fprintf(&b, " %s |", check)
	}
	b.WriteString("\n|---|--:|" + strings.Repeat("--:|", len(checks)) + "\n")
	for _, r := range rows {
		fmt.Fprintf(&b, "| %s | **%d of %d** |", r.title, r.score.Passed(checks...), len(r.score.Results))
		for _, check := range checks {
			fmt.Fprintf(&b, " %d |", r.score.Passed(check))
		}
		b.WriteString("\n")
	}
	return b.String()
}
