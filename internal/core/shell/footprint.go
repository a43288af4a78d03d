package shell

import (
	"iter"
	"slices"
)

// Estimates of the heap, for the pod's budget. The limits in limits.go count only what a script can tell.
const (
	procMemory  = 1 << 10
	mountMemory = 80
	nodeMemory  = 128
	// treeMemory and parseWork are what a byte of a script costs to parse and to analyse.
	treeMemory, parseWork = 40, 200
)

// Memory returns what the container keeps for its processes: their variables, pipes and
// environment. It leaves out its Output, its Files and its Programs.
func (c *Container) Memory() int {
	memory := 0
	if d, ok := c.host.(*described); ok {
		memory = d.memory
	}
	m := c.machine
	if m == nil {
		return memory
	}
	// A child keeps the values that its parent has since replaced, which no process is charged for.
	variables := 0
	var counted *int
	for _, p := range m.procs {
		if size := p.vars.size; size != nil && size != counted {
			variables += *size
			counted = size
		}
	}
	if m.console != nil {
		memory += m.console.memory()
	}
	// The machine and its first process are part of what any container costs, and cannot be freed.
	return memory + procMemory*(len(m.procs)-1) + max(m.memory[ofCommand]+m.memory[ofProbes]+m.memory[ofClients], variables)
}

func (e *Environment) weigh() int {
	memory := sizeOf(e.Env)
	for _, mount := range e.Mounts {
		memory += mountMemory + len(mount.Path) + len(mount.SubPath)
		// A part of a projected volume is the container's own copy.
		if v := mount.Volume; v != nil && v.projected && mount.SubPath != "" {
			memory += v.Memory()
		}
	}
	return memory
}

// Files returns what the container has written outside its volumes, or nil.
func (c *Container) Files() *Volume {
	if c.machine == nil {
		return nil
	}
	return c.machine.root
}

// OwnOutput is Output, but nil for a dormant container, whose log is its Program's.
func (c *Container) OwnOutput() *Log {
	if c.machine == nil && !c.exited {
		return nil
	}
	return c.Output()
}

// Programs yields the container's program, and those of its probes, hooks and sessions. One may come twice.
func (c *Container) Programs() iter.Seq[*Program] {
	return func(yield func(*Program) bool) {
		last := c.program
		if !yield(last) || c.machine == nil {
			return
		}
		for _, p := range c.machine.procs {
			if p.job.program != last && !yield(p.job.program) {
				return
			}
			last = p.job.program
		}
	}
}

// Memory returns what the log keeps, with the room that its slices have to grow.
func (b *Log) Memory() int {
	if b == nil {
		return 0
	}
	return b.size + b.size/2
}

func (c *console) memory() int { return cap(c.in.data) + cap(c.out[0].data) + cap(c.out[1].data) }

// SessionMemory returns the input and output of sessions that nobody has read yet.
func (s *Sandbox) SessionMemory() (memory int) {
	if s.meter != nil {
		for _, c := range s.meter.sessions {
			memory += c.memory()
		}
	}
	return memory
}

func (s *Sandbox) dropSession(c *console) {
	if s.meter != nil {
		s.meter.sessions = slices.DeleteFunc(s.meter.sessions, func(other *console) bool { return other == c })
	}
}

// Memory returns what the program keeps.
func (p *Program) Memory() int { return p.memory }

// Work returns what it took to compile the program.
func (p *Program) Work() int { return p.work }

// weigh completes the program's cost, of which the rehearsal has noted its own part.
func (p *Program) weigh() {
	p.memory += sizeOf(p.argv) + sizeOf(p.notUnderstood)
	p.work += 4 * sizeOf(p.argv)
	for source := range p.scripts {
		if len(source) <= maxScript {
			p.memory += treeMemory * len(source)
			p.work += parseWork * len(source)
		}
	}
	if p.idle != nil {
		p.memory += p.idle.log.Memory()
	}
}
