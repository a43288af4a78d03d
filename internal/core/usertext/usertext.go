// Package usertext reads the quantities that users write, and makes their text safe to show in messages.
package usertext

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	maxQuoted = 80 // bytes
	maxListed = 12 // names
)

// Quote returns s in quotes, on one line and of bounded length.
func Quote(s string) string {
	if len(s) > maxQuoted {
		return strconv.Quote(strings.ToValidUTF8(s[:maxQuoted], "")) + "..."
	}
	return strconv.Quote(s)
}

// Printable keeps text on one line, and its control characters from driving a
// terminal. It writes them as Go does, such as \n and \x1b, and a tab as a space.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\t", " ") {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Excerpt is Printable for text of any length. It drops the space around the text, and what comes after so many bytes.
func Excerpt(text string, most int) string {
	text = strings.TrimSpace(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return Printable(text)
}

// Suggest returns the cure for a word that is not among names: the name that
// it resembles, or else the choices.
func Suggest(word string, names []string) string {
	name, resembles := Resembles(word, names)
	switch {
	case len(names) == 0:
		return "remove it"
	case resembles:
		return "did you mean " + Quote(name) + "?"
	case len(names) > maxListed:
		return "the nearest is " + Quote(name)
	case len(names) == 1:
		return "use " + Quote(name)
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return fmt.Sprintf("use %s or %s", strings.Join(quoted[:len(names)-1], ", "), quoted[len(names)-1])
}

var separators = strings.NewReplacer("-", "", "_", "")

// fold drops what camelCase, snake_case and kebab-case disagree on.
func fold(s string) string {
	return separators.Replace(strings.ToLower(s[:min(len(s), maxQuoted)]))
}

// Resembles returns the name that is nearest to word, and whether word could be a misspelling of it.
func Resembles(word string, names []string) (best string, ok bool) {
	word = fold(word)
	distance := 0
	for i, name := range names {
		if d := edits(word, fold(name)); i == 0 || d < distance {
			best, distance = name, d
		}
	}
	return best, distance <= max(2, len(best)/3) && distance < len(best)
}

// edits is the Levenshtein distance between a and b.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
