package shell

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// count returns the only operand of a special built-in. A bad one ends the shell.
func (c *call) count(fallback int) (int, bool) {
	if len(c.args) == 0 {
		return fallback, true
	}
	if c.doubt = isUnknown(c.args[0]); c.doubt {
		return 0, true
	}
	n, err := strconv.Atoi(c.args[0])
	if err != nil || n < 0 {
		c.fatal("%s: Illegal number: %s", c.command, c.args[0])
		return 0, false
	}
	return n, true
}

func runExit(c *call) {
	status := c.status
	c.doubt = c.unsure
	if c.sh.trapStatus >= 0 && c.command == "exit" {
		status = c.sh.trapStatus
	}
	status, ok := c.count(status)
	switch {
	case !ok:
	case c.command == "return" && c.sh.locals != nil:
		c.sh.leaving = returning
		c.done(status & 0xff)
	default:
		c.status, c.unsure = status&0xff, c.doubt
		c.exit()
	}
}

func runBreak(c *call) {
	n, ok := c.count(1)
	if !ok {
		return
	}
	if sh := c.sh; sh.loops > 0 {
		if sh.leaving, sh.levels = breaking, min(n, sh.loops); c.command == "continue" {
			sh.leaving = continuing
		}
	}
	c.done(0)
}

func runShift(c *call) {
	if n, ok := c.count(1); ok && n > len(c.sh.args) {
		c.done(1)
	} else if ok {
		c.sh.args = c.sh.args[n:]
		c.done(0)
	}
}

func runSet(c *call) {
	if len(c.args) == 0 {
		c.guess()
		return
	}
	if rest, ended := c.sh.options.parse(c.args); ended || len(rest) > 0 {
		c.hold(max(sizeOf(rest)-sizeOf(c.sh.args), -c.held))
		c.sh.args = rest
	}
	c.done(0)
}

func runEval(c *call) {
	if anyUnknown(c.args) {
		c.evalUnknown()
		return
	}
	c.evalText(strings.Join(c.args, " "), c.pos&^replacing, c.k)
}

// evalUnknown runs commands whose text we do not know.
func (c *call) evalUnknown() {
	c.m.evaluatedUnknown = true
	c.external([]string{unknownText}, nil, c.pos&^replacing, c.k)
}

func runSource(c *call) {
	if len(c.args) == 0 {
		c.done(2)
		return
	}
	c.withFiles(c.args[:1], true, c.source)
}

func (c *call) source() {
	source, err := c.readFile(c.args[0])
	if err != nil {
		c.fatal("%s: can't open '%s': %v", c.command, c.args[0], err)
		return
	}
	if strings.HasPrefix(source, unknownText) {
		c.evalUnknown()
		return
	}
	sh := c.sh
	args, locals := sh.args, sh.locals
	if len(c.args) > 1 {
		sh.args = c.args[1:]
	}
	if locals == nil {
		sh.locals = new([]func()) // so that return ends only the file
	}
	c.evalText(source, c.pos&^replacing, func() {
		if sh.locals = locals; len(c.args) > 1 {
			sh.args = args
		}
		if sh.leaving == returning {
			sh.leaving = noJump
		}
		c.k()
	})
}

func runExec(c *call) {
	if len(c.args) == 0 {
		c.done(0)
		return
	}
	c.execute(c.args, false)
}

func runCommand(c *call) {
	switch {
	case len(c.args) == 0:
		c.done(0)
	case c.has("vV"):
		runWhich(c)
	case builtin(c.args[0]) != nil:
		c.then(func() { c.invoke(builtin(c.args[0]), c.args, c.pos, c.k) })
	default:
		c.external(c.args, nil, c.pos, c.k)
	}
}

func runWhich(c *call) {
	c.each(c.args, func(name string) {
		if c.sh != nil && (c.sh.funcs[name] != nil || builtin(name) != nil) {
			c.println(name)
			return
		}
		switch t, _, err := c.find(name); {
		case err != nil && c.sh != nil:
			c.code = 127
		case err != nil:
			c.code = 1
		case t == &unknownTool:
			c.doubt = true
			c.print(unknownText)
		case t == nil:
			c.println(c.locate(name).abs)
		default:
			c.println("/bin/" + path.Base(name))
		}
	})
}

func runDeclare(c *call) {
	if len(c.args) == 0 && c.command == "export" {
		c.printEnviron(func(pair string) {
			name, value, _ := strings.Cut(pair, "=")
			c.println("export " + name + "=" + singleQuote(value))
		})
	} else if len(c.args) > 0 && (c.command == "export" || c.command == "readonly") {
		c.withVariables(c.args, c.declare)
	} else {
		c.declare()
	}
}

func (c *call) declare() {
	export := c.command == "export" || c.has("x")
	local := c.command != "export" && c.command != "readonly" && !c.has("g")
	if c.command == "local" && c.sh.locals == nil {
		c.fatal("local: not in a function")
		return
	}
	for _, arg := range c.args {
		name, value, assigns := strings.Cut(arg, "=")
		if isUnknown(name) {
			continue
		}
		if !syntax.ValidName(name) {
			c.fatal("%s: %s: bad variable name", c.command, name)
			return
		}
		if local && c.sh.locals != nil {
			*c.sh.locals = append(*c.sh.locals, c.remember(name))
			if !assigns {
				c.unset(name)
			}
		}
		if _, err := strconv.Atoi(value); err != nil && c.has("i") {
			value = unknownText // an expression, which we do not evaluate here
		}
		if assigns && !c.assign(name, value, export) {
			c.fatal("%s: is read only", name)
			return
		}
		v := c.vars.own[name]
		v.value, v.set = c.lookup(name)
		v.exported, v.readOnly = v.exported || export, v.readOnly || c.command == "readonly" || c.has("r")
		if c.has("n") {
			v.exported, v.detached = false, true
		}
		c.put(name, v, true)
	}
	c.done(0)
}

