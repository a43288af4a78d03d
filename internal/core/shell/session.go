package shell

import (
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// SessionOptions are those of kubectl exec.
type SessionOptions struct{ Stdin, TTY bool }

// Session is a command that a client runs in a container. A process that writes
// faster than the client reads waits, as it would for a pipe.
type Session struct {
	container *Container
	console   *console
}

// Open starts a session's command, and runs it until it first blocks.
func (c *Container) Open(now simtime.Time, p *Program, o SessionOptions) *Session {
	j := &job{exec: &Exec{container: c}, program: p, client: true}
	s := &Session{container: c, console: &console{job: j}}
	if m := c.admit(now, j); m != nil {
		var stdin *file
		s.console, stdin = m.newConsole(j, o.Stdin, o.TTY)
		meter := c.sandbox.metered()
		meter.sessions = append(meter.sessions, s.console)
		c.sandbox.Charge(p.work)
		m.launch(j, stdin, &file{kind: stdoutFile, console: s.console}, &file{kind: stderrFile, console: s.console})
		c.sandbox.Advance(now)
	}
	return s
}

// Result reports how the command ended, once it has. The output is not in it.
func (s *Session) Result() (ExecResult, bool) {
	j := s.console.job
	result, ended := j.exec.Result()
	// Unlike a probe, it may fail after a guess.
	if ended && j.leader != nil && !j.leader.unsure {
		result.Code = int32(j.leader.status)
	}
	return result, ended
}

// Readable reports whether Read has anything.
func (s *Session) Readable() bool { return len(s.console.out[0].data)+len(s.console.out[1].data) > 0 }

// Read takes the output so far, or its next part if it is long: the rest stays in the pod's
// budget while the client is slow. Resume must follow.
func (s *Session) Read() (stdout, stderr []byte) {
	return s.console.out[0].take(chunkSize), s.console.out[1].take(chunkSize)
}

func (p *pipe) take(most int) []byte {
	n := min(most, len(p.data))
	part := slices.Clone(p.data[:n])
	p.data = p.data[:copy(p.data, p.data[n:])]
	if len(p.data) == 0 {
		p.data = nil
	}
	return part
}

// Resume runs the processes that were waiting for a Read.
func (s *Session) Resume(now simtime.Time) { s.container.sandbox.react(now) }

// Writable reports whether there is room for a Write.
func (s *Session) Writable() bool { return s.console.accepts() }

// Write adds to the standard input.
func (s *Session) Write(now simtime.Time, data []byte) {
	s.act(now, func(c *console) { c.input(data) })
}

// CloseStdin ends the standard input.
func (s *Session) CloseStdin(now simtime.Time) { s.act(now, func(c *console) { c.in.writers = 0 }) }

// Close says that the client has gone. What an ended command has left in the
// background goes on. One that still runs gets SIGHUP, and SIGPIPE if it writes. A runtime sends
// SIGHUP only from a terminal, but what it leaves behind would use up the few processes that a container has here.
func (s *Session) Close(now simtime.Time) {
	_, ended := s.Result()
	s.container.sandbox.dropSession(s.console)
	s.act(now, func(c *console) {
		c.in.writers, c.out[0].data, c.out[1].data, c.hungUp, c.broken = 0, nil, nil, true, !ended
		if !ended {
			c.signal(sigHUP)
		}
	})
}

func (s *Session) act(now simtime.Time, f func(*console)) {
	if m := s.container.enter(now); m != nil && m == s.console.m {
		m.guard(func() { f(s.console) })
		s.container.sandbox.Charge(stepWork)
	}
	s.container.sandbox.react(now)
}

// Writable reports whether there is room for a Write.
func (c *Container) Writable() bool {
	return c.machine == nil || c.machine.console == nil || c.machine.console.accepts()
}

// Write adds to the standard input of the container's own command, if it has one.
func (c *Container) Write(now simtime.Time, data []byte) {
	c.atConsole(now, func(c *console) { c.input(data) })
}

// CloseStdin ends that input.
func (c *Container) CloseStdin(now simtime.Time) {
	c.atConsole(now, func(c *console) { c.in.writers = 0 })
}

func (c *Container) atConsole(now simtime.Time, f func(*console)) {
	if m := c.enter(now); m != nil && m.console != nil {
		c.replayable = false
		m.guard(func() { f(m.console) })
	}
	c.sandbox.react(now)
}
