package shell

import (
	"maps"
	"math/bits"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// shell is the state of a process that interprets a script.
type shell struct {
	name    string
	args    []string
	funcs   map[string]*syntax.Stmt // copied on write
	traps   map[Signal]string
	jobs    []*proc
	locals  *[]func() // what the running function restores
	started simtime.Time
	// nestedAt is when depth last rose from 0.
	nestedAt simtime.Time
	// pid is $$, and lastJob is $!.
	pid, lastJob int
	// leaving is how the commands are being unwound, and levels through how many loops.
	leaving              jump
	levels, loops, depth int
	// trapStatus is $? from before the running trap, or -1.
	trapStatus int
	// interactive is set if a person types its commands.
	interactive *conversation
	// guesses names the variables whose values are only the likeliest.
	guesses []string
	// guessedClauses counts the running clauses whose branch we have chosen.
	guessedClauses int
	options        optionSet
	bash           bool
}

type jump uint8

const (
	noJump jump = iota
	breaking
	continuing
	returning
)

// position says where a command stands.
type position uint8

const (
	// tested commands do not trigger set -e.
	tested position = 1 << iota
	// final is the last command of the script.
	final
	// replacing commands may take over the shell's process.
	replacing

	tail = final | replacing
)

func (p *proc) setStatus(code int) { p.status, p.unsure = code, false }

// fatal reports an error that ends a shell, or only the command line of an interactive one.
func (p *proc) fatal(format string, args ...any) {
	if p.complain(format, args...); p.sh != nil && p.sh.interactive != nil {
		panic(mistake{p.sh.interactive})
	}
	p.setStatus(2)
	p.exit()
}

// exit ends the process with its current status, after the EXIT trap.
func (p *proc) exit() {
	if p.payWork() {
		return
	}
	if p.sh == nil || p.sh.traps[sigEXIT] == "" {
		p.die(p.status)
		return
	}
	action := p.sh.traps[sigEXIT]
	delete(p.sh.traps, sigEXIT)
	for len(p.saved) > 0 {
		p.restoreFDs()
	}
	p.runTrap(action, p.exit)
}

func (p *proc) runTrap(action string, k func()) {
	sh := p.sh
	status, unsure, outer, leaving := p.status, p.unsure, sh.trapStatus, sh.leaving
	sh.trapStatus, sh.leaving, p.idle = status, noJump, nil
	p.evalText(action, 0, func() {
		sh.trapStatus = outer
		if sh.leaving == noJump {
			p.status, p.unsure, sh.leaving = status, unsure, leaving
		}
		k()
	})
}

// runTraps runs the traps of pending signals, which wait for a command to end.
func (p *proc) runTraps(k func()) {
	if p.dead {
		return
	}
	if p.pending == 0 {
		p.then(k)
		return
	}
	sig := Signal(bits.TrailingZeros32(uint32(p.pending)))
	p.pending &^= 1 << sig
	p.runTrap(p.sh.traps[sig], func() { p.runTraps(k) })
}

// nest counts a level of recursion until k. At the limit the shell crashes, as ash does at a far higher one.
func (p *proc) nest(memory int, k func()) (func(), bool) {
	// A script that retries by calling itself after a sleep is a long way from ash's limit.
	const headlong = 10 * time.Second
	sh := p.sh
	sh.depth++
	if sh.depth == 1 {
		sh.nestedAt = p.m.now
	}
	if sh.depth > maxDepth {
		if p.m.now.Sub(sh.nestedAt) > headlong {
			panic(beyondLimits{})
		}
		p.kill(sigSEGV)
		return nil, false
	}
	return p.holding(memory, func() {
		sh.depth--
		k()
	}), true
}

// evalText runs source in the current shell.
func (p *proc) evalText(source string, pos position, k func()) {
	s, memory := p.parse(source)
	k, ok := p.nest(memory, k)
	switch {
	case !ok:
	case s.tooLarge:
		p.external([]string{unknownText}, nil, pos, k)
	case s.err != "":
		p.stmts(s.stmts, pos&tested, func() { p.fatal("syntax error: %s", s.err) })
	case s.moreLines && !p.sh.bash:
		p.stmts(s.stmts, pos&^replacing, k)
	default:
		p.stmts(s.stmts, pos, k)
	}
}

func (p *proc) stmts(list []*syntax.Stmt, pos position, k func()) {
	switch len(list) {
	case 0:
		p.setStatus(0)
		p.then(k)
	case 1:
		p.stmt(list[0], pos, k)
	default:
		p.stmt(list[0], pos&tested, p.before(sequel{kind: restOfList, stmts: list[1:]}, func() {
			if p.sh.leaving != noJump {
				k()
				return
			}
			p.stmts(list[1:], pos, k)
		}))
	}
}

// frameMemory is about what the continuations of one statement hold.
const frameMemory = 256

func (p *proc) stmt(s *syntax.Stmt, pos position, k func()) {
	p.hold(frameMemory)
	p.assumedFile = false
	p.runTraps(func() {
		after := func() {
			p.hold(-frameMemory)
			p.runTraps(k)
		}
		switch {
		case p.sh.leaving != noJump:
			after()
		case s.Background:
			p.background(s, after)
		default:
			p.foreground(s, pos, after)
		}
	})
}

func (p *proc) foreground(s *syntax.Stmt, pos position, k func()) {
	if s.Negated {
		p.command(s, tested, p.before(sequel{kind: afterNegation}, func() {
			if p.sh.leaving == noJump {
				p.status = int(truth(p.status == 0))
			}
			k()
		}))
		return
	}
	if pos&tested != 0 || !canFail(s.Cmd) {
		p.command(s, pos, k)
		return
	}
	p.command(s, pos, func() {
		if p.status == 0 || p.unsure || p.sh.leaving != noJump {
			k()
			return
		}
		// A trap comes first, so that it can choose the exit code after an interrupted wait.
		p.runTraps(func() { p.failed(k) })
	})
}

// failed applies the ERR trap and set -e.
func (p *proc) failed(k func()) {
	if p.sh.options.has('e') {
		k = p.exit
	}
	if action := p.sh.traps[sigERR]; action != "" && p.sh.trapStatus < 0 {
		p.runTrap(action, k)
		return
	}
	k()
}

// canFail reports whether set -e looks at the command itself, and not only at those inside it.
func canFail(c syntax.Command) bool {
	switch c := c.(type) {
	case *syntax.BinaryCmd:
		return c.Op == syntax.Pipe || c.Op == syntax.PipeAll
	case *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause:
		return false
	}
	return true
}

func (p *proc) command(s *syntax.Stmt, pos position, k func()) {
	switch c := s.Cmd.(type) {
	case nil:
		p.simple(&syntax.CallExpr{}, s.Redirs, pos, k)
	case *syntax.CallExpr:
		p.simple(c, s.Redirs, pos, k)
	default:
		if len(s.Redirs) > 0 {
			pos &^= replacing
		}
		p.redirected(s.Redirs, func(k func()) { p.compound(c, pos, k) }, k, k)
	}
}

func (p *proc) compound(cmd syntax.Command, pos position, k func()) {
	switch c := cmd.(type) {
	case *syntax.Block:
		p.stmts(c.Stmts, pos, k)
	case *syntax.Subshell:
		if pos&replacing != 0 && len(p.sh.traps) == 0 {
			p.sh.jobs = nil
			p.stmts(c.Stmts, pos, p.exit)
		} else if child := p.subshell(c.Stmts, pos|tail); child != nil {
			p.join(child, k)
		}
	case *syntax.BinaryCmd:
		if canFail(c) {
			p.pipeline(c, pos, k)
			return
		}
		p.andOr(c, pos, k)
	case *syntax.IfClause:
		p.ifClause(c, pos, k)
	case *syntax.WhileClause:
		p.whileClause(c, pos, k)
	case *syntax.ForClause:
		p.forClause(c, pos, k)
	case *syntax.CaseClause:
		p.caseClause(c, pos, k)
	case *syntax.FuncDecl:
		if c.Name != nil {
			p.define(c.Name.Value, c.Body)
		}
		p.setStatus(0)
		k()
	case *syntax.DeclClause:
		p.declaration(c, pos, k)
	case *syntax.TestClause:
		p.testClause(c, k)
	case *syntax.ArithmCmd:
		p.calculate([]syntax.ArithmExpr{c.X}, k)
	case *syntax.LetClause:
		p.calculate(c.Exprs, k)
	case *syntax.TimeClause:
		if c.Stmt == nil {
			k()
			return
		}
		p.stmt(c.Stmt, pos&^replacing, k)
	default:
		p.status, p.unsure = 0, true
		k()
	}
}

// define sets a function, or with a nil body removes it.
func (p *proc) define(name string, body *syntax.Stmt) {
	p.m.charge(200 + 60*len(p.sh.funcs))
	funcs := map[string]*syntax.Stmt{}
	maps.Copy(funcs, p.sh.funcs)
	size := func(s *syntax.Stmt) int {
		if s == nil {
			return 0
		}
		return 1024 + 20*max(0, int(s.End().Offset())-int(s.Pos().Offset()))
	}
	p.hold(max(size(body)-size(funcs[name]), -p.held))
	if funcs[name] = body; body == nil {
		delete(funcs, name)
	}
	p.sh.funcs = funcs
}

func (p *proc) calculate(exprs []syntax.ArithmExpr, k func()) {
	var n int64
	var known bool
	p.expand(func(x *expander) {
		for _, e := range exprs {
			n, known = x.arithmetic(e)
		}
	}, func(x *expander) {
		p.status = int(truth(n == 0 && known))
		p.unsure = !known || x.guess
		k()
	})
}