func runUnset(c *call) {
	for _, name := range c.args {
		switch {
		case c.has("f"):
			c.define(name, nil)
		case c.vars.own[name].readOnly:
			c.fatal("unset: %s: is read only", name)
			return
		default:
			c.unset(name)
		}
	}
	c.done(0)
}

func runCd(c *call) {
	var name string
	switch {
	case len(c.args) == 0:
		name = c.getenv("HOME")
	case c.args[0] == "-":
		name = c.getenv("OLDPWD")
		c.println(name)
	default:
		name = c.args[0]
	}
	pl := c.stat(name, true)
	if pl.node != nil && !pl.node.isDir() && !pl.assumed() {
		pl.err = errNotDir
	}
	if pl.err != nil {
		c.fail(2, "can't cd to %s: %v", name, pl.err)
		return
	}
	c.assign("OLDPWD", c.workingDir(), false)
	c.dir = c.abs(name)
	c.assign("PWD", c.dir, false)
	c.done(0)
}

func runUmask(c *call) {
	if len(c.args) == 0 {
		c.printf("%04o\n", uint32(c.umask))
	} else if mask, err := strconv.ParseUint(c.args[0], 8, 9); err == nil {
		c.umask = fs.FileMode(mask)
	}
	c.done(0)
}

func runEcho(c *call) {
	args, end, escapes := c.args, "\n", false
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		escapes = escapes || strings.Contains(args[0], "e")
	}
	line := strings.Join(args, " ")
	if escapes {
		var stop bool
		if line, stop = text.Unescape(line, text.Echo); stop {
			end = ""
		}
	}
	c.print(line + end)
	c.done(0)
}

func runPrintf(c *call) {
	args := c.args
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		c.fail(2, "usage: printf FORMAT [ARGUMENT...]")
		return
	}
	if args[0] == "-v" && len(args) > 1 && c.sh != nil && c.sh.bash {
		c.forgetVariables(args[1:2])
		c.done(0)
		return
	}
	out, invalid := text.Printf(args[0], args[1:], c.m.charge)
	if anyUnknown(invalid) {
		c.guess()
		return
	}
	for _, arg := range invalid {
		c.warn("invalid number '%s'", arg)
	}
	c.print(out)
	c.finish()
}

func runRead(c *call) {
	fd, _ := strconv.Atoi(c.value('u', "0"))
	f := c.fds[min(max(fd, 0), len(c.fds)-1)]
	deadline := simtime.Never
	if d, bad := sleepTime(c.values('t')); c.has("t") && bad == "" {
		deadline = c.m.now.Add(d)
	}
	var line string
	repeat(func(again func()) {
		if !f.readable() {
			if c.pending != 0 || c.m.now >= deadline {
				c.hold(-len(line))
				c.done(1)
				return
			}
			c.m.readStdin = c.m.readStdin || f.kind == openStdin
			c.block(deadline, func() bool { return f.readable() || c.pending != 0 }, again)
			return
		}
		data := c.peek(f)
		n := cmp.Or(slices.Index(data, '\n')+1, len(data))
		if n > 0 {
			checkSize(len(line) + n)
			c.m.charge(10*n + len(line)/4)
			c.hold(n)
			line += string(data[:n])
			f.skip(n)
		}
		body, complete := strings.CutSuffix(line, "\n")
		continued := complete && !c.has("r") && (len(body)-len(strings.TrimRight(body, `\`)))%2 == 1
		if n > 0 && (!complete || continued) {
			c.then(again)
			return
		}
		c.hold(-len(line))
		c.assignFields(body)
		c.done(int(truth(!complete && !isUnknown(body))))
	})
}

// assignFields splits a line among read's variables.
func (c *call) assignFields(line string) {
	if len(c.args) == 0 {
		c.assign("REPLY", line, false)
		return
	}
	ifs, raw, unknown := c.ifs(), c.has("r"), isUnknown(line)
	blanks := strings.Map(func(r rune) rune {
		if r < 128 && isBlank(byte(r)) {
			return r
		}
		return -1
	}, ifs)
	line = strings.Trim(line, blanks)
	for i, name := range c.args {
		var field []byte
		for line != "" {
			ch := line[0]
			line = line[1:]
			if ch == '\\' && !raw && line != "" {
				if ch, line = line[0], line[1:]; ch == '\n' {
					continue
				}
			} else if i < len(c.args)-1 && strings.IndexByte(ifs, ch) >= 0 {
				line = strings.TrimLeft(line, blanks)
				if isBlank(ch) && line != "" && strings.IndexByte(ifs, line[0]) >= 0 {
					line = strings.TrimLeft(line[1:], blanks)
				}
				break
			}
			field = append(field, ch)
		}
		if unknown && len(field) == 0 {
			field = []byte(unknownText)
		}
		c.assign(name, string(field), false)
	}
}
