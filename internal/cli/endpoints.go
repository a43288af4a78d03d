package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/component-base/metrics"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// endpoints serves the process's own metrics and health.
type endpoints struct {
	listener net.Listener
	server   http.Server
	// starting counts the groups that have not yet been ready.
	starting atomic.Int32
}

func (f *SimulatorFlags) listenAddress() (string, error) {
	if f.metricsAddress == "" {
		if f.pprof {
			return "", errors.New("--pprof needs an address; add --metrics-address :8080")
		}
		return "", nil
	}
	host, port, err := net.SplitHostPort(f.metricsAddress)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("--metrics-address: %q is no address; write it like :8080 or 0.0.0.0:8080", f.metricsAddress)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// listen returns nil if no address was asked for.
func (f *SimulatorFlags) listen(simulators map[string]*kubeletsim.Simulator) (*endpoints, error) {
	address, err := f.listenAddress()
	if address == "" {
		return nil, err
	}
	e := &endpoints{}
	if e.listener, err = net.Listen("tcp", address); err != nil {
		return nil, fmt.Errorf("--metrics-address: %w; choose another port", err)
	}
	e.starting.Store(int32(len(simulators)))

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.HandlerFor(newRegistry(simulators), metrics.HandlerOpts{}))
	ok := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) }
	mux.HandleFunc("GET /healthz", ok)
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if e.starting.Load() > 0 {
			http.Error(w, "the nodes have not all been Ready yet", http.StatusServiceUnavailable)
			return
		}
		ok(w, r)
	})
	if f.pprof {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	e.server.Handler, e.server.ReadHeaderTimeout = mux, 10*time.Second
	return e, nil
}

func (e *endpoints) markReady() {
	if e != nil {
		e.starting.Add(-1)
	}
}

func (e *endpoints) serve(ctx context.Context) error {
	klog.Background().Info("Serving metrics", "url", "http://"+e.listener.Addr().String()+"/metrics")
	defer context.AfterFunc(ctx, func() { _ = e.server.Close() })()
	if err := e.server.Serve(e.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
