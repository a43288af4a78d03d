package shell

import (
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// proc is a process.
type proc struct {
	m      *machine
	job    *job
	parent *proc
	pid    int
	argv   []string

	// next is called at wake, or as soon as until holds.
	next  func()
	wake  simtime.Time
	until func() bool
	// sequel is what follows the current command. It is nil if the job's end does.
	sequel *sequel
	// limit is when a timeout command ends the process, or 0.
	limit simtime.Time

	fds   fdTable
	saved []fdTable // to restore after redirections
	full  *pipe     // one that it has overfilled
	vars  variables
	dir   string // empty for the container's working directory
	sh    *shell // nil unless it is a shell
	idle  *idleLoop
	// onSignal is the handler of a program that is no shell. It reports whether it took the signal.
	onSignal func(Signal) bool

	held             int // memory
	status           int
	ignored, pending signalSet
	umask            fs.FileMode
	killedBy         Signal
	// outOfSpace is set once a write of the present command has found its volume full.
	outOfSpace bool
	// unsure is set if status rests on something that we cannot know.
	unsure bool
	// guessed is set once what it does, and so what it prints, is only the likeliest.
	guessed bool
	// assumedFile is set if the current command has tested a file that we only suppose to exist.
	assumedFile bool
	duty        duty
	// unknown is set while it is an unknown program that keeps running, and isServer if that is a well-known server.
	unknown, isServer bool
	dead, parked      bool
	// postponed is set if a hold of the sandbox has moved wake.
	postponed bool
}

// then continues with k in a new step.
func (p *proc) then(k func()) { p.next, p.parked, p.postponed = k, false, false }

// block continues with k at wake, or when until holds. until may be nil, and has no effects.
func (p *proc) block(wake simtime.Time, until func() bool, k func()) {
	p.then(k)
	if until == nil || !until() {
		p.wake, p.until = wake, until
	}
}

func (p *proc) await(until func() bool, k func()) { p.block(simtime.Never, until, k) }

func (p *proc) pause(d time.Duration, k func()) { p.block(p.m.now.Add(d), nil, k) }

// repeat calls step, which goes on by arranging for again to be called.
func repeat(step func(again func())) {
	var again func()
	again = func() { step(again) }
	again()
}

// hang blocks until a signal ends the process.
func (p *proc) hang() { p.block(simtime.Never, nil, nil) }

// hold charges memory to the process, or gives it back.
func (p *proc) hold(n int) {
	if !p.dead {
		p.held += n
		p.m.allocate(p.job.account(), n)
	}
}

// holding charges memory until k is called.
func (p *proc) holding(n int, k func()) func() {
	p.hold(n)
	return func() {
		p.hold(-n)
		k()
	}
}

// fork returns a child that the caller must give a continuation. It returns nil if p is dead.
func (p *proc) fork() *proc {
	if p.dead {
		return nil
	}
	if p.m.isFull(p.job.account()) {
		panic(beyondLimits{})
	}
	p.m.charge(forkWork)
	c := p.m.spawn(p.job)
	p.vars.shared = true
	c.parent, c.argv, c.vars, c.dir, c.umask, c.ignored = p, p.argv, p.vars, p.dir, p.umask, p.ignored
	c.status, c.unsure = p.status, p.unsure
	c.idle, p.idle = p.idle, nil
	c.fds = p.fds.clone()
	c.sequel = &sequel{kind: afterProcess, outer: p.sequel}
	c.limit = p.limit
	if p.onDuty() {
		c.duty = p.duty
	}
	return c
}

// join waits for a child in the foreground, and takes its status.
func (p *proc) join(c *proc, k func()) {
	p.await(func() bool { return c.dead }, func() {
		p.status, p.unsure = c.status, c.unsure
		p.guessed = p.guessed || c.guessed
		if text := obituaries[c.killedBy]; text != "" && p.sh != nil {
			p.write(2, text)
		}
		k()
	})
}

var obituaries = map[Signal]string{SIGKILL: "Killed\n", SIGTERM: "Terminated\n", sigHUP: "Hangup\n"}

// die ends the process at once.
func (p *proc) die(code int) {
	if p.dead {
		return
	}
	m := p.m
	p.hold(-p.held)
	p.dead, p.status = true, code&0xff
	p.sequel = nil
	p.dropSaved()
	p.fds.close()
	p.next, p.until, p.onSignal, p.sh, p.parent, p.vars, p.argv = nil, nil, nil, nil, nil, variables{}, nil
	m.procs = slices.DeleteFunc(m.procs, func(q *proc) bool { return q == p })
	p.disturbIdleLoop()
	for _, q := range m.procs {
		if q.parent == p {
			q.parent = nil
		}
	}
	m.unlisten(p)
	if p.unknown {
		m.changed(p.job)
	}
	if j := p.job; p == j.leader && j.exec != nil {
		j.exec.finish(j.result())
	} else if p == m.init {
		if p.unsure {
			p.status = 0
		}
		m.end(p.status)
	}
}

func (j *job) result() ExecResult {
	p := j.leader
	r := ExecResult{Code: int32(p.status), Stdout: string(j.stdout), Stderr: string(j.stderr), StartError: j.startError, Steady: j.steady}
	if p.killedBy == 0 && (p.unsure || j.guessed) {
		r.Code = 0 // a probe that we cannot judge passes
	}
	return r
}

func (p *proc) kill(sig Signal) {
	if !p.dead {
		p.killedBy, p.unsure = sig, false
		p.die(128 + int(sig))
	}
}

const (
	sigEXIT Signal = 0
	sigHUP  Signal = 1
	sigINT  Signal = 2
	sigQUIT Signal = 3
	sigSEGV Signal = 11
	sigPIPE Signal = 13
	// sigERR is the trap of that name, in the slot of a signal that nobody uses.
	sigERR Signal = 16
)

var signalNames = strings.Fields(`EXIT HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM
	ERR CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH POLL PWR SYS`)

type signalSet uint32

// harmless holds CHLD to URG, and WINCH. No process is ever stopped.
const harmless signalSet = 0x7f<<17 | 1<<28

func (s signalSet) has(sig Signal) bool { return s&(1<<sig) != 0 }

// ParseSignal reads the name or the number of a signal.
func ParseSignal(s string) (Signal, bool) {
	n, err := strconv.Atoi(s)
	if err != nil {
		n = slices.Index(signalNames, strings.TrimPrefix(strings.ToUpper(s), "SIG"))
	}
	return Signal(n), n >= 0 && n < len(signalNames)
}

// signal delivers sig. Process 1 gets only the signals that it handles.
func (p *proc) signal(sig Signal) {
	m := p.m
	switch {
	case p.dead || sig == 0:
		return
	case sig == SIGKILL:
		if !p.isProcessOne() {
			p.kill(sig)
		}
	case p.ignored.has(sig):
		return
	case p.sh != nil && p.sh.traps[sig] != "":
		p.pending |= 1 << sig
		p.disturbIdleLoop()
		if p.parked {
			p.wake = m.now
		}
	case harmless.has(sig):
		return
	case p.onSignal != nil && p.onSignal(sig):
	case p.isProcessOne():
		return
	default:
		p.kill(sig)
	}
	if p == m.init {
		m.noteSignal(sig)
	}
	m.container.replayable = false
}

// name is what pidof and killall match.
func (p *proc) name() string {
	if len(p.argv) == 0 {
		return ""
	}
	return p.argv[0][strings.LastIndexByte(p.argv[0], '/')+1:]
}
