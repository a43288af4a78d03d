package conformance

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// series holds what a scrape has found, by name.
type series map[string]*dto.MetricFamily

func (r *machineRun) scrape(ctx context.Context, path string) series {
	var body []byte
	r.await(ctx, func() (err error) {
		body, err = r.client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", r.name, "proxy", path).DoRaw(ctx)
		return err
	}).Should(Succeed())
	parser := expfmt.NewTextParser(model.UTF8Validation)
	found, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	r.Expect(err).NotTo(HaveOccurred())
	return found
}

// labelsOf leaves out the empty ones, as Prometheus does.
func labelsOf(sample *dto.Metric) map[string]string {
	labels := map[string]string{}
	for _, label := range sample.GetLabel() {
		if label.GetValue() != "" {
			labels[label.GetName()] = label.GetValue()
		}
	}
	return labels
}

// sample returns the first one that has the labels, or nil.
func (s series) sample(name string, wanted map[string]string) *dto.Metric {
	for _, sample := range s[name].GetMetric() {
		labels := labelsOf(sample)
		fits := true
		for key, value := range wanted {
			fits = fits && labels[key] == value
		}
		if fits {
			return sample
		}
	}
	return nil
}

// shapeOf returns all of a sample that is the same on each node: its type, its labels' names and its buckets.
func (s series) shapeOf(name string, wanted map[string]string) string {
	sample := s.sample(name, wanted)
	if sample == nil {
		return "none"
	}
	shape := fmt.Sprintf("%s {%s}", s[name].GetType(), strings.Join(slices.Sorted(maps.Keys(labelsOf(sample))), ", "))
	for _, bucket := range sample.GetHistogram().GetBucket() {
		shape += fmt.Sprint(" ", bucket.GetUpperBound())
	}
	return shape
}

func playNodeMetrics(ctx context.Context, r *machineRun) {
	add := func(name string) *v1.Node {
		r.startPod(ctx, name, func(p *v1.Pod) {
			p.Spec.Containers[0].Resources.Limits = v1.ResourceList{v1.ResourceMemory: resource.MustParse("64Mi")}
		})
		// A kubelet whose watch is quicker than the answer to its write counts the start only at the pod's next change.
		r.syncPod(ctx, name)
		return r.awaitCycle(ctx)
	}
	// Some series are there only once a pod has started.
	add("first")
	before := r.scrape(ctx, "metrics")
	status := add("p").Status
	after := r.scrape(ctx, "metrics")
	for name, labels := range map[string]map[string]string{
		"kubelet_node_name":                        {"node": r.name},
		"kubelet_running_pods":                     nil,
		"kubelet_running_containers":               {"container_state": "running"},
		"kubelet_pod_start_duration_seconds":       nil,
		"kubelet_pod_start_sli_duration_seconds":   nil,
		"kubelet_pod_start_total_duration_seconds": nil,
	} {
		count := func(s series) float64 {
			sample := s.sample(name, labels)
			return sample.GetGauge().GetValue() + float64(sample.GetHistogram().GetSampleCount())
		}
		r.facts[name] = fmt.Sprintf("%s, and a pod adds %v", after.shapeOf(name, labels), count(after)-count(before))
	}

	// cAdvisor has no series for a pod's CPU until it has seen some use.
	ofPod := map[string]string{"namespace": r.namespace, "pod": "p", "container": "", "image": ""}
	var cadvisor series
	r.await(ctx, func() *dto.Metric {
		cadvisor = r.scrape(ctx, "metrics/cadvisor")
		return cadvisor.sample("container_cpu_usage_seconds_total", ofPod)
	}).WithPolling(2 * time.Second).ShouldNot(BeNil())
	for whose, labels := range map[string]map[string]string{
		"node":      {"id": "/"},
		"pod":       ofPod,
		"container": {"namespace": r.namespace, "pod": "p", "container": "app"},
	} {
		const limit = "container_spec_memory_limit_bytes"
		for _, name := range []string{
			"container_cpu_usage_seconds_total", "container_memory_working_set_bytes", "container_memory_usage_bytes", "container_memory_rss",
			"container_memory_cache", "container_start_time_seconds", "container_last_seen", limit,
		} {
			r.facts[name+" of the "+whose] = cadvisor.shapeOf(name, labels)
		}
		if whose != "node" {
			r.facts[limit+" of the "+whose] += fmt.Sprintf(" %.0f", cadvisor.sample(limit, labels).GetGauge().GetValue())
		}
	}
	for name, capacity := range map[string]*resource.Quantity{"machine_cpu_cores": status.Capacity.Cpu(), "machine_memory_bytes": status.Capacity.Memory()} {
		value := cadvisor.sample(name, nil).GetGauge().GetValue()
		r.facts[name] = fmt.Sprintf("%s, is the capacity %t", cadvisor.shapeOf(name, nil), value == capacity.AsApproximateFloat64())
	}
}
