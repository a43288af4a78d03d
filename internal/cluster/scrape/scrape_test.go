package scrape_test

import (
	"math"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
)

func TestWhatAHistogramGained(t *testing.T) {
	g := NewWithT(t)
	calls := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "call_seconds", Buckets: []float64{1, 2, 4}}, []string{"verb"})
	depth := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "depth"}, []string{"name"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(calls, depth)
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer server.Close()
	read := func(prefixes ...string) scrape.Snapshot {
		snapshot, err := scrape.Endpoint{URL: server.URL, Client: server.Client()}.Metrics(t.Context(), prefixes...)
		g.Expect(err).NotTo(HaveOccurred())
		return snapshot
	}

	calls.WithLabelValues("PUT").Observe(100)
	depth.WithLabelValues("a").Set(2)
	depth.WithLabelValues("b").Set(3)
	before := read("call_")
	g.Expect(before).NotTo(HaveKey("depth"))
	for _, seconds := range []float64{0.5, 0.5, 3, 3} {
		calls.WithLabelValues("PUT").Observe(seconds)
	}
	calls.WithLabelValues("POST").Observe(9)
	after := read("call_", "depth")

	put := after.Since(before, "call_seconds", scrape.Where("verb", "PUT"))
	edges := func(over, under float64) []float64 { return []float64{over, under} }
	g.Expect([]float64{put.Count, put.Sum}).To(Equal([]float64{4, 7}))
	g.Expect(edges(put.Quantile(0.25))).To(Equal(edges(0, 1)))
	g.Expect(edges(put.Quantile(0.75))).To(Equal(edges(2, 4)))
	g.Expect(edges(after.Since(before, "call_seconds", nil).Quantile(0.99))).To(Equal(edges(4, math.Inf(1))))
	g.Expect(edges(after.Since(after, "call_seconds", nil).Quantile(0.99))).To(Equal(edges(0, 0)))
	g.Expect(after.Sum("depth", nil)).To(Equal(5.0))
	g.Expect(after.Sum("depth", scrape.Where("name", "b"))).To(Equal(3.0))
}
