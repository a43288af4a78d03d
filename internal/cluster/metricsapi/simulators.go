package metricsapi

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"sync"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// Simulators are those that listen at a cluster's egress socket.
type Simulators struct {
	Hub *tunnel.Hub
	// Client is a certificate that may get nodes/stats.
	Client tls.Certificate
}

// mostNamed keeps a URL short. For more nodes than this, all are read.
const mostNamed = 500

// read visits one node at a time. As with metrics-server, a node that cannot be read is left out, and fails no other.
func (s Simulators) read(ctx context.Context, query usage.Query, visit func(*usage.Node)) {
	if len(query.Nodes) > mostNamed {
		query.Nodes = nil
	}
	var mu sync.Mutex
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, dial := range s.Hub.Simulators() {
		readers.Go(func() {
			response, err := s.ask(ctx, dial, query)
			if err != nil {
				return
			}
			defer func() { _ = response.Body.Close() }()
			for lines := json.NewDecoder(response.Body); response.StatusCode == http.StatusOK; {
				var node usage.Node
				if lines.Decode(&node) != nil {
					return
				}
				mu.Lock()
				visit(&node)
				mu.Unlock()
			}
		})
	}
}

func (s Simulators) ask(ctx context.Context, dial func(context.Context) (net.Conn, error), query usage.Query) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://simulator"+usage.Path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return (&http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return dial(ctx) },
		// A simulator signs its own certificate. What vouches for it is that it could open the socket.
		TLSClientConfig:   &tls.Config{Certificates: []tls.Certificate{s.Client}, InsecureSkipVerify: true, MinVersion: tls.VersionTLS12},
		DisableKeepAlives: true,
	}).RoundTrip(request)
}
