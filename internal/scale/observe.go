package scale

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/scrape"
)

const (
	cpuSeconds  = "process_cpu_seconds_total"
	memoryBytes = "process_resident_memory_bytes"
	startTime   = "process_start_time_seconds"

	queueDepth     = "workqueue_depth"
	queueWait      = "workqueue_queue_duration_seconds"
	throttleWait   = "rest_client_rate_limiter_duration_seconds"
	clientRequests = "rest_client_request_duration_seconds"
	serverRequests = "apiserver_request_duration_seconds"
	etcdRequests   = "etcd_request_duration_seconds"
	loopLag        = "kubeletsim_loop_lag_seconds"
	queuedWrites   = "kubeletsim_queued_"

	sampleEvery     = 2 * time.Second
	scrapeTimeout   = 20 * time.Second
	shortestProfile = 3 * time.Second
	// longestProfile is below the servers' timeout for a request.
	longestProfile = 50 * time.Second
	quietWithin    = 20 * time.Second
)

// reading is one of each component that answered.
type reading map[scalereport.Component]scrape.Snapshot

// scrape returns nil if the component cannot be read.
func (r *run) scrape(ctx context.Context, component scalereport.Component, prefixes ...string) scrape.Snapshot {
	endpoint, known := r.Endpoints[component]
	if !known {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	snapshot, _ := endpoint.Metrics(ctx, prefixes...) // The step then lacks that component's figures.
	return snapshot
}

func (r *run) readAll(ctx context.Context) reading {
	all := reading{}
	for component, prefixes := range map[scalereport.Component][]string{
		scalereport.Controller: {queueWait, throttleWait, clientRequests}, scalereport.APIServer: {serverRequests, etcdRequests},
		scalereport.Etcd: nil, scalereport.Scheduler: nil, scalereport.Simulator: nil,
	} {
		if snapshot := r.scrape(ctx, component, append(prefixes, "process_")...); snapshot != nil {
			all[component] = snapshot
		}
	}
	return all
}

// awaitQuiet gives the queues of the last phase some time to drain, so that a step measures only its own work.
func (r *run) awaitQuiet(ctx context.Context) error {
	const pause = 500 * time.Millisecond
	var before scrape.Snapshot
	for began := time.Now(); time.Since(began) < quietWithin; {
		now, simulator := r.scrape(ctx, scalereport.Controller, queueDepth, throttleWait), r.scrape(ctx, scalereport.Simulator, queuedWrites)
		queued := now.Sum(queueDepth, scrape.Where("name", r.Test.queues...)) + simulator.Sum(queuedWrites+"events", nil) + simulator.Sum(queuedWrites+"statuses", nil)
		if queued == 0 && (now == nil || before != nil && now.Since(before, throttleWait, nil).Sum < pause.Seconds()/10) {
			break
		}
		before = now
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) profileTime() time.Duration {
	work := r.Window
	if r.Test.FailsNodes {
		work += r.Timers.Grace
	}
	return min(max(work, shortestProfile), longestProfile)
}

// observe adds to f what the components and the machine do during work, and a profile of the controller manager.
func (r *run) observe(ctx context.Context, f *findings, profile time.Duration, work func() error) error {
	before, began := r.readAll(ctx), time.Now()
	var background sync.WaitGroup
	sampling, stop := context.WithCancel(ctx)
	background.Go(func() { r.sampleQueues(sampling, f) })
	background.Go(func() { r.sampleSimulator(sampling, f) })
	background.Go(func() { l := cost.WatchMachine(sampling); f.MachineBusy, f.memoryLeft = l.Busy, l.MemoryLeft })
	if profile > 0 {
		background.Go(func() { f.profiles = r.profile(ctx, profile) })
	}
	err := work()
	stop()
	background.Wait()
	after := r.readAll(ctx)
	f.digest(before, after, time.Since(began), r.Test.queues)
	return err
}

func (r *run) sampleQueues(ctx context.Context, f *findings) {
	for sleep(ctx, sampleEvery) == nil {
		f.QueueDepth = max(f.QueueDepth, int(r.scrape(ctx, scalereport.Controller, queueDepth).Sum(queueDepth, scrape.Where("name", r.Test.queues...))))
	}
}

// sampleSimulator reads a gauge that holds the worst of at least ten seconds, and so a last time when all is over.
func (r *run) sampleSimulator(ctx context.Context, f *findings) {
	for over := false; !over; {
		over = sleep(ctx, 5*time.Second) != nil
		f.SimulatorLag = max(f.SimulatorLag, r.scrape(context.WithoutCancel(ctx), scalereport.Simulator, loopLag).Sum(loopLag, nil))
	}
}

func (r *run) profile(ctx context.Context, d time.Duration) map[string][]byte {
	endpoint, known := r.Endpoints[scalereport.Controller]
	if !known {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, d+scrapeTimeout)
	defer cancel()
	cpu, cpuErr := endpoint.Get(ctx, fmt.Sprint("/debug/pprof/profile?seconds=", int(d.Seconds())))
	heap, heapErr := endpoint.Get(ctx, "/debug/pprof/heap")
	if cpuErr != nil || heapErr != nil {
		return nil
	}
	return map[string][]byte{scalereport.CPUProfileFile: cpu, scalereport.HeapProfileFile: heap}
}

func (f *findings) digest(before, after reading, took time.Duration, queues []string) {
	f.capacity = float64(runtime.GOMAXPROCS(0))
	cores := 0.0
	for component, now := range after {
		switch then, read := before[component]; {
		case read && then.Sum(startTime, nil) == now.Sum(startTime, nil):
		case read && component == scalereport.Controller:
			before[component] = nil // it was restarted, and counts from zero
		default:
			// Another replica has answered, or none did at first.
			delete(after, component)
			continue
		}
		u := scalereport.Usage{Cores: (now.Sum(cpuSeconds, nil) - before[component].Sum(cpuSeconds, nil)) / took.Seconds(), MemoryMiB: math.Round(now.Sum(memoryBytes, nil) / (1 << 20))}
		u.Cores = math.Round(u.Cores*1000) / 1000
		f.Usage[component], cores = u, cores+u.Cores
	}
	// Under a CPU quota, or with no /proc, only this shows a full machine. Somebody else's cluster is on other machines.
	if after[scalereport.Controller] != nil {
		f.MachineBusy = min(1, max(f.MachineBusy, cores/f.capacity))
	}
	keep := func(m scalereport.Measure, h scrape.Histogram) scrape.Histogram {
		if h.Count > 0 {
			f.Latencies[m] = cost.Latency(h)
		}
		return h
	}
	since := func(component scalereport.Component, name string, filter scrape.Filter) scrape.Histogram {
		return after[component].Since(before[component], name, filter)
	}

	keep(scalereport.QueueWait, since(scalereport.Controller, queueWait, scrape.Where("name", queues...)))
	throttled := keep(scalereport.Throttling, since(scalereport.Controller, throttleWait, nil))
	if requests := since(scalereport.Controller, clientRequests, nil); requests.Sum > 0 {
		f.ThrottledShare, f.throttled = min(1, math.Round(100*throttled.Sum/requests.Sum)/100), throttled.Sum/took.Seconds()
	}

	// Kubernetes' objective holds for each verb and resource, so the worst stands for all.
	var worst scrape.Histogram
	total := 0.0
	mutating := func(l scrape.Labels) bool {
		return slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, l["verb"])
	}
	for _, h := range after[scalereport.APIServer].SinceBy(before[scalereport.APIServer], serverRequests, mutating, func(l scrape.Labels) string {
		return l["verb"] + " " + l["group"] + "/" + l["resource"] + "/" + l["subresource"]
	}) {
		if total += h.Sum; cost.Latency(h).P99 > cost.Latency(worst).P99 {
			worst = h
		}
	}
	keep(scalereport.MutatingCall, worst)
	if etcd := keep(scalereport.EtcdCall, since(scalereport.APIServer, etcdRequests, scrape.Where("operation", "create", "update", "delete"))); total > 0 {
		f.etcdShare = min(1, etcd.Sum/total)
	}
}
