package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// What follows frees memory without failing anything: what is dropped becomes unknown.

// Shed drops the older half of the log.
func (b *Log) Shed() {
	keep := b.size / 2
	for len(b.lines) > 0 && b.size > keep {
		first := &b.lines[0]
		cut := b.size - keep
		if len(b.lines) == 1 && cut < len(first.Text) {
			first.Text = strings.Clone(first.Text[cut:])
			b.size = keep
			break
		}
		b.size -= len(first.Text) + itemOverhead
		b.lines = b.lines[1:]
	}
	b.lines = append([]LogLine(nil), b.lines...)
}

// Shed forgets about half of what one pod has put in the volume: the pod that has put the most there.
// The content of its largest files goes first, and only then its oldest files themselves.
func (v *Volume) Shed() {
	nodes, total := v.heaviest(func(n *node) int { return nodeMemory + n.memory() })
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(b.memory(), a.memory()) })
	before := v.bytes
	for _, n := range nodes {
		if before-v.bytes < total/2 && !n.borrowed && n.mode.IsRegular() && len(n.data) > nodeMemory {
			n.lose()
		}
	}
	if before-v.bytes < total/4 {
		v.dropOlderHalf(nodes)
	}
}

// makeRoom forgets files of the pod that has the most, until there is room for so many more.
func (v *Volume) makeRoom(files int) {
	for len(v.nodes) > 0 && len(v.nodes)+files > maxFiles {
		nodes, _ := v.heaviest(func(*node) int { return 1 })
		v.dropOlderHalf(nodes)
	}
}

// heaviest returns the nodes of the writer whose nodes weigh the most, and their weight.
func (v *Volume) heaviest(weigh func(*node) int) (nodes []*node, weight int) {
	weights := map[*meter]int{}
	var writer *meter
	for _, n := range v.nodes {
		weights[n.writer] += weigh(n)
		if weights[n.writer] > weights[writer] {
			writer = n.writer
		}
	}
	return slices.DeleteFunc(slices.Clone(v.nodes), func(n *node) bool { return n.writer != writer }), weights[writer]
}

func (v *Volume) dropOlderHalf(nodes []*node) {
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(a.modTime, b.modTime) })
	dropped := map[*node]bool{}
	for _, n := range nodes[:(len(nodes)+1)/2] {
		dropped[n] = true
		n.lose() // for whoever has it open
	}
	v.deleteFunc(func(n *node) bool { return dropped[n] })
	v.nodes = append([]*node(nil), v.nodes...)
	v.incomplete = true
}

// ShedSession ends the session that has the most waiting to be read, with code 137.
func (s *Sandbox) ShedSession() {
	if s.meter == nil || len(s.meter.sessions) == 0 {
		return
	}
	c := slices.MaxFunc(s.meter.sessions, func(a, b *console) int { return cmp.Compare(a.memory(), b.memory()) })
	s.endSession(c, overBudget)
}

// ShedClients ends the container's sessions if they keep at least as much as its command. It reports whether there were any.
func (c *Container) ShedClients() bool {
	m := c.machine
	if m == nil || m.memory[ofClients] < m.memory[ofCommand] {
		return false
	}
	sessions := m.sessions()
	for _, session := range sessions {
		c.sandbox.endSession(session, overBudget)
	}
	return len(sessions) > 0
}

// The reasons for which a command is no longer simulated.
const (
	overBudget = "its pod is over the memory budget"
	overLimits = "it is beyond the limits of the simulated shell"
)

func (s *Sandbox) endSession(c *console, why string) {
	if m := c.m; m != nil {
		m.guard(func() { m.killJob(c.job) })
	}
	s.cutOff(c, why)
}

// cutOff ends a session whose processes are gone, and tells its client why.
func (s *Sandbox) cutOff(c *console, why string) {
	s.dropSession(c)
	c.job.leader = nil
	c.job.exec.finish(ExecResult{Code: 128 + int32(SIGKILL)})
	c.m, c.in, c.out, c.hungUp = nil, pipe{}, [2]pipe{}, true
	c.out[truth(!c.tty)].data = []byte("kubeletsim: this session was ended, because " + why + "\n")
}

func (m *machine) killJob(j *job) {
	for _, p := range m.procsWhere(func(p *proc) bool { return p.job == j }) {
		p.kill(SIGKILL)
	}
}

// procsWhere returns a slice of the caller's own, so that the processes in it may end meanwhile.
func (m *machine) procsWhere(match func(*proc) bool) []*proc {
	return slices.DeleteFunc(slices.Clone(m.procs), func(p *proc) bool { return !match(p) })
}

// Doze frees all that a container has built up, if it can be built again. It reports whether that
// freed anything. host takes the place of the Environment that the container had been given.
func (c *Container) Doze(host Host) bool {
	if !c.replayable || c.Memory() == 0 {
		return false
	}
	c.dropMachine(host)
	return true
}

// GiveUp stops simulating the container's command, and frees all but its log. It goes on as an
// unknown program, and so as a healthy one. Advance must follow.
func (c *Container) GiveUp(now simtime.Time, host Host) {
	var log Log
	if own := c.OwnOutput(); own != nil {
		log = *own
	}
	if len(c.program.argv) > 0 {
		log.write(now, "kubeletsim: this command is no longer simulated, because "+overBudget+"\n", true)
	}
	c.dropMachine(host)
	if c.unknownRunTime != simtime.Forever {
		c.unknownRunTime = max(1, c.unknownRunTime-now.Sub(c.at))
	}
	c.program, c.at, c.replayable = &Program{image: c.program.image}, now, false
	m := c.boot()
	m.log, m.foreign = log, true
	c.sandbox.foreign = true
	c.sandbox.version++
}

// dropMachine lets the probes and hooks that are under way pass, as all do that we cannot judge.
func (c *Container) dropMachine(host Host) {
	s, m := c.sandbox, c.machine
	c.machine, c.host = nil, host
	if m == nil {
		return
	}
	for _, p := range m.procs {
		if e := p.job.exec; e != nil && e.container != nil {
			e.finish(ExecResult{})
		}
	}
	for _, session := range m.sessions() {
		s.cutOff(session, overBudget)
	}
}

// sessions returns the consoles of the machine's clients, in a slice of the caller's own.
func (m *machine) sessions() []*console {
	return slices.DeleteFunc(slices.Clone(m.container.sandbox.metered().sessions), func(c *console) bool { return c.m != m })
}
