package process

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/component-base/metrics"

	"github.com/kubeletsim/kubeletsim/internal/config"
)

func TestEachGroupAndLaneHasItsMetrics(t *testing.T) {
	resolved, err := (&config.Config{Groups: []config.Group{{Name: "a", Nodes: 1}, {Name: "b", Nodes: 1}}}).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	// A process that is not run makes no request.
	p, err := New(Cluster{REST: &rest.Config{Host: "https://127.0.0.1"}}, resolved)
	if err != nil {
		t.Fatal(err)
	}
	reply := httptest.NewRecorder()
	metrics.HandlerFor(newRegistry(p.groups), metrics.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range []string{
		"# HELP kubeletsim_nodes [STABLE] Nodes that the group runs.",
		`kubeletsim_nodes{group="a"} 0`,
		"# TYPE kubeletsim_requests_total counter",
		`kubeletsim_requests_total{group="b",lane="leases"} 0`,
		"# TYPE go_goroutines gauge",
	} {
		if !strings.Contains(reply.Body.String(), want+"\n") {
			t.Errorf("no line %q in:\n%s", want, reply.Body)
		}
	}
}
