package text

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Ranges is a list like cut's 1,3-5,7-.
type Ranges [][2]int

// ParseRanges reads a list.
func ParseRanges(list string) (Ranges, bool) {
	var ranges Ranges
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		r := [2]int{1, math.MaxInt}
		for i, bound := range []string{from, to} {
			if n, err := strconv.Atoi(bound); err == nil {
				r[i] = n
			} else if bound != "" || !isRange {
				return nil, false
			}
		}
		ranges = append(ranges, r)
	}
	return ranges, true
}

// Contains reports whether n is in the list.
func (r Ranges) Contains(n int) bool {
	return slices.ContainsFunc(r, func(r [2]int) bool { return r[0] <= n && n <= r[1] })
}

// Translator is tr(1).
type Translator struct {
	to               [256]byte
	deleted, squeeze [256]bool
	last             int
}

var classes = strings.NewReplacer(
	"[:alnum:]", "0-9A-Za-z", "[:alpha:]", "A-Za-z", "[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z",
	"[:space:]", "\t-\r ", "[:blank:]", "\t ", "[:punct:]", "!-/:-@[-`{-~", "[:print:]", " -~", "[:xdigit:]", "0-9A-Fa-f",
)

func expandSet(spec string) []byte {
	spec, _ = Unescape(classes.Replace(spec), DollarQuote)
	var set []byte
	for i := 0; i < len(spec); i++ {
		if i+2 >= len(spec) || spec[i+1] != '-' {
			set = append(set, spec[i])
			continue
		}
		for c := int(spec[i]); c <= int(spec[i+2]); c++ {
			set = append(set, byte(c))
		}
		i += 2
	}
	return set
}

// NewTranslator takes tr's one or two sets, and its options -c, -d and -s.
func NewTranslator(sets []string, complement, remove, squeeze bool) *Translator {
	t := &Translator{last: -1}
	from := expandSet(sets[0])
	var others []byte
	for c := range t.to {
		if t.to[c] = byte(c); complement && !slices.Contains(from, byte(c)) {
			others = append(others, byte(c))
		}
	}
	if complement {
		from = others
	}
	to := from
	if len(sets) > 1 {
		to = expandSet(sets[1])
	}
	for i, c := range from {
		if t.deleted[c] = remove; !remove && len(to) > 0 {
			t.to[c] = to[min(i, len(to)-1)]
		}
	}
	for _, c := range to {
		t.squeeze[c] = squeeze
	}
	return t
}

// Apply translates the next part of the input.
func (t *Translator) Apply(data []byte) string {
	var b strings.Builder
	for _, c := range data {
		if to := t.to[c]; !t.deleted[c] && (!t.squeeze[to] || t.last != int(to)) {
			b.WriteByte(to)
			t.last = int(to)
		}
	}
	return b.String()
}
