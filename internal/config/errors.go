package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Path leads to a value in a Config. Each step is a field's name, a map's key or a list's index.
type Path []any

// At returns the path of a value inside this one.
func (p Path) At(steps ...any) Path { return slices.Concat(p, steps) }

// Nearest returns what byPath has for the path, or else for the innermost value that holds it.
func Nearest[T any](byPath map[string]T, path Path) (value T, found bool) {
	for end := len(path); end > 0 && !found; end-- {
		value, found = byPath[path[:end].String()]
	}
	return value, found
}

var plainKey = regexp.MustCompile(`^[\w$-]{1,63}$`)

// String spells the path as in groups[0].labels["example.com/pool"].
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		switch key, isKey := step.(string); {
		case !isKey:
			fmt.Fprintf(&text, "[%v]", step)
		case plainKey.MatchString(key):
			text.WriteString("." + key)
		default:
			text.WriteString("[" + usertext.Quote(key) + "]")
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}

// Error is a mistake in one value. Its Message gives the cause and the cure.
type Error struct {
	Path    Path
	Message string
}

// Errors are the first mistakes in a Config, in the order of its fields.
type Errors []Error

// Addf notes a mistake, unless there are already more than anybody reads.
func (e *Errors) Addf(at Path, format string, args ...any) {
	const most = 20
	if len(*e) < most {
		*e = append(*e, Error{at, fmt.Sprintf(format, args...)})
	}
}

func (e Errors) Error() string { return e.Describe(Path.String) }

// Describe gives a line to each mistake. The caller knows where each value came from, such as a flag or a file's line.
func (e Errors) Describe(origin func(Path) string) string {
	lines := make([]string, len(e))
	for i, mistake := range e {
		lines[i] = origin(mistake.Path) + ": " + mistake.Message
	}
	return strings.Join(lines, "\n")
}
