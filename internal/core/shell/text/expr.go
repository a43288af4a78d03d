package text

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// exprLevels are expr's operators, the loosest first.
var exprLevels = [][]string{{"|"}, {"&"}, {"<", "<=", "=", "==", "!=", ">=", ">"}, {"+", "-"}, {"*", "/", "%"}, {":"}}

var errSyntax = errors.New("syntax error")

type exprParser struct {
	args  []string
	meter Meter
	err   error
}

// Expr evaluates the arguments of expr(1).
func Expr(args []string, meter Meter) (string, error) {
	const maxArgs = 1000
	if len(args) > maxArgs {
		return "", errSyntax
	}
	meter(200 * len(args))
	p := exprParser{args: args, meter: meter}
	value := p.level(0)
	if len(p.args) > 0 {
		p.fail(errSyntax)
	}
	return value, p.err
}

func (p *exprParser) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *exprParser) next() string {
	if len(p.args) == 0 {
		p.fail(errSyntax)
		return ""
	}
	arg := p.args[0]
	p.args = p.args[1:]
	return arg
}

func (p *exprParser) level(n int) string {
	if n == len(exprLevels) {
		return p.operand()
	}
	value := p.level(n + 1)
	for len(p.args) > 0 && slices.Contains(exprLevels[n], p.args[0]) {
		op := p.next()
		value = p.apply(value, op, p.level(n+1))
	}
	return value
}

func (p *exprParser) operand() string {
	arg := p.next()
	if len(p.args) == 0 {
		return arg
	}
	switch arg {
	case "(":
		value := p.level(0)
		if p.next() != ")" {
			p.fail(errSyntax)
		}
		return value
	case "length":
		return strconv.Itoa(len(p.operand()))
	case "match":
		return p.apply(p.operand(), ":", p.operand())
	case "index":
		s, chars := p.operand(), p.operand()
		p.meter(len(s) * (1 + len(chars)/16))
		return strconv.Itoa(strings.IndexAny(s, chars) + 1)
	case "substr":
		s, from, n := p.operand(), p.number(p.operand()), p.number(p.operand())
		if from < 1 || from > int64(len(s)) || n < 1 {
			return ""
		}
		s = s[from-1:]
		return s[:min(n, int64(len(s)))]
	}
	return arg
}

func (p *exprParser) number(s string) int64 {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		p.fail(errors.New("non-numeric argument"))
	}
	return n
}

func isNull(s string) bool { return s == "" || s == "0" }

func (p *exprParser) apply(a, op, b string) string {
	switch op {
	case "|":
		if isNull(a) {
			return b
		}
		return a
	case "&":
		if isNull(a) || isNull(b) {
			return "0"
		}
		return a
	case ":":
		return p.match(a, b)
	case "+", "-", "*", "/", "%":
		return strconv.FormatInt(p.arithmetic(p.number(a), op, p.number(b)), 10)
	}
	order := strings.Compare(a, b)
	x, errA := strconv.ParseInt(a, 10, 64)
	y, errB := strconv.ParseInt(b, 10, 64)
	if errA == nil && errB == nil {
		order = cmp.Compare(x, y)
	}
	if Holds(order, op) {
		return "1"
	}
	return "0"
}

// Holds reports whether an operator like <= accepts the result of a comparison.
func Holds(order int, op string) bool {
	if op == "!=" {
		return order != 0
	}
	return strings.Contains(op, "<=>"[order+1:order+2])
}

func (p *exprParser) arithmetic(a int64, op string, b int64) int64 {
	switch {
	case op == "+":
		return a + b
	case op == "-":
		return a - b
	case op == "*":
		return a * b
	case b == 0:
		p.fail(errors.New("division by zero"))
		return 0
	case op == "/":
		return a / b
	}
	return a % b
}

func (p *exprParser) match(s, pattern string) string {
	re, err := CompilePOSIX("^"+strings.TrimPrefix(pattern, "^"), Basic, p.meter)
	if err != nil {
		p.fail(err)
		return ""
	}
	switch at := re.Find(s); {
	case re.re.NumSubexp() > 0 && (at == nil || at[2] < 0):
		return ""
	case at == nil:
		return "0"
	case len(at) > 2:
		return s[at[2]:at[3]]
	default:
		return strconv.Itoa(at[1])
	}
}
