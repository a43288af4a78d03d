package shell

import (
	"cmp"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
)

// agnhostCommands are the subcommands of Kubernetes' test image that we simulate.
var agnhostCommands = map[string]func(*call, flags){
	"connect":                agnhostConnect,
	"crd-conversion-webhook": webhook,
	"dns-server-list":        printNetworkFile,
	"dns-suffix":             printNetworkFile,
	"entrypoint-tester":      func(c *call, _ flags) { c.reply(fmt.Sprint(c.argv)) },
	"etc-hosts":              printNetworkFile,
	"grpc-health-checking":   grpcHealthChecking,
	"liveness":               liveness,
	"logs-generator":         logsGenerator,
	"mounttest":              func(c *call, f flags) { c.withFiles([]string{f["file_content"]}, true, func() { mounttest(c, f) }) },
	"netexec":                netexec,
	"pause":                  agnhostPause,
	"porter":                 porter,
	"serve-hostname":         serveHostname,
	"test-webserver":         testWebserver,
	"webhook":                webhook,
}

// agnhostCommandOf returns nil unless the arguments begin with one of them.
func agnhostCommandOf(args []string) func(*call, flags) {
	if len(args) == 0 {
		return nil
	}
	return agnhostCommands[args[0]]
}

// flags holds a Go program's flags by name, and its operand under "".
type flags map[string]string

var booleanFlags = setOf("tcp udp http close json-response break_on_expected_content")

func parseFlags(args []string) flags {
	f := flags{}
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			f[""] = args[i]
			continue
		}
		name, value, given := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		if !given && booleanFlags[name] {
			value = "true"
		} else if !given && i+1 < len(args) {
			i++
			value = args[i]
		}
		f[name] = value
	}
	return f
}

func (f flags) number(name string, fallback int) int {
	if n, err := strconv.ParseInt(f[name], 10, 32); err == nil {
		return int(n)
	}
	return fallback
}

func (f flags) seconds(name string, fallback int) time.Duration {
	return time.Duration(f.number(name, fallback)) * time.Second
}

func runAgnhost(c *call) {
	run := agnhostCommandOf(c.args)
	if run == nil {
		runUnknown(c)
		return
	}
	c.onSignal = c.goDefault
	run(c, parseFlags(c.args[1:]))
}

// goDefault is what Go's runtime does with a signal that the program does not
// handle: it raises it again, and exits 2 if it survives, as process 1 does.
func (c *call) goDefault(sig Signal) bool {
	switch {
	case sig == sigQUIT, (sig == SIGTERM || sig == sigINT || sig == sigHUP) && c.isProcessOne():
		c.die(2)
	case sig == SIGTERM || sig == sigINT || sig == sigHUP:
		c.kill(sig)
	}
	return true
}

// onTerm sets a handler for the first SIGTERM.
func (c *call) onTerm(f func()) {
	c.onSignal = func(sig Signal) bool {
		if sig != SIGTERM {
			return c.goDefault(sig)
		}
		if handle := f; handle != nil {
			f = nil
			c.m.changed(c.job)
			handle()
		}
		return true
	}
}

// exitAfter ends a server after d, unless it is due to end sooner.
func (c *call) exitAfter(d time.Duration, code int) {
	if d <= 0 {
		c.die(code)
	} else if at := c.m.now.Add(d); at < c.wake || c.next == nil {
		c.block(at, nil, func() { c.die(code) })
	}
}

func agnhostPause(c *call, _ flags) {
	c.print("Paused\nSignals registered\n")
	c.onSignal = func(sig Signal) bool {
		name, code := "terminated", 2
		if sig == sigINT {
			name, code = "interrupt", 1
		} else if sig != SIGTERM {
			return c.goDefault(sig)
		}
		message := fmt.Sprintf("exiting because of signal %q\n", name)
		file := cmp.Or(c.getenv("TERMINATION_MESSAGE_PATH"), "/dev/termination-log")
		_ = c.writeFile(file, message) // the real one ignores the error too
		c.print(message)
		c.die(code)
		return true
	}
	c.hang()
}

func agnhostConnect(c *call, f flags) {
	i := strings.LastIndexByte(f[""], ':')
	if i < 0 || f["protocol"] != "" && f["protocol"] != "tcp" {
		c.guess()
		return
	}
	reply, sure := c.connect(strings.Trim(f[""][:i], "[]"), Request{Port: parsePort(f[""])})
	if c.doubt = !sure; reply.Refused {
		c.write(2, "REFUSED\n")
		c.code = 1
	}
	c.finish()
}

