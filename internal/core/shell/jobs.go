package shell

import (
	"math/bits"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

func runTrap(c *call) {
	sh, args := c.sh, c.args
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		for sig, name := range signalNames {
			if action := sh.traps[Signal(sig)]; action != "" {
				c.println("trap -- " + singleQuote(action) + " " + name)
			}
		}
		c.done(0)
		return
	}
	action := "-"
	if _, err := strconv.Atoi(args[0]); err != nil && len(args) > 1 {
		action, args = args[0], args[1:]
	}
	for _, name := range args {
		sig, ok := ParseSignal(name)
		if !ok {
			c.warn("%s: invalid signal specification", name)
			continue
		}
		c.hold(-len(sh.traps[sig]))
		delete(sh.traps, sig)
		c.ignored &^= 1 << sig
		switch action {
		case "-":
		case "":
			c.ignored |= 1 << sig
		default:
			if sh.traps == nil {
				sh.traps = map[Signal]string{}
			}
			c.hold(len(action))
			sh.traps[sig] = action
		}
	}
	c.finish()
}

// jobOf finds a background job by its pid or by %N.
func (sh *shell) jobOf(arg string) *proc {
	spec, byNumber := strings.CutPrefix(arg, "%")
	n, err := strconv.Atoi(spec)
	for i, j := range slices.Backward(sh.jobs) {
		if byNumber && (err != nil || n == i+1) || !byNumber && j.pid == n {
			return j
		}
	}
	return nil
}

func runWait(c *call) {
	sh := c.sh
	jobs := sh.jobs
	var last *proc
	if len(c.args) > 0 {
		jobs = nil
		for _, arg := range c.args[:min(len(c.args), 2*maxProcesses)] {
			if isUnknown(arg) {
				// It may name any of the jobs, as an element of an array does.
				jobs = sh.jobs
				break
			}
			if last = sh.jobOf(arg); last != nil {
				jobs = append(jobs, last)
			}
		}
	}
	isDone := func(p *proc) bool { return p.dead }
	over := func() bool {
		if c.has("n") {
			return len(jobs) == 0 || slices.ContainsFunc(jobs, isDone)
		}
		return !slices.ContainsFunc(jobs, isRunning)
	}
	c.await(func() bool { return c.pending != 0 || over() }, func() {
		c.m.hasWorked = c.m.hasWorked || c.m.workedInBackground
		switch {
		case !over():
			c.done(128 + bits.TrailingZeros32(uint32(c.pending)))
			return
		case c.has("n") && len(jobs) > 0:
			last = jobs[slices.IndexFunc(jobs, isDone)]
			sh.jobs = slices.DeleteFunc(sh.jobs, func(p *proc) bool { return p == last })
		case len(c.args) == 0 && !c.has("n"):
			sh.jobs = nil
			c.done(0)
			return
		}
		if last == nil {
			c.done(127)
			return
		}
		c.doubt = last.unsure
		c.done(last.status)
	})
}

func runJobs(c *call) {
	shell := c.sh
	if len(shell.jobs) == 0 && c.parent != nil && c.parent.sh != nil {
		shell = c.parent.sh // as in kill $(jobs -p)
	}
	for i, j := range shell.jobs {
		if !j.dead && c.has("p") {
			c.printf("%d\n", j.pid)
		} else if !j.dead {
			c.printf("[%d]   Running\n", i+1)
		}
	}
	c.done(0)
}

// signalOption takes -SIG or -s SIG off the arguments, and the flags in letters.
func (c *call) signalOption(letters string) (Signal, bool) {
	sig := SIGTERM
	for len(c.args) > 1 && strings.HasPrefix(c.args[0], "-") {
		name := c.args[0][1:]
		c.args = c.args[1:]
		switch {
		case name == "-":
			return sig, true
		case len(name) == 1 && strings.Contains(letters, name):
			c.options = append(c.options, option{letter: name[0]})
			continue
		case name == "s" || name == "-signal":
			name, c.args = c.args[0], c.args[1:]
		}
		var ok bool
		if sig, ok = ParseSignal(name); !ok {
			c.fail(1, "bad signal name '%s'", name)
			return 0, false
		}
		if letters == "" { // what follows may be a negative pid
			if len(c.args) > 0 && c.args[0] == "--" {
				c.args = c.args[1:]
			}
			break
		}
	}
	return sig, true
}

