package shell

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// console is the far end of the standard files of a job that a client can talk to.
type console struct {
	m   *machine
	job *job
	// in is open while it has a writer. Neither it nor out counts as the container's memory.
	in pipe
	// out is stdout and stderr. The container's own command writes to the log instead.
	out [2]pipe
	// hungUp is set once nobody reads out, and broken if that was before the command had ended.
	hungUp, broken bool
	// told is set once stderr has said that some output is not simulated.
	told bool

	// The rest is a terminal's line discipline, which is always canonical and echoes.
	tty  bool
	line []byte
	// escape is the part so far of a sequence such as an arrow key's, which is dropped.
	escape []byte
	// endOfFile is a Ctrl-D that no process has read yet.
	endOfFile bool
	// typed is set once somebody is known to sit at it.
	typed bool
}

// notSimulated is what a terminal shows for unknownText. Without one it goes to stderr, since a program would take it for output.
const notSimulated = "(kubeletsim does not simulate this)\n"

func (m *machine) newConsole(j *job, stdin, tty bool) (c *console, in *file) {
	c = &console{m: m, job: j, tty: tty}
	if !stdin {
		return c, &file{kind: nullFile}
	}
	c.in.writers = 1
	return c, &file{kind: openStdin, console: c}
}

func (c *console) readable() bool { return len(c.in.data) > 0 || c.in.writers == 0 || c.endOfFile }

// peek uses up a Ctrl-D, which ends only one reader's input.
func (c *console) peek() []byte {
	if len(c.in.data) == 0 {
		c.endOfFile = false
	}
	if end := slices.Index(c.in.data, '\n'); c.tty && end >= 0 {
		return c.in.data[:end+1]
	}
	return c.in.data
}

// output takes what p writes.
func (c *console) output(p *proc, text string, stderr bool) {
	if c.broken {
		p.kill(sigPIPE)
		return
	}
	if c.tty && (c.job.exec != nil || c.typed) {
		text = strings.ReplaceAll(text, unknownText, notSimulated)
	} else if c.job.exec != nil && !c.told && isUnknown(text) {
		// Or an empty dump would pass for a backup.
		c.told = true
		c.show(notSimulated, true)
	}
	if out := c.show(withoutUnknown(text), stderr); out != nil && len(out.data) >= pipeCapacity {
		p.full = out
	}
}

// show returns the pipe that it has added to, if any.
func (c *console) show(text string, stderr bool) *pipe {
	if text == "" || c.hungUp {
		return nil
	}
	if c.tty {
		text, stderr = strings.ReplaceAll(text, "\n", "\r\n"), false
	}
	if c.job.exec == nil {
		c.m.writeLog(text, stderr)
		return nil
	}
	out := &c.out[truth(stderr)]
	if len(out.data)+len(text) > maxMemory {
		panic(beyondLimits{})
	}
	out.data = append(out.data, text...)
	return out
}

// accepts reports whether there is room for input. Its echo needs room too.
func (c *console) accepts() bool {
	return len(c.in.data) < pipeCapacity && (!c.tty || len(c.out[0].data) < pipeCapacity)
}

// input takes what the client sends.
func (c *console) input(data []byte) {
	switch {
	case c.in.writers == 0:
	case c.tty:
		var echo []byte
		c.typed = true
		for _, key := range data {
			echo = append(echo, c.press(key)...)
		}
		c.show(string(echo), false)
	default:
		c.in.data = append(c.in.data, data...)
	}
}

// press returns the key's echo.
func (c *console) press(key byte) string {
	const ctrlC, ctrlD, ctrlU, escape, del = 3, 4, 21, 27, 127
	const maxLine, rubOut = 4095, "\b \b"
	switch {
	case key == escape:
		c.escape = []byte{key}
	case len(c.escape) == 1 && (key == '[' || key == 'O'):
		c.escape = append(c.escape, key)
	case len(c.escape) == 2 && key >= ' ':
		if key >= '@' {
			c.escape = nil
		}
	case c.escape != nil:
		c.escape = nil
		return c.press(key)
	case key == '\r' || key == '\n':
		c.in.data, c.line = append(append(c.in.data, c.line...), '\n'), nil
		return "\n"
	case key == ctrlD:
		c.in.data, c.line, c.endOfFile = append(c.in.data, c.line...), nil, len(c.line) == 0
	case key == ctrlC:
		c.in.data, c.line = nil, nil
		c.signal(sigINT)
		return "^C\n"
	case key == ctrlU:
		echo := strings.Repeat(rubOut, utf8.RuneCount(c.line))
		c.line = nil
		return echo
	case key == del || key == '\b':
		if _, size := utf8.DecodeLastRune(c.line); size > 0 {
			c.line = c.line[:len(c.line)-size]
			return rubOut
		}
	case len(c.line) < maxLine:
		c.line = append(c.line, key)
		return string([]byte{key})
	}
	return ""
}

// signal reaches all processes of the job.
func (c *console) signal(sig Signal) {
	for _, p := range c.m.procsWhere(func(p *proc) bool { return p.job == c.job }) {
		p.signal(sig)
	}
	c.m.unpark(c.job)
}

func (f *file) isTerminal() bool { return f != nil && f.console != nil && f.console.tty }

// isTerminal is test's -t.
func (p *proc) isTerminal(descriptor string) bool {
	fd, err := strconv.Atoi(descriptor)
	return err == nil && fd >= 0 && fd < len(p.fds) && p.fds[fd].isTerminal()
}
