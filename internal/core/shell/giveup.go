package shell

import (
	"cmp"
	"math"
	"slices"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

// The limits are ours, and a real node's are far higher. So what a process does beyond them is unknown.

// account is a part of a container that has limits of its own, so that no part can use up another's.
type account uint8

const (
	ofCommand account = iota
	// ofProbes is for hooks too.
	ofProbes
	ofClients
	accounts
)

func (j *job) account() account {
	switch {
	case j.client:
		return ofClients
	case j.exec != nil:
		return ofProbes
	}
	return ofCommand
}

// isFull reports whether the account has no room for another process.
func (m *machine) isFull(a account) bool {
	return len(m.procs) >= maxProcesses && len(m.procsWhere(func(p *proc) bool { return p.job.account() == a })) >= maxProcesses
}

// giveUp follows a step that has met a limit. An unknown program takes the place of the process and its children.
func (p *proc) giveUp() {
	m := p.m
	m.leaveRehearsal()
	switch {
	case p.dead:
		return
	case p.job.client:
		p.endSession()
		return
	case len(p.argv) == 1 && p.argv[0] == unknownText:
		// There is no room even for an unknown program.
		p.unsure = true
		p.die(0)
		return
	}
	// What follows may be abandoned too, and must then leave a process that can go on.
	p.wake, p.until, p.idle = m.now, nil, nil
	p.then(func() { p.execute(nil, false) })
	if p.job.exec == nil && p.isHoarding() {
		panic(outOfMemory{})
	}
	for _, child := range m.procsWhere(func(q *proc) bool { return q.descendsFrom(p) }) {
		child.kill(SIGKILL)
	}
	m.unlisten(p)
	p.hold(-p.held)
	p.vars = variables{}
	p.guessed = true
	m.changed(p.job)
	if p.job.exec != nil {
		return
	}
	m.lostScript = m.lostScript || p.sh != nil
	if !m.gaveUp {
		m.gaveUp = true
		p.narrate("%q is taken to be an unknown program, because %s", p.name(), overLimits)
		m.log.write(m.now, "kubeletsim: "+p.name()+" is no longer simulated, because "+overLimits+"\n", true)
	}
}

// endSession ends the process's job, and tells its client why, if it still has one.
func (p *proc) endSession() {
	s := p.m.container.sandbox
	sessions := s.metered().sessions
	i := slices.IndexFunc(sessions, func(c *console) bool { return c.job == p.job })
	if i < 0 {
		p.m.killJob(p.job)
		return
	}
	s.endSession(sessions[i], overLimits)
}

func (p *proc) descendsFrom(ancestor *proc) bool {
	for q := p.parent; q != nil; q = q.parent {
		if q == ancestor {
			return true
		}
	}
	return false
}

// keepers are the tools that hold all of a line, or of their input, on a real node too.
var keepers = setOf("awk egrep fgrep grep sed sort tail")

// isHoarding reports whether the process shows that it would go on taking memory until a real node killed it.
func (p *proc) isHoarding() bool {
	// A script that has taken longer to meet our limits would take days to meet a node's.
	const soon = 10 * time.Minute
	loop := p.endlessLoop()
	if loop != nil && p.m.now.Sub(p.m.container.at) < soon && lengthensVariable(loop) {
		return true
	}
	if p.sh == nil && !keepers[p.name()] {
		return false
	}
	return p.feed() >= cmp.Or(p.m.environment().MemoryLimit, endlessFeed)
}

// endlessLoop returns the innermost loop without an end that the process is in, or nil.
func (p *proc) endlessLoop() *syntax.WhileClause {
	for s := p.sequel; s != nil; s = s.outer {
		loop, isWhile := s.clause.(*syntax.WhileClause)
		if isWhile && isEndless(loop) {
			return loop
		}
	}
	return nil
}

// lengthensVariable reports whether the loop has an assignment such as x=$x$y.
func lengthensVariable(loop *syntax.WhileClause) bool {
	for n := range syntax.Preorder(loop) {
		a, ok := n.(*syntax.Assign)
		if ok && a.Name != nil && a.Value != nil && (a.Append || holdsParameter(a.Value.Parts, a.Name.Value)) {
			return true
		}
	}
	return false
}

func holdsParameter(parts []syntax.WordPart, name string) bool {
	return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			return holdsParameter(part.Parts, name)
		case *syntax.ParamExp:
			return part.Param != nil && part.Param.Value == name && (part.Exp == nil || len(parts) > 1)
		}
		return false
	})
}

const endlessFeed = math.MaxInt64

// feed returns how many bytes the job takes from a source that has no end, such as /dev/zero, before a head cuts it short.
func (p *proc) feed() int64 {
	var size int64 = endlessFeed
	hasSource := false
	for _, q := range p.m.procs {
		if q.job != p.job || q.sh != nil || len(q.argv) == 0 {
			continue
		}
		hasSource = hasSource || q.name() == "yes" || slices.ContainsFunc(q.argv, isEndlessDevice)
		if q.name() == "head" {
			options, _, _ := tools["head"].parse(q.argv[1:])
			cut, _ := parseSize(options.value('c', "0"))
			size = min(size, cut)
		}
	}
	if !hasSource {
		return 0
	}
	return size
}

func isEndlessDevice(name string) bool {
	return name == "/dev/zero" || name == "/dev/urandom" || name == "/dev/random"
}
