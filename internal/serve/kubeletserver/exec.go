package kubeletserver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"strings"
	"time"

	utilexec "k8s.io/utils/exec"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const (
	chunkSize   = 16 << 10
	nudgePeriod = 2 * time.Second
)

// target is the running container that an exec or an attach is for.
type target struct {
	node
	client    *client
	pod       *kubelet.ServedPod
	container *fakeruntime.Container
	// These are copies, since a resize replaces the container's spec.
	image                 string
	stdin, stdinOnce, tty bool
}

// findTarget has replied if it returns false.
func findTarget(w http.ResponseWriter, r *http.Request, n node, c *client) (target, bool) {
	t := target{node: n, client: c}
	var err error
	n.call(func(simtime.Time) {
		if t.pod = n.podOf(r); t.pod == nil {
			return
		}
		if t.container, err = t.pod.Running(r.PathValue("container")); t.container != nil {
			spec := t.container.Spec
			t.image, t.stdin, t.stdinOnce, t.tty = spec.Image, spec.Stdin, spec.StdinOnce, spec.TTY
		}
	})
	switch {
	case t.pod == nil:
		refuse(w, http.StatusNotFound, errors.New("pod does not exist"))
	case err != nil:
		refuse(w, http.StatusInternalServerError, err)
	case t.container == nil:
		refuse(w, http.StatusInternalServerError, fmt.Errorf("container not found (%q)", r.PathValue("container")))
	default:
		return t, true
	}
	return t, false
}

// feed gives what the client sends to write, as fast as writable allows. It returns nil at the end of that.
func (t target) feed(ctx context.Context, s streams, writable func() bool, write func(simtime.Time, []byte)) error {
	for buffer := make([]byte, chunkSize); ; {
		n, end := s.stdin.Read(buffer)
		if n > 0 {
			if err := t.awaitRoom(ctx, s, writable); err != nil {
				return err
			}
			t.act(t.pod, func(now simtime.Time) { write(now, buffer[:n]) })
		}
		if end != nil {
			return nil
		}
	}
}

// awaitRoom waits for a command that is not reading. The connection is then
// not read either, so only a write can show that the client has gone.
func (t target) awaitRoom(ctx context.Context, s streams, writable func() bool) error {
	defer t.client.stalling(fromClient)()
	for {
		waiting, cancel := context.WithTimeout(ctx, nudgePeriod)
		err := t.await(waiting, writable)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		t.client.inputPilesUp()
		s.nudge()
	}
}

// send writes to the client, which may take for ever.
func (t target) send(s streams, stdout, stderr []byte) error {
	defer t.client.stalling(toClient)()
	return s.write(stdout, stderr)
}

// isTar knows the commands of kubectl cp, which goes through a shell if it is to retry.
func isTar(command []string) bool {
	return path.Base(command[0]) == "tar" || len(command) == 3 && command[1] == "-c" && strings.HasPrefix(command[2], "tar cf - ")
}

func exec(w http.ResponseWriter, r *http.Request, n node, c *client) {
	command := r.URL.Query()["command"]
	if len(command) == 0 {
		http.Error(w, "there is no command to run", http.StatusBadRequest)
		return
	}
	if isTar(command) {
		// As an unknown program it would succeed, and so would a copy that had copied nothing.
		http.Error(w, "kubeletsim does not simulate tar, which kubectl cp needs; pass a file through cat, as in: kubectl exec -i POD -- sh -c 'cat >FILE'", http.StatusNotImplemented)
		return
	}
	if t, ok := findTarget(w, r, n, c); ok {
		serveStreams(w, r, execRequest, func(ctx context.Context, s streams) error {
			return t.exec(ctx, s, shell.Compile(t.image, command, nil))
		})
	}
}

func (t target) exec(ctx context.Context, s streams, program *shell.Program) error {
	var session *shell.Session
	t.act(t.pod, func(now simtime.Time) {
		session = t.container.Open(now, program, shell.SessionOptions{Stdin: s.stdin != nil, TTY: s.tty})
	})
	if session == nil {
		return errors.New("failed to exec in container: container is in CONTAINER_EXITED state")
	}
	defer t.act(t.pod, session.Close)
	if s.stdin != nil {
		go func() {
			if t.feed(ctx, s, session.Writable, session.Write) == nil {
				t.act(t.pod, session.CloseStdin)
			}
		}()
	}

	var result shell.ExecResult
	for ended := false; !ended; {
		err := t.await(ctx, func() bool {
			_, ended := session.Result()
			return ended || session.Readable()
		})
		if err != nil {
			return err
		}
		var stdout, stderr []byte
		t.call(func(simtime.Time) {
			stdout, stderr = session.Read()
			result, ended = session.Result()
			ended = ended && !session.Readable()
		})
		t.act(t.pod, session.Resume)
		if err := t.send(s, stdout, stderr); err != nil {
			return err
		}
	}
	switch {
	case result.StartError != "":
		return errors.New("failed to exec in container: failed to start exec: OCI runtime exec failed: exec failed: " +
			"unable to start container process: " + result.StartError)
	case result.Code != 0:
		return utilexec.CodeExitError{Code: int(result.Code), Err: fmt.Errorf("error executing command, exit code %d", result.Code)}
	}
	return nil
}

func attach(w http.ResponseWriter, r *http.Request, n node, c *client) {
	if t, ok := findTarget(w, r, n, c); ok {
		// From before the upgrade, so that a client misses nothing once it has its streams.
		reader := &logReader{node: n, container: t.container, end: math.MaxInt64}
		n.call(func(simtime.Time) { reader.offset = t.container.Logged() })
		serveStreams(w, r, attachRequest, func(ctx context.Context, s streams) error { return t.attach(ctx, s, reader) })
	}
}

// attach ends as with containerd: the end of the client's input detaches it, unless it is the end of the container's too.
func (t target) attach(ctx context.Context, s streams, reader *logReader) error {
	attached, detach := context.WithCancel(ctx)
	defer detach()
	if s.stdin != nil && t.stdin {
		go func() {
			c := t.container
			// Input waits for the output too, or a filter would outrun its client and lose lines.
			_ = t.feed(ctx, s, func() bool { return c.Writable() && c.Logged()-reader.offset < chunkSize }, c.Write)
			if t.stdinOnce && !t.tty {
				t.act(t.pod, c.CloseStdin)
			} else {
				detach()
			}
		}()
	} else {
		discard(s.stdin)
	}
	var last int64
	for ended := false; !ended; {
		err := t.await(attached, reader.hasNews)
		detached := errors.Is(err, context.Canceled) && ctx.Err() == nil
		if err != nil && !detached {
			return err
		}
		var lines []logLine
		t.call(func(simtime.Time) {
			lines, ended = reader.read()
			// A client that detaches still gets what there is by now.
			if detached && last == 0 {
				last = t.container.Logged()
			}
			detached = detached && reader.offset >= last
		})
		t.act(t.pod, func(simtime.Time) {}) // the loop then looks again at the input that waits for this
		var stdout, stderr []byte
		for _, line := range lines {
			if line.Stderr {
				stderr = append(stderr, line.Text...)
			} else {
				stdout = append(stdout, line.Text...)
			}
		}
		if err := t.send(s, stdout, stderr); err != nil || detached {
			return err
		}
	}
	return nil
}
