package shell

import (
	"fmt"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// expander expands words. The library's own cannot be suspended or metered.
//
// A command substitution may block, so the expander stops at the first one that
// it has no output for. That is run, and the expansion starts again; memo keeps
// effects from happening twice. It does the same for what the kubelet has to fetch.
type expander struct {
	*proc
	memo    map[syntax.Node]string
	blocked *syntax.CmdSubst
	err     string
	size    int
	// last is the process of the last command substitution.
	last *proc
	// waiting is set while a variable or a volume has yet to come from the kubelet.
	waiting bool
	// guess is set if a value is only the likeliest, and unsetHere if one is empty here but may be set on a real node.
	guess, unsetHere bool
}

// piece is part of an expanded word.
type piece struct {
	text string
	// quoted text is neither a pattern nor dropped when empty.
	quoted bool
	// split text is cut into fields at IFS.
	split bool
	// boundary begins another positional parameter.
	boundary bool
}

type quoting uint8

const (
	unquoted quoting = iota
	// inOperand is unquoted text after an operator like :-, which is split.
	inOperand
	doubleQuoted
	hereDocument
)

func (q quoting) quoted() bool { return q >= doubleQuoted }

// expand calls f until it gets through, and then k. An error ends the shell.
func (p *proc) expand(f func(*expander), k func(*expander)) {
	(&expander{proc: p}).attempt(f, k, 0)
}

func (x *expander) attempt(f, k func(*expander), held int) {
	x.blocked, x.size, x.waiting = nil, 0, false
	x.m.charge(200)
	f(x)
	switch subst := x.blocked; {
	case x.err != "":
		x.fatal("%s", x.err)
	case x.waiting:
		x.awaitKubelet(func() { x.attempt(f, k, held) })
	case subst != nil:
		child := x.subshell(subst.Stmts, tail)
		if child == nil {
			return
		}
		child.sequel.hidesStatus = true
		if child.duty != offDuty {
			child.duty = inSubstitution
		}
		r, w := x.newPipe()
		child.fds.set(1, w)
		// The read end is kept with the saved descriptors, so that it closes if the shell dies.
		x.saved = append(x.saved, fdTable{})
		x.saved[len(x.saved)-1].set(0, r)
		x.slurp(r, func(out string) {
			x.popSaved().close()
			x.hold(len(out))
			x.note(subst, strings.ReplaceAll(strings.TrimRight(out, "\n"), "\x00", ""))
			x.last = child
			x.await(func() bool { return child.dead }, func() {
				x.guess = x.guess || child.guessed
				x.attempt(f, k, held+len(out))
			})
		})
	default:
		x.hold(-held)
		k(x)
	}
}

func (x *expander) stopped() bool { return x.blocked != nil || x.waiting || x.err != "" }

func (x *expander) parameter(name string) (string, bool) {
	x.waiting = x.waiting || !x.stopped() && x.lacks(name)
	x.guess = x.guess || x.isGuess(name)
	return x.proc.parameter(name)
}

// look is stat. What it finds counts only if the expander has not stopped.
func (x *expander) look(name string, follow bool) place {
	pl := x.stat(name, follow)
	x.waiting = x.waiting || !x.stopped() && !pl.isCurrent()
	return pl
}

func (x *expander) failf(format string, args ...any) {
	if !x.stopped() {
		x.err = fmt.Sprintf(format, args...)
	}
}

func (x *expander) note(n syntax.Node, value string) {
	x.m.charge(400)
	if x.memo == nil {
		x.memo = map[syntax.Node]string{}
	}
	x.memo[n] = value
}

// grow accounts for text that the expansion produces.
func (x *expander) grow(n int) {
	x.size += n
	checkSize(x.size)
	x.m.charge(40 + n)
}

// appendLiteral removes the backslashes that quote.
func appendLiteral(out []piece, s string, ctx quoting) []piece {
	plain := piece{quoted: ctx.quoted(), split: ctx == inOperand}
	start := 0
	for i := 0; i+1 < len(s); i++ {
		if s[i] != '\\' {
			continue
		}
		if c := s[i+1]; !ctx.quoted() || c == '$' || c == '`' || c == '\\' || c == '\n' || c == '"' && ctx == doubleQuoted {
			plain.text = s[start:i]
			out = append(out, plain)
			if c != '\n' {
				out = append(out, piece{text: s[i+1 : i+2], quoted: true})
			}
			start = i + 2
		}
		i++
	}
	plain.text = s[start:]
	return append(out, plain)
}

func (x *expander) appendValue(out []piece, value string, ctx quoting) []piece {
	x.grow(len(value))
	return append(out, piece{text: value, quoted: ctx.quoted(), split: !ctx.quoted()})
}

func (x *expander) appendParts(out []piece, parts []syntax.WordPart, ctx quoting) []piece {
	for i, part := range parts {
		if x.stopped() {
			break
		}
		switch part := part.(type) {
		case *syntax.Lit:
			s := part.Value
			x.grow(len(s))
			if i == 0 && !ctx.quoted() && (s == "~" && len(parts) == 1 || strings.HasPrefix(s, "~/")) {
				out, s = x.appendValue(out, x.getenv("HOME"), doubleQuoted), s[1:]
			}
			out = appendLiteral(out, s, ctx)
		case *syntax.SglQuoted:
			s := part.Value
			if part.Dollar {
				s, _ = text.Unescape(s, text.DollarQuote)
			} else if ctx.quoted() {
				s = "'" + s + "'"
			}
			out = x.appendValue(out, s, doubleQuoted)
		case *syntax.DblQuoted:
			if len(part.Parts) == 0 {
				out = append(out, piece{quoted: true})
			}
			out = x.appendParts(out, part.Parts, doubleQuoted)
		case *syntax.ParamExp:
			out = x.appendParam(out, part, ctx)
		case *syntax.CmdSubst:
			value, ok := x.memo[part]
			if !ok {
				x.blocked = part
			}
			out = x.appendValue(out, value, ctx)
		case *syntax.ProcSubst:
			// The commands of <(...) are not run, and may be the work.
			if part.Op == syntax.CmdIn && x.onDuty() && x.foresee(&sequel{kind: restOfList, stmts: part.Stmts, sh: x.sh}, success).works {
				x.m.owesWork = true
			}
			out = x.appendValue(out, unknownText, ctx)
		case *syntax.ArithmExp:
			value, ok := x.memo[part]
			if !ok {
				n, known := x.arithmetic(part.X)
				if value = strconv.FormatInt(n, 10); !known {
					value = unknownText
				}
				if !x.stopped() {
					x.note(part, value)
				}
			}
			out = x.appendValue(out, value, ctx)
		default:
			out = x.appendValue(out, unknownText, ctx)
		}
	}
	return out
}

func (x *expander) join(w *syntax.Word, ctx quoting, quote func(string) string) string {
	if w == nil {
		return ""
	}
	pieces := x.appendParts(nil, w.Parts, ctx)
	if len(pieces) == 1 && quote == nil {
		return pieces[0].text
	}
	var b strings.Builder
	for _, piece := range pieces {
		if piece.boundary {
			b.WriteByte(' ')
		}
		if piece.quoted && quote != nil {
			piece.text = quote(piece.text)
		}
		b.WriteString(piece.text)
	}
	return b.String()
}

// word expands w to one string.
func (x *expander) word(w *syntax.Word) string { return x.join(w, unquoted, nil) }

// pattern expands w to a pattern, in which what was quoted is literal.
func (x *expander) pattern(w *syntax.Word) string { return x.join(w, unquoted, quotePattern) }

func (p *proc) ifs() string {
	if v := p.vars.own["IFS"]; v.set {
		return v.value[:min(len(v.value), 256)]
	}
	return " \t\n"
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

// fields expands words in full: with field splitting and file name patterns.
func (x *expander) fields(words []*syntax.Word) []string {
	out := make([]string, 0, len(words))
	for _, w := range words {
		if lit, ok := w.Parts[0].(*syntax.Lit); ok && len(w.Parts) == 1 && !strings.ContainsAny(lit.Value, `\*?~{`) &&
			(len(lit.Value) == 1 || !strings.Contains(lit.Value, "[")) {
			x.grow(len(lit.Value))
			out = append(out, lit.Value)
			continue
		}
		for _, w := range x.braces(w) {
			out = x.appendFields(out, x.appendParts(nil, w.Parts, unquoted))
		}
	}
	return out
}

func (x *expander) appendFields(out []string, pieces []piece) []string {
	if x.stopped() {
		return out
	}
	var field []piece
	started, afterBlank := false, false
	flush := func() {
		x.grow(itemOverhead)
		out = x.appendMatches(out, field)
		field, started = field[:0], false
	}
	ifs := x.ifs()
	for _, p := range pieces {
		if p.boundary && started {
			flush()
		}
		for p.split {
			i := strings.IndexAny(p.text, ifs)
			if i < 0 {
				break
			}
			x.m.charge(20)
			if i > 0 {
				field, started = append(field, piece{text: p.text[:i]}), true
			}
			blank := isBlank(p.text[i])
			ended := started
			if started || !blank && !afterBlank {
				flush()
			}
			afterBlank = blank && (ended || afterBlank)
			p.text = p.text[i+1:]
		}
		if p.text != "" || p.quoted {
			field, started = append(field, p), true
		}
	}
	if started {
		flush()
	}
	return out
}
