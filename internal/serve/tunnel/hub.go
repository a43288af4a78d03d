package tunnel

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
)

// Hub is the cluster's end. The zero Hub is ready.
type Hub struct {
	mu         sync.Mutex
	simulators map[string]*simulator
}

type simulator struct {
	bell    net.Conn
	answers chan net.Conn
	gone    chan struct{}
}

// Serve takes a connection to the egress socket if it is a simulator's, and returns when that is closed or ctx ends.
func (h *Hub) Serve(ctx context.Context, conn net.Conn, first *http.Request) (taken bool) {
	switch first.Method {
	case methodListen:
		h.keep(conn, first.URL.Path)
	case methodAnswer:
		h.pass(ctx, conn, first.URL.Path)
	default:
		return false
	}
	return true
}

func (h *Hub) keep(bell net.Conn, id string) {
	s := &simulator{bell: bell, answers: make(chan net.Conn), gone: make(chan struct{})}
	h.mu.Lock()
	if h.simulators == nil {
		h.simulators = map[string]*simulator{}
	}
	h.simulators[id] = s
	h.mu.Unlock()

	_, _ = io.Copy(io.Discard, bell)

	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.simulators, id)
	close(s.gone)
}

func (h *Hub) pass(ctx context.Context, conn net.Conn, id string) {
	h.mu.Lock()
	s := h.simulators[id]
	h.mu.Unlock()
	if s == nil {
		return
	}
	ctx, closed := context.WithCancel(ctx)
	defer closed()
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	select {
	case s.answers <- lent{conn, closed}:
		<-ctx.Done()
	case <-waiting.Done():
	}
}

// lent is a connection that Serve's caller closes.
type lent struct {
	net.Conn
	giveBack func()
}

func (l lent) Close() error {
	l.giveBack()
	return nil
}

// Dial connects to the kubelet at an address. It asks all simulators at once, and the first that has
// the address decides, also by refusing: one that hangs neither holds it up nor speaks for it.
func (h *Hub) Dial(ctx context.Context, address string) (net.Conn, error) {
	h.mu.Lock()
	simulators := slices.Collect(maps.Values(h.simulators))
	h.mu.Unlock()

	type reply struct {
		conn net.Conn
		err  error
	}
	replies, decided := make(chan reply), make(chan struct{})
	defer close(decided)
	for _, s := range simulators {
		go func() {
			conn, err := s.dial(ctx, address)
			select {
			case replies <- reply{conn, err}:
			case <-decided:
				if err == nil {
					_ = conn.Close()
				}
			}
		}()
	}
	failure := ErrUnknown
	for range simulators {
		switch r := <-replies; {
		case errors.Is(r.err, ErrUnknown):
		case errors.Is(r.err, errSilent):
			failure = errSilent
		default:
			return r.conn, r.err
		}
	}
	return nil, failure
}

var errSilent = errors.New("a simulator does not answer")

// dial returns ErrUnknown also for a simulator that ends meanwhile, and errSilent for one that hangs.
func (s *simulator) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	deadline, _ := ctx.Deadline()
	_ = s.bell.SetWriteDeadline(deadline)
	if _, err := s.bell.Write([]byte{0}); errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, errSilent
	} else if err != nil {
		return nil, ErrUnknown
	}
	var conn net.Conn
	select {
	case conn = <-s.answers:
	case <-s.gone:
		return nil, ErrUnknown
	case <-ctx.Done():
		return nil, errSilent
	}
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	var reply string
	err := writeLine(conn, address)
	if err == nil {
		reply, err = readLine(conn)
	}
	switch {
	case err == nil && reply == replyUnknown, err != nil && ctx.Err() == nil:
		return nil, ErrUnknown
	case err == nil && reply != replyConnected:
		return nil, errors.New(reply)
	case err == nil && keep():
		return conn, nil
	}
	return nil, errSilent
}
