package shell

import (
	"slices"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// idlePlan is what a rehearsal saw of a program that blocks without looking
// around. It is all that a dormant container needs to answer with.
type idlePlan struct {
	wake  time.Duration
	log   Log
	ports []int32
	// unknown is set if an unknown program runs, and works if one does that is no well-known server.
	unknown, works bool
	// needsServing is set if the program would take another way in a container that is meant to end.
	needsServing                         bool
	listensAnywhere, foreign, needsStdin bool
}

// rehearse returns nil unless p blocks, and does so alike in every container.
func rehearse(p *Program) *idlePlan {
	const start simtime.Time = 1
	s := &Sandbox{}
	c := &Container{sandbox: s, program: p, at: start, unknownRunTime: simtime.Forever, stdin: true}
	s.first = c
	m := c.boot()
	m.replay()
	p.work = s.metered().work
	if c.exited {
		return nil
	}
	plan := &idlePlan{
		wake: simtime.Forever, log: m.log, needsServing: m.askedPurpose,
		listensAnywhere: m.listensAnywhere, foreign: s.foreign, needsStdin: m.readStdin,
	}
	for _, p := range m.procs {
		plan.unknown = plan.unknown || p.unknown
		plan.works = plan.works || p.unknown && !p.isServer
	}
	if at := c.deadline(); at != simtime.Never {
		plan.wake = at.Sub(start)
	}
	for _, l := range m.listeners {
		plan.ports = append(plan.ports, l.port)
	}
	return plan
}

// idleLoop is an endless loop that only sleeps. The shell hands it to its next
// child, the first sleep, which then stands for all rounds and sets no timer.
type idleLoop struct {
	sleeps []time.Duration
	period time.Duration
	start  simtime.Time
}

// disturbIdleLoop makes p's stand-in end when the current sleep would.
func (p *proc) disturbIdleLoop() {
	for _, c := range p.m.procs {
		loop := c.idle
		if c.parent != p || loop == nil {
			continue
		}
		c.idle = nil
		if c.wake != simtime.Never {
			continue // it has not begun to sleep
		}
		left := -(p.m.now.Sub(loop.start) % loop.period)
		for _, d := range loop.sleeps {
			if left += d; left > 0 {
				break
			}
		}
		c.wake = p.m.now.Add(left)
	}
}

// idleLoopOf returns nil unless the loop never ends and does nothing but sleep.
func (p *proc) idleLoopOf(w *syntax.WhileClause) *idleLoop {
	if p.sh.options.has('x') || len(w.Cond) != 1 {
		return nil
	}
	var loop idleLoop
	waits := false
	stmts := slices.Concat(w.Cond, w.Do)
	for i := 0; i < len(stmts); i++ {
		argv := p.plainCall(stmts[i])
		background := stmts[i].Background
		switch {
		case len(argv) == 0:
			return nil
		case i == 0 && w.Until:
			if argv[0] != "false" || background {
				return nil
			}
		case argv[0] == "sleep" || argv[0] == "/bin/sleep":
			d, bad := sleepTime(argv[1:])
			if bad != "" || d <= 0 || d > simtime.Forever/2-loop.period {
				return nil
			}
			if len(loop.sleeps) > 0 && background != waits {
				return nil // one stand-in cannot be both interruptible and not
			}
			if waits = background; waits {
				if i++; i < 2 || i == len(stmts) || !p.isWait(stmts[i]) {
					return nil
				}
			}
			loop.sleeps, loop.period = append(loop.sleeps, d), loop.period+d
		case background || !alwaysTrue(argv):
			return nil
		}
	}
	loop.start = p.m.now
	return &loop
}

func alwaysTrue(argv []string) bool {
	return argv[0] == "true" || argv[0] == ":" || len(argv) == 3 && argv[0] == "[" && argv[1] != "" && argv[2] == "]"
}

func (p *proc) isWait(s *syntax.Stmt) bool {
	argv := p.plainCall(s)
	return !s.Background && (slices.Equal(argv, []string{"wait"}) || slices.Equal(argv, []string{"wait", "$!"}))
}

// plainCall returns the words of a command that has no effect of its own and is no function.
func (p *proc) plainCall(s *syntax.Stmt) []string {
	call, ok := s.Cmd.(*syntax.CallExpr)
	if !ok || s.Negated || len(s.Redirs) > 0 || len(call.Assigns) > 0 {
		return nil
	}
	var argv []string
	for _, w := range call.Args {
		p.m.charge(stepWork)
		text, ok := constant(w, func(name string) (string, bool) {
			if name == "!" {
				return "$!", true
			}
			if len(argv) != 1 || argv[0] != "sleep" || !syntax.ValidName(name) || name == "RANDOM" {
				return "", false
			}
			return p.lookup(name)
		})
		if !ok || len(argv) == 0 && (p.sh.funcs[text] != nil || !slices.Contains(idleCommands, text)) {
			return nil
		}
		argv = append(argv, text)
	}
	return argv
}

var idleCommands = []string{"true", "false", ":", "[", "sleep", "/bin/sleep", "wait"}
