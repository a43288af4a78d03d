package shell

import (
	"iter"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// pidSpace is a PID namespace that a container shares with others. Such a container is
// never dormant, because the numbers and the fate of its processes depend on theirs.
type pidSpace struct {
	// owner has process 1. It is nil for the node's namespace, whose other processes are unknown.
	owner   *Container
	lastPID int
}

// nodePIDs is how many process IDs a node is taken to have used for its own programs.
const nodePIDs = 1000

// pidSpaceFor returns the namespace in which a new container starts, or nil if it gets its own.
func (s *Sandbox) pidSpaceFor(o StartOptions) *pidSpace {
	switch {
	case o.ProcessesOf != nil && !o.ProcessesOf.exited:
		return o.ProcessesOf.sharePIDs()
	case o.ProcessesOf == nil && !o.NodeProcesses:
		return nil
	}
	for c := s.first; c != nil; c = c.next {
		if c.pids != nil && c.pids.owner == nil {
			return c.pids
		}
	}
	return &pidSpace{lastPID: nodePIDs}
}

// sharePIDs opens the container's namespace to others.
func (c *Container) sharePIDs() *pidSpace {
	if c.pids == nil {
		c.pids = &pidSpace{owner: c, lastPID: c.awake().lastPID}
		c.replayable = false
	}
	return c.pids
}

func (m *machine) nextPID() int {
	last := &m.lastPID
	if shared := m.container.pids; shared != nil {
		last = &shared.lastPID
	}
	*last++
	return *last
}

// isProcessOne reports whether p is the first process of its namespace, which the kernel shields from signals.
func (p *proc) isProcessOne() bool {
	c := p.m.container
	return p == p.m.init && (c.pids == nil || c.pids.owner == c)
}

// neighbours yields the other running containers of the namespace.
func (m *machine) neighbours() iter.Seq[*machine] {
	return func(yield func(*machine) bool) {
		own := m.container
		if own.pids == nil {
			return
		}
		for c := own.sandbox.first; c != nil; c = c.next {
			if c != own && c.pids == own.pids && c.machine != nil && !yield(c.machine) {
				return
			}
		}
	}
}

// mayLackProcesses reports whether a real node may show the container processes that are not simulated.
func (m *machine) mayLackProcesses() bool {
	if shared := m.container.pids; m.foreign || shared != nil && shared.owner == nil {
		return true
	}
	for other := range m.neighbours() {
		if other.foreign {
			return true
		}
	}
	return false
}

// endGuests follows the end of a container. If that had process 1, the kernel kills all others in the namespace.
func (m *machine) endGuests() {
	if c := m.container; c.pids == nil || c.pids.owner != c {
		return
	}
	for _, guest := range slices.Collect(m.neighbours()) {
		guest.interrupt(m.now, func() { guest.init.kill(SIGKILL) })
	}
}

// interrupt runs f, which another container's step has caused, in this container.
func (m *machine) interrupt(now simtime.Time, f func()) {
	m.now = max(m.now, now)
	m.guard(f)
}

// signalProcess sends sig to a process of the namespace, and reports whether the caller's user may.
func (c *call) signalProcess(target *proc, sig Signal) (permitted bool) {
	other := target.m
	if other == c.m || target.dead {
		target.signal(sig)
		return true
	}
	own, theirs := c.m.environment(), other.environment()
	usersKnown := !c.m.guessesUser() && !other.guessesUser()
	if usersKnown && own.UID != 0 && own.UID != theirs.UID {
		return false
	}
	other.interrupt(c.m.now, func() { target.signal(sig) })
	return true
}

func (m *machine) guessesUser() bool { return m.image == otherImage && m.environment().UserFromImage }
