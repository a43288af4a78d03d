package shell

import (
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Recall belongs to a container whose surroundings were rebuilt after a restart of the
// simulator. Clients, probes and other pods may have written files that were not rebuilt.
// So Recall notes where the processes relied on the rebuilt files, and can make those unknown.
//
// The runtime sets the exported fields, and may change them between two calls into the Sandbox.
type Recall struct {
	// Until is the time of the restart. What is written from then on is certain.
	Until simtime.Time
	// Replayed is set if the container itself is older, so that its own file system and its Services are in doubt too.
	Replayed bool
	// Gaps is set if even the pod's own scripts may have written more to its volumes than the replay did.
	Gaps bool
	// Lenient makes everything that is in doubt unknown to the container's command.
	Lenient bool
	// RerunAt is when the command was started over, or 0.
	RerunAt simtime.Time
	// VariablesChanged is set if the environment may not be the one that the container started with.
	VariablesChanged bool

	// Guessed is set once the command has used an input that may have changed.
	Guessed bool
	// Misses counts the doubtful looks of probes, hooks and clients.
	Misses uint32

	// looks has the command's doubtful looks, by path or by variable.
	looks map[string]look
}

// look sums up the looks at one path.
type look struct {
	first simtime.Time
	count int
	// polled is set if the command has come back to wait for what somebody else may already have done.
	polled bool
}

// maxLooks bounds the memory of a Recall. That many are doubt enough.
const maxLooks = 32

// Doubtful reports whether the command has relied on something that may have been otherwise.
func (r *Recall) Doubtful() bool { return len(r.looks) > 0 }

// Waiting returns since when the command has been polling a file that it may have found before the restart.
func (r *Recall) Waiting() (since simtime.Time, waiting bool) {
	since = simtime.Never
	for _, l := range r.looks {
		if l.polled {
			since = min(since, l.first)
		}
	}
	return since, since != simtime.Never
}

// doubt notes a look, and reports whether its answer is to be unknown. others
// says that the answer is likely to have depended on somebody else.
func (p *proc) doubt(key string, others bool) bool {
	r := p.m.env.Recall
	if p.job.exec != nil {
		if others {
			r.Misses++
		}
		return false
	}
	l, known := r.looks[key]
	if !known {
		l.first = p.m.now
	}
	l.count++
	l.polled = others && p.m.now > l.first
	if r.looks == nil {
		r.looks = map[string]look{}
	}
	if known || len(r.looks) < maxLooks {
		r.looks[key] = l
	}
	return r.Lenient
}

// isRebuilt reports whether pl is somewhere that may have held more before a restart.
func (m *machine) isRebuilt(pl place) bool {
	switch r := m.env.Recall; {
	case r == nil:
		return false
	case pl.mount != nil:
		return pl.mount.Rebuilt
	default:
		return r.Replayed && !m.readOnly(pl)
	}
}

// hasGaps reports whether the scripts that were replayed are not the only ones that write to pl.
func (m *machine) hasGaps(pl place) bool {
	return pl.mount != nil && (m.env.Recall.Gaps || pl.mount.Volume.shared)
}

// recalled returns the node that the process is to find at pl.
func (p *proc) recalled(pl place) *node {
	m, n := p.m, pl.node
	if !m.isRebuilt(pl) {
		return n
	}
	unknown := false
	switch {
	case n == nil:
		// A file that a script of the pod makes is absent until that script gets there.
		owned := m.isOwned(pl) && !m.hasGaps(pl)
		if !owned && m.mayExist(pl) {
			return nil // It is unknown anyway.
		}
		lenient := p.doubt(pl.abs, !owned)
		unknown = !owned && (lenient || p.job.client)
	case n.volume == nil || n.isDir() || n.isLink():
	case n.modTime < m.env.Recall.Until:
		unknown = p.doubt(pl.abs, m.hasGaps(pl))
	case p.job.exec == nil && n.modTime <= m.env.Recall.RerunAt:
		// The run before this one may have written it, from what it was wrong about.
		_, unknown = m.env.Recall.looks[pl.abs]
	case m.env.Recall.looks[pl.abs].polled:
		// It has been written since the restart, so any wait for it is a real one.
		p.doubt(pl.abs, false)
	}
	if unknown {
		return assumedNode()
	}
	return n
}

// mayLackEntries reports whether a listing of dir is to be incomplete.
func (p *proc) mayLackEntries(dir place, empty bool) bool {
	return p.m.isRebuilt(dir) && p.doubt(dir.abs+"/", empty)
}

// overwrites takes back the look at pl that comes before a write, since the command learnt nothing from it.
func (p *proc) overwrites(pl place) {
	r := p.m.env.Recall
	if r == nil || p.job.exec != nil {
		return
	}
	l := r.looks[pl.abs]
	l.count--
	l.polled = false
	if l.count > 0 && !r.Lenient {
		r.looks[pl.abs] = l
	} else {
		delete(r.looks, pl.abs)
	}
}

// appendsTo keeps a file in doubt that earlier instances may have appended to as well.
func (p *proc) appendsTo(pl place) {
	if p.m.isRebuilt(pl) && p.m.hasGaps(pl) {
		p.doubt(pl.abs, false)
	}
}

// recalledVariable returns what the process is to find for a variable of the container.
func (p *proc) recalledVariable(name, value string, set bool) (string, bool) {
	if p.vars.cleared || p.m.env.Recall == nil {
		return value, set
	}
	r := p.m.env.Recall
	if r.VariablesChanged && p.job.exec == nil {
		r.Guessed = true
	}
	// A Service, or a key of a ConfigMap, may have been deleted since the container started.
	ofService := r.Replayed && IsServiceVariable(name)
	if set || !ofService && (!r.VariablesChanged || name == "IFS") {
		return value, set
	}
	lenient := p.doubt(name, true)
	if lenient || p.m.env.Kubelet == nil {
		return unknownText, true
	}
	return "", false
}

// SkipTo gives up on replaying the past: whatever is due before now goes on at now.
func (s *Sandbox) SkipTo(now simtime.Time) {
	for c := s.first; c != nil; c = c.next {
		if c.deadline() >= now {
			continue
		}
		for _, p := range c.awake().procs {
			p.wake = max(p.wake, now)
		}
		c.replayable = false
	}
}

// WritesFiles reports whether the command line spells out a file that it makes.
func (p *Program) WritesFiles() bool { return len(p.makes) > 0 }
