package shell

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
)

// tool is a built-in or a program.
type tool struct {
	run func(*call)
	// options is a getopt string. If it is empty, run gets all arguments. A leading
	// "+" stops at the first operand, and "#" takes -5 for -n 5.
	options string
	// long maps long options to letters, as in "quiet=q timeout=T".
	long string
	// wraps returns the command that the tool runs, for analysis.
	wraps func(args []string) []string
	// understands reports whether the operands are within what we simulate, for analysis.
	understands func(opts options, args []string) bool
	// operands is the least number that it takes.
	operands int
	kind     toolKind
}

type toolKind uint8

const (
	programOnly toolKind = iota
	// either is a built-in that also exists as a program.
	either
	shellOnly
	// special built-ins keep their assignments, and their errors end the shell.
	special
)

func builtin(name string) *tool {
	if t := tools[name]; t != nil && t.kind != programOnly {
		return t
	}
	return nil
}

type option struct {
	letter byte
	value  string
}

type options []option

// has reports whether any of the letters was given.
func (o options) has(letters string) bool {
	return slices.ContainsFunc(o, func(o option) bool { return strings.IndexByte(letters, o.letter) >= 0 })
}

func (o options) values(letter byte) []string {
	var values []string
	for _, o := range o {
		if o.letter == letter {
			values = append(values, o.value)
		}
	}
	return values
}

// value returns the last value of an option, or fallback.
func (o options) value(letter byte, fallback string) string {
	for _, o := range slices.Backward(o) {
		if o.letter == letter {
			return o.value
		}
	}
	return fallback
}

// parse splits args. bad is the first option that the tool does not take.
func (t *tool) parse(args []string) (opts options, operands []string, bad string) {
	if t.options == "" {
		return nil, args, ""
	}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		var letters string
		switch {
		case arg == "--":
			return opts, append(operands, args...), ""
		case len(arg) < 2 || arg[0] != '-':
			if operands = append(operands, arg); t.options[0] == '+' {
				return opts, append(operands, args...), ""
			}
		case arg[1] == '-':
			name, value, _ := strings.Cut(arg[2:], "=")
			_, rest, ok := strings.Cut(" "+t.long, " "+name+"=")
			if !ok {
				return nil, nil, arg
			}
			letters = rest[:1] + value
		case arg[1] >= '0' && arg[1] <= '9' && strings.Contains(t.options, "#"):
			letters = "n" + arg[1:]
		default:
			letters = arg[1:]
		}
		for letters != "" {
			o := option{letter: letters[0]}
			i := strings.IndexByte(t.options, o.letter)
			if letters = letters[1:]; i < 0 || o.letter == ':' || len(opts) > 100 {
				return nil, nil, arg
			}
			if strings.HasPrefix(t.options[i+1:], ":") {
				if o.value, letters = letters, ""; o.value == "" {
					if len(args) == 0 {
						return nil, nil, arg
					}
					o.value, args = args[0], args[1:]
				}
			}
			opts = append(opts, o)
		}
	}
	return opts, operands, ""
}

// call is one run of a tool. The tool must end it, with done or through a helper that does.
type call struct {
	*proc
	options
	command string
	args    []string
	k       func()
	code    int
	pos     position
	// doubt is set once the outcome rests on something unknown.
	doubt bool
	// stale is set once it rests on a file that an unknown program may have changed.
	stale bool
	// hasUnknownWords is set if its arguments are not all known, so that they may be the cause of a failure.
	hasUnknownWords bool
}

func (p *proc) invoke(t *tool, argv []string, pos position, k func()) {
	c := &call{proc: p, command: path.Base(argv[0]), pos: pos, k: k}
	p.m.charge(20 * len(argv))
	c.hasUnknownWords = anyUnknown(argv)
	var bad string
	c.options, c.args, bad = t.parse(argv[1:])
	switch {
	case bad == "" && len(c.args) < t.operands:
		c.fail(1, "missing operand")
	case bad == "":
		t.run(c)
	case mayLast(c.command, argv[1:]):
		runUnknown(c)
	case t == tools["read"], t == tools["declare"]:
		c.forgetVariables(argv[1:])
		c.doubt = true
		c.done(0)
	default:
		c.guessWrites(argv[1:])
	}
}

