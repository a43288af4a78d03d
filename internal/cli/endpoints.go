package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/soheilhy/cmux"
	"golang.org/x/sync/errgroup"
	"k8s.io/component-base/metrics"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/kubeletserver"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// endpoints serves the process's own metrics and health, and the kubelet's API.
type endpoints struct {
	ports []port
	// starting counts the groups that have not yet been ready.
	starting atomic.Int32
}

type port struct {
	net.Listener
	handler http.Handler
	// tls, if set, is spoken beside plain HTTP, or with onlyTLS in its place.
	tls     *tls.Config
	onlyTLS bool
}

func splitAddress(flag, address string) (host, port string, err error) {
	if host, port, err = net.SplitHostPort(address); err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", fmt.Errorf("%s: %q is no address; write it like :8080 or 0.0.0.0:8080", flag, address)
	}
	return host, port, nil
}

// listenAddresses returns "" for a port that was not asked for.
func (f *SimulatorFlags) listenAddresses() (metrics, node string, err error) {
	switch node, err = f.kwok.nodeAddress(); {
	case err != nil:
		return "", "", err
	case f.metricsAddress == "" && f.pprof:
		return "", "", errors.New("--pprof needs an address; add --metrics-address :8080")
	case f.metricsAddress == "":
		return "", node, nil
	}
	host, port, err := splitAddress("--metrics-address", f.metricsAddress)
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), node, err
}

func (f *SimulatorFlags) listen(simulators map[string]*kubeletsim.Simulator, api *kubeletserver.Server, egressSocket string) (*endpoints, error) {
	e := &endpoints{}
	e.starting.Store(int32(len(simulators)))
	metricsAddress, nodeAddress, err := f.listenAddresses()
	if err != nil {
		return nil, err
	}
	if metricsAddress != "" {
		mux := e.health()
		mux.Handle("GET /metrics", metrics.HandlerFor(newRegistry(simulators), metrics.HandlerOpts{}))
		if f.pprof {
			mux.HandleFunc("/debug/pprof/", pprof.Index)
			mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
			mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
		}
		listener, err := net.Listen("tcp", metricsAddress)
		if err != nil {
			return nil, fmt.Errorf("--metrics-address: %w; choose another port", err)
		}
		e.ports = append(e.ports, port{Listener: listener, handler: mux})
		klog.Background().Info("Serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	}
	if nodeAddress != "" {
		p := port{handler: e.nodePort(api), tls: kubeletserver.TLSConfig(nil)}
		if k := &f.kwok; k.certFile != "" {
			certificate, err := tls.LoadX509KeyPair(k.certFile, k.keyFile)
			if err != nil {
				return nil, fmt.Errorf("--tls-cert-file and --tls-private-key-file: %w; name a certificate and its key, in PEM", err)
			}
			p.tls = kubeletserver.TLSConfig(&certificate)
		}
		// With HTTP/2, one connection carries a scrape of all nodes.
		p.tls.NextProtos = []string{"h2", "http/1.1"}
		if p.Listener, err = net.Listen("tcp", nodeAddress); err != nil {
			return nil, fmt.Errorf("the node port: %w; choose another with --node-port or --server-address", err)
		}
		e.ports = append(e.ports, p)
		klog.Background().Info("Serving the node port", "url", "http://"+p.Addr().String()+"/healthz")
	}
	if egressSocket != "" {
		e.ports = append(e.ports, port{Listener: tunnel.Listen(egressSocket, api.Resolve), handler: api, tls: kubeletserver.TLSConfig(nil), onlyTLS: true})
	}
	return e, nil
}

// nodePort has the kubelet's API over TLS, and the process's health either way.
func (e *endpoints) nodePort(api http.Handler) http.Handler {
	health := e.health()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || r.URL.Path == "/livez" || r.URL.Path == "/readyz" {
			health.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	})
}

func (e *endpoints) health() *http.ServeMux {
	mux := http.NewServeMux()
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /livez", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if e.starting.Load() > 0 {
			http.Error(w, "the nodes have not all been Ready yet", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	return mux
}

func (e *endpoints) markReady() { e.starting.Add(-1) }

func (p port) serve(ctx context.Context) error {
	const patience = 10 * time.Second
	// Whoever can reach the port could otherwise fill the log with failed handshakes.
	server := &http.Server{Handler: p.handler, ReadHeaderTimeout: patience, IdleTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	// A client that runs out of streams makes a connection for each further request.
	server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 10_000}
	serving, going := errgroup.WithContext(ctx)
	server.BaseContext, server.ConnContext = func(net.Listener) context.Context { return going }, kubeletserver.ConnContext
	defer context.AfterFunc(going, func() { _, _ = server.Close(), p.Close() })()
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
