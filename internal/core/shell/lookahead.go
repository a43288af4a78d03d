package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// lookahead follows a sequel through the text of the script, and runs nothing.
// Wherever the text leaves the way open it takes the healthiest.
type lookahead struct {
	p       *proc
	serving bool
	// sh is the shell of the sequel that is being followed.
	sh *shell
	// declared holds the functions that the script defines on the way.
	declared map[string]*syntax.Stmt
	steps    int
}

const (
	// maxLookahead bounds the steps along one way, and lookaheadWork is the cost of each.
	maxLookahead  = 500
	lookaheadWork = 30
	// beyondWork is how many steps are left after an unknown program: enough to see an exit that follows it.
	beyondWork = 30
	// longSleep is the shortest sleep that is there to keep a container running.
	longSleep = time.Minute
)

// verdict is what a lookahead knows of an exit status.
type verdict uint8

const (
	success verdict = iota
	failure
	// excused is a failure that set -e ignores, such as that of the first half of a && b.
	excused
	undecided
)

func verdictOf(succeeded bool) verdict {
	if succeeded {
		return success
	}
	return failure
}

// foresee returns what comes of s after a command that ends with v.
func (p *proc) foresee(s *sequel, v verdict) outlook {
	l := lookahead{p: p, serving: p.isServing()}
	return l.follow(s, v)
}

// tired counts a step, and reports whether there have been too many.
func (l *lookahead) tired() bool {
	l.p.m.charge(lookaheadWork)
	l.steps++
	return l.steps > maxLookahead
}

func (l *lookahead) follow(s *sequel, v verdict) outlook {
	switch {
	case s == nil && (v == failure || v == excused):
		return outlook{end: fails}
	case s == nil:
		return outlook{end: succeeds}
	case l.tired():
		return outlook{end: succeeds, works: true}
	}
	l.sh = s.sh
	if v == failure && (s.kind == restOfList || s.kind == afterLoopBody) && s.sh.options.has('e') && !s.isTested() {
		return l.follow(s.enclosing(), failure)
	}
	switch s.kind {
	case restOfList:
		return l.list(s.stmts, s.outer, v)
	case afterAndOr, afterIfTest, afterLoopTest:
		return l.branch(s, v)
	case afterLoopBody:
		return l.nextRound(s, v)
	case afterNegation:
		return l.follow(s.outer, [...]verdict{success: excused, failure: success, excused: success, undecided: undecided}[v])
	}
	if s.hidesStatus {
		v = undecided
	} else if v == excused {
		v = failure
	}
	return l.follow(s.outer, v)
}

// then returns s as a sequel that leads on to outer.
func (l *lookahead) then(s sequel, outer *sequel) *sequel {
	s.outer = outer
	s.sh = l.sh
	return &s
}

func (l *lookahead) list(stmts []*syntax.Stmt, next *sequel, v verdict) outlook {
	if len(stmts) == 0 {
		return l.follow(next, v)
	}
	if len(stmts) > 1 {
		next = l.then(sequel{kind: restOfList, stmts: stmts[1:]}, next)
	}
	return l.stmt(stmts[0], next, v)
}

// branch follows the test s, whose condition has ended with v.
func (l *lookahead) branch(s *sequel, v verdict) outlook {
	if v == undecided {
		usual := s.usualReading(true)
		first := l.follow(s, verdictOf(usual))
		if !s.isSettled(first, l.serving) {
			return l.better(first, l.follow(s, verdictOf(!usual)))
		}
		if s.foreseen && !first.works {
			// The loop may be one that counts, with the work inside it.
			first.works = l.follow(s, verdictOf(!usual)).works
		}
		return first
	}
	holds := v == success
	switch c := s.clause.(type) {
	case *syntax.BinaryCmd:
		if holds == (c.Op == syntax.AndStmt) {
			return l.stmt(c.Y, s.outer, v)
		}
		if !holds {
			v = excused
		}
		return l.follow(s.outer, v)
	case *syntax.IfClause:
		if holds {
			return l.list(c.Then, s.outer, v)
		}
		if c.Else != nil {
			return l.compound(c.Else, s.outer, v)
		}
	case *syntax.WhileClause:
		if holds != c.Until {
			// The loop is not followed to its end, since that is the other reading of this test.
			return l.list(c.Do, l.then(sequel{kind: afterLoopBody, clause: c, foreseen: s.foreseen, repeats: true}, s.outer), v)
		}
	}
	return l.follow(s.outer, success)
}

func (l *lookahead) better(first, second outlook) outlook {
	a, b := first.health(l.serving), second.health(l.serving)
	if b > a || b == a && second.works && !first.works {
		return second
	}
	return first
}

