package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// condition is one evaluation of test or [[ ]].
type condition struct {
	*proc
	args  []string
	err   error
	depth int
	doubt bool
}

var (
	unaryTests  = setOf("-b -c -d -e -f -g -h -k -L -n -p -r -s -S -t -u -w -x -z")
	fileTests   = setOf("-d -e -f -r -s -x")
	binaryTests = setOf("= == != < > -eq -ne -lt -le -gt -ge -nt -ot -ef")
	numberTests = map[string]string{"-eq": "==", "-ne": "!=", "-lt": "<", "-le": "<=", "-gt": ">", "-ge": ">="}
)

func runTest(c *call) {
	var names []string
	for i, arg := range c.args {
		if i > 0 && fileTests[c.args[i-1]] {
			names = append(names, arg)
		}
	}
	c.withFiles(names, false, c.test)
}

func (c *call) test() {
	args := c.args
	if closing := strings.Repeat("]", strings.Count(c.command, "[")); closing != "" {
		if len(args) == 0 || args[len(args)-1] != closing {
			c.complain("missing %s", closing)
			c.done(2)
			return
		}
		args = args[:len(args)-1]
	}
	t := condition{proc: c.proc, args: args}
	holds := len(args) > 0 && t.or()
	if len(t.args) > 0 && t.err == nil {
		t.err = fmt.Errorf("%s: unknown operand", t.args[0])
	}
	if c.doubt = t.doubt || t.err != nil && anyUnknown(args); t.err != nil && !c.doubt {
		c.complain("%v", t.err)
		c.done(2)
		return
	}
	c.done(int(truth(!holds && t.err == nil)))
}

func (t *condition) take(word string) bool {
	if len(t.args) == 0 || t.args[0] != word {
		return false
	}
	t.args = t.args[1:]
	return true
}

func (t *condition) or() bool {
	holds := t.and()
	for t.take("-o") {
		holds = t.and() || holds
	}
	return holds
}

func (t *condition) and() bool {
	holds := t.primary()
	for t.take("-a") {
		holds = t.primary() && holds
	}
	return holds
}

func (t *condition) primary() bool {
	args := t.args
	t.depth++
	defer func() { t.depth-- }()
	switch {
	case len(args) == 0 || t.depth > maxDepth:
		t.err, t.args = errors.New("argument expected"), nil
		return false
	case len(args) >= 3 && binaryTests[args[1]]:
		t.args = args[3:]
		return t.binary(args[0], args[1], args[2])
	case len(args) >= 2 && t.take("!"):
		return !t.primary()
	case len(args) >= 2 && t.take("("):
		holds := t.or()
		if !t.take(")") {
			t.err = errors.New("closing paren expected")
		}
		return holds
	case len(args) >= 2 && unaryTests[args[0]]:
		t.args = args[2:]
		return t.unary(args[0], args[1])
	}
	t.args = args[1:]
	return t.unary("-n", args[0])
}

func (t *condition) unary(op, arg string) bool {
	switch op {
	case "-n", "-z":
		t.doubt = t.doubt || arg != "" && withoutUnknown(arg) == ""
		return (arg == "") == (op == "-z")
	case "-t":
		return t.isTerminal(arg)
	}
	pl := t.stat(arg, op != "-L" && op != "-h")
	n := pl.node
	if n == nil {
		return false
	}
	if n.assumed {
		t.doubt = true
		t.assumedFile = true
		t.m.assumesHistory = t.m.assumesHistory || pl.mount != nil
		return true
	}
	switch op {
	case "-e", "-a":
		return true
	case "-f":
		return n.mode.IsRegular()
	case "-d":
		return n.isDir()
	case "-L", "-h":
		return n.isLink()
	case "-c":
		return n.mode&fs.ModeCharDevice != 0
	case "-g":
		return n.mode&fs.ModeSetgid != 0
	case "-k":
		return n.mode&fs.ModeSticky != 0
	case "-s":
		t.doubt = t.doubt || n.size() == 0 && t.m.mayHaveChanged(n)
		return n.size() > 0 || n.isDir()
	case "-r":
		return t.m.permits(n, mayRead)
	case "-w":
		return t.m.permits(n, mayWrite)
	case "-x":
		return t.m.permits(n, mayExecute)
	}
	return false
}

func (t *condition) binary(a, op, b string) bool {
	t.m.charge(50 + len(a)/4)
	if isUnknown(a) || isUnknown(b) { // take it to be what the script hopes for
		t.doubt = true
		return op != "!=" && op != "-ne" && op != "-lt" && op != "<"
	}
	switch op {
	case "=", "==", "!=", "<", ">":
		return text.Holds(strings.Compare(a, b), op)
	case "-nt", "-ot", "-ef":
		x, y := t.stat(a, true).node, t.stat(b, true).node
		if x == nil || y == nil {
			return false
		}
		t.doubt = t.doubt || x.assumed || y.assumed || t.m.mayHaveChanged(x) || t.m.mayHaveChanged(y)
		return op == "-ef" && x == y || op == "-nt" && x.modTime > y.modTime || op == "-ot" && x.modTime < y.modTime
	}
	// Any other operator of [[ ]] is taken for -ge.
	return text.Holds(cmp.Compare(t.number(a), t.number(b)), cmp.Or(numberTests[op], ">="))
}

func (t *condition) number(s string) int64 {
	n, err := strconv.ParseInt(strings.TrimSpace(s), 10, 64)
	switch {
	case err == nil || t.err != nil:
	case s == "":
		t.err = errors.New("bad number")
	default:
		t.err = fmt.Errorf("%s: bad number", s)
	}
	return n
}

func (p *proc) testClause(c *syntax.TestClause, k func()) {
	var t condition
	var holds bool
	p.expand(func(x *expander) {
		t = condition{proc: p}
		holds = t.clause(x, c.X)
	}, func(x *expander) {
		p.status = int(truth(!holds))
		p.unsure = t.doubt || x.guess || x.unsetHere
		if t.err != nil {
			p.complain("%v", t.err)
			p.status = 2
		}
		k()
	})
}

func (t *condition) clause(x *expander, e syntax.TestExpr) bool {
	t.m.charge(100)
	word := func(e syntax.TestExpr) *syntax.Word {
		w, _ := e.(*syntax.Word)
		return w
	}
	switch e := e.(type) {
	case *syntax.ParenTest:
		return t.clause(x, e.X)
	case *syntax.UnaryTest:
		if e.Op == syntax.TsNot {
			return !t.clause(x, e.X)
		}
		op, arg := e.Op.String(), x.word(word(e.X))
		if fileTests[op] {
			x.look(arg, true)
		}
		return t.unary(op, arg)
	case *syntax.BinaryTest:
		switch e.Op {
		case syntax.AndTest:
			return t.clause(x, e.X) && t.clause(x, e.Y)
		case syntax.OrTest:
			return t.clause(x, e.X) || t.clause(x, e.Y)
		}
		a, op := x.word(word(e.X)), e.Op.String()
		switch {
		case isUnknown(a):
		case op == "=~":
			re, err := text.CompilePOSIX(x.join(word(e.Y), unquoted, text.Quote), text.Extended, t.m.charge)
			t.err = cmp.Or(t.err, err)
			return err == nil && re.Match(a)
		case op == "=" || op == "==" || op == "!=":
			if pat := x.pattern(word(e.Y)); !isUnknown(pat) {
				return t.m.matcher(pat)(a) == (op != "!=")
			}
		}
		return t.binary(a, op, x.word(word(e.Y)))
	}
	return t.unary("-n", x.word(word(e)))
}
