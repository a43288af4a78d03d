package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// forkShell forks a subshell, which has no traps and no jobs.
func (p *proc) forkShell() *proc {
	child := p.fork()
	if child != nil {
		sh := *p.sh
		sh.traps, sh.jobs, sh.interactive, sh.trapStatus = nil, nil, nil, -1
		if sh.locals != nil {
			sh.locals = new([]func())
		}
		child.sh = &sh
	}
	return child
}

func (p *proc) subshell(list []*syntax.Stmt, pos position) *proc {
	child := p.forkShell()
	if child != nil {
		child.then(func() { child.stmts(list, pos, child.exit) })
	}
	return child
}

func (p *proc) background(s *syntax.Stmt, k func()) {
	child := p.forkShell()
	if child == nil {
		return
	}
	child.sequel = nil
	if child.duty == inForeground {
		child.duty = inBackground
	}
	child.ignored |= 1<<sigINT | 1<<sigQUIT
	child.fds.set(0, &file{kind: nullFile})
	child.then(func() { child.foreground(s, tail, child.exit) })
	sh := p.sh
	if len(sh.jobs) >= 2*maxProcesses {
		i := slices.IndexFunc(sh.jobs, func(j *proc) bool { return j.dead })
		sh.jobs = slices.Delete(sh.jobs, i, i+1)
	}
	sh.jobs, sh.lastJob = append(sh.jobs, child), child.pid
	p.setStatus(0)
	k()
}

func (p *proc) pipeline(c *syntax.BinaryCmd, pos position, k func()) {
	type stage struct {
		stmt   *syntax.Stmt
		stderr bool
	}
	stages := []stage{{stmt: c.Y}}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || !canFail(left) || c.X.Negated || len(c.X.Redirs) > 0 {
			stages = append(stages, stage{c.X, c.Op == syntax.PipeAll})
			break
		}
		stages, c = append(stages, stage{left.Y, c.Op == syntax.PipeAll}), left
	}
	var children []*proc
	var input *file
	for i, s := range slices.Backward(stages) {
		child := p.subshell([]*syntax.Stmt{s.stmt}, pos|tail)
		if child == nil {
			return
		}
		child.sequel.hidesStatus = i > 0 && !p.sh.options.has(pipefail)
		if input != nil {
			child.fds.set(0, input)
		}
		if i > 0 {
			var output *file
			input, output = p.newPipe()
			if child.fds.set(1, output); s.stderr {
				child.fds.set(2, output)
			}
		}
		children = append(children, child)
	}
	p.await(func() bool { return !slices.ContainsFunc(children, isRunning) }, func() {
		p.takePipelineStatus(children)
		k()
	})
}

// takePipelineStatus takes the status of the last stage or, with pipefail, of the last that has surely failed.
func (p *proc) takePipelineStatus(stages []*proc) {
	last := stages[len(stages)-1]
	guessed := slices.ContainsFunc(stages, func(stage *proc) bool { return stage.guessed })
	p.status = last.status
	p.unsure = last.unsure || guessed
	p.guessed = p.guessed || guessed
	if !p.sh.options.has(pipefail) {
		return
	}
	readerUnsure := false
	for _, stage := range slices.Backward(stages) {
		// A reader that we do not know may well have read to the end.
		excused := stage.unsure || guessed || readerUnsure && stage.killedBy == sigPIPE
		if stage.status != 0 && !excused {
			p.setStatus(stage.status)
			return
		}
		readerUnsure = readerUnsure || stage.unsure
	}
	p.unsure = readerUnsure || guessed
}

func isRunning(p *proc) bool { return !p.dead }
