package shell

import (
	"math"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Container is one run of a Program. While it is dormant, this struct is all
// that it costs: think before adding a field.
type Container struct {
	sandbox *Sandbox
	next    *Container
	program *Program
	host    Host
	machine *machine // nil while dormant, and after the exit
	remains *remains
	pids    *pidSpace // nil unless it shares its PID namespace
	// at is when it started, and then when it exited.
	at             simtime.Time
	unknownRunTime time.Duration
	key            draw.Key
	code           uint8
	// replayable is set while running the program again from at would rebuild machine.
	replayable                    bool
	serversStay                   bool
	stdin, tty, exited, oomKilled bool
}

// remains is what an exited container leaves, if anything.
type remains struct {
	log                 *Log
	message, startError string
}

// Exit reports how the container ended, once it has.
func (c *Container) Exit() (Exit, bool) {
	if !c.exited {
		return Exit{}, false
	}
	e := Exit{At: c.at, Code: int32(c.code), OOMKilled: c.oomKilled}
	if c.remains != nil {
		e.Message, e.StartError = c.remains.message, c.remains.startError
	}
	return e, true
}

// Signal sends sig to the container's command from outside. SIGKILL ends the container at once.
func (c *Container) Signal(now simtime.Time, sig Signal) {
	if sig != SIGKILL {
		c.sandbox.Release(now)
	}
	m := c.enter(now)
	if m == nil {
		return
	}
	m.guard(func() {
		if sig == SIGKILL {
			m.init.die(128 + int(sig))
			return
		}
		m.init.signal(sig)
		if m.init.pending != 0 {
			m.unpark(m.init.job)
		}
	})
	c.sandbox.react(now)
}

// Log returns the latest lines of output. The caller may keep the slice.
func (c *Container) Log() []LogLine {
	lines, _ := c.ReadLog(0, math.MaxInt)
	return lines
}

// ReadLog is Log.Read for the container's output.
func (c *Container) ReadLog(offset int64, most int) (lines []LogLine, from int64) {
	lines, from = c.Output().Read(offset, most)
	if c.machine == nil && !c.exited {
		for i := range lines {
			lines[i].At = c.at
		}
	}
	return lines, from
}

// Output returns the log itself, which changes until the exit. A dormant container's lacks the times.
func (c *Container) Output() *Log {
	switch {
	case c.machine != nil:
		return &c.machine.log
	case c.remains != nil:
		return c.remains.log
	case c.exited:
		return nil
	}
	return &c.program.idle.log
}

// DiskUsage returns the bytes written outside any volume, and those of the log that a kubelet would keep.
func (c *Container) DiskUsage() int64 {
	const rotatedLogs = 5 * 10 << 20
	m := c.machine
	if m == nil {
		return 0
	}
	used := min(m.log.written, rotatedLogs)
	if m.root != nil {
		used += m.root.Size()
	}
	return used
}

// Exec starts a probe or a hook in the container, and runs it until it first blocks.
func (c *Container) Exec(now simtime.Time, p *Program) *Exec {
	e := &Exec{container: c}
	j := &job{exec: e, program: p, steady: true}
	if m := c.admit(now, j); m != nil {
		m.launch(j, &file{kind: nullFile}, &file{kind: execFile, sink: &j.stdout}, &file{kind: execFile, sink: &j.stderr})
		c.sandbox.Advance(now)
		j.steady = false // if it has not ended yet, it takes time
	}
	return e
}

// admit returns the machine in which j can start, or else ends its exec.
func (c *Container) admit(now simtime.Time, j *job) *machine {
	e := j.exec
	switch m := c.enter(now); {
	case m == nil:
		e.finish(ExecResult{Code: 128, StartError: "container is in CONTAINER_EXITED state"})
	case !m.isFull(j.account()):
		return m
	case j.client:
		e.finish(ExecResult{Code: 128, StartError: "fork/exec: resource temporarily unavailable"})
	default:
		e.finish(ExecResult{}) // A probe that we cannot judge passes.
	}
	return nil
}

// enter brings the container up to now, and returns its machine unless it has exited.
func (c *Container) enter(now simtime.Time) *machine {
	if !c.exited {
		c.sandbox.Advance(now)
	}
	if c.exited {
		return nil
	}
	m := c.awake()
	m.now = max(m.now, now)
	return m
}

func (c *Container) deadline() simtime.Time {
	if c.machine != nil {
		if p := c.machine.earliest(); p != nil {
			return p.wake
		}
		return simtime.Never
	}
	idle := c.program.idle
	if idle.works || idle.unknown && !c.serversStay {
		return c.at.Add(min(idle.wake, c.unknownRunTime))
	}
	return c.at.Add(idle.wake)
}

func (c *Container) listensAnywhere() bool {
	if c.machine == nil {
		return c.program.idle.listensAnywhere
	}
	return c.machine.listensAnywhere
}

// boot creates the process of the container's command.
func (c *Container) boot() *machine {
	m := &machine{container: c, image: c.program.image, now: c.at}
	c.machine = m
	j, stdin := &job{program: c.program}, &file{kind: nullFile}
	if c.stdin || c.tty {
		// A terminal has no end of input, even if nobody can type at it.
		m.console, stdin = m.newConsole(j, true, c.tty)
	}
	m.stdout, m.stderr = file{kind: stdoutFile, console: m.console}, file{kind: stderrFile, console: m.console}
	m.init = m.launch(j, stdin, &m.stdout, &m.stderr)
	m.init.duty = inForeground
	return m
}

// awake returns the machine, rebuilding it if the container is dormant.
func (c *Container) awake() *machine {
	if c.machine == nil {
		version := c.sandbox.version
		c.boot().replay()
		c.sandbox.version, c.replayable = version, true
	}
	return c.machine
}

// doze drops the machine if it can be rebuilt.
func (c *Container) doze() {
	if c.replayable && c.machine != nil &&
		!slices.ContainsFunc(c.machine.procs, func(p *proc) bool { return p.job.exec != nil }) {
		c.machine = nil
	}
}

// Exec is a command that runs beside a container's own.
type Exec struct {
	container *Container // nil once it has ended
	result    ExecResult
}

// Result reports how the command ended, once it has.
func (e *Exec) Result() (ExecResult, bool) { return e.result, e.container == nil }

// Kill ends the command and what it started, with code 137.
func (e *Exec) Kill(now simtime.Time) {
	c := e.container
	if c == nil {
		return
	}
	m := c.enter(now)
	if e.container == nil {
		return
	}
	for _, p := range m.procsWhere(func(p *proc) bool { return p.job.exec == e }) {
		p.kill(SIGKILL)
	}
	c.sandbox.react(now)
}

func (e *Exec) finish(r ExecResult) { e.container, e.result = nil, r }
