package tunnel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Conn is a connection from the API server.
type Conn struct {
	net.Conn
	// Node is what Listen's resolve made of the address that was asked for.
	Node string
}

type listener struct {
	socket  string
	resolve func(netip.AddrPort) (string, error)
	conns   chan net.Conn
	closed  <-chan struct{}
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Listen yields a *Conn for each address that resolve takes. For the others it returns ErrUnknown,
// or what the user should be told. The listener outlasts restarts of the cluster.
func Listen(socket string, resolve func(netip.AddrPort) (node string, _ error)) net.Listener {
	ctx, cancel := context.WithCancel(context.Background())
	l := &listener{socket: socket, resolve: resolve, conns: make(chan net.Conn), closed: ctx.Done(), cancel: cancel}
	l.workers.Go(func() { wait.UntilWithContext(ctx, l.attend, time.Second) })
	return l
}

// Open connects to the egress socket, and sends the request that says what the connection is for.
func Open(ctx context.Context, socket, method, id string) (net.Conn, error) {
	// A path that is too long for a socket is a link to one.
	path, err := os.Readlink(socket)
	if err != nil {
		path = socket
	}
	conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(conn, "%s /%s HTTP/1.0\r\n\r\n", method, id); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// attend returns when the cluster is not there.
func (l *listener) attend(ctx context.Context) {
	id := rand.Text()
	bell, err := Open(ctx, l.socket, methodListen, id)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = bell.Close() })
	for ring := make([]byte, 1); ; {
		// An older cluster replies with an error.
		if _, err := bell.Read(ring); err != nil || ring[0] != 0 {
			return
		}
		l.workers.Go(func() { l.answer(ctx, id) })
	}
}

func (l *listener) answer(ctx context.Context, id string) {
	conn, err := Open(ctx, l.socket, methodAnswer, id)
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	keep := context.AfterFunc(ctx, func() { _ = conn.Close() })
	line, err := readLine(conn)
	if err != nil {
		return
	}
	node, err := "", ErrUnknown
	if address, bad := netip.ParseAddrPort(line); bad == nil {
		node, err = l.resolve(address)
	} else if line == noNode {
		err = nil
	}
	switch {
	case errors.Is(err, ErrUnknown):
		_ = writeLine(conn, replyUnknown)
	case err != nil:
		_ = writeLine(conn, err.Error())
	case writeLine(conn, replyConnected) == nil && keep():
		select {
		case l.conns <- &Conn{conn, node}:
		case <-l.closed:
			_ = conn.Close()
		}
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.cancel()
	l.workers.Wait()
	return nil
}

func (l *listener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: l.socket} }
