package localcluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/metricsapi"
)

// metricsAPI serves metrics.k8s.io. It has no port: the egress hands it the API server's connections.
type metricsAPI struct {
	metricsapi.Registration
	server *http.Server
	// registered is true once the API server is known to send requests here.
	registered bool
}

func (c *Cluster) newMetricsAPI() (*metricsAPI, error) {
	m := &metricsAPI{}
	config := c.RESTConfig()
	config.ContentType = runtime.ContentTypeProtobuf
	var err error
	if m.Typed, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if m.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	// This authority has signed for nobody but the API server's aggregator.
	aggregator := x509.NewCertPool()
	aggregator.AddCert(c.keys[frontProxyCA].tls.Leaf)
	m.server = &http.Server{
		Handler:           metricsapi.NewHandler(m.Typed, metricsapi.Simulators{Hub: &c.egress.kubelets, Client: c.keys[kubeletClient].tls}),
		ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{c.keys[metricsServer].tls},
			ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: aggregator, MinVersion: tls.VersionTLS12,
		},
	}
	go func() { _ = m.server.ServeTLS(c.egress.metrics, "", "") }()
	return m, nil
}

// registerMetrics adds the API to the cluster, or takes away what a killed run has left. Neither is worth failing the start for.
func (c *Cluster) registerMetrics(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	var err error
	// Another egress selector does not lead here.
	if _, elsewhere := c.Argument(APIServer, "egress-selector-config-file"); elsewhere || !c.config.MetricsAPI {
		err = c.metrics.Remove(ctx)
	} else {
		c.metrics.registered, err = c.metrics.Add(ctx)
	}
	if err != nil && !errors.Is(err, context.Canceled) && c.config.MetricsAPI {
		c.warnOfMetrics(err)
	}
}

// ServesMetrics reports whether the cluster has its own metrics API.
func (c *Cluster) ServesMetrics() bool { return c.metrics.registered }

const metricsTimeout = 30 * time.Second

// awaitMetrics withdraws an API that does not come up, since no namespace could be deleted beside it.
func (c *Cluster) awaitMetrics(ctx context.Context) error {
	if !c.metrics.registered {
		return nil
	}
	notReady, fatal := c.poll(ctx, APIServer, c.deaths, metricsTimeout, c.client, c.admin.Host+metricsapi.Path)
	if notReady != nil {
		c.warnOfMetrics(errors.Join(notReady, c.withdrawMetrics()))
		c.metrics.registered = false
	}
	return fatal
}

// withdrawMetrics also precedes a stop, so that the folder holds no API that its next user may not serve.
func (c *Cluster) withdrawMetrics() error {
	if c.metrics == nil || !c.metrics.registered || c.PID(APIServer) == 0 || c.PID(Etcd) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	return c.metrics.Remove(ctx)
}

func (c *Cluster) warnOfMetrics(err error) {
	c.warn("there is no metrics API, so kubectl top and autoscalers will not work: " + err.Error() +
		"; check the API server's arguments and admission webhooks, or give --metrics-api=false")
}
