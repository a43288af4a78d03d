package process

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/soheilhy/cmux"
	"golang.org/x/sync/errgroup"
	"k8s.io/component-base/metrics"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/kubeletserver"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// port is a listener, and what is served on it.
type port struct {
	net.Listener
	handler http.Handler
	// tls, if set, is spoken beside plain HTTP, or with onlyTLS in its place.
	tls     *tls.Config
	onlyTLS bool
}

// listen opens the ports that the configuration asks for, or none.
func (p *Process) listen(log klog.Logger) (ports []port, _ error) {
	api := kubeletserver.New(p.loops, p.client.Typed(), log)
	if p.config.Metrics.Address != "" {
		opened, err := p.listenForMetrics()
		if err != nil {
			return nil, err
		}
		ports = append(ports, opened)
		log.Info("Serving metrics", "url", "http://"+opened.Addr().String()+"/metrics")
	}
	if p.config.Server.Address != "" {
		opened, err := p.listenAsKubelet(api)
		if err != nil {
			for _, earlier := range ports {
				_ = earlier.Close() // Nothing has been served on it.
			}
			return nil, err
		}
		ports = append(ports, opened)
		log.Info("Serving the node port", "url", "http://"+opened.Addr().String()+"/healthz")
	}
	if socket := p.cluster.EgressSocket; socket != "" {
		ports = append(ports, port{Listener: tunnel.Listen(socket, api.Resolve), handler: api, tls: kubeletserver.TLSConfig(nil), onlyTLS: true})
	}
	return ports, nil
}

func (p *Process) listenForMetrics() (port, error) {
	mux := p.health()
	mux.Handle("GET /metrics", metrics.HandlerFor(newRegistry(p.groups), metrics.HandlerOpts{}))
	if p.config.Metrics.Pprof {
		mux.Handle("/debug/pprof/", p.Profiles)
	}
	listener, err := net.Listen("tcp", p.config.Metrics.Address)
	if err != nil {
		return port{}, fmt.Errorf("--metrics-address: %w; choose another port", err)
	}
	return port{Listener: listener, handler: mux}, nil
}

func (p *Process) listenAsKubelet(api http.Handler) (port, error) {
	settings := p.config.Server
	var certificate *tls.Certificate
	if settings.CertFile != "" {
		loaded, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return port{}, fmt.Errorf("--tls-cert-file and --tls-private-key-file: %w; name a certificate and its key, in PEM", err)
		}
		certificate = &loaded
	}
	secure := kubeletserver.TLSConfig(certificate)
	// With HTTP/2, one connection carries a scrape of all nodes.
	secure.NextProtos = []string{"h2", "http/1.1"}
	listener, err := net.Listen("tcp", settings.Address)
	if err != nil {
		return port{}, fmt.Errorf("the node port: %w; choose another with --node-port or --server-address", err)
	}
	return port{Listener: listener, handler: p.nodePort(api), tls: secure}, nil
}

// nodePort has the kubelet's API over TLS, and the process's health either way.
func (p *Process) nodePort(api http.Handler) http.Handler {
	health := p.health()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || r.URL.Path == "/livez" || r.URL.Path == "/readyz" {
			health.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func (p *Process) health() *http.ServeMux {
	mux := http.NewServeMux()
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /livez", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if p.starting.Load() > 0 {
			http.Error(w, "the nodes have not all been Ready yet", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	return mux
}

func (p port) serve(ctx context.Context) error {
	const patience = 10 * time.Second
	// Whoever can reach the port could otherwise fill the log with failed handshakes.
	server := &http.Server{Handler: p.handler, ReadHeaderTimeout: patience, IdleTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	// A client that runs out of streams makes a connection for each further request.
	server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 10_000}
	serving, going := errgroup.WithContext(ctx)
	server.BaseContext = func(net.Listener) context.Context { return going }
	server.ConnContext = kubeletserver.ConnContext
	serving.Go(func() error {
		<-going.Done()
		// Serve's own error says why it ended.
		_ = server.Close()
		_ = p.Close()
		return nil
	})
	switch {
	case p.tls == nil:
		serving.Go(func() error { return server.Serve(p) })
	case p.onlyTLS:
		serving.Go(func() error { return server.Serve(tls.NewListener(p, p.tls)) })
	default:
		both := cmux.New(p)
		both.SetReadTimeout(patience)
		for _, listener := range []net.Listener{tls.NewListener(both.Match(cmux.TLS()), p.tls), both.Match(cmux.Any())} {
			serving.Go(func() error { return server.Serve(listener) })
		}
		serving.Go(both.Serve)
	}
	if err := serving.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}
