package kubeletserver

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// logReader follows the output of one instance. If it falls behind by more than the log holds, it skips, and says so.
type logReader struct {
	node      node
	container *fakeruntime.Container
	offset    int64
	// end is the offset to stop at, for a client that does not follow.
	end int64
}

type logLine struct {
	shell.LogLine
	stamp time.Time
}

// hasNews and read are for use inside node.call.
func (l *logReader) hasNews() bool {
	return l.container.Exit != nil || l.container.Logged() != l.offset
}

// read returns the next part, which is short, since a stuck client keeps it. ended is set with the last of a container that has exited.
func (l *logReader) read() (lines []logLine, ended bool) {
	part, from := l.container.ReadLog(l.offset, chunkSize)
	if from > l.offset && len(part) > 0 {
		gap := fmt.Sprintf("kubeletsim: %d bytes of this log were dropped here\n", from-l.offset)
		lines = append(lines, logLine{shell.LogLine{Text: gap, Stderr: true}, l.node.wall.Stamp(part[0].At)})
	}
	l.offset = from
	for _, line := range part {
		if l.offset >= l.end {
			break
		}
		lines = append(lines, logLine{line, l.node.wall.Stamp(line.At)})
		l.offset += int64(len(line.Text))
	}
	return lines, l.offset >= l.end || l.container.Exit != nil && l.offset == l.container.Logged()
}

func containerLogs(w http.ResponseWriter, r *http.Request, n node, c *client) {
	options, err := parseLogOptions(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	reader, format, name := logReader{node: n, end: math.MaxInt64}, logFormat{options: options, room: math.MaxInt64}, r.PathValue("container")
	var pod *kubelet.ServedPod
	n.call(func(now simtime.Time) {
		if pod = n.podOf(r); pod != nil {
			reader.container, err = pod.LogSource(name, options.Previous)
			format.start(n.wall.Stamp(now))
		}
	})
	switch {
	case pod == nil:
		http.Error(w, errNoPod(r.PathValue("pod")).Error(), http.StatusNotFound)
		return
	case errors.Is(err, kubelet.ErrNoContainer):
		http.Error(w, fmt.Sprintf("container %q not found in pod %q", name, r.PathValue("pod")), http.StatusNotFound)
		return
	case err != nil:
		refuse(w, http.StatusBadRequest, err)
		return
	}

	var lines []logLine
	var ended bool
	read := func(simtime.Time) { lines, ended = reader.read() }
	n.call(func(now simtime.Time) {
		if options.TailLines != nil {
			reader.offset = reader.container.LogTail(*options.TailLines)
		}
		if !options.Follow {
			reader.end = reader.container.Logged()
		}
		read(now)
	})
	w.Header().Set("Content-Type", "text/plain")
	// The API server's WebSocket drops the bytes that it reads together with the end of a body. Over HTTP/1.1
	// they come apart only if it is the connection that ends the body, and neither a length nor a last chunk.
	w.Header().Set("Transfer-Encoding", "identity")
	for ; ; n.call(read) {
		sent := c.stalling(toClient)
		_, err := w.Write(format.render(lines))
		if err != nil || ended || format.room == 0 {
			return
		}
		err = http.NewResponseController(w).Flush()
		sent()
		if err != nil || n.await(r.Context(), reader.hasNews) != nil {
			hangUp()
		}
	}
}

// refuse is http.Error without the newline, for text that kubectl shows as it is.
func refuse(w http.ResponseWriter, code int, err error) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(code)
	_, _ = w.Write([]byte(err.Error()))
}

// logFormat turns lines into a reply.
type logFormat struct {
	options *v1.PodLogOptions
	since   time.Time
	// room is what limitBytes has left.
	room    int64
	midLine bool
}

func (f *logFormat) start(now time.Time) {
	o := f.options
	if o.SinceSeconds != nil {
		f.since = now.Add(-simtime.Seconds(*o.SinceSeconds))
	} else if o.SinceTime != nil {
		f.since = o.SinceTime.Time
	}
	if o.LimitBytes != nil {
		f.room = *o.LimitBytes
	}
}

func (f *logFormat) render(lines []logLine) (out []byte) {
	const stampLayout = "2006-01-02T15:04:05.000000000Z07:00 "
	for _, line := range lines {
		only := f.options.Stream
		if line.stamp.Before(f.since) || only != nil && line.Stderr != (*only == v1.LogStreamStderr) {
			continue
		}
		if f.options.Timestamps && !f.midLine {
			out = line.stamp.AppendFormat(out, stampLayout)
		}
		out, f.midLine = append(out, line.Text...), !strings.HasSuffix(line.Text, "\n")
	}
	out = out[:min(int64(len(out)), f.room)]
	f.room -= int64(len(out))
	return out
}
