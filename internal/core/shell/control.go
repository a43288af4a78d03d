package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// skip is the branch that has nothing to do.
func skip(k func()) { k() }

func (p *proc) andOr(c *syntax.BinaryCmd, pos position, k func()) {
	test := sequel{kind: afterAndOr, clause: c}
	second := func(k func()) { p.stmt(c.Y, pos, k) }
	if c.Op == syntax.AndStmt {
		p.decide(test, []*syntax.Stmt{c.X}, second, skip, k)
	} else {
		p.decide(test, []*syntax.Stmt{c.X}, skip, second, k)
	}
}

func (p *proc) ifClause(c *syntax.IfClause, pos position, k func()) {
	then := func(k func()) { p.stmts(c.Then, pos, k) }
	otherwise := func(k func()) {
		if c.Else != nil {
			p.ifClause(c.Else, pos, k)
			return
		}
		p.setStatus(0)
		k()
	}
	if len(c.Cond) == 0 { // else
		then(k)
		return
	}
	p.decide(sequel{kind: afterIfTest, clause: c}, c.Cond, then, otherwise, k)
}

// loop alternates between enter, which calls one of its arguments, and body. clause is nil for a for loop.
func (p *proc) loop(clause syntax.Command, enter func(proceed, stop func()), body []*syntax.Stmt, pos position, k func()) {
	sh := p.sh
	sh.loops++
	status, unsure := 0, false
	var round func()
	leave := func() {
		sh.loops--
		p.idle = nil
		k()
	}
	// jumped takes a break, continue or return, if there was one.
	jumped := func() bool {
		how := sh.leaving
		if how == noJump {
			return false
		}
		if how != returning {
			if sh.levels--; sh.levels <= 0 {
				sh.leaving = noJump
			}
		}
		if how == continuing && sh.leaving == noJump {
			p.then(round)
		} else {
			leave()
		}
		return true
	}
	afterBody := func() {
		if status, unsure = p.status, p.unsure; !jumped() {
			round()
		}
	}
	proceed := func() {
		if !jumped() {
			p.stmts(body, pos&tested, p.before(sequel{kind: afterLoopBody, clause: clause}, afterBody))
		}
	}
	stop := func() {
		if !jumped() {
			p.status, p.unsure = status, unsure
			leave()
		}
	}
	round = func() { enter(proceed, stop) }
	round()
}

func (p *proc) whileClause(c *syntax.WhileClause, pos position, k func()) {
	mayIdle := true
	p.loop(c, func(proceed, stop func()) {
		yes := func(func()) { proceed() }
		no := func(func()) { stop() }
		if c.Until {
			yes, no = no, yes
		}
		test := func() { p.decide(sequel{kind: afterLoopTest, clause: c}, c.Cond, yes, no, stop) }
		if mayIdle {
			p.idle = p.idleLoopOf(c)
			mayIdle = p.idle != nil
		}
		if p.idle != nil && p.idle.period == 0 { // it only spins
			p.setStatus(0)
			p.await(func() bool { return p.pending != 0 }, test)
			return
		}
		test()
	}, c.Do, pos, k)
}

func (p *proc) forClause(c *syntax.ForClause, pos position, k func()) {
	switch l := c.Loop.(type) {
	case *syntax.CStyleLoop:
		next := l.Init
		p.loop(nil, func(proceed, stop func()) {
			p.calculate([]syntax.ArithmExpr{next, l.Cond}, func() {
				if next = l.Post; l.Cond == nil || p.status == 0 && !p.unsure {
					proceed()
				} else {
					stop()
				}
			})
		}, c.Do, pos, k)
	case *syntax.WordIter:
		items := p.sh.args
		p.expand(func(x *expander) {
			if l.InPos.IsValid() {
				items = x.fields(l.Items)
			}
		}, func(*expander) {
			p.loop(nil, func(proceed, stop func()) {
				switch {
				case len(items) == 0 || c.Select:
					stop()
				case !p.assign(l.Name.Value, items[0], false):
					p.fatal("%s: is read only", l.Name.Value)
				default:
					items = items[1:]
					proceed()
				}
			}, c.Do, pos, p.holding(sizeOf(items), k))
		})
	}
}

func (p *proc) caseClause(c *syntax.CaseClause, pos position, k func()) {
	var chosen int
	p.expand(func(x *expander) {
		subject := x.word(c.Word)
		if isUnknown(subject) && len(c.Items) > 0 {
			chosen = 0
			x.guess = true
			return
		}
		chosen = slices.IndexFunc(c.Items, func(item *syntax.CaseItem) bool {
			return slices.ContainsFunc(item.Patterns, func(w *syntax.Word) bool { return p.m.matcher(x.pattern(w))(subject) })
		})
	}, func(x *expander) {
		next := k
		if x.guess || x.unsetHere {
			chosen, next = p.settleCase(c, chosen, k)
		}
		p.stmts(caseBody(c, chosen), pos, next)
	})
}
