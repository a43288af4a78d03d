package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

func quotePattern(s string) string { return pattern.QuoteMeta(s, 0) }

// compilePattern turns a shell pattern into a regular expression between before
// and after. One that is malformed stands for itself.
func (m *machine) compilePattern(before, pat, after string, mode pattern.Mode) *text.Regexp {
	m.charge(100 * len(pat))
	if expr, err := pattern.Regexp(pat, mode); err == nil {
		if re, err := text.Compile("(?s)"+before+"("+expr+")"+after, m.charge); err == nil {
			return re
		}
	}
	re, _ := text.Compile("(?s)"+before+"("+text.Quote(pat)+")"+after, m.charge)
	return re
}

func isLiteral(pat string) bool { return !strings.ContainsAny(pat, `*?[\`) }

// matcher returns a test of whole strings against a pattern.
func (m *machine) matcher(pat string) func(string) bool {
	if pat == "*" || isLiteral(pat) {
		return func(s string) bool { return pat == "*" || s == pat }
	}
	return m.compilePattern("^", pat, "$", 0).Match
}

// trim implements ${x#p}, ${x##p}, ${x%p} and ${x%%p}.
func (x *expander) trim(value, pat string, op syntax.ParExpOperator) string {
	before, after, mode := "^", "", pattern.Mode(0)
	switch op {
	case syntax.RemSmallPrefix:
		mode = pattern.Shortest
	case syntax.RemSmallSuffix:
		before, after = "^.*", "$"
	case syntax.RemLargeSuffix:
		before, after = "", "$"
	}
	if at := x.m.compilePattern(before, pat, after, mode).Find(value); at != nil {
		return value[:at[2]] + value[at[3]:]
	}
	return value
}

func (x *expander) replace(value, pat, with string, all bool) string {
	if pat == "" {
		return value
	}
	out, _ := x.m.compilePattern("", pat, "", 0).Replace(value, 1, all, func([]int) string { return with })
	return out
}

// braces expands {a,b} and {1..5}, which only Bash does.
func (x *expander) braces(w *syntax.Word) []*syntax.Word {
	split := *w // the tree is shared, and SplitBraces replaces Parts
	if !x.sh.bash || w.End().Offset()-w.Pos().Offset() > 256 || !syntax.SplitBraces(&split) {
		return []*syntax.Word{w}
	}
	var words []*syntax.Word
	for word, err := range expand.BracesSeq(nil, &split) {
		if err != nil {
			panic(beyondLimits{})
		}
		x.m.charge(500)
		words = append(words, word)
	}
	return words
}

// appendMatches adds the files that a field matches, or else the field.
func (x *expander) appendMatches(out []string, field []piece) []string {
	if len(field) == 1 && (field[0].quoted || isLiteral(field[0].text)) {
		return append(out, field[0].text)
	}
	var plain, pat strings.Builder
	for _, p := range field {
		plain.WriteString(p.text)
		if p.quoted {
			p.text = quotePattern(p.text)
		}
		pat.WriteString(p.text)
	}
	if !x.sh.options.has('f') && pat.Len() < maxPath && pattern.HasMeta(pat.String(), 0) {
		if matches := x.glob(pat.String()); len(matches) > 0 {
			return append(out, matches...)
		}
	}
	return append(out, plain.String())
}

func (x *expander) glob(pat string) []string {
	found := []string{""}
	parts := strings.Split(pat, "/")
	for i, part := range parts {
		slash := "/"
		if i == len(parts)-1 {
			slash = ""
		}
		var next []string
		if !pattern.HasMeta(part, 0) {
			for _, dir := range found {
				x.m.charge(50 + len(dir))
				name := dir + strings.ReplaceAll(part, `\`, "")
				if slash != "" || x.globFinds(name) {
					next = append(next, name+slash)
				}
			}
			found = next
			continue
		}
		match := x.m.matcher(part)
		for _, dir := range found {
			pl := x.look(path.Clean(dir), true)
			if pl.node == nil || !pl.node.isDir() && !pl.assumed() {
				continue
			}
			names, _ := x.list(pl)
			for _, name := range names {
				if (name[0] != '.' || part[0] == '.') && match(name) {
					x.grow(len(dir) + len(name) + itemOverhead)
					next = append(next, dir+name+slash)
				}
			}
		}
		found = next
	}
	return found
}

func (x *expander) globFinds(name string) bool {
	n := x.look(name, false).node
	return n != nil && !n.assumed && (n.isDir() || !strings.HasSuffix(name, "/"))
}
