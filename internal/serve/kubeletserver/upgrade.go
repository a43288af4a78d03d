package kubeletserver

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"time"
)

// upgrade ties a hijacked connection to a context, which net/http does not: the end of either ends the other.
type upgrade struct {
	http.ResponseWriter
	ctx      context.Context
	lost     context.CancelFunc
	hijacked *hijacked
}

func (u *upgrade) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(u.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h := &hijacked{Conn: conn, from: buffered.Reader, lost: u.lost}
	u.hijacked = h
	context.AfterFunc(u.ctx, func() { _ = h.Close() })
	return h, bufio.NewReadWriter(bufio.NewReader(h), buffered.Writer), nil
}

type hijacked struct {
	net.Conn
	from    io.Reader
	lost    context.CancelFunc
	closing sync.Once
}

func (h *hijacked) Read(p []byte) (int, error) {
	n, err := h.from.Read(p)
	if err != nil {
		h.lost()
	}
	return n, err
}

// Close lets nothing more be written, and then reads on for a while. To close on a client that
// is still sending would reset the connection, and could lose the exit code on its way there.
func (h *hijacked) Close() error {
	const linger = 2 * time.Second
	h.closing.Do(func() {
		h.lost()
		timer := time.AfterFunc(linger, func() { _ = h.Conn.Close() })
		if half, ok := h.Conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
		go func() {
			_, _ = io.Copy(io.Discard, h.Conn)
			timer.Stop()
			_ = h.Conn.Close()
		}()
	})
	return nil
}
