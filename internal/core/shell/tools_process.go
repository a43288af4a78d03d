package shell

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// sleepTime adds up sleep's operands. bad is the first that is no duration.
func sleepTime(args []string) (total time.Duration, bad string) {
	seconds := 0.0
	for _, arg := range args {
		number, unit := arg, 1.0
		if i := len(arg) - 1; i > 0 {
			if u := strings.IndexByte("smhd", arg[i]); u >= 0 {
				number, unit = arg[:i], [...]float64{1, 60, 3600, 86400}[u]
			}
		}
		n, err := strconv.ParseFloat(number, 64)
		if err != nil || n < 0 || math.IsNaN(n) {
			return 0, "'" + arg + "'"
		}
		seconds += n * unit
	}
	if seconds >= simtime.Forever.Seconds()/2 {
		return simtime.Forever, ""
	}
	return time.Duration(math.Round(seconds * float64(time.Second))), ""
}

func runSleep(c *call) {
	switch d, bad := sleepTime(c.args); {
	case c.idle != nil:
		c.block(simtime.Never, nil, c.finish)
	case anyUnknown(c.args):
		// The sleep may be the one that keeps the container running. After a restart, the status decides that.
		c.m.owesWork = c.m.owesWork || c.onDuty() && c.m.environment().Recall == nil
		c.pause(time.Second, c.finish)
	case bad != "":
		c.fail(1, "invalid number %s", bad)
	default:
		c.pause(d, c.finish)
	}
}

func runUsleep(c *call) {
	d, bad := sleepTime(c.args)
	if bad != "" {
		c.fail(1, "invalid number %s", bad)
		return
	}
	c.pause(d/1e6, c.finish)
}

// runOneShot stands for a busybox program that we do not simulate, but know to end.
func runOneShot(c *call) {
	// These read all of their input, and are the usual way to keep a CPU busy.
	if (strings.HasSuffix(c.command, "sum") || c.command == "gzip" || c.command == "bzip2") && c.feed() == endlessFeed {
		runUnknown(c)
		return
	}
	if writers[c.command] {
		c.forgetFiles()
	}
	c.guess()
}

func runPause(c *call) {
	c.onSignal = func(sig Signal) bool {
		name := map[Signal]string{SIGTERM: "Terminated", sigINT: "Interrupt"}[sig]
		if name != "" {
			c.write(2, "Shutting down, got signal: "+name+"\n")
			c.die(0)
		}
		return name != ""
	}
	c.hang()
}

func afterFirst(args []string) []string { return args[1:] }

func afterAssignments(args []string) []string {
	for len(args) > 0 && strings.Contains(args[0], "=") {
		args = args[1:]
	}
	return args
}

func runWrapped(c *call) {
	if len(c.args) == 0 {
		c.done(0)
		return
	}
	if c.command == "nohup" {
		c.ignored |= 1 << sigHUP
	}
	c.become(c.args)
}

// become replaces the tool with another program.
func (c *call) become(argv []string) { c.then(func() { c.execute(argv, false) }) }

// start runs a program as a child. It returns nil if the caller has died for lack of processes.
func (c *call) start(argv []string) *proc {
	child := c.fork()
	if child != nil {
		child.then(func() { child.execute(argv, false) })
	}
	return child
}

// runInit is tini and dumb-init, which pass signals on, so that the program is not process 1.
func runInit(c *call) {
	if child := c.start(c.args); child != nil {
		c.onSignal = func(sig Signal) bool {
			child.signal(sig)
			return true
		}
		c.join(child, c.k)
	}
}

