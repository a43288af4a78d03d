// Package awk is the awk of one-liners: patterns, fields, variables, if, print
// and the string functions. It has no loops, arrays or functions of the user's,
// so the work for a line is bounded, and never needs to be suspended.
package awk

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// Program is a parsed program, and the state of its one run.
type Program struct {
	// Print takes the output, and Hold each change in the memory of variables.
	Print func(string)
	Hold  func(bytes int)

	begin, rules, end []action
	meter             text.Meter
	vars              map[string]value
	record            string
	fields            []string
	code              int
	exited, skipping  bool
}

type (
	action     func()
	expression func() value
)

// value is a number, a string, or input that looks like a number and is both.
type value struct {
	text              string
	number            float64
	isText, isNumeric bool
}

func number(n float64) value { return value{number: n, isNumeric: true} }

func literal(s string) value { return value{text: s, isText: true, number: text.LeadingNumber(s)} }

func input(s string) value {
	v := literal(s)
	if len(s) < 32 {
		_, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
		v.isNumeric = err == nil
	}
	return v
}

func boolean(b bool) value {
	if b {
		return number(1)
	}
	return number(0)
}

func (v value) String() string {
	switch {
	case v.isText:
		return v.text
	case v.number == math.Trunc(v.number) && math.Abs(v.number) < 1e18:
		return strconv.FormatInt(int64(v.number), 10)
	}
	return strconv.FormatFloat(v.number, 'g', 6, 64)
}

func (v value) isTrue() bool { return v.isNumeric && v.number != 0 || !v.isNumeric && v.text != "" }

func compare(a, b value) int {
	if a.isNumeric && b.isNumeric {
		return cmp.Compare(a.number, b.number)
	}
	return strings.Compare(a.String(), b.String())
}

// Set assigns a variable as -v does.
func (p *Program) Set(name, s string) {
	s, _ = text.Unescape(s, text.DollarQuote)
	p.set(name, input(s))
}

func (p *Program) get(name string) value {
	if name == "NF" {
		return number(float64(len(p.fields)))
	}
	v, ok := p.vars[name]
	if !ok {
		return value{isText: true, isNumeric: true}
	}
	return v
}

func (p *Program) set(name string, v value) {
	p.Hold(len(v.text) - len(p.vars[name].text))
	p.vars[name] = v
}

func (p *Program) regexp(pattern string) *text.Regexp {
	re, err := text.CompilePOSIX(pattern, text.Extended, p.meter)
	if err != nil {
		re, _ = text.CompilePOSIX(pattern, text.Fixed, p.meter)
	}
	return re
}

func (p *Program) setRecord(line string) {
	p.meter(200 + 10*len(line))
	p.record, p.fields = line, nil
	switch separator := p.get("FS").String(); {
	case line == "":
	case separator == " ":
		p.fields = strings.Fields(line)
	case len(separator) <= 1:
		p.fields = strings.Split(line, separator)
	default:
		end := 0
		for _, at := range p.regexp(separator).FindAll(line) {
			p.fields, end = append(p.fields, line[end:at[0]]), at[1]
		}
		p.fields = append(p.fields, line[end:])
	}
}

func (p *Program) field(n float64) value {
	switch {
	case n == 0:
		return input(p.record)
	case n >= 1 && n <= float64(len(p.fields)):
		return input(p.fields[int(n)-1])
	}
	return literal("")
}

func (p *Program) setField(n float64, v value) {
	const maxFields = 1 << 15
	if n < 1 || n > maxFields || math.IsNaN(n) {
		p.setRecord(v.String())
		return
	}
	separator := p.get("OFS").String()
	p.fields = append(p.fields, make([]string, max(0, int(n)-len(p.fields)))...)
	p.meter(len(p.record) + len(v.text) + len(p.fields)*(16+len(separator)))
	p.fields[int(n)-1] = v.String()
	p.record = strings.Join(p.fields, separator)
}

func (p *Program) run(actions []action) {
	for _, a := range actions {
		if p.skipping {
			return
		}
		p.meter(100)
		a()
	}
}

// Begin runs the BEGIN actions, and reports whether the program wants input.
func (p *Program) Begin() bool {
	p.run(p.begin)
	return !p.exited && len(p.rules)+len(p.end) > 0
}

// Line runs the rules on a line, and reports whether the program wants more.
func (p *Program) Line(line string) bool {
	if !p.exited {
		p.skipping = false
		p.vars["NR"] = number(p.get("NR").number + 1)
		p.setRecord(line)
		p.run(p.rules)
	}
	return !p.exited
}

// End runs the END actions, and returns the exit code.
func (p *Program) End() int {
	p.skipping = false
	p.run(p.end)
	return p.code
}

// functions holds each function's least number of arguments.
var functions = map[string]int{"length": 0, "int": 1, "tolower": 1, "toupper": 1, "sprintf": 1, "index": 2, "substr": 2}

func (p *Program) call(name string, args []value) value {
	s := p.record
	if len(args) > 0 {
		s = args[0].String()
	}
	p.meter(100 + 4*len(s))
	switch name {
	case "length":
		return number(float64(len(s)))
	case "int":
		return number(math.Trunc(args[0].number))
	case "tolower":
		return literal(strings.ToLower(s))
	case "toupper":
		return literal(strings.ToUpper(s))
	case "index":
		return number(float64(strings.Index(s, args[1].String()) + 1))
	case "substr":
		clamp := func(n float64) int { return max(0, min(int(min(max(n, 0), 1<<30)), len(s))) }
		if s = s[clamp(args[1].number-1):]; len(args) > 2 {
			s = s[:clamp(args[2].number)]
		}
		return literal(s)
	}
	words := make([]string, len(args)-1)
	for i, arg := range args[1:] {
		if words[i] = arg.String(); !arg.isText && arg.number != math.Trunc(arg.number) {
			words[i] = strconv.FormatFloat(arg.number, 'g', 15, 64)
		}
	}
	return literal(text.Sprintf(s, words, p.meter))
}

func arithmetic(a float64, op byte, b float64) value {
	switch op {
	case '+':
		return number(a + b)
	case '-':
		return number(a - b)
	case '*':
		return number(a * b)
	case '/':
		return number(a / b)
	}
	return number(math.Mod(a, b))
}
