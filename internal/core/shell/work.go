package shell

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Of the unknown programs of a container's command, one is its work: the last
// that the script needs. It takes the run time, which for a server is for ever.
// The others succeed at once, and may leave a daemon behind.

// duty says what an unknown program that a process runs can be to its container.
type duty uint8

const (
	// offDuty is for probes, hooks, traps and what a person types. Their programs succeed at once.
	offDuty duty = iota
	inForeground
	inBackground
	// inSubstitution is for $(...), whose output the script needs in order to go on.
	inSubstitution
)

func (p *proc) onDuty() bool {
	return p.duty != offDuty && !p.m.stopping && (p.sh == nil || p.sh.trapStatus < 0)
}

// runUnknown makes the process a healthy program that we know nothing else of.
func runUnknown(c *call) {
	m := c.m
	if c.job.exec == nil {
		c.forgetFiles()
	}
	if c.job.exec == nil || startsDaemon(c.argv) {
		c.openPorts()
	}
	if !c.onDuty() {
		c.guess()
		return
	}
	kind := serverKindOf(c.argv)
	if c.proc == m.init && c.job.program.isServerImage {
		kind = likelyServer
	}
	if !c.isWork(kind) {
		m.owesWork = true
		c.narrateProgram("succeeds at once")
		c.guess()
		return
	}
	c.print(unknownText)
	if c.dead {
		return
	}
	c.doubt = true
	c.isServer = kind != noServer && c.limit == 0
	d := c.runTime()
	switch {
	case d != simtime.Forever:
		c.narrateProgram("works for " + d.String() + ", and succeeds")
	case c.isServer:
		c.narrateProgram("is a well-known server, and runs until it is stopped")
	default:
		c.narrateProgram("runs until it is stopped")
	}
	c.work(d, func() {
		m.hasWorked = m.hasWorked || c.duty == inForeground
		m.workedInBackground = m.workedInBackground || c.duty == inBackground
		c.finish()
	})
}

// isWork reports whether the unknown program that the process is about to be takes time.
func (p *proc) isWork(kind serverKind) bool {
	switch {
	case p.duty == inSubstitution, p.limit != 0 && p.m.isServing():
		return false
	case kind == foregroundServer:
		return true
	case p.duty == inForeground && p.m.hasWorked:
		return false
	case p.sequel.isEmpty():
		return true
	}
	serving := p.m.isServing()
	next := p.foresee(p.sequel, success)
	if next.needsToRun(serving) {
		p.m.failsAfterWork = p.m.failsAfterWork || next.end == fails
		return false
	}
	// The program stands for all rounds of its loop, which may keep a heartbeat in a file.
	p.m.lostScript = p.m.lostScript || serving && next.end == spins
	if next.exits {
		// It may be a guard that has to fail, as in "is-running && exit 1; server".
		otherwise := p.foresee(p.sequel, failure)
		return otherwise.end == fails || otherwise.exits || !otherwise.needsToRun(serving)
	}
	return true
}

// runTime returns how long the process works as an unknown program.
func (p *proc) runTime() time.Duration {
	c := p.m.container
	switch {
	case p.isServer && c.serversStay:
		return simtime.Forever
	case p.limit != 0:
		// A healthy program beats its timeout.
		return max(0, min(c.unknownRunTime, p.limit.Sub(p.m.now)/10*9))
	}
	return c.unknownRunTime
}

// work is an unknown program for the time d. It ends with success when it is asked to stop.
func (p *proc) work(d time.Duration, k func()) {
	p.unknown = true
	p.m.changed(p.job)
	p.onSignal = func(sig Signal) bool {
		if isStopSignal(sig) {
			p.unsure = false
			p.die(0)
		}
		return true
	}
	p.block(p.m.now.Add(d), func() bool { return p.pending != 0 }, k)
}

func isStopSignal(sig Signal) bool { return sig == SIGTERM || sig == sigINT || sig == sigQUIT }

// payWork keeps process 1 from ending early if all its unknown programs have succeeded
// at once, since one of them must have been the work. It reports whether it did.
func (p *proc) payWork() bool {
	m := p.m
	if p != m.init || p.dead || !m.owesWork || m.hasWorked {
		return false
	}
	m.owesWork = false
	left := simtime.Forever
	if !m.isServing() {
		left = m.container.unknownRunTime - m.now.Sub(m.container.at)
	} else if p.status != 0 && !p.unsure && !m.failsAfterWork {
		// The script has failed by itself, before it came to its server.
		return false
	}
	if left <= 0 {
		return false
	}
	p.narrate("one of these programs is still at work when the script comes to its end")
	p.work(left, func() { p.runTraps(p.exit) })
	return true
}

// noteSignal notes that process 1 has taken sig. If it ends now, that is by design.
func (m *machine) noteSignal(sig Signal) {
	m.owesWork = false
	m.stopping = m.stopping || isStopSignal(sig)
}

// openPorts notes that an unknown program may listen on any port, itself or through a daemon that it has left behind.
func (p *proc) openPorts() {
	if !p.m.listensAnywhere {
		p.m.listensAnywhere = true
		p.m.changed(p.job)
	}
}

func (p *proc) narrateProgram(reading string) {
	switch name := p.argv[0]; {
	case len(p.job.program.argv) == 0:
		p.narrate("the image's entrypoint %s", reading)
	case isUnknown(name):
		p.narrate("a command whose text is unknown %s", reading)
	default:
		p.narrate("%q %s", name, reading)
	}
}

// mayLast reports whether a tool may keep running with these arguments, which it does not have to understand.
func mayLast(tool string, args []string) bool {
	switch path.Base(tool) {
	case "dumb-init", "env", "httpd", "nice", "stdbuf", "timeout", "tini", "xargs":
		return true
	case "tail":
		return hasOption(args, "fF", "follow")
	case "nc", "netcat":
		return hasOption(args, "l", "listen")
	case "ping", "ping6":
		return !hasOption(args, "cw", "count")
	}
	return false
}

// hasOption reports whether args seem to hold one of the letters as an option, or the long option.
func hasOption(args []string, letters, long string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		if strings.HasPrefix(arg, "--") {
			return strings.HasPrefix(arg[2:], long)
		}
		return strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, letters)
	})
}
