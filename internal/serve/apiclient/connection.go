package apiclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// userAgent is also the name of our field manager, which must not be "kubelet".
const userAgent = "kubeletsim/" + nodespec.KubeletVersion

// connection is a transport that shares its sockets with no other, and can be renewed.
type connection struct {
	base *url.URL
	// patient waits out a Retry-After, as client-go does. typed returns it, so
	// that the lane hears of it and the request's timeout cannot cut the wait short.
	patient, typed kubernetes.Interface
	raw            *http.Client
	warnings       *Warnings
	dialer         *connrotation.Dialer
	reload         func() (*rest.Config, error)

	transport atomic.Pointer[http.RoundTripper]
	// login is nil without a credential plugin.
	login atomic.Pointer[login]
	// heardAt is the time, since born, of the last byte from the server or of the last reset.
	born    time.Time
	heardAt atomic.Int64
	closed  atomic.Bool
	// open is false from the loss of a socket until a request has one again. Meanwhile opening is held by the request that tries.
	open    atomic.Bool
	opening chan struct{}

	renewing  sync.Mutex
	renewedAt time.Time
}

func newConnection(given Config, p *pace, warnings *Warnings) (*connection, error) {
	config, err := HidePassword(given.REST)
	if err != nil {
		return nil, err
	}
	reload := given.Reload
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: heartbeatTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	if reload == nil {
		// A new transport at least reads token and certificate files again.
		reload = func() (*rest.Config, error) { return config, nil }
	}
	dialer := connrotation.NewDialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newBatched(conn, p), nil
	})
	c := &connection{dialer: dialer, reload: reload, warnings: warnings, born: time.Now(), opening: make(chan struct{}, 1)}
	tuned := c.tune(config)
	c.base, _, err = rest.DefaultServerUrlFor(tuned)
	if err != nil {
		return nil, err
	}
	if err := c.use(config); err != nil {
		return nil, err
	}
	c.raw = &http.Client{Transport: c, CheckRedirect: checkRedirect}
	c.patient, err = kubernetes.NewForConfigAndClient(tuned, c.raw)
	if err != nil {
		return nil, err
	}
	c.typed, err = kubernetes.NewForConfigAndClient(tuned, &http.Client{Transport: impatient{c}, CheckRedirect: checkRedirect})
	return c, err
}

func (c *connection) tune(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.UserAgent, config.Dial = userAgent, c.dial
	// The lanes do the limiting, and each request has a timeout of its own.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, acceptProtobuf
	config.DisableCompression = true
	// RoundTrip takes the warnings, so that those on raw requests count too.
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	return config
}

func (c *connection) use(config *rest.Config) error {
	transport, err := rest.TransportFor(c.tune(config))
	if err != nil {
		return err
	}
	login, err := newLogin(config)
	if err != nil {
		return err
	}
	c.transport.Store(&transport)
	c.login.Store(login)
	return nil
}

func (c *connection) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	// net/http goes on dialling after the request that asked for it has ended.
	if c.closed.Load() {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	return socket{conn, c}, nil
}

// socket notes when the server was last heard, even in the middle of a long reply.
type socket struct {
	net.Conn
	of *connection
}

func (s socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.of.heard()
	}
	if err != nil {
		s.of.open.Store(false)
	}
	return n, err
}

// inTurn lets one request open a socket for all. Left to itself, net/http dials
// for each request that finds none: hundreds of handshakes for a server that has just come back.
func (c *connection) inTurn(r *http.Request) (*http.Response, error) {
	if c.open.Load() {
		return (*c.transport.Load()).RoundTrip(r)
	}
	select {
	case c.opening <- struct{}{}:
	case <-r.Context().Done():
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, r.Context().Err()
	}
	next := sync.OnceFunc(func() { <-c.opening })
	defer next()
	if c.open.Load() {
		next()
	}
	response, err := (*c.transport.Load()).RoundTrip(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) {
			c.open.Store(true)
			next()
		},
	})))
	if err == nil {
		c.open.Store(true) // a transport of the user's own may not trace
	}
	return response, err
}

// RoundTrip implements http.RoundTripper.
func (c *connection) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := c.inTurn(withIdentity(r))
	if err == nil {
		// A header that cannot be parsed is no warning of Kubernetes'.
		warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
		for _, w := range warnings {
			c.warnings.HandleWarningHeaderWithContext(r.Context(), w.Code, w.Agent, w.Text)
		}
	}
	switch {
	case err != nil && isCertificateError(err):
		c.renew()
	case err == nil && response.StatusCode == http.StatusUnauthorized:
		// Renewing closes the socket that the reply is on.
		response.Body = io.NopCloser(bytes.NewReader(readRefusal(response)))
		c.renew()
	}
	return response, err
}

// isCertificateError is true if one side of a handshake did not accept the other.
func isCertificateError(err error) bool {
	_, ours := errors.AsType[*tls.CertificateVerificationError](err)
	alert, ok := errors.AsType[*net.OpError](err)
	return ours || ok && alert.Op == "remote error"
}

// readRefusal returns what can be read of a short reply, and closes it.
func readRefusal(response *http.Response) []byte {
	reply, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	_ = response.Body.Close()
	return reply
}

// impatient turns the replies that client-go would try again into errors.
type impatient struct{ *connection }

// RoundTrip implements http.RoundTripper.
func (t impatient) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := t.connection.RoundTrip(r)
	if err != nil || response.StatusCode < http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" {
		return response, err
	}
	return nil, statusError(r.Method, response, readRefusal(response))
}

const renewAtMostEvery = 2 * time.Second

// renew takes up rotated credentials.
func (c *connection) renew() {
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if time.Since(c.renewedAt) < renewAtMostEvery {
		return
	}
	c.renewedAt = time.Now()
	config, err := c.reload()
	if err == nil {
		config, err = HidePassword(config)
	}
	if err != nil {
		return // it may be being rewritten; the next refusal tries again
	}
	// The current context may be another cluster's by now, whose credentials this server must not see.
	if base, _, err := rest.DefaultServerUrlFor(config); err != nil || base.String() != c.base.String() {
		return
	}
	if c.use(config) == nil {
		// A client certificate belongs to its socket.
		c.reset()
	}
}

func (c *connection) heard() { c.heardAt.Store(int64(time.Since(c.born))) }

// silentSince reports whether the server has sent nothing since a time, on sockets that were open then.
func (c *connection) silentSince(t time.Time) bool {
	return time.Duration(c.heardAt.Load()) < t.Sub(c.born)
}

// reset closes the sockets. The next request opens another.
func (c *connection) reset() {
	c.heard()
	c.open.Store(false)
	c.dialer.CloseAll()
}

func (c *connection) close() {
	c.closed.Store(true)
	c.reset()
}