// nextRound follows the end of a loop's body.
func (l *lookahead) nextRound(s *sequel, v verdict) outlook {
	loop, isWhile := s.clause.(*syntax.WhileClause)
	if !isWhile {
		return l.follow(s.outer, v)
	}
	again := outlook{end: spins}
	if s.foreseen {
		again.end = stays
	} else if l.sleepsIn(loop) {
		again.end = loops
	}
	if s.repeats || isEndless(loop) {
		return again
	}
	return l.better(l.follow(s.outer, v), again)
}

func isEndless(loop *syntax.WhileClause) bool {
	if len(loop.Cond) != 1 || loop.Cond[0].Negated {
		return false
	}
	call, ok := loop.Cond[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || len(call.Args) > 3 {
		return false
	}
	argv := wordsOf(call)
	if loop.Until {
		return argv[0] == "false"
	}
	return !anyUnknown(argv) && alwaysTrue(argv)
}

func (l *lookahead) sleepsIn(loop *syntax.WhileClause) bool {
	visited := 0
	for n := range syntax.Preorder(loop) {
		l.p.m.charge(lookaheadWork)
		visited++
		call, isCall := n.(*syntax.CallExpr)
		if visited > maxLookahead || isCall && len(call.Args) > 0 && path.Base(call.Args[0].Lit()) == "sleep" {
			return true
		}
	}
	return false
}

// stmt follows s, and then next. v is the status before it.
func (l *lookahead) stmt(s *syntax.Stmt, next *sequel, v verdict) outlook {
	if l.tired() {
		return outlook{end: succeeds, works: true}
	}
	if s.Negated {
		next = l.then(sequel{kind: afterNegation}, next)
	}
	var o outlook
	if s.Background {
		aside := l.aside(s.Cmd)
		o = l.follow(next, success)
		o.works = o.works || aside.works
	} else {
		o = l.compound(s.Cmd, next, v)
	}
	o.waits = o.waits || l.p.duty == inBackground && slices.ContainsFunc(s.Redirs, makesFile)
	return o
}

// aside follows a command that runs in a process of its own, to the end of that process.
func (l *lookahead) aside(cmd syntax.Command) outlook {
	sh := l.sh
	o := l.compound(cmd, nil, undecided)
	l.sh = sh
	return o
}

func makesFile(r *syntax.Redirect) bool {
	return (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) && !strings.HasPrefix(r.Word.Lit(), "/dev/")
}

func (l *lookahead) compound(cmd syntax.Command, next *sequel, v verdict) outlook {
	switch c := cmd.(type) {
	case *syntax.CallExpr:
		return l.call(c, next, v)
	case *syntax.Block:
		return l.list(c.Stmts, next, v)
	case *syntax.Subshell:
		return l.list(c.Stmts, l.then(sequel{kind: afterProcess}, next), v)
	case *syntax.BinaryCmd:
		if !canFail(c) {
			return l.stmt(c.X, l.then(sequel{kind: afterAndOr, clause: c}, next), v)
		}
		last := l.then(sequel{kind: restOfList, stmts: []*syntax.Stmt{c.Y}}, l.then(sequel{kind: afterProcess}, next))
		return l.stmt(c.X, l.then(sequel{kind: afterProcess, hidesStatus: true}, last), v)
	case *syntax.IfClause:
		if len(c.Cond) == 0 {
			return l.list(c.Then, next, v)
		}
		return l.list(c.Cond, l.then(sequel{kind: afterIfTest, clause: c}, next), v)
	case *syntax.WhileClause:
		return l.list(c.Cond, l.then(sequel{kind: afterLoopTest, clause: c, foreseen: true}, next), v)
	case *syntax.ForClause:
		return l.list(c.Do, l.then(sequel{kind: afterLoopBody}, next), v)
	case *syntax.CaseClause:
		return l.cases(c, next)
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return l.stmt(c.Stmt, next, v)
		}
	case *syntax.FuncDecl:
		if l.declared == nil {
			l.declared = map[string]*syntax.Stmt{}
		}
		if c.Name != nil {
			l.declared[c.Name.Value] = c.Body
		}
	}
	return l.follow(next, undecided)
}

func (l *lookahead) cases(c *syntax.CaseClause, next *sequel) outlook {
	sh := l.sh
	best := outlook{end: fails}
	for _, choice := range choicesOf(c) {
		l.sh = sh
		best = l.better(best, l.list(caseBody(c, choice), next, success))
		if l.steps > maxLookahead {
			break
		}
	}
	return best
}

// wordsOf returns the words of a command. Those that are not constant are unknownText.
func wordsOf(c *syntax.CallExpr) []string {
	argv := make([]string, len(c.Args))
	for i, w := range c.Args {
		argv[i] = constantOrUnknown(w)
	}
	return argv
}