func printNetworkFile(c *call, _ flags) {
	name, key := ResolverFile, "search"
	switch c.args[0] {
	case "etc-hosts":
		name = HostsFile
	case "dns-server-list":
		key = "nameserver"
	}
	content, err := c.readFile(name)
	if err != nil {
		c.fail(2, "%s: %v", name, err)
		return
	}
	if name != HostsFile && !isUnknown(content) {
		// Only the first such line counts, also of several name servers.
		_, rest, found := strings.Cut("\n"+content, "\n"+key+" ")
		if !found {
			c.fail(2, "%s has no %s", name, key)
			return
		}
		rest, _, _ = strings.Cut(rest, "\n")
		content = strings.ReplaceAll(rest, " ", ",")
	}
	c.reply(content)
}

func logsGenerator(c *call, f flags) {
	total := f.number("log-lines-total", f.number("t", 0))
	duration, _ := time.ParseDuration(f["run-duration"] + f["d"])
	if total <= 0 || duration <= 0 {
		c.fail(255, "Invalid total number of lines or duration")
		return
	}
	id := 0
	repeat(func(again func()) {
		if id == total {
			c.done(0)
			return
		}
		key := c.random()
		c.write(2, fmt.Sprintf("I%s %7d logs_generator.go:76] %d %s /api/v1/namespaces/%s/pods/%s %d\n",
			c.clock().Format(klogTime), c.pid, id,
			[]string{"GET", "POST", "PUT"}[key.N(1).Below(3)], []string{"kube-system", "default", "ns"}[key.N(2).Below(3)],
			strconv.FormatUint(key.Uint64()|1<<63, 36)[1:5], 200+key.N(3).Below(400)))
		id++
		c.pause(duration/time.Duration(total), again)
	})
}

const newFileContent = "mount-tester new file\n"

// mounttest does its actions in a fixed order, whatever that of the flags.
func mounttest(c *call, f flags) {
	c.umask = 0
	failed := func(format, name string, err error) {
		c.printf(format, name, strings.ToLower(err.Error()))
		c.code = 1
	}
	examine := func(flag string, report func(name string, pl place)) {
		if name := f[flag]; name != "" {
			if pl := c.stat(name, true); pl.node == nil {
				failed("error from stat(%q): %s\n", name, pl.err)
			} else {
				report(name, pl)
			}
		}
	}
	show := func(name string) {
		if content, err := c.readFile(name); err != nil {
			failed("error reading file content for %[1]q: open %[1]s: %s\n", name, err)
		} else {
			c.printf("content of file %q: %s\n", name, content)
		}
	}
	examine("fs_type", func(name string, pl place) {
		kind := "61267" // ext4's magic number
		if pl.mount != nil && pl.mount.Volume.memory {
			kind = "tmpfs"
		}
		c.printf("mount type of %q: %s\n", name, kind)
	})
	for _, mode := range []fs.FileMode{0o644, 0o666, 0o660, 0o777} {
		name := f[fmt.Sprintf("new_file_%04o", uint32(mode))]
		if name == "" {
			continue
		}
		var err error
		if pl := c.stat(name, true); pl.node == nil || pl.assumed() {
			_, err = c.create(pl, mode)
		}
		if err == nil {
			err = c.writeFile(name, newFileContent)
		}
		if err != nil {
			failed("error writing new file %[1]q: open %[1]s: %s\n", name, err)
		} else {
			show(name)
		}
	}
	examine("file_mode", func(name string, pl place) { c.printf("mode of file %q: %v\n", name, pl.node.mode) })
	examine("file_perm", func(name string, pl place) { c.printf("perms of file %q: %v\n", name, pl.node.mode.Perm()) })
	examine("file_owner", func(name string, pl place) {
		c.printf("owner UID of %q: %d\nowner GID of %q: %d\n", name, pl.node.uid, name, pl.node.gid)
	})
	if name := f["file_content"]; name != "" {
		show(name)
	}
	if name := f["file_content_in_loop"]; name != "" {
		c.watchFile(name, f.seconds("retry_time", 180), f["break_on_expected_content"] != "false")
		return
	}
	c.finish()
}

func (c *call) watchFile(name string, left time.Duration, stopWhenExpected bool) {
	c.withFiles([]string{name}, true, func() { c.showWatched(name, left, stopWhenExpected) })
}

func (c *call) showWatched(name string, left time.Duration, stopWhenExpected bool) {
	const interval = 2 * time.Second
	content, err := c.readFile(name)
	switch {
	case err != nil:
		c.printf("Error reading file %s: open %s: %s, retrying\n", name, name, strings.ToLower(err.Error()))
	case stopWhenExpected && content != newFileContent && !isUnknown(content):
		c.printf("content of file %q: %s\nUnexpected content. Expected: %s. Retrying\n", name, content, newFileContent)
	default:
		if c.printf("content of file %q: %s\n", name, content); stopWhenExpected {
			c.finish()
			return
		}
	}
	c.pause(interval, func() {
		if left > interval {
			c.watchFile(name, left-interval, stopWhenExpected)
		} else {
			c.done(max(c.code, int(truth(err != nil))))
		}
	})
}
