package standin

import (
	"context"
	"net"
)

// pipes is a listener in memory, whose connections tell for which Service they were made.
type pipes struct {
	conns chan net.Conn
	open  context.Context
	close context.CancelFunc
}

func newPipes() *pipes {
	p := &pipes{conns: make(chan net.Conn)}
	p.open, p.close = context.WithCancel(context.Background())
	return p
}

// dial connects to the server, which finds the destination as its own address on that connection.
func (p *pipes) dial(to destination) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.conns <- addressed{far, to}:
		return near, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

type addressed struct {
	net.Conn
	local destination
}

func (a addressed) LocalAddr() net.Addr { return a.local }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.close()
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "stand-ins"} }
