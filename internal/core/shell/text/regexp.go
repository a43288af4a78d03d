// Package text holds the pure parts of the shell's tools: POSIX regular
// expressions, printf, strftime, expr, tr and sed.
package text

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Meter is told of work before it is done, in units of about a nanosecond and
// at least one per byte allocated. It may panic to stop that work.
type Meter func(work int)

// Dialect is a kind of POSIX pattern.
type Dialect uint8

// The dialects of grep -G, -E and -F.
const (
	Basic Dialect = iota
	Extended
	Fixed
)

// Regexp is a regular expression whose use is metered.
type Regexp struct {
	re    *regexp.Regexp
	meter Meter
	// perByte is the worst cost of a byte of input.
	perByte int
	// rescans is set if finding each match may read all the rest of the input.
	rescans bool
}

// Quote makes s match itself, for Compile or as an Extended pattern.
func Quote(s string) string { return regexp.QuoteMeta(strings.ToValidUTF8(s, "\uFFFD")) }

// Compile takes Go's syntax.
func Compile(expr string, meter Meter) (*Regexp, error) {
	meter(3000 + 300*len(expr))
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, err
	}
	size, rescans := measure(tree, false)
	meter(300 * size)
	re, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	r := &Regexp{re: re, meter: meter, perByte: 4 + 3*size, rescans: rescans}
	if tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 {
		r.perByte = 2
	}
	return r, nil
}

// measure returns about how many states of the expression can be live at once.
func measure(re *syntax.Regexp, optional bool) (size int, rescans bool) {
	repeats := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	size, rescans = 1+len(re.Rune)/8, optional && repeats
	for _, sub := range re.Sub {
		s, r := measure(sub, optional || repeats || re.Op == syntax.OpQuest || re.Op == syntax.OpAlternate)
		size, rescans = size+s, rescans || r
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size, rescans
}

// CompilePOSIX compiles a pattern that prefers the longest match.
func CompilePOSIX(pattern string, d Dialect, meter Meter) (*Regexp, error) {
	meter(20 * len(pattern))
	re, err := Compile(Translate(pattern, d), meter)
	if err != nil {
		return nil, err
	}
	return re.Longest(), nil
}

// Translate rewrites a POSIX pattern in Go's syntax. Back-references will not compile.
func Translate(pattern string, d Dialect) string {
	if d == Fixed {
		return Quote(pattern)
	}
	var b strings.Builder
	atStart := true
	for i := 0; i < len(pattern); i++ {
		piece := pattern[i : i+1]
		switch c := pattern[i]; {
		case c == '[':
			end := bracketEnd(pattern, i)
			piece = strings.ReplaceAll(strings.ReplaceAll(pattern[i:end], `\`, `\\`), `\\t`, `\t`)
			i = end - 1
		case c == '\\' && i+1 < len(pattern):
			i++
			switch c = pattern[i]; {
			case d == Basic && strings.IndexByte("(){}|+?", c) >= 0:
				piece = pattern[i : i+1]
			case c == '<' || c == '>':
				piece = `\b`
			case strings.IndexByte("bBsSwWnt123456789", c) >= 0:
				piece = pattern[i-1 : i+1]
			default:
				piece = regexp.QuoteMeta(pattern[i : i+1])
			}
		case c == '*' && atStart, d == Basic && (strings.IndexByte("(){}|+?", c) >= 0 || c == '^' && !atStart):
			piece = `\` + piece
		case d == Basic && c == '$' && i+1 < len(pattern) && !strings.HasPrefix(pattern[i+1:], `\)`) && !strings.HasPrefix(pattern[i+1:], `\|`):
			piece = `\$`
		}
		b.WriteString(piece)
		atStart = piece == "(" || piece == "|" || piece == "^"
	}
	return b.String()
}

// bracketEnd returns the index after the bracket expression that starts at i.
func bracketEnd(s string, i int) int {
	if i++; i < len(s) && s[i] == '^' {
		i++
	}
	if i < len(s) && s[i] == ']' {
		i++
	}
	for ; i < len(s) && s[i] != ']'; i++ {
		if strings.HasPrefix(s[i:], "[:") {
			if n := strings.Index(s[i:min(len(s), i+12)], ":]"); n > 0 {
				i += n + 1
			}
		}
	}
	return min(i+1, len(s))
}

// Longest makes r prefer the longest match, and returns it.
func (r *Regexp) Longest() *Regexp {
	r.re.Longest()
	return r
}

// Match reports whether s holds a match.
func (r *Regexp) Match(s string) bool {
	r.meter(100 + r.perByte*len(s))
	return r.re.MatchString(s)
}

// Find returns the offsets of the first match and of its groups, or nil.
func (r *Regexp) Find(s string) []int {
	r.meter(200 + r.perByte*len(s))
	return r.re.FindStringSubmatchIndex(s)
}

// FindAll is Find for every match.
func (r *Regexp) FindAll(s string) [][]int {
	work := (r.perByte + 50) * len(s)
	if r.rescans {
		work *= 1 + len(s)/32
	}
	r.meter(200 + work)
	return r.re.FindAllStringSubmatchIndex(s, -1)
}

// Replace replaces match number nth, and with all those after it too.
func (r *Regexp) Replace(s string, nth int, all bool, with func(match []int) string) (string, bool) {
	var matches [][]int
	if all || nth > 1 {
		matches = r.FindAll(s)
	} else if match := r.Find(s); match != nil {
		matches = append(matches, match)
	}
	if len(matches) < nth {
		return s, false
	}
	if matches = matches[nth-1:]; !all {
		matches = slices.Clip(matches[:1])
	}
	var b strings.Builder
	end := 0
	for _, match := range matches {
		replacement := with(match)
		r.meter(50 + 2*len(replacement))
		b.WriteString(s[end:match[0]])
		b.WriteString(replacement)
		end = match[1]
	}
	return b.String() + s[end:], true
}

// Substitute expands &, \1 and the like in the replacement for a match in s.
func Substitute(replacement, s string, match []int, meter Meter) string {
	var b strings.Builder
	meter(5 * len(replacement))
	for i := 0; i < len(replacement); i++ {
		c, group := replacement[i], -1
		if c == '&' {
			group = 0
		} else if c == '\\' && i+1 < len(replacement) {
			i++
			switch c = replacement[i]; {
			case c >= '0' && c <= '9':
				group = int(c - '0')
			case c == 'n':
				c = '\n'
			case c == 't':
				c = '\t'
			}
		}
		if group < 0 {
			b.WriteByte(c)
		} else if 2*group < len(match) && match[2*group] >= 0 {
			meter(match[2*group+1] - match[2*group])
			b.WriteString(s[match[2*group]:match[2*group+1]])
		}
	}
	return b.String()
}