// runTimeout is busybox's in the built-in images: the program takes over the
// process, and a watcher signals it. Elsewhere it is GNU's, which exits 124.
func runTimeout(c *call) {
	args := append(c.values('t'), c.args...)
	sig, ok := ParseSignal(c.value('s', "TERM"))
	if len(args) < 2 || !ok {
		c.fail(1, "usage: timeout [-s SIG] SECS PROG ARGS")
		return
	}
	d, bad := sleepTime(args[:1])
	if bad != "" {
		c.fail(1, "invalid number %s", bad)
		return
	}
	if limit := c.m.now.Add(d); d > 0 && (c.limit == 0 || limit < c.limit) {
		c.limit = limit
	}
	target, expired := c.proc, false
	if c.m.image == otherImage {
		if target = c.start(args[1:]); target == nil {
			return
		}
		c.onSignal = func(sig Signal) bool {
			target.signal(sig)
			return true
		}
		c.join(target, func() {
			if expired && sig != SIGKILL && !c.has("p") {
				c.setStatus(124)
			}
			c.exit()
		})
	} else {
		c.become(args[1:])
	}
	watcher := c.fork()
	if watcher == nil {
		return
	}
	watcher.fds.close()
	gone := func() bool { return target.dead }
	watcher.block(c.m.now.Add(d), gone, func() {
		expired = !target.dead
		target.signal(sig)
		grace, _ := sleepTime(c.values('k'))
		watcher.block(c.m.now.Add(grace), gone, func() {
			if c.has("k") {
				target.signal(SIGKILL)
			}
			watcher.die(0)
		})
	})
}

func runEnv(c *call) {
	if c.has("i") {
		c.vars = variables{cleared: true}
	}
	for _, name := range c.values('u') {
		c.unset(name)
	}
	argv := afterAssignments(c.args)
	for _, pair := range c.args[:len(c.args)-len(argv)] {
		name, value, _ := strings.Cut(pair, "=")
		c.assign(name, value, true)
	}
	if len(argv) > 0 {
		c.become(argv)
		return
	}
	c.printEnviron(c.println)
}

func (c *call) printEnviron(each func(pair string)) {
	c.withVariables(nil, func() {
		services, _ := c.serviceVariables()
		c.guessed = c.guessed || c.m.container.program.hasOwnSettings || c.m.environment().MoreVariables || c.m.mayLackServices()
		c.each(c.environ(services), each)
	})
}

func runPrintenv(c *call) {
	if len(c.args) == 0 {
		c.printEnviron(c.println)
		return
	}
	c.withVariables(c.args, func() {
		c.each(c.args, func(name string) {
			value, set := c.lookup(name)
			if v, own := c.vars.own[name]; !set || own && !c.isExported(name, v) {
				c.code = 1
				c.doubt = c.mayBeSet(name)
				return
			}
			c.println(value)
		})
	})
}

func runXargs(c *call) {
	command := c.args
	if len(command) == 0 {
		command = []string{"echo"}
	}
	c.slurp(c.fds[0], func(input string) {
		c.m.charge(20 * len(input))
		placeholder := c.value('I', "")
		items := strings.FieldsFunc(input, func(r rune) bool { return r == '\n' || placeholder == "" && (r == ' ' || r == '\t') })
		c.hold(sizeOf(items))
		batch, err := strconv.Atoi(c.value('n', ""))
		if placeholder != "" {
			batch = 1
		} else if err != nil || batch < 1 {
			batch = len(items)
		}
		if len(items) == 0 && c.has("rI") {
			c.finish()
			return
		}
		repeat(func(again func()) {
			n := min(batch, len(items))
			argv := slices.Concat(command, items[:n])
			if placeholder != "" {
				argv = argv[:len(command)]
				for i, arg := range argv {
					c.m.charge(len(arg) + strings.Count(arg, placeholder)*len(items[0]))
					argv[i] = strings.ReplaceAll(arg, placeholder, items[0])
				}
			}
			items = items[n:]
			if child := c.start(argv); child != nil {
				c.join(child, func() {
					if c.doubt = c.doubt || c.unsure; c.status != 0 {
						c.code = 123
					}
					if len(items) == 0 {
						c.finish()
					} else {
						again()
					}
				})
			}
		})
	})
}
