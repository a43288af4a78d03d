// Package docpage rewrites the generated parts of Markdown pages.
package docpage

import (
	"fmt"
	"os"
	"strings"
)

// Section is what a page has between the lines <!-- NAME:begin --> and <!-- NAME:end -->.
type Section struct{ Page, Name string }

func (s Section) split() (before, after string, err error) {
	data, err := os.ReadFile(s.Page)
	if err != nil {
		return "", "", err
	}
	begin, end := "<!-- "+s.Name+":begin -->", "<!-- "+s.Name+":end -->"
	before, rest, _ := strings.Cut(string(data), begin+"\n")
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", "", fmt.Errorf("%s has no place for the table: add the lines %s and %s", s.Page, begin, end)
	}
	return before + begin + "\n", end + after, nil
}

// Check finds now what would fail Write after a long measurement.
func (s Section) Check() error {
	_, _, err := s.split()
	return err
}

// Write replaces the section.
func (s Section) Write(text string) error {
	before, after, err := s.split()
	if err != nil {
		return err
	}
	return os.WriteFile(s.Page, []byte(before+text+after), 0o644)
}
