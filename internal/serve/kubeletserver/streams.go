package kubeletserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/streaming/pkg/httpstream/wsstream"
	utilexec "k8s.io/utils/exec"

	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// idleTimeout is the kubelet's streamingConnectionIdleTimeout.
const idleTimeout = 4 * time.Hour

// streams are a client's. One that it did not ask for is nil.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	tty            bool
	// lost ends the connection.
	lost func()
}

// nudge sends a frame with no data, and ends the connection if that fails.
func (s streams) nudge() {
	if out := cmp.Or(s.stdout, s.stderr); out != nil {
		if _, err := out.Write(nil); err != nil {
			s.lost()
		}
	}
}

func (s streams) write(stdout, stderr []byte) (err error) {
	if s.stdout != nil && len(stdout) > 0 {
		_, err = s.stdout.Write(stdout)
	}
	if s.stderr != nil && len(stderr) > 0 && err == nil {
		_, err = s.stderr.Write(stderr)
	}
	return err
}

// discard keeps a stream that nobody wants from holding up the others of its connection.
func discard(r io.Reader) {
	if r != nil {
		go func() { _, _ = io.Copy(io.Discard, r) }()
	}
}

type requestKind uint8

const (
	execRequest requestKind = iota
	attachRequest
)

// serveStreams upgrades the connection, and tells the client what run returns. run's context ends with the connection.
func serveStreams(w http.ResponseWriter, r *http.Request, kind requestKind, run func(context.Context, streams) error) {
	options, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// The streaming packages would log each client that goes away.
	ctx, closeConn := context.WithCancel(logr.NewContext(r.Context(), logr.Discard()))
	defer closeConn()
	conn := &upgrade{ResponseWriter: w, ctx: ctx, lost: closeConn}
	s := &session{options: options, run: run, conn: conn}
	switch r = r.WithContext(ctx); {
	case wsstream.IsWebSocketRequestWithStreamCloseProtocol(r):
		s.serveV5(r)
	case kind == execRequest:
		remotecommand.ServeExec(conn, r, s, "", "", "", nil, options, idleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	default:
		remotecommand.ServeAttach(conn, r, s, "", "", "", options, idleTimeout, remotecommand.DefaultStreamCreationTimeout, remotecommand.SupportedStreamingProtocols)
	}
}

// session is one exec or attach, as upstream's servers call it.
type session struct {
	options *remotecommand.Options
	run     func(context.Context, streams) error
	conn    *upgrade
}

func (s *session) ExecInContainer(ctx context.Context, name, uid, container string, _ []string,
	in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	return s.AttachContainer(ctx, name, uid, container, in, out, errOut, tty, resize)
}

func (s *session) AttachContainer(ctx context.Context, _, _, _ string, in io.Reader, out, errOut io.WriteCloser, tty bool, resize <-chan remotecommand.TerminalSize) error {
	if resize != nil {
		go func() {
			for range resize { // Nobody needs the sizes, and unread they would hold up the connection.
			}
		}()
	}
	given := streams{tty: tty, lost: s.conn.lost}
	if s.options.Stdin {
		given.stdin = in
	}
	if s.options.Stdout {
		given.stdout = out
	}
	if s.options.Stderr {
		given.stderr = errOut
	}
	err := s.run(ctx, given)
	if errors.Is(err, errSilent) || errors.Is(err, loop.ErrStopped) || ctx.Err() != nil {
		// No status may follow.
		_ = s.conn.hijacked.Close()
		return nil
	}
	return err
}

// serveV5 speaks the protocol of kubectl's WebSockets, which adds the closing of stdin to v4. A
// kubelet translates it into SPDY for its runtime, with a proxy that comes with much of an API server.
func (s *session) serveV5(r *http.Request) {
	channels := make([]wsstream.ChannelType, remotecommand.StreamResize+1)
	channels[remotecommand.StreamErr] = wsstream.WriteChannel
	if s.options.Stdin {
		channels[remotecommand.StreamStdIn] = wsstream.ReadChannel
	}
	if s.options.Stdout {
		channels[remotecommand.StreamStdOut] = wsstream.WriteChannel
	}
	if s.options.Stderr {
		channels[remotecommand.StreamStdErr] = wsstream.WriteChannel
	}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{remotecommand.StreamProtocolV5Name: {Binary: true, Channels: channels}})
	conn.SetIdleTimeout(idleTimeout)
	_, ends, err := conn.Open(s.conn, r)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close() }()
	err = s.AttachContainer(r.Context(), "", "", "",
		ends[remotecommand.StreamStdIn], ends[remotecommand.StreamStdOut], ends[remotecommand.StreamStdErr], s.options.TTY, nil)
	if status, err := json.Marshal(statusOf(err)); err == nil {
		_, _ = ends[remotecommand.StreamErr].Write(status)
	}
}

func statusOf(err error) metav1.Status {
	exit, exited := errors.AsType[utilexec.CodeExitError](err)
	switch {
	case err == nil:
		return metav1.Status{Status: metav1.StatusSuccess}
	case !exited:
		return apierrors.NewInternalError(err).ErrStatus
	}
	return metav1.Status{
		Status: metav1.StatusFailure, Reason: remotecommand.NonZeroExitCodeReason, Message: "command terminated with non-zero exit code: " + err.Error(),
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: remotecommand.ExitCodeCauseType, Message: strconv.Itoa(exit.Code)}}},
	}
}
