// Package kubeletserver serves the kubelet's HTTPS API for all nodes of a process.
// docs/kubelet-api.md describes it.
//
// A handler runs on its request's goroutine. It gets at its node only through
// node.call and node.await, which do no I/O, so no client can hold up the loop.
package kubeletserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// Server is an http.Handler for connections that were made with TLSConfig and ConnContext.
type Server struct {
	// loops returns those of the groups that are running.
	loops   func() []*loop.Loop
	cluster kubernetes.Interface
	guard   *guard
	clients clients
	mux     *http.ServeMux
}

// New makes no request.
func New(loops func() []*loop.Loop, cluster kubernetes.Interface, log klog.Logger) *Server {
	s := &Server{loops: loops, cluster: cluster, guard: newGuard(cluster, log), mux: http.NewServeMux()}

	s.routeUsage()
	s.route("GET /pods", s.pods)
	s.route("GET /pods/{$}", s.pods)
	s.route("GET /runningpods", runningPods)
	s.route("GET /runningpods/{$}", runningPods)
	s.route("GET /containerLogs/{namespace}/{pod}/{container}", s.clients.admitting(containerLogs))
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for _, pod := range []string{"/{namespace}/{pod}", "/{namespace}/{pod}/{uid}"} {
			s.route(method+" /exec"+pod+"/{container}", s.clients.admitting(exec))
			s.route(method+" /attach"+pod+"/{container}", s.clients.admitting(attach))
			s.route(method+" /portForward"+pod, portForward)
		}
	}

	for _, prefix := range nodePrefixes {
		s.mux.HandleFunc("GET "+prefix+"/healthz", s.healthz)
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if _, ok := s.guard.authenticate(w, r); ok {
			http.Error(w, "kubeletsim does not serve this part of the kubelet's API", http.StatusNotFound)
		}
	})
	return s
}

// nodePrefixes let a path name its node. The last is KWOK's.
var nodePrefixes = []string{"", "/nodes/{node}", "/metrics/nodes/{node}"}

// route serves a path of each node, to those whom a kubelet would let in.
func (s *Server) route(pattern string, serve func(http.ResponseWriter, *http.Request, node)) {
	method, path, _ := strings.Cut(pattern, " ")
	subresources := subresourcesOf(path)
	for _, prefix := range nodePrefixes {
		s.mux.HandleFunc(method+" "+prefix+path, func(w http.ResponseWriter, r *http.Request) {
			user, ok := s.guard.authenticate(w, r)
			if !ok {
				return
			}
			n, err := s.locate(r)
			switch {
			case !s.guard.authorize(w, r, user, n.name, subresources):
			case err != nil:
				http.Error(w, err.Error(), http.StatusNotFound)
			case !n.answers():
				hangUp()
			default:
				serve(w, r, n)
			}
		})
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The API server keeps its connections. When this one breaks it dials again, and is told why.
	if name := dialled(r); name != "" && !s.named(name).answers() {
		hangUp()
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	s.mux.ServeHTTP(w, r)
}

// hangUp closes the connection, as a kubelet that is not there would leave it.
func hangUp() { panic(http.ErrAbortHandler) }

// healthz is the process's, unless the request says which node's.
func (s *Server) healthz(w http.ResponseWriter, r *http.Request) {
	caller, ok := s.guard.authenticate(w, r)
	if !ok {
		return
	}
	n, _ := s.locate(r) // With no one node, the caller must be allowed for all.
	if !s.guard.authorize(w, r, caller, n.name, subresourcesOf("/healthz")) {
		return
	}
	if nameIn(r) != "" && !n.answers() {
		hangUp()
	}
	_, _ = io.WriteString(w, "ok")
}

func portForward(w http.ResponseWriter, _ *http.Request, _ node) {
	http.Error(w, "kubeletsim simulates this pod, and has no pod network: there is no port to forward to", http.StatusNotImplemented)
}

// TLSConfig asks for a client certificate, and leaves its check to each request.
// With no certificate of its own it signs one, as a kubelet does, but only when the first client comes.
func TLSConfig(own *tls.Certificate) *tls.Config {
	certificate := sync.OnceValues(func() (*tls.Certificate, error) {
		if own != nil {
			return own, nil
		}
		// RSA would take a millisecond of each handshake, on a thread that the loop may share.
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		signed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubeletsim"}, key)
		if err != nil {
			return nil, err
		}
		return &tls.Certificate{Certificate: [][]byte{signed.Raw}, PrivateKey: key}, nil
	})
	// metrics-server may connect for thousands of nodes at once. Handshakes that were all ready to run
	// would be ahead of the loop, so they start one at a time, each behind whatever else is waiting.
	var turnstile sync.Mutex
	return &tls.Config{
		MinVersion: tls.VersionTLS12, ClientAuth: tls.RequestClientCert,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			turnstile.Lock()
			defer turnstile.Unlock()
			runtime.Gosched()
			return nil, nil
		},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
	}
}
