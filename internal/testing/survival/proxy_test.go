package survival

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// Proxy stands between a test's clients and the API server that it started, and misbehaves on request.
// Both sides are on loopback. It serves HTTP/2 over TLS, and passes requests on with the credentials that it was given.
type Proxy struct {
	server   *httptest.Server
	upstream http.Handler

	mu       sync.Mutex
	fault    Fault
	sockets  []*socket
	requests []Request
}

// Request is one that reached the proxy.
type Request struct {
	At           time.Time
	Method, Path string
	Watch        bool
	// Status is 0 until the request has been answered.
	Status int
	socket *socket
}

// startProxy returns a proxy that has no fault yet. The caller must Close it.
func startProxy(server *rest.Config) (*Proxy, error) {
	target, _, err := rest.DefaultServerUrlFor(server)
	if err != nil {
		return nil, err
	}
	if !net.ParseIP(target.Hostname()).IsLoopback() {
		return nil, fmt.Errorf("%s is not on loopback; start a cluster for the test", target)
	}
	transport, err := rest.TransportFor(server)
	if err != nil {
		return nil, err
	}
	silent := log.New(io.Discard, "", 0) // broken connections are the point
	p := &Proxy{upstream: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: silent,
	}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2, p.server.Config.ErrorLog = true, silent
	p.server.Listener = listener{p.server.Listener, p}
	p.server.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, socketKey{}, c.(interface{ NetConn() net.Conn }).NetConn())
	}
	p.server.StartTLS()
	return p, nil
}

// Close ends the proxy and its requests.
func (p *Proxy) Close() {
	_ = p.server.Listener.Close()
	p.Cut()
	p.server.Close()
}

// RESTConfig leads to the proxy.
func (p *Proxy) RESTConfig() *rest.Config {
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return &rest.Config{Host: p.server.URL, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

// Set applies a fault to the requests that follow; nil ends it.
func (p *Proxy) Set(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

// Requests returns those that have come since a time, in order.
func (p *Proxy) Requests(since time.Time) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, _ := slices.BinarySearchFunc(p.requests, since, func(r Request, t time.Time) int { return r.At.Compare(t) })
	return slices.Clone(p.requests[first:])
}

// Connections returns how many have been opened so far.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sockets)
}

// Cut closes the connections that are open.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sockets {
		_ = s.Close()
	}
}

// Silence makes half-open the connections that have carried a request that
// matches: they stay open, and all that is sent either way is lost. New ones work.
func (p *Proxy) Silence(match func(Request) bool) {
	for _, r := range p.Requests(time.Time{}) {
		if match(r) {
			r.socket.silent.Store(true)
		}
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	fault, index := p.fault, len(p.requests)
	p.requests = append(p.requests, Request{
		At: time.Now(), Method: r.Method, Path: r.URL.Path, Watch: IsWatch(r), socket: r.Context().Value(socketKey{}).(*socket),
	})
	p.mu.Unlock()

	w = statusWriter{w, func(status int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.requests[index].Status = status
	}}
	if fault == nil {
		p.upstream.ServeHTTP(w, r)
	} else {
		fault(w, r, p.upstream)
	}
}

type statusWriter struct {
	http.ResponseWriter
	note func(status int)
}

func (w statusWriter) WriteHeader(status int) {
	w.note(status)
	w.ResponseWriter.WriteHeader(status)
}

func (w statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type listener struct {
	net.Listener
	proxy *Proxy
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn}
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	l.proxy.sockets = append(l.proxy.sockets, s)
	return s, nil
}

type socketKey struct{}

type socket struct {
	net.Conn
	silent atomic.Bool
}

func (s *socket) Read(p []byte) (int, error) {
	for {
		if n, err := s.Conn.Read(p); err != nil || !s.silent.Load() {
			return n, err
		}
	}
}

func (s *socket) Write(p []byte) (int, error) {
	if s.silent.Load() {
		return len(p), nil
	}
	return s.Conn.Write(p)
}
