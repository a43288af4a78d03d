package shell

import (
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Sandbox is what a pod's containers share: listening ports. The zero value is
// ready. It must not be copied once a container has started.
type Sandbox struct {
	first   *Container // the running ones, oldest first
	meter   *meter     // nil for most
	version uint32
	// foreign is set once an unknown program has run: it may have written to any volume.
	foreign bool
	// beganServing is what BeganServing has to say.
	beganServing bool
}

// Start starts a container, and runs it until it first blocks.
func (s *Sandbox) Start(now simtime.Time, p *Program, host Host, o StartOptions) *Container {
	s.Advance(now)
	c := &Container{
		sandbox: s, program: p, host: host, at: now,
		unknownRunTime: o.UnknownRunTime, serversStay: o.ServersStay, key: o.Key, stdin: o.Stdin, tty: o.TTY,
	}
	c.pids = s.pidSpaceFor(o)
	idle := p.idle
	c.replayable = idle != nil && c.pids == nil && !o.TTY && (o.Stdin || !idle.needsStdin) && (o.UnknownRunTime > 0 || !idle.unknown) &&
		(o.UnknownRunTime == simtime.Forever || !idle.needsServing) && !slices.ContainsFunc(idle.ports, s.inUse)
	last := &s.first
	for *last != nil {
		last = &(*last).next
	}
	*last = c
	s.version++
	if c.replayable {
		s.foreign = s.foreign || idle.foreign
		s.beganServing = s.beganServing || len(idle.ports) > 0
		return c
	}
	c.boot()
	s.Advance(now)
	return c
}

// Deadline is when Advance is next needed, or simtime.Never. It can lie in the
// past, if the last call spent its budget.
func (s *Sandbox) Deadline() simtime.Time {
	_, at := s.earliest()
	return at
}

// Advance runs what is due, each thing at its own time and in order, within a budget.
func (s *Sandbox) Advance(now simtime.Time) {
	for work := 0; ; {
		c, at := s.earliest()
		if c == nil || at > now || work >= callWork {
			break
		}
		work += c.awake().runNext(at) + s.poll(at)
	}
	for c := s.first; c != nil; c = c.next {
		c.doze()
	}
}

// Version changes whenever a file, a listener or the set of running containers
// does. An exec that looks at other processes is never Steady.
func (s *Sandbox) Version() uint32 { return s.version }

// Touch tells the sandbox that a volume was changed from outside.
func (s *Sandbox) Touch(now simtime.Time) {
	s.Advance(now)
	s.version++
	s.react(now)
}

// Dial answers a network probe or an HTTP hook. While a container lasts in which an
// unknown program has run, any port that no known program holds answers with success.
func (s *Sandbox) Dial(now simtime.Time, r Request) Reply {
	s.Advance(now)
	reply := s.dial(now, r)
	reply.Body = withoutUnknown(reply.Body)
	s.react(now)
	return reply
}

// react runs whatever an action from outside has unblocked.
func (s *Sandbox) react(now simtime.Time) {
	s.poll(now)
	s.Advance(now)
}

func (s *Sandbox) earliest() (*Container, simtime.Time) {
	var first *Container
	at := simtime.Never
	for c := s.first; c != nil; c = c.next {
		if t := c.deadline(); t < at {
			first, at = c, t
		}
	}
	_, heldUntil := s.Held()
	return first, max(at, heldUntil)
}

func (s *Sandbox) poll(now simtime.Time) (work int) {
	for c := s.first; c != nil; c = c.next {
		if c.machine != nil {
			work += c.machine.poll(now)
		}
	}
	return work
}

func (s *Sandbox) remove(c *Container) {
	for link := &s.first; *link != nil; link = &(*link).next {
		if *link == c {
			*link, c.next = c.next, nil
			break
		}
	}
	s.version++
}

// holder returns the container in which a known program listens on port.
func (s *Sandbox) holder(port int32) *Container {
	for c := s.first; c != nil; c = c.next {
		if c.machine != nil && c.machine.listener(port) != nil ||
			c.machine == nil && slices.Contains(c.program.idle.ports, port) {
			return c
		}
	}
	return nil
}

// Holds reports whether it is this container that listens on a port of its pod.
func (c *Container) Holds(port int32) bool { return c.sandbox.holder(port) == c }

func (s *Sandbox) inUse(port int32) bool { return s.holder(port) != nil }

var unknownReply = Reply{Status: 200, Body: unknownText, Until: simtime.Never}

func (s *Sandbox) dial(now simtime.Time, r Request) Reply {
	if c := s.holder(r.Port); c != nil {
		return c.answer(now, r, s)
	}
	for c := s.first; c != nil; c = c.next {
		if c.listensAnywhere() {
			return unknownReply
		}
	}
	return Reply{Refused: true, Until: simtime.Never}
}
