package shell

import (
	"cmp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// calculation is one evaluation of an arithmetic expression.
type calculation struct {
	*expander
	unknown bool
	depth   int
}

// arithmetic evaluates e, and reports whether all its operands were known.
func (x *expander) arithmetic(e syntax.ArithmExpr) (int64, bool) {
	c := calculation{expander: x}
	n := c.eval(e)
	return n, !c.unknown
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (c *calculation) eval(e syntax.ArithmExpr) int64 {
	c.m.charge(200)
	if c.stopped() {
		return 0
	}
	switch e := e.(type) {
	case *syntax.Word:
		return c.operand(c.word(e))
	case *syntax.ParenArithm:
		return c.eval(e.X)
	case *syntax.UnaryArithm:
		return c.unary(e)
	case *syntax.BinaryArithm:
		return c.binary(e)
	}
	return 0
}

// operand evaluates a number, a variable's name, or an expression held in a variable.
func (c *calculation) operand(s string) int64 {
	s = strings.TrimSpace(s)
	if s == "" || c.stopped() {
		return 0
	}
	if isUnknown(s) {
		c.unknown = true
		return 0
	}
	name := syntax.ValidName(s)
	if !name {
		if n, err := strconv.ParseInt(s, 0, 64); err == nil {
			return n
		}
		if base, digits, ok := strings.Cut(s, "#"); ok {
			b, _ := strconv.Atoi(base)
			if n, err := strconv.ParseInt(digits, b, 64); err == nil {
				return n
			}
		}
	}
	if c.depth++; c.depth > 16 {
		c.failf("expression recursion loop detected")
	}
	defer func() { c.depth-- }()
	if name {
		value, _ := c.parameter(s)
		c.m.charge(len(value))
		return c.operand(value)
	}
	c.m.charge(4000 + 100*len(s))
	if !strings.ContainsAny(s, "$`") {
		e, err := syntax.NewParser().Arithmetic(shallowReader{strings.NewReader(s)})
		if _, isWord := e.(*syntax.Word); err == nil && e != nil && !isWord {
			return c.eval(e)
		}
	}
	c.failf("arithmetic syntax error")
	return 0
}

func (c *calculation) store(target syntax.ArithmExpr, n int64) int64 {
	w, ok := target.(*syntax.Word)
	switch {
	case !ok || !syntax.ValidName(w.Lit()):
		c.unknown = true
	case c.unknown:
		c.set(w.Lit(), unknownText)
	default:
		c.set(w.Lit(), strconv.FormatInt(n, 10))
	}
	return n
}

func (c *calculation) unary(e *syntax.UnaryArithm) int64 {
	n := c.eval(e.X)
	switch e.Op {
	case syntax.Not:
		return truth(n == 0)
	case syntax.BitNegation:
		return ^n
	case syntax.Minus:
		return -n
	case syntax.Inc, syntax.Dec:
		changed := c.store(e.X, n+2*truth(e.Op == syntax.Inc)-1)
		if !e.Post {
			return changed
		}
	}
	return n
}

var compoundAssignments = map[syntax.BinAritOperator]syntax.BinAritOperator{
	syntax.AddAssgn: syntax.Add, syntax.SubAssgn: syntax.Sub, syntax.MulAssgn: syntax.Mul, syntax.QuoAssgn: syntax.Quo,
	syntax.RemAssgn: syntax.Rem, syntax.AndAssgn: syntax.And, syntax.OrAssgn: syntax.Or, syntax.XorAssgn: syntax.Xor,
	syntax.ShlAssgn: syntax.Shl, syntax.ShrAssgn: syntax.Shr,
}

func (c *calculation) binary(e *syntax.BinaryArithm) int64 {
	if e.Op == syntax.Assgn {
		return c.store(e.X, c.eval(e.Y))
	}
	a := c.eval(e.X)
	switch e.Op {
	case syntax.AndArit:
		return truth(a != 0 && c.eval(e.Y) != 0)
	case syntax.OrArit:
		return truth(a != 0 || c.eval(e.Y) != 0)
	case syntax.TernQuest:
		arms, ok := e.Y.(*syntax.BinaryArithm)
		if !ok {
			return 0
		}
		if a != 0 {
			return c.eval(arms.X)
		}
		return c.eval(arms.Y)
	}
	if op, ok := compoundAssignments[e.Op]; ok {
		return c.store(e.X, c.apply(op, a, c.eval(e.Y)))
	}
	return c.apply(e.Op, a, c.eval(e.Y))
}

func (c *calculation) apply(op syntax.BinAritOperator, a, b int64) int64 {
	switch op {
	case syntax.Add:
		return a + b
	case syntax.Sub:
		return a - b
	case syntax.Mul:
		return a * b
	case syntax.Quo, syntax.Rem:
		if b == 0 {
			if !c.unknown {
				c.failf("divide by zero")
			}
			return 0
		}
		if op == syntax.Quo {
			return a / b
		}
		return a % b
	case syntax.Pow:
		if b < 0 {
			c.failf("exponent less than 0")
		}
		n := int64(1)
		for ; b > 0; a, b = a*a, b>>1 {
			if b&1 == 1 {
				n *= a
			}
		}
		return n
	case syntax.Eql, syntax.Neq, syntax.Lss, syntax.Leq, syntax.Gtr, syntax.Geq:
		return truth(text.Holds(cmp.Compare(a, b), op.String()))
	case syntax.And:
		return a & b
	case syntax.Or:
		return a | b
	case syntax.Xor:
		return a ^ b
	case syntax.Shl:
		return a << (b & 63)
	case syntax.Shr:
		return a >> (b & 63)
	}
	return b // the comma
}