func (l *lookahead) call(c *syntax.CallExpr, next *sequel, v verdict) outlook {
	const mostWords = 8
	if len(c.Args) == 0 {
		o := l.follow(next, undecided)
		o.works = o.works || slices.ContainsFunc(c.Assigns, l.substitutesWork)
		return o
	}
	first := &syntax.CallExpr{Args: c.Args[:min(len(c.Args), mostWords)]}
	l.p.m.charge(lookaheadWork * len(first.Args))
	argv := wordsOf(first)
	if body := cmp.Or(l.declared[argv[0]], l.sh.funcs[argv[0]]); body != nil {
		return l.stmt(body, l.then(sequel{kind: afterFunction}, next), v)
	}
	if holds, known := comparesStatus(first, v); known {
		return l.follow(next, verdictOf(holds))
	}
	switch argv[0] {
	case "exit", "return":
		return l.leave(argv, c, next, v)
	case "break", "continue":
		return l.jump(argv, next)
	case "exec":
		if len(argv) > 1 {
			return l.program(argv[1:], next.enclosing())
		}
	}
	return l.program(argv, next)
}

// substitutesWork reports whether an assignment takes the output of an unknown program.
func (l *lookahead) substitutesWork(a *syntax.Assign) bool {
	if a.Value == nil || len(a.Value.Parts) != 1 {
		return false
	}
	part := a.Value.Parts[0]
	if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
		part = quoted.Parts[0]
	}
	substitution, ok := part.(*syntax.CmdSubst)
	return ok && l.aside(&syntax.Block{Stmts: substitution.Stmts}).works
}

// comparesStatus judges a test such as [ $? -ne 0 ] after a command that has ended with v.
func comparesStatus(c *syntax.CallExpr, v verdict) (holds, known bool) {
	if v == undecided || len(c.Args) != 5 || c.Args[0].Lit() != "[" || !isLastStatus(c.Args[1]) || constantOrUnknown(c.Args[3]) != "0" {
		return false, false
	}
	switch c.Args[2].Lit() {
	case "-eq", "=", "==":
		return v == success, true
	case "-ne", "!=", "-gt":
		return v != success, true
	}
	return false, false
}

func isLastStatus(w *syntax.Word) bool {
	text, _ := constant(w, func(name string) (string, bool) { return "$" + name, true })
	return text == "$?"
}

// leave follows exit and return.
func (l *lookahead) leave(argv []string, c *syntax.CallExpr, next *sequel, v verdict) outlook {
	switch {
	case len(argv) == 1 || isLastStatus(c.Args[1]):
	case isUnknown(argv[1]):
		v = undecided
	default:
		v = verdictOf(argv[1] == "0")
	}
	if argv[0] == "return" {
		return l.follow(next.enclosing(afterFunction), v)
	}
	o := l.follow(next.enclosing(), v)
	o.exits = true
	return o
}

// jump follows break and continue.
func (l *lookahead) jump(argv []string, next *sequel) outlook {
	levels := 1
	if len(argv) > 1 {
		levels, _ = strconv.Atoi(argv[1])
	}
	var loop *sequel
	for s := next; levels > 0; levels-- {
		s = s.enclosing(afterLoopBody, afterLoopTest)
		if s == nil || s.kind == afterProcess {
			break
		}
		loop = s
		s = s.outer
	}
	switch {
	case loop == nil:
		return l.follow(next, success)
	case argv[0] == "break":
		return l.follow(loop.outer, success)
	}
	return l.nextRound(loop, success)
}

// opaque are the commands that run, or wait for, something that the text does not show.
var opaque = setOf(". source eval wait sh ash bash dash")

// program follows a built-in or a program.
func (l *lookahead) program(argv []string, next *sequel) outlook {
	image := l.p.m.image
	name := path.Base(argv[0])
	t := cmp.Or(builtin(argv[0]), image.program(argv[0]))
	var own outlook
	v := undecided
	switch {
	case t == nil:
		own.works = image == otherImage || name != argv[0] || isUnknown(name)
	case t == &unknownTool, opaque[name]:
		own.works = true
	case t == &pauseTool, t == &agnhostTool:
		own.waits = true
	case name == "true", name == ":", name == "echo", !anyUnknown(argv) && alwaysTrue(argv):
		v = success
	case name == "false":
		v = failure
	case name == "touch":
		own.waits = l.p.duty == inBackground
	case name == "sleep":
		d, bad := sleepTime(argv[1:])
		if d == simtime.Forever {
			return outlook{end: stays}
		}
		own.waits = bad != "" || d >= longSleep
		v = success
	case name == "tail" && mayLast(name, argv[1:]):
		return outlook{end: stays}
	case t.wraps != nil:
		_, args, bad := t.parse(argv[1:])
		if bad == "" && len(args) > 0 && len(t.wraps(args)) > 0 {
			return l.program(t.wraps(args), next)
		}
		own.works = bad != ""
	case mayLast(name, argv[1:]):
		_, _, bad := t.parse(argv[1:])
		own.works = bad != ""
		own.waits = true
	}
	if own.works {
		l.steps = max(l.steps, maxLookahead-beyondWork)
	}
	o := l.follow(next, v)
	o.works = o.works || own.works
	o.waits = o.waits || own.waits
	return o
}
