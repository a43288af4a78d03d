package kubeletserver

import (
	"bytes"
	"net/http"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// renderResourceMetrics gives the kubelet's stable resource metrics. Its own collector would register feature gates.
func renderResourceMetrics(r *http.Request, node usage.Node, failure error) ([]byte, string, error) {
	at := new(node.At.UnixMilli())
	containers, nodes, pods := newUseFamilies("container"), newUseFamilies("node"), newUseFamilies("pod")
	starts := newFamily("container_start_time_seconds", dto.MetricType_GAUGE, "Start time of the container since unix epoch in seconds")
	failed := newFamily("resource_scrape_error", dto.MetricType_GAUGE, "1 if there was an error while getting container metrics, 0 otherwise")
	if failed.Metric = []*dto.Metric{{Gauge: &dto.Gauge{Value: new(1.0)}}}; failure == nil {
		failed.Metric[0].Gauge.Value = new(0.0)
		nodes.add(nil, node.Use, at)
	}
	for _, p := range node.Pods {
		ofPod := []*dto.LabelPair{label("namespace", p.Namespace), label("pod", p.Name)}
		pods.add(ofPod, p.Use, at)
		for _, c := range p.Containers {
			labels := append([]*dto.LabelPair{label("container", c.Name)}, ofPod...)
			containers.add(labels, c.Use, at)
			starts.Metric = append(starts.Metric, &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: new(float64(c.Started.UnixNano()) / 1e9)}})
		}
	}

	return encodeFamilies(r, []*dto.MetricFamily{containers.cpu, containers.memory, starts, nodes.cpu, nodes.memory, pods.cpu, pods.memory, failed})
}

// encodeFamilies uses the format that the request asks for.
func encodeFamilies(r *http.Request, families []*dto.MetricFamily) ([]byte, string, error) {
	var body bytes.Buffer
	format := expfmt.Negotiate(r.Header)
	encoder := expfmt.NewEncoder(&body, format)
	for _, family := range families {
		if len(family.Metric) == 0 {
			continue
		}
		if err := encoder.Encode(family); err != nil {
			return nil, "", err
		}
	}
	return body.Bytes(), string(format), nil
}

func label(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }

func newFamily(name string, kind dto.MetricType, help string) *dto.MetricFamily {
	return &dto.MetricFamily{Name: &name, Type: &kind, Help: new("[STABLE] " + help)}
}

// useFamilies are the two metrics that nodes, pods and containers each have.
type useFamilies struct{ cpu, memory *dto.MetricFamily }

func newUseFamilies(of string) useFamilies {
	return useFamilies{
		cpu:    newFamily(of+"_cpu_usage_seconds_total", dto.MetricType_COUNTER, "Cumulative cpu time consumed by the "+of+" in core-seconds"),
		memory: newFamily(of+"_memory_working_set_bytes", dto.MetricType_GAUGE, "Current working set of the "+of+" in bytes"),
	}
}

func (f useFamilies) add(labels []*dto.LabelPair, u usage.Use, at *int64) {
	f.cpu.Metric = append(f.cpu.Metric, &dto.Metric{Label: labels, TimestampMs: at, Counter: &dto.Counter{Value: new(float64(u.CPUMicroseconds) / 1e6)}})
	f.memory.Metric = append(f.memory.Metric, &dto.Metric{Label: labels, TimestampMs: at, Gauge: &dto.Gauge{Value: new(float64(u.MemoryBytes))}})
}
