package awk

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// ErrUnsupported is the error for a program that is wrong, or needs more than this package has.
var ErrUnsupported = errors.New("unsupported awk program")

var (
	tokenPattern = regexp.MustCompile(`^(?s:"(?:\\.|[^"\\])*"|[A-Za-z_]\w*|[0-9.]+(?:e[-+]?[0-9]+)?|[-+*/%=!<>]=|\+\+|--|&&|\|\||!~|>>|.)`)
	regexPattern = regexp.MustCompile(`^/(?:\\.|[^/\\])*/`)
	reserved     = strings.Fields("BEGIN END if else print printf exit next while for do in function getline delete break continue return ENVIRON")
)

// parser turns the source straight into closures.
type parser struct {
	*Program
	rest   string // from the current token on
	token  string
	depth  int
	failed bool
	// printing is set where > would redirect.
	printing bool
}

// operand is an expression, and how to assign to it if that can be done.
type operand struct {
	get expression
	set func(value)
	re  *text.Regexp
}

// Parse returns a program that is ready to run once Print and Hold are set.
func Parse(source string, meter text.Meter) (*Program, error) {
	meter(1000 + 300*len(source))
	program := &Program{meter: meter, vars: map[string]value{"OFS": literal(" "), "ORS": literal("\n")}}
	p := &parser{Program: program, rest: source}
	p.advance()
	for p.skipSeparators(); p.token != ""; p.skipSeparators() {
		switch {
		case p.take("BEGIN"):
			p.begin = append(p.begin, p.statement())
		case p.take("END"):
			p.end = append(p.end, p.statement())
		case p.token == "{":
			p.rules = append(p.rules, p.statement())
		default:
			condition, body := p.expression().get, p.print(nil)
			if p.token == "{" {
				body = p.statement()
			}
			p.rules = append(p.rules, func() {
				if condition().isTrue() {
					body()
				}
			})
		}
	}
	if p.failed {
		return nil, ErrUnsupported
	}
	return program, nil
}

func (p *parser) advance() {
	p.rest = strings.TrimLeft(p.rest[len(p.token):], " \t")
	p.token = tokenPattern.FindString(p.rest)
}

// fail ends the input, which ends every loop and recursion.
func (p *parser) fail() { p.failed, p.rest, p.token = true, "", "" }