// processes returns those that match. What depends on them is not steady.
func (c *call) processes(match func(*proc) bool) []*proc {
	c.job.steady = false
	c.m.charge(50 * len(c.m.procs))
	found := c.m.procsWhere(match)
	for other := range c.m.neighbours() {
		c.m.charge(50 * len(other.procs))
		found = append(found, other.procsWhere(match)...)
	}
	slices.SortFunc(found, func(a, b *proc) int { return a.pid - b.pid })
	return found
}

// send signals targets, the caller last, since that may end it.
func (c *call) send(targets []*proc, sig Signal) {
	for _, p := range targets {
		if p == c.proc {
			continue
		}
		c.m.charge(forkWork)
		permitted := c.signalProcess(p, sig)
		if !permitted {
			c.cannotKill(p.pid, "Operation not permitted")
		}
	}
	if slices.Contains(targets, c.proc) {
		c.signal(sig)
	}
}

// cannotKill is warn without the name of the built-in, which BusyBox leaves out here.
func (c *call) cannotKill(pid int, why string) {
	c.code = max(c.code, 1)
	c.complain("can't kill pid %d: %s", pid, why)
}

func runKill(c *call) {
	sig, ok := c.signalOption("")
	if !ok {
		return
	}
	if len(c.args) == 0 {
		c.fail(1, "you need to specify whom to kill")
		return
	}
	c.each(c.args, func(arg string) {
		pid, err := strconv.Atoi(arg)
		if strings.HasPrefix(arg, "%") && c.sh != nil {
			if j := c.sh.jobOf(arg); j != nil {
				pid, err = j.pid, nil
			}
		}
		if err != nil {
			if c.doubt = isUnknown(arg); !c.doubt {
				c.warn("invalid number '%s'", arg)
			}
			return
		}
		targets := c.processes(func(p *proc) bool {
			if pid == -1 {
				return p != c.proc && !p.isProcessOne()
			}
			return p.pid == pid || pid <= 0 && p.job == c.job
		})
		// An unknown program that has ended here may still run on a real node.
		c.doubt = c.doubt || len(targets) == 0 && c.m.mayLackProcesses()
		if len(targets) == 0 && !c.m.mayLackProcesses() {
			c.cannotKill(pid, "No such process")
		}
		c.send(targets, sig)
	})
}

// named returns the other processes that pidof, pgrep or their killing kin would find.
func (c *call) named(name string) []*proc {
	match := func(p *proc) bool { return p.name() == path.Base(name) }
	if c.command == "pgrep" || c.command == "pkill" {
		if c.has("x") {
			name = "^(" + name + ")$"
		}
		re, err := text.CompilePOSIX(name, text.Extended, c.m.charge)
		match = func(p *proc) bool {
			if c.has("f") {
				return err == nil && re.Match(strings.Join(p.argv, " "))
			}
			return err == nil && re.Match(p.name())
		}
	}
	return c.processes(func(p *proc) bool { return p != c.proc && match(p) })
}

func runPidof(c *call) {
	if c.m.foreign { // an unknown program may have started anything
		c.guess()
		return
	}
	var pids []string
	for _, name := range c.args {
		for _, p := range c.named(name) {
			pids = append(pids, strconv.Itoa(p.pid))
		}
	}
	switch {
	case len(pids) == 0 && c.m.mayLackProcesses():
		c.guess()
		return
	case len(pids) == 0:
		c.code = 1
	case c.command == "pgrep":
		c.println(strings.Join(pids, "\n"))
	case c.has("s"):
		c.println(pids[len(pids)-1])
	default:
		slices.Reverse(pids)
		c.println(strings.Join(pids, " "))
	}
	c.finish()
}

func runKillall(c *call) {
	if sig, ok := c.signalOption("qfx"); ok {
		c.each(c.args, func(name string) {
			targets := c.named(name)
			switch {
			case len(targets) > 0:
				c.send(targets, sig)
			case c.m.mayLackProcesses():
				c.doubt = true
			case c.command == "pkill" || c.has("q"):
				c.code = 1
			default:
				c.warn("%s: no process killed", name)
			}
		})
	}
}

func runPs(c *call) {
	c.println("PID   USER     TIME  COMMAND")
	for _, p := range c.processes(func(*proc) bool { return true }) {
		c.printf("%5d %-8s  0:00 %s\n", p.pid, userName(p.m.environment().UID), strings.Join(p.argv, " "))
	}
	if c.m.mayLackProcesses() {
		c.print(unknownText)
	}
	c.done(0)
}
