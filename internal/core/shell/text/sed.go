package text

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Sed is a sed script of the commands s, d, p, q, a, i, c and =, with addresses.
type Sed struct {
	commands    []sedCommand
	meter       Meter
	number      int
	quiet, quit bool
}

type sedAddress struct {
	re   *Regexp
	line int // -1 for the last; 0 with no re for no address
}

type sedCommand struct {
	from, to                    sedAddress
	re                          *Regexp
	text                        string
	nth                         int
	name                        byte
	negated, active, all, print bool
}

var errUnsupported = errors.New("unsupported sed command")

type sedParser struct {
	rest    string
	dialect Dialect
	meter   Meter
	err     error
}

// ParseSed fails on a script that is wrong or that needs more than Sed has.
func ParseSed(script string, d Dialect, quiet bool, meter Meter) (*Sed, error) {
	meter(100 * len(script))
	s := &Sed{quiet: quiet, meter: meter}
	p := sedParser{rest: script, dialect: d, meter: meter}
	for p.err == nil {
		if p.rest = strings.TrimLeft(p.rest, " \t\n;"); p.rest == "" {
			break
		}
		s.commands = append(s.commands, p.command())
	}
	return s, p.err
}

func (p *sedParser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " "), prefix)
	return ok
}

func (p *sedParser) span(chars string) string {
	rest := strings.TrimLeft(p.rest, chars)
	s := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return s
}

// until takes the text before an unescaped delimiter.
func (p *sedParser) until(delimiter byte) string {
	var b strings.Builder
	for i := 0; i < len(p.rest); i++ {
		if p.rest[i] == delimiter {
			p.rest = p.rest[i+1:]
			return b.String()
		}
		if p.rest[i] == '\\' && i+1 < len(p.rest) {
			if i++; p.rest[i] != delimiter {
				b.WriteByte('\\')
			}
		}
		b.WriteByte(p.rest[i])
	}
	p.err = errUnsupported
	return ""
}

func (p *sedParser) compile(pattern, flags string) *Regexp {
	re, err := Compile(flags+Translate(pattern, p.dialect), p.meter)
	if err != nil || pattern == "" {
		p.err = errUnsupported
		return nil
	}
	return re.Longest()
}

func (p *sedParser) address() sedAddress {
	switch {
	case p.take("$"):
		return sedAddress{line: -1}
	case p.take("/"):
		return sedAddress{re: p.compile(p.until('/'), "")}
	}
	line, _ := strconv.Atoi(p.span("0123456789"))
	return sedAddress{line: line}
}

func (p *sedParser) command() sedCommand {
	c := sedCommand{from: p.address()}
	if p.take(",") {
		c.to = p.address()
	}
	c.negated = p.take("!")
	if p.span(" "); p.rest == "" {
		p.err = errUnsupported
		return c
	}
	c.name, p.rest = p.rest[0], p.rest[1:]
	switch {
	case strings.IndexByte("dpq=", c.name) >= 0:
	case strings.IndexByte("aic", c.name) >= 0:
		p.span(" \\\n")
		c.text, p.rest, _ = strings.Cut(p.rest, "\n")
		c.text, _ = Unescape(c.text+"\n", DollarQuote)
	case c.name == 's' && p.rest != "":
		delimiter := p.rest[0]
		p.rest = p.rest[1:]
		pattern := p.until(delimiter)
		c.text = p.until(delimiter)
		flags := p.span("gpiI0123456789")
		c.nth, _ = strconv.Atoi(strings.Trim(flags, "gpiI"))
		c.nth, c.all, c.print = max(c.nth, 1), strings.Contains(flags, "g"), strings.Contains(flags, "p")
		if strings.ContainsAny(flags, "iI") {
			c.re = p.compile(pattern, "(?i)")
		} else {
			c.re = p.compile(pattern, "")
		}
	default:
		p.err = errUnsupported
	}
	return c
}

// NeedsLast reports whether Line must be told which line is the last.
func (s *Sed) NeedsLast() bool {
	s.meter(len(s.commands))
	return slices.ContainsFunc(s.commands, func(c sedCommand) bool { return c.from.line < 0 })
}

// Done reports whether the script has quit.
func (s *Sed) Done() bool { return s.quit }

// Reset prepares for another file.
func (s *Sed) Reset() { s.number, s.quit = 0, false }

func (s *Sed) matches(a sedAddress, line string, last bool) bool {
	if a.re != nil {
		return a.re.Match(line)
	}
	return a.line == 0 || a.line == s.number || a.line < 0 && last
}

func (s *Sed) selects(c *sedCommand, line string, last bool) bool {
	if c.active {
		c.active = !s.matches(c.to, line, last)
		return true
	}
	if !s.matches(c.from, line, last) {
		return false
	}
	c.active = c.to.re != nil || c.to.line < 0 || c.to.line > s.number
	return true
}

// Line returns the output for a line, given with its newline if it has one.
func (s *Sed) Line(input string, last bool) string {
	line := strings.TrimSuffix(input, "\n")
	var out, appended strings.Builder
	s.number++
	for i := 0; i < len(s.commands) && !s.quit; i++ {
		c := &s.commands[i]
		s.meter(50 + len(line) + len(c.text))
		if s.selects(c, line, last) == c.negated {
			continue
		}
		switch c.name {
		case 'c', 'd':
			if !c.active {
				out.WriteString(c.text)
			}
			return out.String() + appended.String()
		case 'p':
			out.WriteString(line + "\n")
		case 'q':
			s.quit = true
		case '=':
			out.WriteString(strconv.Itoa(s.number) + "\n")
		case 'i':
			out.WriteString(c.text)
		case 'a':
			appended.WriteString(c.text)
		case 's':
			edited, changed := c.re.Replace(line, c.nth, c.all, func(match []int) string { return Substitute(c.text, line, match, s.meter) })
			if line = edited; changed && c.print {
				out.WriteString(line + "\n")
			}
		}
	}
	if !s.quiet {
		if out.WriteString(line); strings.HasSuffix(input, "\n") || appended.Len() > 0 {
			out.WriteByte('\n')
		}
	}
	return out.String() + appended.String()
}