func (p *parser) take(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(token string) {
	if !p.take(token) {
		p.fail()
	}
}

func (p *parser) skipSeparators() {
	for p.token == ";" || p.token == "\n" {
		p.advance()
	}
}

func (p *parser) nested() func() {
	const maxDepth = 100
	if p.depth++; p.depth > maxDepth {
		p.fail()
	}
	return func() { p.depth-- }
}

func (p *parser) atEnd() bool { return strings.Contains(";\n})", p.token) }

func (p *parser) statement() action {
	defer p.nested()()
	p.skipSeparators()
	switch name := p.token; {
	case p.take("{"):
		var body []action
		for p.skipSeparators(); p.token != "}" && p.token != ""; p.skipSeparators() {
			body = append(body, p.statement())
		}
		p.expect("}")
		return func() { p.run(body) }
	case p.take("if"):
		p.expect("(")
		condition := p.expression().get
		p.expect(")")
		then, otherwise := p.statement(), action(func() {})
		if p.skipSeparators(); p.take("else") {
			otherwise = p.statement()
		}
		return func() {
			if condition().isTrue() {
				then()
			} else {
				otherwise()
			}
		}
	case p.take("print"), p.take("printf"):
		p.printing = true
		parenthesised := name == "printf" && p.take("(")
		args := p.list()
		if p.printing = false; parenthesised {
			p.expect(")")
		}
		if !p.atEnd() && p.token != "else" || name == "printf" && len(args) == 0 {
			p.fail()
		}
		if name == "print" {
			return p.print(args)
		}
		return func() { p.Print(p.call("sprintf", evaluate(args)).text) }
	case p.take("next"):
		return func() { p.skipping = true }
	case p.take("exit"):
		args := p.list()
		return func() {
			if p.exited, p.skipping = true, true; len(args) > 0 {
				p.code = int(args[0]().number) & 0xff
			}
		}
	}
	e := p.expression().get
	return func() { e() }
}

func (p *parser) print(args []expression) action {
	return func() {
		if len(args) == 0 {
			p.Print(p.record)
		}
		for i, v := range evaluate(args) {
			if i > 0 {
				p.Print(p.get("OFS").String())
			}
			p.Print(v.String())
		}
		p.Print(p.get("ORS").String())
	}
}

func (p *parser) list() []expression {
	var list []expression
	for more := !p.atEnd(); more; more = p.take(",") {
		list = append(list, p.expression().get)
	}
	return list
}

func evaluate(list []expression) []value {
	values := make([]value, len(list))
	for i, e := range list {
		values[i] = e()
	}
	return values
}

func (p *parser) expression() operand {
	defer p.nested()()
	left := p.binary(0)
	switch op := p.token; {
	case p.take("?"):
		then := p.expression().get
		p.expect(":")
		otherwise := p.expression().get
		return operand{get: func() value {
			if left.get().isTrue() {
				return then()
			}
			return otherwise()
		}}
	case left.set != nil && slices.Contains([]string{"=", "+=", "-=", "*=", "/=", "%="}, op):
		p.advance()
		right := p.expression().get
		return operand{get: func() value {
			v := right()
			if op != "=" {
				v = arithmetic(left.get().number, op[0], v.number)
			}
			left.set(v)
			return v
		}}
	}
	return left
}

// levels are the binary operators, the loosest first. The empty one is concatenation.
var levels = [][]string{{"||"}, {"&&"}, {"~", "!~"}, {"<", "<=", "==", "!=", ">=", ">"}, nil, {"+", "-"}, {"*", "/", "%"}}

func (p *parser) binary(level int) operand {
	if level == len(levels) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for {
		op := p.token
		switch {
		case levels[level] == nil && p.startsOperand():
			op = ""
		case slices.Contains(levels[level], op) && (op != ">" || !p.printing):
			p.advance()
		default:
			return left
		}
		left = operand{get: p.combine(left.get, op, p.binary(level+1))}
	}
}

func isName(token string) bool {
	return token != "" && (token[0] == '_' || token[0]|0x20 >= 'a' && token[0]|0x20 <= 'z') && !slices.Contains(reserved, token)
}

func (p *parser) startsOperand() bool {
	return isName(p.token) || p.token != "" && strings.Contains(`"$(.0123456789`, p.token[:1])
}

func (p *parser) combine(left expression, op string, right operand) expression {
	return func() value {
		a := left()
		p.meter(100 + len(a.text))
		switch op {
		case "||":
			return boolean(a.isTrue() || right.get().isTrue())
		case "&&":
			return boolean(a.isTrue() && right.get().isTrue())
		case "~", "!~":
			return boolean(p.pattern(right).Match(a.String()) == (op == "~"))
		case "":
			b := right.get()
			p.meter(len(b.text))
			return literal(a.String() + b.String())
		case "+", "-", "*", "/", "%":
			return arithmetic(a.number, op[0], right.get().number)
		}
		return boolean(text.Holds(compare(a, right.get()), op))
	}
}

func (p *parser) pattern(o operand) *text.Regexp {
	if o.re != nil {
		return o.re
	}
	return p.regexp(o.get().String())
}

func (p *parser) unary() operand {
	defer p.nested()()
	switch op := p.token; {
	case p.take("!"):
		e := p.unary().get
		return operand{get: func() value { return boolean(!e().isTrue()) }}
	case p.take("-"), p.take("+"):
		e := p.unary().get
		return operand{get: func() value { return arithmetic(0, op[0], e().number) }}
	case p.take("++"), p.take("--"):
		return p.step(p.primary(), op, false)
	}
	o := p.primary()
	if op := p.token; o.set != nil && (p.take("++") || p.take("--")) {
		return p.step(o, op, true)
	}
	return o
}

func (p *parser) step(o operand, op string, post bool) operand {
	if o.set == nil {
		p.fail()
	}
	return operand{get: func() value {
		before := o.get().number
		after := arithmetic(before, op[0], 1)
		if o.set(after); post {
			return number(before)
		}
		return after
	}}
}

func constant(v value) operand { return operand{get: func() value { return v }} }

func (p *parser) fieldOperand(index expression) operand {
	return operand{
		get: func() value { return p.field(index().number) },
		set: func(v value) { p.setField(index().number, v) },
	}
}

func (p *parser) primary() operand {
	defer p.nested()()
	token := p.token
	if source := regexPattern.FindString(p.rest); source != "" {
		p.token = source
		p.advance()
		re := p.regexp(source[1 : len(source)-1])
		return operand{re: re, get: func() value { return boolean(re.Match(p.record)) }}
	}
	if !p.startsOperand() || token == `"` {
		p.fail()
		return constant(value{})
	}
	p.advance()
	switch {
	case token == "$":
		return p.fieldOperand(p.primary().get)
	case token == "(":
		printing := p.printing
		p.printing = false
		e := p.expression().get
		p.printing = printing
		p.expect(")")
		return operand{get: e}
	case token[0] == '"':
		s, _ := text.Unescape(token[1:len(token)-1], text.DollarQuote)
		return constant(literal(s))
	case !isName(token):
		return constant(number(text.LeadingNumber(token)))
	}
	return p.named(token)
}

func (p *parser) named(name string) operand {
	if name == "sub" || name == "gsub" {
		return p.substitution(name == "gsub")
	}
	least, isFunction := functions[name]
	if !isFunction {
		if p.token == "(" {
			p.fail()
		}
		if name == "FNR" {
			name = "NR"
		}
		return operand{get: func() value { return p.get(name) }, set: func(v value) { p.set(name, v) }}
	}
	var args []expression
	if p.take("(") {
		args = p.list()
		p.expect(")")
	}
	if len(args) < least {
		p.fail()
	}
	return operand{get: func() value { return p.call(name, evaluate(args)) }}
}

func (p *parser) substitution(all bool) operand {
	p.expect("(")
	pattern := p.expression()
	p.expect(",")
	with, target := p.expression().get, p.fieldOperand(constant(number(0)).get)
	if p.take(",") {
		target = p.expression()
	}
	if p.expect(")"); target.set == nil {
		p.fail()
	}
	return operand{get: func() value {
		s, replacement, count := target.get().String(), with().String(), 0.0
		edited, changed := p.pattern(pattern).Replace(s, 1, all, func(match []int) string {
			count++
			return text.Substitute(replacement, s, match, p.meter)
		})
		if changed {
			target.set(literal(edited))
		}
		return number(count)
	}}
}
