package apiclient

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

func TestMain(m *testing.M) {
	// These tests cause many failures. Those that read the log bring their own.
	klog.SetLogger(funcr.New(func(_, _ string) {}, funcr.Options{}))
	m.Run()
}

// serve stands in for replies that a real server cannot be made to give. Package survival has the real one.
func serve(t *testing.T, handler http.HandlerFunc) *rest.Config {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}
}

func reply(t *testing.T, w http.ResponseWriter, code int, object runtime.Object) {
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	w.WriteHeader(code)
	_, _ = w.Write(plainlyEncoded(t, runtime.ContentTypeProtobuf, object))
}

func newGroup(t *testing.T, config Config) Group {
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return NewGroup(client, View{Pods: &podspec.Converter{}})
}

func logging(t *testing.T) (context.Context, chan string) {
	lines := make(chan string, 1000)
	return logr.NewContext(t.Context(), funcr.New(func(_, line string) { lines <- line }, funcr.Options{})), lines
}

var aDelete = &request.DeletePod{Pod: aPod}

func TestRetryAfterCannotCostALease(t *testing.T) {
	g, client := NewWithT(t), newGroup(t, Config{REST: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "99999999999")
		w.WriteHeader(http.StatusTooManyRequests)
	})})
	g.Expect(client.Do(t.Context(), "sim-0", &request.RenewLease{Node: "sim-0"}).RetryAfter).To(Equal(15 * time.Second))
	g.Expect(client.Do(t.Context(), "sim-0", aDelete).RetryAfter).To(Equal(time.Minute))
}

func TestCredentialsAreReloadedOnlyForTheSameServer(t *testing.T) {
	for name, c := range map[string]struct {
		elsewhere bool
		want      request.Outcome
	}{"same server": {false, request.OK}, "another context": {true, request.Unavailable}} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			config := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer new" {
					reply(t, w, http.StatusUnauthorized, &apierrors.NewUnauthorized("it has expired").ErrStatus)
				}
			})
			reloaded, reloads := rest.CopyConfig(config), 0
			if config.BearerToken, reloaded.BearerToken = "old", "new"; c.elsewhere {
				reloaded.Host = "https://127.0.0.1:1"
			}
			client := newGroup(t, Config{REST: config, Reload: func() (*rest.Config, error) {
				reloads++
				return reloaded, nil
			}})
			began := time.Now()
			g.Expect(client.Do(t.Context(), "sim-0", aDelete).Err).To(MatchError("it has expired"))
			for range 20 {
				g.Expect(client.Do(t.Context(), "sim-0", aDelete).Outcome).To(Equal(c.want))
			}
			g.Expect(reloads).To(BeNumerically("<=", 1+time.Since(began)/renewAtMostEvery))
		})
	}
}

func TestANewAuthorityIsTakenUp(t *testing.T) {
	g, current := NewWithT(t), serve(t, func(http.ResponseWriter, *http.Request) {})
	old := rest.CopyConfig(current)
	var err error
	old.CAData, _, err = certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	g.Expect(err).To(Succeed())
	client := newGroup(t, Config{REST: old, Reload: func() (*rest.Config, error) { return current, nil }})
	g.Expect(client.Do(t.Context(), "sim-0", aDelete).Err).To(MatchError(ContainSubstring("x509")))
	g.Expect(client.Do(t.Context(), "sim-0", aDelete).Err).To(Succeed())
}

func TestADialThatEndsAfterCloseIsClosed(t *testing.T) {
	g := NewWithT(t)
	dialling, closed := make(chan struct{}), make(chan struct{})
	ours, theirs := net.Pipe()
	client := newGroup(t, Config{REST: &rest.Config{Host: "http://127.0.0.1:1", Dial: func(context.Context, string, string) (net.Conn, error) {
		close(dialling)
		<-closed
		return ours, nil
	}}})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-dialling
		cancel()
	}()
	g.Expect(client.Do(ctx, "sim-0", aDelete).Outcome).To(Equal(request.Unavailable))
	client.client.Close()
	g.Expect(theirs.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
	close(closed)
	g.Expect(theirs.Read(make([]byte, 1))).Error().To(MatchError(io.EOF))
}

func TestManyRequestsOpenOneSocket(t *testing.T) {
	g, config := NewWithT(t), serve(t, func(http.ResponseWriter, *http.Request) {})
	var dials atomic.Int32
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		dials.Add(1)
		return (&net.Dialer{}).DialContext(ctx, network, address)
	}
	client := newGroup(t, Config{REST: config})
	var requests sync.WaitGroup
	for range 90 {
		requests.Go(func() { g.Expect(client.Do(t.Context(), "sim-0", aDelete).Err).To(Succeed()) })
	}
	requests.Wait()
	g.Expect(dials.Load()).To(BeEquivalentTo(1))
}

func TestManyFailuresAreOneLine(t *testing.T) {
	g := NewWithT(t)
	var broken atomic.Bool
	client := newGroup(t, Config{REST: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if reply(t, w, http.StatusOK, &v1.Node{}); broken.Load() {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
	})})
	ctx, lines := logging(t)
	broken.Store(true)
	var requests sync.WaitGroup
	for range 50 {
		requests.Go(func() { client.Do(ctx, "sim-0", aDelete) })
		requests.Go(func() { client.Do(ctx, "sim-0", &request.GetNode{Name: "sim-0"}) })
	}
	requests.Wait()
	g.Expect(lines).To(Receive(ContainSubstring("is not answering")))
	g.Expect(lines).To(BeEmpty())

	broken.Store(false)
	client.Do(ctx, "sim-0", aDelete)
	client.Do(ctx, "sim-0", aDelete)
	g.Expect(lines).To(Receive(ContainSubstring("answers again")))
	g.Expect(lines).To(BeEmpty())
}

func TestAPartOfTheTrustBundlesIsNotProjected(t *testing.T) {
	group := newGroup(t, Config{REST: serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = io.WriteString(w, `{"metadata": {"continue": "more"}, "items": [{}]}`)
	})})
	source := &v1.ClusterTrustBundleProjection{SignerName: new("example.com/signer"), LabelSelector: &metav1.LabelSelector{}}
	NewWithT(t).Expect(group.Objects.readTrustBundle(t.Context(), source)).To(HaveField("Problem", ContainSubstring("at most 1000")))
}

func TestAnEventThatHasExpiredIsMadeAgain(t *testing.T) {
	g, methods := NewWithT(t), make(chan string, 2)
	client := newGroup(t, Config{REST: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if methods <- r.Method; !strings.HasSuffix(r.URL.Path, "/events") {
			reply(t, w, http.StatusNotFound, &apierrors.NewNotFound(v1.Resource("events"), "web.1f").ErrStatus)
		}
	})})
	e := &v1.Event{Count: 2}
	e.Namespace, e.Name = "team", "web.1f"
	g.Expect(client.Do(t.Context(), "sim-0", request.Event{Event: e}).Err).To(Succeed())
	g.Expect([]string{<-methods, <-methods}).To(Equal([]string{http.MethodPatch, http.MethodPost}))
}