func (c *call) done(code int) {
	if c.outOfSpace {
		c.warn("write error: No space left on device")
		c.outOfSpace = false
		code = max(code, 1)
	}
	if !c.dead {
		c.status = code
		c.unsure = c.doubt || c.stale || code != 0 && c.hasUnknownWords
		c.then(c.k)
	}
}

// finish ends the call with 0, unless there was a warning.
func (c *call) finish() { c.done(c.code) }

func (c *call) print(text string) { c.write(1, text) }

func (c *call) println(text string) { c.write(1, text+"\n") }

func (c *call) printf(format string, args ...any) { c.write(1, fmt.Sprintf(format, args...)) }

// reply ends the call with success, and a line of output.
func (c *call) reply(line string) {
	c.println(line)
	c.done(0)
}

// warn reports an error that makes the tool fail in the end.
func (c *call) warn(format string, args ...any) {
	c.code = max(c.code, 1)
	if c.sh != nil {
		format = strings.ReplaceAll(c.command, "%", "%%") + ": " + format
	}
	c.complain(format, args...)
}

func (c *call) fail(code int, format string, args ...any) {
	c.warn(format, args...)
	c.done(code)
}

// each calls f for one item per step, and then finishes.
func (c *call) each(items []string, f func(string)) {
	if len(items) == 0 {
		c.finish()
		return
	}
	f(items[0])
	c.then(func() { c.each(items[1:], f) })
}

// inputs opens each named file in turn, or else standard input.
func (c *call) inputs(names []string, read func(name string, f *file, next func()), k func()) {
	if len(names) == 0 {
		names = []string{"-"}
	}
	next := k
	if len(names) > 1 {
		next = func() { c.inputs(names[1:], read, k) }
	}
	opened := func(f *file, err error) {
		if err != nil {
			c.cannotOpen(names[0], err)
			c.then(next)
			return
		}
		c.doubt = c.doubt || f != nil && f.node != nil && f.node.assumed
		if f != nil {
			c.relyOn(f.node)
		}
		read(names[0], f, func() { c.then(next) })
	}
	if names[0] == "-" {
		opened(c.fds[0], nil)
	} else {
		c.openToRead(names[0], opened)
	}
}

func (c *call) cannotOpen(name string, err error) {
	switch {
	case err == errIsDir:
		c.warn("read error: %v", err)
	case c.command == "cat" || c.command == "tail" || c.command == "base64" || strings.HasSuffix(c.command, "sum"):
		c.warn("can't open '%s': %v", name, err)
	default:
		c.warn("%s: %v", name, err)
	}
	c.doubt = false
	c.stale = false
}

// lines gives each line of f to each, with its newline, until each returns false.
func (p *proc) lines(f *file, each func(string) bool, k func()) {
	var line []byte
	f.willReadWhole()
	var step func()
	step = func() {
		if p.waitsFor(f, step) {
			return
		}
		data := p.peek(f)
		end := len(data) == 0
		i := bytes.IndexByte(data, '\n')
		if i >= 0 {
			data = data[:i+1]
		}
		if !end {
			checkSize(len(line) + len(data))
			p.m.charge(2 * len(data))
			p.hold(len(data))
			line = append(line, data...)
			f.skip(len(data))
		}
		more := !end
		if i >= 0 || end && len(line) > 0 {
			p.hold(-len(line))
			more = each(string(line)) && more
			line = nil
		}
		if more {
			p.then(step)
		} else if !p.dead {
			k()
		}
	}
	p.then(step)
}

// filter runs a tool that maps lines, given without their newlines. What it
// would make of unknown text is unknown.
func (c *call) filter(names []string, each func(line string), k func()) {
	c.inputs(names, func(_ string, f *file, next func()) {
		c.lines(f, func(line string) bool {
			if isUnknown(line) {
				c.print(unknownText)
				c.doubt = true
			} else {
				each(strings.TrimSuffix(line, "\n"))
			}
			return true
		}, next)
	}, k)
}

// whole runs a tool that needs all of each input at once.
func (c *call) whole(names []string, each func(name, content string), k func()) {
	c.inputs(names, func(name string, f *file, next func()) {
		c.slurp(f, func(content string) {
			if isUnknown(content) {
				c.print(unknownText)
				c.doubt = true
			} else {
				c.m.charge(3 * len(content))
				each(name, content)
			}
			next()
		})
	}, k)
}
