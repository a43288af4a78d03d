package kubeapi

import (
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/kubeletsim/kubeletsim/internal/nodespec"
)

// userAgent is also the name of our field manager, which must not be "kubelet".
const userAgent = "kubeletsim/" + nodespec.KubeletVersion

// connection is a transport that shares its sockets with no other, and can be renewed.
type connection struct {
	base   *url.URL
	typed  kubernetes.Interface
	dialer *connrotation.Dialer
	reload func() (*rest.Config, error)

	transport atomic.Pointer[http.RoundTripper]
	// heardAt is the time, since born, of the last response or of the last closing of the sockets.
	born    time.Time
	heardAt atomic.Int64

	renewing  sync.Mutex
	renewedAt time.Time
}

func newConnection(config *rest.Config, reload func() (*rest.Config, error)) (*connection, error) {
	dial := config.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: heartbeatTimeout, KeepAlive: 30 * time.Second}).DialContext
	}
	if reload == nil {
		// A new transport at least reads token and certificate files again.
		reload = func() (*rest.Config, error) { return config, nil }
	}
	c := &connection{dialer: connrotation.NewDialer(dial), reload: reload, born: time.Now()}
	if err := c.use(config); err != nil {
		return nil, err
	}
	tuned := c.tune(config)
	var err error
	if c.base, _, err = rest.DefaultServerUrlFor(tuned); err != nil {
		return nil, err
	}
	c.typed, err = kubernetes.NewForConfigAndClient(tuned, &http.Client{Transport: c})
	return c, err
}

func (c *connection) tune(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.UserAgent, config.Dial = userAgent, c.dialer.DialContext
	// The lanes do the limiting, and each request has a timeout of its own.
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, acceptProtobuf
	config.DisableCompression = true
	config.WarningHandler, config.WarningHandlerWithContext = nil, rest.NoWarnings{}
	return config
}

func (c *connection) use(config *rest.Config) error {
	transport, err := rest.TransportFor(c.tune(config))
	if err == nil {
		c.transport.Store(&transport)
	}
	return err
}

// RoundTrip implements http.RoundTripper.
func (c *connection) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := (*c.transport.Load()).RoundTrip(r)
	if err == nil {
		if c.heardAt.Store(int64(time.Since(c.born))); response.StatusCode == http.StatusUnauthorized {
			c.renew()
		}
	}
	return response, err
}

// renew takes up rotated credentials.
func (c *connection) renew() {
	const atMostEvery = 2 * time.Second
	c.renewing.Lock()
	defer c.renewing.Unlock()
	if time.Since(c.renewedAt) < atMostEvery {
		return
	}
	c.renewedAt = time.Now()
	// A kubeconfig that is being rewritten may not load; the next refusal tries again.
	if config, err := c.reload(); err == nil && c.use(config) == nil {
		// A client certificate belongs to its connection.
		c.close()
	}
}

// silentSince reports whether the server has not answered since a time, on sockets that were open then.
func (c *connection) silentSince(t time.Time) bool {
	return time.Duration(c.heardAt.Load()) < t.Sub(c.born)
}

func (c *connection) close() {
	c.heardAt.Store(int64(time.Since(c.born)))
	c.dialer.CloseAll()
}
