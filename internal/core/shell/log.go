package shell

import (
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Log keeps the latest lines of a container's output. A nil Log is empty.
type Log struct {
	lines []LogLine
	size  int
	// written counts all bytes so far.
	written int64
}

// LogOf returns a log of one line.
func LogOf(at simtime.Time, line string) *Log {
	var b Log
	b.write(at, line, true)
	return &b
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

// Tail returns the offset at which the last lines begin, or 0 if it does not have so many.
func (b *Log) Tail(lines int64) int64 {
	if b == nil || lines > int64(len(b.lines)) {
		return 0
	}
	at := b.written
	for _, line := range b.lines[len(b.lines)-int(lines):] {
		at -= int64(len(line.Text))
	}
	return at
}

func (m *machine) writeLog(text string, stderr bool) {
	m.charge(m.log.unfinished()/4 + 100*min(strings.Count(text, "\n"), maxLogBytes/itemOverhead))
	m.log.write(m.now, text, stderr)
	m.container.replayable = false
}

func (b *Log) write(now simtime.Time, text string, stderr bool) {
	b.written += int64(len(text))
	if len(text) > maxLogBytes {
		text, b.lines, b.size = text[len(text)-maxLogBytes:], nil, 0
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
	for b.size > maxLogBytes && len(b.lines) > 1 {
		b.size -= len(b.lines[0].Text) + itemOverhead
		b.lines[0] = LogLine{}
		b.lines = b.lines[1:]
	}
}

// unfinished is the length of the last line, if it lacks its newline.
func (b *Log) unfinished() int {
	if n := len(b.lines); n > 0 && !strings.HasSuffix(b.lines[n-1].Text, "\n") {
		return len(b.lines[n-1].Text)
	}
	return 0
}
