package scale

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

const (
	cpuSeconds  = "process_cpu_seconds_total"
	memoryBytes = "process_resident_memory_bytes"
	startTime   = "process_start_time_seconds"

	queueDepth      = "workqueue_depth"
	queueWait       = "workqueue_queue_duration_seconds"
	informerVersion = "informer_store_resource_version"
	throttleWait    = "rest_client_rate_limiter_duration_seconds"
	clientRequests  = "rest_client_request_duration_seconds"
	// serverRequests leaves out the time in webhooks and in the queues of priority and fairness, as Kubernetes' objective does.
	serverRequests = "apiserver_request_sli_duration_seconds"
	etcdRequests   = "etcd_request_duration_seconds"
	loopLag        = "kubeletsim_loop_lag_seconds"
)

func read(ctx context.Context, endpoint scrape.Endpoint, prefixes ...string) (scrape.Snapshot, error) {
	const timeout = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return endpoint.Metrics(ctx, prefixes...)
}

// readVersions also notes the endpoints that cannot be read.
func (s *stage) readVersions() {
	const kubernetes, etcd = "kubernetes_build_info", "etcd_server_version"
	if len(s.side.Report.Steps) > 0 {
		return
	}
	endpoints := map[scalereport.Component]scrape.Endpoint{}
	if s.meter != nil && s.meter.Metrics.URL != "" {
		endpoints[scalereport.Controller] = s.meter.Metrics
	}
	for _, component := range scalereport.Processes {
		endpoint := cmp.Or(s.cluster.Endpoints[component], endpoints[component])
		if endpoint.URL == "" {
			continue
		}
		snapshot, err := read(s.ctx, endpoint, kubernetes, etcd)
		if err != nil {
			s.side.Skip("the metrics of %s: %v", component.Title(), err)
		}
		version := cmp.Or(snapshot.Label(etcd, "server_version"), snapshot.Label(kubernetes, "git_version"))
		if version != "" && component != scalereport.Simulator {
			s.side.Report.Versions[string(component)] = version
		}
	}
}

// observation follows the machine, and the components other than the controller.
type observation struct {
	endpoints map[scalereport.Component]scrape.Endpoint
	// local is true if they run on this machine.
	local  bool
	began  time.Time
	before map[scalereport.Component]scrape.Snapshot

	cancel       context.CancelFunc
	sampling     sync.WaitGroup
	machine      cost.MachineLoad
	simulatorLag float64
}

func (s *stage) observe() *observation {
	o := &observation{endpoints: s.cluster.Endpoints, local: s.cluster.Controller != nil}
	o.before = o.readAll(s.ctx)
	o.began = time.Now()
	ctx, cancel := context.WithCancel(s.ctx)
	o.cancel = cancel
	o.sampling.Go(func() { o.machine = s.Budget.Watch(ctx) })
	o.sampling.Go(func() {
		// The gauge holds the worst of at least ten seconds.
		for cost.Sleep(ctx, 5*time.Second) == nil {
			snapshot, _ := read(ctx, o.endpoints[scalereport.Simulator], loopLag)
			o.simulatorLag = max(o.simulatorLag, snapshot.Sum(loopLag, nil))
		}
	})
	return o
}

func (o *observation) readAll(ctx context.Context) map[scalereport.Component]scrape.Snapshot {
	all := map[scalereport.Component]scrape.Snapshot{}
	for component, endpoint := range o.endpoints {
		snapshot, err := read(ctx, endpoint, "process_", serverRequests, etcdRequests, loopLag)
		if err == nil {
			all[component] = snapshot
		}
	}
	return all
}

func (o *observation) stop() {
	o.cancel()
	o.sampling.Wait()
}

// finish adds to f what has happened since the observation began.
func (o *observation) finish(ctx context.Context, f *findings) {
	o.stop()
	after := o.readAll(ctx)
	took := time.Since(o.began).Seconds()
	f.machine = o.machine
	f.MachineBusy = o.machine.Busy
	f.SimulatorLag = max(o.simulatorLag, after[scalereport.Simulator].Sum(loopLag, nil))
	cores := 0.0
	for component, now := range after {
		then, known := o.before[component]
		if !known || then.Sum(startTime, nil) != now.Sum(startTime, nil) {
			// Another replica has answered, or none did at first.
			delete(after, component)
			continue
		}
		f.Usage[component] = usageOf((now.Sum(cpuSeconds, nil)-then.Sum(cpuSeconds, nil))/took, now.Sum(memoryBytes, nil))
		cores += f.Usage[component].Cores
	}
	if !f.apart {
		cores += f.Usage[scalereport.Controller].Cores
	}
	// Under a CPU quota, or with no /proc, only this shows a full machine.
	if o.local {
		f.MachineBusy = min(1, max(f.MachineBusy, math.Round(100*cores/f.capacity)/100))
	}
	f.digestServer(o.before[scalereport.APIServer], after[scalereport.APIServer])
}

func usageOf(cores, bytes float64) scalereport.Usage {
	return scalereport.Usage{Cores: math.Round(cores*1000) / 1000, MemoryMiB: math.Round(bytes / (1 << 20))}
}

func (f *findings) keep(m scalereport.Measure, h scrape.Histogram) {
	if h.Count > 0 {
		f.Latencies[m] = cost.Latency(h)
	}
}

func (f *findings) digestServer(before, after scrape.Snapshot) {
	mutating := func(l scrape.Labels) bool {
		return slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, l["verb"])
	}
	kind := func(l scrape.Labels) string {
		return l["verb"] + " " + l["group"] + "/" + l["resource"] + "/" + l["subresource"]
	}
	// Kubernetes' objective holds for each verb and resource, so the worst stands for all.
	var worst scrape.Histogram
	total := 0.0
	for _, h := range after.SinceBy(before, serverRequests, mutating, kind) {
		total += h.Sum
		over, _ := h.Quantile(0.99)
		if over > f.slowestCall || over == f.slowestCall && h.Count > worst.Count {
			f.slowestCall = over
			worst = h
		}
	}
	f.keep(scalereport.MutatingCall, worst)
	etcd := after.Since(before, etcdRequests, scrape.Where("operation", "create", "update", "delete"))
	f.keep(scalereport.EtcdCall, etcd)
	if total > 0 {
		f.etcdShare = min(1, etcd.Sum/total)
	}
}

// digestController adds to f what the controller's own metrics say of some spans.
func (f *findings) digestController(spans []cost.Usage, meter *cost.Meter) {
	var total cost.Usage
	var waits, throttled, requests scrape.Histogram
	for _, span := range spans {
		total.Add(span, 1)
		total.ResidentBytes = span.ResidentBytes
		waits = waits.Plus(span.After.Since(span.Before, queueWait, meter.InQueues()))
		throttled = throttled.Plus(span.After.Since(span.Before, throttleWait, nil))
		requests = requests.Plus(span.After.Since(span.Before, clientRequests, nil))
		f.QueueDepth = max(f.QueueDepth, int(span.After.Sum(queueDepth, meter.InQueues())))
	}
	if total.CPUSeconds == 0 {
		return
	}
	f.Usage[scalereport.Controller] = usageOf(total.CPUSeconds/total.Seconds, total.ResidentBytes)
	f.keep(scalereport.QueueWait, waits)
	f.keep(scalereport.Throttling, throttled)
	if requests.Sum > 0 {
		f.ThrottledShare = min(1, math.Round(100*throttled.Sum/requests.Sum)/100)
		f.throttled = throttled.Sum / total.Seconds
	}
}
