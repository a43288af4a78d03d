package shell

import (
	"bytes"
	"slices"
	"strings"
)

// conversation is a shell that reads its commands from a client, and so runs each as soon as it is whole.
type conversation struct {
	*proc
	// source is what has been read and not yet run.
	source string
	args   []string
	// interactive shells prompt, and outlive Ctrl-C and mistakes.
	interactive bool
}

func (p *proc) converse(inv invocation, name string, args []string) {
	p.startShell(inv, name, args)
	c := &conversation{proc: p, args: args, interactive: p.fds[0].isTerminal() || inv.options.has('i')}
	if c.interactive {
		p.duty = offDuty
		p.onSignal = c.takeSignal
		p.sh.interactive = c
	}
	c.prompt()
}

func (c *conversation) takeSignal(sig Signal) bool {
	if sig == sigINT {
		c.abandon(128 + int(sigINT))
	}
	return sig == sigINT || sig == sigQUIT || sig == SIGTERM
}

// abandon drops the command line, and prompts once its processes in the foreground have ended.
func (c *conversation) abandon(status int) {
	inForeground := func(p *proc) bool { return p.parent == c.proc && !slices.Contains(c.sh.jobs, p) }
	c.wake, c.until = c.m.now, nil
	c.await(func() bool { return !slices.ContainsFunc(c.m.procs, inForeground) }, func() {
		for len(c.saved) > 0 {
			if last := &c.saved[len(c.saved)-1]; last[2] == nil && last[0] != nil && last[0].kind == pipeReader {
				c.popSaved().close() // the pipe of a $(...)
			} else {
				c.restoreFDs()
			}
		}
		sh := c.sh
		sh.args, sh.locals, sh.loops, sh.depth, sh.trapStatus, c.idle = c.args, nil, 0, 0, -1, nil
		c.sequel = c.sequel.enclosing()
		c.take()
		c.setStatus(status)
		c.prompt()
	})
}

func (c *conversation) prompt() {
	if c.dead {
		return
	}
	c.sh.leaving = noJump
	switch {
	case !c.interactive:
	case c.source != "":
		c.write(2, "> ")
	case c.m.environment().UID == 0:
		c.write(2, c.workingDir()+" # ")
	default:
		c.write(2, c.workingDir()+" $ ")
	}
	c.then(c.listen)
}

func (c *conversation) take() (source string) {
	source, c.source = c.source, ""
	c.hold(-len(source))
	return source
}

func (c *conversation) listen() {
	in := c.fds[0]
	switch {
	case c.pending != 0:
		c.runTraps(c.listen)
	case !in.readable():
		c.m.readStdin = true
		c.await(func() bool { return in.readable() || c.pending != 0 }, c.listen)
	default:
		c.read(in)
	}
}

// read takes all whole lines that have come, as ash's buffer does.
func (c *conversation) read(in *file) {
	data := c.peek(in)
	if len(data) == 0 {
		if c.source == "" {
			c.exit()
		} else {
			c.evalText(c.take(), 0, c.exit)
		}
		return
	}
	if end := bytes.LastIndexByte(data, '\n'); end >= 0 {
		data = data[:end+1]
	}
	checkSize(len(c.source) + len(data))
	c.m.charge(len(c.source) + len(data))
	c.hold(len(data))
	c.source += string(data)
	in.skip(len(data))
	if !strings.HasSuffix(c.source, "\n") {
		c.then(c.listen)
		return
	}
	switch s, _ := c.parse(c.source); {
	case s.incomplete, strings.HasSuffix(c.source, "\\\n"):
		c.prompt()
	case s.err == "" && !s.tooLarge && len(s.stmts) == 0:
		c.take()
		c.prompt()
	default:
		source := c.take()
		c.then(func() { c.evalText(source, 0, c.prompt) })
	}
}
