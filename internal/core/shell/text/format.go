package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Escapes is a set of backslash escapes.
type Escapes uint8

const (
	// DollarQuote is that of $'...', of printf's format, of tr and of awk.
	DollarQuote Escapes = iota
	// Echo is that of echo -e and %b, where \c ends the output and \0 begins an octal number.
	Echo
)

// Unescape expands backslash escapes. stop is set if there was a \c.
func Unescape(s string, set Escapes) (out string, stop bool) {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(s, `\`)
		if b.WriteString(before); !found {
			return b.String(), false
		}
		if set == Echo && strings.HasPrefix(rest, "c") {
			return b.String(), true
		}
		if set == Echo && len(rest) > 1 && rest[0] == '0' && rest[1] >= '0' && rest[1] <= '7' {
			rest = rest[1:]
		}
		c, n := escape(rest, set)
		b.WriteByte(c)
		s = rest[n:]
	}
}

// escape decodes what follows a backslash, and returns how much it took.
func escape(s string, set Escapes) (byte, int) {
	if s == "" {
		return '\\', 0
	}
	if i := strings.IndexByte(`abefnrtv\"'`, s[0]); i >= 0 && (i < 9 || set != Echo) {
		return "\a\b\x1b\f\n\r\t\v\\\"'"[i], 1
	}
	from, base := 0, 8
	if s[0] == 'x' {
		from, base = 1, 16
	}
	for to := min(3, len(s)); to > from; to-- {
		if n, err := strconv.ParseUint(s[from:to], base, 8); err == nil {
			return byte(n), to
		}
	}
	return '\\', 0
}

// Printf is printf(1). invalid holds the arguments that should have been numbers.
func Printf(format string, args []string, meter Meter) (out string, invalid []string) {
	p := printer{args: args, meter: meter}
	for {
		left := len(p.args)
		if !p.pass(format, true) || len(p.args) == 0 || len(p.args) == left {
			return p.out.String(), p.invalid
		}
	}
}

// Sprintf is awk's: one pass, with no escapes, and any text counts as a number.
func Sprintf(format string, args []string, meter Meter) string {
	p := printer{args: args, meter: meter, lenient: true}
	p.pass(format, false)
	return p.out.String()
}

type printer struct {
	out           strings.Builder
	args, invalid []string
	meter         Meter
	lenient       bool
}

func (p *printer) next() string {
	if len(p.args) == 0 {
		return ""
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *printer) pass(format string, escapes bool) bool {
	p.meter(100 + 5*len(format))
	for {
		before, rest, found := strings.Cut(format, "%")
		if escapes {
			before, _ = Unescape(before, DollarQuote)
		}
		p.out.WriteString(before)
		end := len(rest) - len(strings.TrimLeft(rest, "-+ #0123456789.*l"))
		if !found || end == len(rest) {
			return true
		}
		spec := strings.ReplaceAll(rest[:end], "l", "")
		for range min(2, strings.Count(spec, "*")) {
			spec = strings.Replace(spec, "*", strconv.FormatInt(p.integer(), 10), 1)
		}
		if !p.directive(spec, rest[end]) {
			return false
		}
		format = rest[end+1:]
	}
}

func (p *printer) directive(spec string, verb byte) bool {
	for digits := range strings.FieldsFuncSeq(spec, func(r rune) bool { return r < '0' || r > '9' }) {
		width, _ := strconv.ParseInt(digits, 10, 32)
		p.meter(4 * int(width))
	}
	var value any
	stop := false
	switch verb {
	case '%':
		p.out.WriteByte('%')
		return true
	case 'd', 'i', 'u':
		value, verb = p.integer(), 'd'
	case 'x', 'X', 'o':
		value = uint64(p.integer())
	case 'f', 'e', 'E', 'g', 'G':
		if value = LeadingNumber(p.next()); !strings.Contains(spec, ".") {
			spec += ".6"
		}
	case 's', 'b', 'c':
		s := p.next()
		switch verb {
		case 'b':
			s, stop = Unescape(s, Echo)
		case 'c':
			s = s[:min(1, len(s))]
		}
		p.meter(2 * len(s))
		value, verb = s, 's'
	default:
		return false
	}
	p.meter(200)
	fmt.Fprintf(&p.out, "%"+spec+string(rune(verb)), value)
	return !stop
}

func (p *printer) integer() int64 {
	arg := p.next()
	if p.lenient {
		return int64(LeadingNumber(arg))
	}
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		return int64(arg[1])
	}
	n, err := strconv.ParseInt(strings.TrimSpace(arg), 0, 64)
	if err != nil && arg != "" {
		p.invalid = append(p.invalid, arg)
	}
	return n
}

// LeadingNumber is the number that s begins with, or 0.
func LeadingNumber(s string) float64 {
	s = strings.TrimLeft(s, " \t")
	s = s[:min(len(s), 32)]
	for end := len(s) - len(strings.TrimLeft(s, "+-.0123456789eE")); end > 0; end-- {
		if n, err := strconv.ParseFloat(s[:end], 64); err == nil {
			return n
		}
	}
	return 0
}

var layouts = map[byte]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'h': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'D': "01/02/06", 'e': "_2",
	'F': time.DateOnly, 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04", 'p': "PM", 'R': "15:04", 'S': "05",
	'T': time.TimeOnly, 'X': time.TimeOnly, 'y': "06", 'Y': "2006", 'z': "-0700", 'Z': "MST", 'n': "\n", 't': "\t", '%': "%",
}

// Strftime formats t as date(1) does.
func Strftime(format string, t time.Time) string {
	var b strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			b.WriteByte(format[i])
			continue
		}
		i++
		switch c := format[i]; {
		case layouts[c] != "":
			b.WriteString(t.Format(layouts[c]))
		case c == 's':
			b.WriteString(strconv.FormatInt(t.Unix(), 10))
		case c == 'N':
			fmt.Fprintf(&b, "%09d", t.Nanosecond())
		case c == 'w':
			b.WriteString(strconv.Itoa(int(t.Weekday())))
		case c == 'u':
			b.WriteString(strconv.Itoa((int(t.Weekday())+6)%7 + 1))
		default:
			b.WriteString(format[i-1 : i+1])
		}
	}
	return b.String()
}
