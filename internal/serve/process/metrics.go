package process

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"k8s.io/component-base/metrics"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/loop"
)

// metric reads one figure from a group's or a lane's stats.
type metric[S any] struct {
	name, help string
	kind       prometheus.ValueType
	read       func(S) float64
}

const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue

type (
	groupStats = loop.Stats
	laneStats  = loop.LaneStats
)

var groupMetrics = []metric[groupStats]{
	{"nodes", "Nodes that the group runs.", gauge, func(s groupStats) float64 { return float64(s.Nodes) }},
	{"ready_nodes", "Those that are Ready.", gauge, func(s groupStats) float64 { return float64(s.Serving) }},
	{"faulty_nodes", "Those with a fault in force.", gauge, func(s groupStats) float64 { return float64(s.Faulty) }},
	{"pods", "Pods on the group's nodes.", gauge, func(s groupStats) float64 { return float64(s.Pods) }},
	{"queued_statuses", "Pod statuses that wait to be sent.", gauge, func(s groupStats) float64 { return float64(s.QueuedStatuses) }},
	{"queued_events", "Events that wait to be sent.", gauge, func(s groupStats) float64 { return float64(s.QueuedEvents) }},
	{"dropped_events_total", "Events that the API server did not take in time.", counter, func(s groupStats) float64 { return float64(s.DroppedEvents) }},
	{"repairs_total", "Pod statuses written again because somebody else had changed them.", counter, func(s groupStats) float64 { return float64(s.Repairs) }},
	{"loop_busy_seconds_total", "Time that the simulator's loop has worked.", counter, func(s groupStats) float64 { return s.Busy.Seconds() }},
	{"loop_lag_seconds", "The simulator's own delay: the worst lateness of a timer, lately.", gauge, func(s groupStats) float64 { return s.LoopLag.Seconds() }},
	{"heartbeat_lateness_seconds", "The worst time, lately, from a Lease being due to its renewal.", gauge, func(s groupStats) float64 { return s.LeaseLateness.Seconds() }},
}

var laneMetrics = []metric[laneStats]{
	{"requests_total", "Requests that have ended.", counter, func(s laneStats) float64 { return float64(s.Requests) }},
	{"request_failures_total", "Requests that the API server refused or did not answer.", counter, func(s laneStats) float64 { return float64(s.Failures) }},
	{"requests_in_flight", "Requests that are with the API server.", gauge, func(s laneStats) float64 { return float64(s.InFlight) }},
	{"lane_backlog", "Nodes that wait for their turn in the lane.", gauge, func(s laneStats) float64 { return float64(s.Backlog) }},
	{"request_queue_seconds_total", "Time that requests waited for their turn.", counter, func(s laneStats) float64 { return s.Queued.Seconds() }},
	{"request_server_seconds_total", "Time that requests were with the API server.", counter, func(s laneStats) float64 { return s.Server.Seconds() }},
}

// newRegistry reads the groups when it is scraped, so metrics cost nothing in between.
func newRegistry(groups []*Group) metrics.KubeRegistry {
	own := prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, group := range groups {
			stats := group.Stats()
			collect(out, groupMetrics, stats, prometheus.Labels{"group": group.Name})
			for lane, figures := range stats.Lanes {
				collect(out, laneMetrics, figures, prometheus.Labels{"group": group.Name, "lane": request.Lane(lane).String()})
			}
		}
	})
	registry := metrics.NewKubeRegistry()
	registry.RawMustRegister(own, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}

func collect[S any](out chan<- prometheus.Metric, list []metric[S], stats S, labels prometheus.Labels) {
	for _, m := range list {
		desc := prometheus.NewDesc("kubeletsim_"+m.name, "[STABLE] "+m.help, nil, labels)
		out <- prometheus.MustNewConstMetric(desc, m.kind, m.read(stats))
	}
}
