package localcluster

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

const (
	// logLimit is the size at which a component's log starts again.
	logLimit = 128 * mebibyte
	// olderSuffix marks the file that has what a log held before it started again.
	olderSuffix = ".1"
)

var allComponents = slices.Concat(stages...)

func logName(component Component) string { return string(component) + ".log" }

// retireLogs makes the last run's logs the previous ones. It goes by their
// names, because the user may keep other files beside them.
func (f *folder) retireLogs() error {
	for _, component := range allComponents {
		for _, name := range []string{logName(component), logName(component) + olderSuffix} {
			err := os.Remove(f.path(previousLogsDir, name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			err = os.Rename(f.path(logsDir, name), f.path(previousLogsDir, name))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// limitLog moves the content of a log that has reached the limit to the older
// file. The component keeps the log open, so it is copied and then emptied.
func limitLog(path string, limit int64) error {
	info, err := os.Stat(path)
	if err != nil || info.Size() < limit {
		return err
	}
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // Truncate leaves nothing to flush.
	older, err := os.OpenFile(path+olderSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(older, log)
	if err == nil {
		err = log.Truncate(0)
	}
	return errors.Join(err, older.Close())
}

// crash matches the start of a Go program's last words, up to the stack that follows them.
var crash = regexp.MustCompile(`(?m)^(?:panic: |fatal error: ).*(?:\n.+)*`)

// logTail returns the last lines that a log has after offset. A stack is left
// out, since the cause stands before it.
func logTail(path string, offset int64) string {
	const (
		maxLines     = 15
		maxLineBytes = 500
		maxBytes     = 8 * mebibyte // The stacks of all goroutines can be long.
	)
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return ""
	}
	if offset > size {
		offset = 0 // The log has started again.
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, max(offset, size-maxBytes), maxBytes)) // Any part is of use.
	if at := crash.FindIndex(data); at != nil {
		data = data[:at[1]]
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	for i, line := range lines {
		if len(line) > maxLineBytes {
			line = line[:maxLineBytes] + "..."
		}
		lines[i] = usertext.Printable(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}

func describeLog(file, tail string) string {
	if tail == "" {
		return "It wrote nothing to " + file
	}
	return "The end of " + file + ":\n    " + strings.ReplaceAll(tail, "\n", "\n    ")
}
