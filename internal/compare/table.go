package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/scenario"
)

const (
	beginMarker = "<!-- compare:begin -->\n"
	endMarker   = "<!-- compare:end -->"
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

// rewrite changes what a page has between the markers.
func rewrite(page string, change func(string) string) error {
	data, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(data), beginMarker)
	old, after, found := strings.Cut(rest, endMarker)
	if !found {
		return fmt.Errorf("%s has no place for the table: add the lines %s and %s", page, strings.TrimSpace(beginMarker), endMarker)
	}
	return os.WriteFile(page, []byte(before+beginMarker+change(old)+endMarker+after), 0o644)
}
