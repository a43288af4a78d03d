package shell

import (
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/simtime"
)

// logBuffer keeps the latest lines of a container's output.
type logBuffer struct {
	lines []LogLine
	size  int
	// written counts all bytes so far.
	written int64
}

func (b *logBuffer) write(now simtime.Time, text string, stderr bool) {
	if b.written += int64(len(text)); len(text) > maxLogBytes {
		text = text[len(text)-maxLogBytes:]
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
func (b *logBuffer) unfinished() int {
	if n := len(b.lines); n > 0 && !strings.HasSuffix(b.lines[n-1].Text, "\n") {
		return len(b.lines[n-1].Text)
	}
	return 0
}
