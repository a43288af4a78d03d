package cost

import (
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// self serves the test's own metrics and profiles. Each scrape allocates 8 MiB more than it needs to.
func self(t *testing.T, more ...prometheus.Collector) Process {
	registry := prometheus.NewRegistry()
	registry.MustRegister(append(more, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	mux := http.NewServeMux()
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) {
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, r)
		runtime.KeepAlive(make([]byte, 8<<20))
	})
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	endpoint := scrape.Endpoint{URL: server.URL, Client: server.Client()}
	return Process{PID: os.Getpid, Metrics: endpoint, Pprof: endpoint}
}

//go:noinline
func allocate(mebibytes int) {
	for range mebibytes / 8 {
		runtime.KeepAlive(make([]byte, 8<<20))
	}
}

func allocatedIn(t *testing.T, heap []byte, function string) (mebibytes float64) {
	p, err := profile.ParseData(heap)
	if err != nil {
		t.Fatal(err)
	}
	for _, sample := range p.Sample {
		if strings.HasSuffix(sample.Location[0].Line[0].Function.Name, function) {
			mebibytes += float64(sample.Value[1]) / (1 << 20)
		}
	}
	return mebibytes
}

func TestASpanLeavesOutTheMeasuring(t *testing.T) {
	g := NewWithT(t)
	syncs := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: syncTime}, []string{"name"})
	meter := &Meter{Process: self(t, syncs), Queues: []string{"ours"}}
	meter.Calibrate(t.Context())
	allocate(64)

	span := meter.Begin(t.Context(), time.Second)
	allocate(160)
	syncs.WithLabelValues("ours").Observe(2)
	syncs.WithLabelValues("theirs").Observe(5)
	for range 5 {
		span.Peek(t.Context())
	}
	used, err := span.End(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(used.AllocatedBytes/(1<<20)).To(BeNumerically("~", 160, 8), "the scrapes have allocated 48 more")
	g.Expect(used).To(SatisfyAll(HaveField("Syncs", 1.0), HaveField("SyncSeconds", 2.0)))
	g.Expect(allocatedIn(t, used.Profiles.Heap, ".allocate")).To(BeNumerically("~", 160, 1))
	g.Expect(allocatedIn(t, Merge(used.Profiles, used.Profiles).Heap, ".allocate")).To(BeNumerically("~", 320, 2))
}

func TestASpanThatFollowsAnotherCountsTheGapAndCollectsOnce(t *testing.T) {
	g := NewWithT(t)
	syncs := prometheus.NewHistogram(prometheus.HistogramOpts{Name: syncTime})
	meter := &Meter{Process: self(t, syncs)}
	first := meter.Begin(t.Context(), time.Second)
	syncs.Observe(1)
	allocate(64)
	g.Expect(first.End(t.Context())).To(SatisfyAll(HaveField("Syncs", 1.0), HaveField("MissedSyncs", 0.0)))
	syncs.Observe(1)
	syncs.Observe(1)

	second := meter.BeginAfter(t.Context(), first, time.Second)
	g.Expect(meter.collections).To(HaveLen(2))
	syncs.Observe(1)
	allocate(16)
	used, err := second.End(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(used).To(SatisfyAll(HaveField("Syncs", 1.0), HaveField("MissedSyncs", 2.0)))
	g.Expect(allocatedIn(t, used.Profiles.Heap, ".allocate")).To(BeNumerically("~", 16, 1))
}

func TestCollectionsCountInProportionToAllocations(t *testing.T) {
	g := NewWithT(t)
	registry := prometheus.NewRegistry()
	server := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer server.Close()
	gauge := func(name string, value float64) prometheus.Gauge {
		one := prometheus.NewGauge(prometheus.GaugeOpts{Name: name})
		one.Set(value)
		registry.MustRegister(one)
		return one
	}
	gauge(heapLive, 1000)
	gauge(heapGoal, 2000)
	cpu := gauge(cpuSeconds, 0)
	allocated := gauge(allocatedBytes, 0)
	collected := gauge(collections, 0)
	meter := &Meter{Process: Process{Metrics: scrape.Endpoint{URL: server.URL, Client: server.Client()}}, collections: []float64{4}}
	// Each span does 1 s of work and fills a quarter of the heap, and a collection falls into one of them.
	for _, lumps := range []float64{0, 1} {
		span := meter.Begin(t.Context(), 0)
		cpu.Add(1 + 4*lumps)
		allocated.Add(250)
		collected.Add(lumps)
		g.Expect(span.End(t.Context())).To(HaveField("CPUSeconds", 2.0))
	}
}

func TestASlowMomentDoesNotSetThePriceOfACollection(t *testing.T) {
	g := NewWithT(t)
	cpu := prometheus.NewGauge(prometheus.GaugeOpts{Name: cpuSeconds})
	registry := prometheus.NewRegistry()
	registry.MustRegister(cpu)
	var price atomic.Int64
	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("/debug/pprof/heap", func(w http.ResponseWriter, r *http.Request) {
		const writing = 1
		cpu.Add(writing)
		if r.URL.Query().Has("gc") {
			cpu.Add(float64(price.Load()))
		}
		pprof.Index(w, r)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	endpoint := scrape.Endpoint{URL: server.URL, Client: server.Client()}
	meter := &Meter{Process: Process{Metrics: endpoint, Pprof: endpoint}}

	price.Store(8)
	meter.Calibrate(t.Context())
	g.Expect(meter.collectionCPU()).To(Equal(8.0))

	price.Store(4)
	_, err := meter.Begin(t.Context(), time.Second).End(t.Context())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(meter.collectionCPU()).To(Equal(4.0))
}

func TestALatencyClaimsNoMoreThanItsBuckets(t *testing.T) {
	g := NewWithT(t)
	waits := prometheus.NewHistogram(prometheus.HistogramOpts{Name: "wait", Buckets: []float64{0.005, 10}})
	for _, seconds := range []float64{0.0001, 0.0001, 58} {
		waits.Observe(seconds)
	}
	snapshot, err := self(t, waits).scrape(t.Context(), "wait")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Latency(snapshot.Since(nil, "wait", nil))).To(Equal(scalereport.Latency{
		Samples: 3, P50: 0.005, P50Is: scalereport.Under, P90: 10, P90Is: scalereport.Over, P99: 10, P99Is: scalereport.Over,
	}))
}

func TestABudgetKeepsItsCoresApart(t *testing.T) {
	g := NewWithT(t)
	budget := NewBudget(1)
	if !budget.Apart() {
		t.Skip("this system cannot keep a core apart")
	}
	all := allowedCores()
	coresOfAChild := func() string {
		output, err := exec.Command("grep", "Cpus_allowed:", "/proc/self/status").Output()
		g.Expect(err).NotTo(HaveOccurred())
		return string(output)
	}
	free := coresOfAChild()
	g.Expect(budget.Exclude()).To(Succeed())
	var within string
	g.Expect(budget.Within(func() error {
		within = coresOfAChild()
		return nil
	})).To(Succeed())
	g.Expect(allowedCores()).NotTo(ContainElement(all[len(all)-1]))
	g.Expect(within).NotTo(BeElementOf(free, coresOfAChild()))
	budget.Release()
	g.Expect(coresOfAChild()).To(Equal(free))
}
