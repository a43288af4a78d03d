package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

func (p *proc) ifClause(c *syntax.IfClause, pos position, k func()) {
	if len(c.Cond) == 0 { // else
		p.stmts(c.Then, pos, k)
		return
	}
	p.stmts(c.Cond, tested, func() {
		switch {
		case p.sh.leaving != noJump:
			k()
		case p.branch():
			p.stmts(c.Then, pos, k)
		case c.Else != nil:
			p.ifClause(c.Else, pos, k)
		default:
			p.setStatus(0)
			k()
		}
	})
}

// loop alternates between enter, which calls one of its arguments, and body.
func (p *proc) loop(enter func(proceed, stop func()), body []*syntax.Stmt, pos position, k func()) {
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
			p.stmts(body, pos&tested, afterBody)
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
	p.loop(func(proceed, stop func()) {
		test := func() {
			p.stmts(c.Cond, tested, func() {
				// A loop that waits for something that we cannot know ends.
				if p.branch() != c.Until && !p.unsure {
					proceed()
				} else {
					stop()
				}
			})
		}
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
		p.loop(func(proceed, stop func()) {
			p.calculate([]syntax.ArithmExpr{next, l.Cond}, func() {
				if next = l.Post; l.Cond == nil || p.branch() && !p.unsure {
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
			p.loop(func(proceed, stop func()) {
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
			chosen, p.job.guessed = 0, true
			return
		}
		chosen = slices.IndexFunc(c.Items, func(item *syntax.CaseItem) bool {
			return slices.ContainsFunc(item.Patterns, func(w *syntax.Word) bool { return p.m.matcher(x.pattern(w))(subject) })
		})
	}, func(*expander) {
		var body []*syntax.Stmt
		for i := chosen; i >= 0 && i < len(c.Items); i++ {
			if body = append(body, c.Items[i].Stmts...); c.Items[i].Op != syntax.Fallthrough {
				break
			}
		}
		p.stmts(body, pos, k)
	})
}
