// Package standin answers the local API server in place of simulated pods: for
// their admission webhooks, conversion webhooks and APIServices. It also leads a
// Service's connections to the process that has intercepted its pod.
//
// It follows nothing in the cluster. For each request it asks the API server's
// cache whether the Service has a ready pod, so it costs nothing until it is called.
package standin

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/lru"

	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
	"github.com/kubeletsim/kubeletsim/internal/serve/tunnel"
)

// AuthorityVariable names, for the built-in API server, the file with the authority that it is to trust for every Service.
const AuthorityVariable = "KUBELETSIM_STAND_IN_CA"

// Certificate serves for all Services of one namespace. Its parts are PEM.
type Certificate struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
	Authority   []byte `json:"authority"`
}

// Config is what a Server needs of its cluster.
type Config struct {
	// Client is the administrator's.
	Client kubernetes.Interface
	// Issue makes a certificate that the API server trusts.
	Issue func(namespace string) (Certificate, error)
	// Metrics answers for a simulated metrics-server, but only to the holder of the certificate Aggregator, which is DER.
	Metrics    http.Handler
	Aggregator []byte
}

// Server is the stand-ins of one cluster. It has no port: the egress hands it the API server's connections.
type Server struct {
	config   Config
	server   *http.Server
	listener *pipes
	// certificates holds a *tls.Certificate for each namespace.
	certificates *lru.Cache
	// storage holds a *storageVersion for each schema.GroupKind.
	storage *cache.LRUExpireCache

	mu     sync.Mutex
	claims []*Claim
}

// Start returns a running Server, which the caller must Close.
func Start(config Config) *Server {
	const cached = 256
	s := &Server{config: config, listener: newPipes(), certificates: lru.New(cached), storage: cache.NewLRUExpireCache(cached)}
	// With one request at a time on a connection, it is simple to move the next one elsewhere.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	s.server = &http.Server{
		Handler: http.HandlerFunc(s.answer), Protocols: &protocols,
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		// Webhooks are called without a certificate, or with whichever one the user has configured.
		TLSConfig: &tls.Config{GetCertificate: s.certificate, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12},
	}
	go func() { _ = s.server.ServeTLS(s.listener, "", "") }()
	return s
}

// Close ends all connections.
func (s *Server) Close() { _ = s.server.Close() }

func (s *Server) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	namespace := hello.Conn.LocalAddr().(destination).service.Namespace
	known, ok := s.certificates.Get(namespace)
	if ok {
		return known.(*tls.Certificate), nil
	}
	issued, err := s.config.Issue(namespace)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(issued.Certificate, issued.Key)
	if err != nil {
		return nil, err
	}
	s.certificates.Add(namespace, &pair)
	return &pair, nil
}

// Dial connects to whatever answers at the address of a Service, or at that of
// an intercepted pod. For any other address it returns tunnel.ErrUnknown.
func (s *Server) Dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := s.findService(ctx, address)
	if errors.Is(err, tunnel.ErrUnknown) {
		return s.dialPod(ctx, address)
	}
	if err != nil {
		return nil, err
	}
	claim, port := s.claimOn(to)
	if claim != nil {
		return claim.dial(ctx, port)
	}
	err = s.checkReady(ctx, to)
	if err != nil {
		return nil, err
	}
	return s.listener.dial(to)
}

// answer decides anew who is to answer, since the API server keeps its connections for many requests.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	to := r.Context().Value(http.LocalAddrContextKey).(destination)
	claim, _ := s.claimOn(to)
	if claim != nil {
		// Kubernetes' clients try again at once, and the next connection leads to the process.
		w.Header().Set("Connection", "close")
		w.Header().Set("Retry-After", "0")
		refuse(w, http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, "kubeletsim: "+to.String()+" has just been intercepted")
		return
	}
	err := s.checkReady(r.Context(), to)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable, err.Error())
		return
	}
	fromAggregator := len(r.TLS.PeerCertificates) > 0 && bytes.Equal(r.TLS.PeerCertificates[0].Raw, s.config.Aggregator)
	switch {
	case fromAggregator && strings.HasPrefix(r.URL.Path, metricsapi.Path):
		s.config.Metrics.ServeHTTP(w, r)
	case fromAggregator || r.Method != http.MethodPost:
		answerAPI(w, r, to)
	default:
		s.answerReview(w, r, to)
	}
}

// answerAPI is an aggregated API without resources, which gives discovery and the namespace controller nothing to wait for.
func answerAPI(w http.ResponseWriter, r *http.Request, to destination) {
	path := strings.Trim(r.URL.Path, "/")
	groupVersion, underAPIs := strings.CutPrefix(path, "apis/")
	document, isOpenAPI := metricsapi.EmptyOpenAPI[r.URL.Path]
	switch {
	case r.Method == http.MethodGet && isOpenAPI:
		metricsapi.Reply(w, http.StatusOK, json.RawMessage(document))
	case r.Method == http.MethodGet && underAPIs && strings.Count(groupVersion, "/") == 1:
		metricsapi.Reply(w, http.StatusOK, metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion, APIResources: []metav1.APIResource{},
		})
	default:
		refuse(w, http.StatusNotFound, metav1.StatusReasonNotFound, "kubeletsim: "+to.String()+" is simulated, and its API has no resources; "+cure)
	}
}

const cure = `to run the real program, use "kubeletsim-cluster intercept"`

func refuse(w http.ResponseWriter, code int, reason metav1.StatusReason, message string) {
	metricsapi.Reply(w, code, metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: message,
	})
}
