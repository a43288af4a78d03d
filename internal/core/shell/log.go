package shell

import (
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Log keeps the latest lines of a container's output. A nil Log is empty.
type Log struct {
	lines []LogLine
	size  int
	// written counts all bytes so far.
	written int64
	// followers counts the clients that wait for more.
	followers int
}

// limit is higher while a client follows, so that a burst is still there when it gets to read.
func (b *Log) limit() int {
	if b.followers > 0 {
		return maxFollowedLog
	}
	return maxLogBytes
}

// Written returns the number of bytes that were ever written.
func (b *Log) Written() int64 {
	if b == nil {
		return 0
	}
	return b.written
}

// Read returns what it still has of the bytes after the first offset, but no more than most. They
// begin at from, which is beyond offset if some were dropped. The caller may keep the slice.
func (b *Log) Read(offset int64, most int) (lines []LogLine, from int64) {
	if b == nil {
		return nil, offset
	}
	first, at := len(b.lines), b.written
	for first > 0 && at > offset {
		first--
		at -= int64(len(b.lines[first].Text))
	}
	skip := max(0, offset-at)
	for _, line := range b.lines[first:] {
		if most <= 0 {
			break
		}
		line.Text = line.Text[skip:]
		if len(line.Text) > most {
			line.Text = strings.Clone(line.Text[:most])
		}
		lines = append(lines, line)
		most -= len(line.Text) + itemOverhead
		skip = 0
	}
	return lines, max(at, offset)
}

// Tail returns the offset at which the last lines begin, or else the oldest that it still has.
func (b *Log) Tail(lines int64) int64 {
	if b == nil {
		return 0
	}
	at := b.written
	for _, line := range b.lines[len(b.lines)-int(min(lines, int64(len(b.lines)))):] {
		at -= int64(len(line.Text))
	}
	return at
}

func (m *machine) writeLog(text string, stderr bool) {
	m.charge(m.log.unfinished()/4 + 100*min(strings.Count(text, "\n"), maxLogBytes))
	m.log.write(m.now, text, stderr)
	m.container.replayable = false
}

func (b *Log) write(now simtime.Time, text string, stderr bool) {
	b.written += int64(len(text))
	if most := max(b.limit(), maxLogBurst); len(text) > most {
		text, b.lines, b.size = text[len(text)-most:], nil, 0
	}
	for line := range strings.Lines(text) {
		b.size += len(line)
		if n := len(b.lines); n > 0 {
			last := &b.lines[n-1]
			if last.Stderr == stderr && !strings.HasSuffix(last.Text, "\n") && len(last.Text) < maxLogLine {
				last.Text += line
				continue
			}
		}
		b.size += itemOverhead
		b.lines = append(b.lines, LogLine{At: now, Text: strings.Clone(line), Stderr: stderr})
	}
	b.trim(now)
}

// trim spares more of the lines of one instant, so that a file that a container prints can be read whole.
func (b *Log) trim(spared simtime.Time) {
	for b.size > b.limit() && len(b.lines) > 1 && (b.lines[0].At != spared || b.size > maxLogBurst) {
		b.size -= len(b.lines[0].Text) + itemOverhead
		b.lines[0] = LogLine{}
		b.lines = b.lines[1:]
	}
}

// Follow makes the log keep more, until the result is called.
func (c *Container) Follow(now simtime.Time) (leave func()) {
	if c.enter(now) == nil {
		return func() {}
	}
	c.replayable = false
	return c.Keep()
}

// Keep is Follow for a client that wants only what is there now. It lets no process run.
func (c *Container) Keep() (leave func()) {
	if c.machine == nil || c.replayable {
		return func() {} // the log is as it was at the start
	}
	c.machine.log.followers++
	return func() {
		if b := c.OwnOutput(); b != nil {
			if b.followers--; b.followers == 0 && len(b.lines) > 0 {
				b.shrink()
			}
		}
	}
}

// shrink gives back what only a higher limit had room for.
func (b *Log) shrink() {
	b.trim(b.lines[len(b.lines)-1].At)
	if b.lines = slices.Clone(b.lines); b.size > maxLogBurst+itemOverhead {
		only := &b.lines[0]
		only.Text = strings.Clone(only.Text[len(only.Text)-maxLogBurst:])
		b.size = maxLogBurst + itemOverhead
	}
}

// unfinished is the length of the last line, if it lacks its newline.
func (b *Log) unfinished() int {
	if n := len(b.lines); n > 0 && !strings.HasSuffix(b.lines[n-1].Text, "\n") {
		return len(b.lines[n-1].Text)
	}
	return 0
}
