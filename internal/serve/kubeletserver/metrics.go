package kubeletserver

import (
	"cmp"
	"net/http"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// exposition collects metric families, in the order of their first samples.
type exposition struct {
	families []*dto.MetricFamily
	byName   map[string]*dto.MetricFamily
}

func (e *exposition) add(name string, kind dto.MetricType, help string, sample *dto.Metric) {
	family := e.byName[name]
	if family == nil {
		family = &dto.MetricFamily{Name: &name, Type: &kind, Help: &help}
		e.families = append(e.families, family)
		e.byName[name] = family
	}
	family.Metric = append(family.Metric, sample)
}

func newExposition() *exposition { return &exposition{byName: map[string]*dto.MetricFamily{}} }

func (e *exposition) gauge(name, help string, value float64, labels ...*dto.LabelPair) {
	e.add(name, dto.MetricType_GAUGE, help, &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: &value}})
}

func (e *exposition) startHistogram(name, help string, h usage.Histogram) {
	out := &dto.Histogram{SampleSum: new(h.Sum.Seconds())}
	var count uint64
	for i, bound := range usage.StartBuckets {
		count += uint64(h.Counts[i])
		out.Bucket = append(out.Bucket, &dto.Bucket{UpperBound: &bound, CumulativeCount: new(count)})
	}
	out.SampleCount = new(count + uint64(h.Counts[len(usage.StartBuckets)]))
	e.add(name, dto.MetricType_HISTOGRAM, help, &dto.Metric{Histogram: out})
}

// renderKubeletMetrics gives the few of a kubelet's own metrics that follow from what is simulated.
func renderKubeletMetrics(r *http.Request, node usage.Node, failure error) ([]byte, string, error) {
	e := newExposition()
	e.gauge("kubelet_node_name", "The node's name. The count is always 1.", 1, label("node", node.Name))
	e.startHistogram("kubelet_pod_start_duration_seconds",
		"Duration in seconds from kubelet seeing a pod for the first time to the pod starting to run", node.Kubelet.SinceSeen)
	e.startHistogram("kubelet_pod_start_sli_duration_seconds",
		"Duration in seconds to start a pod since creation, excluding time to pull images and run init containers", node.Kubelet.SLI)
	e.startHistogram("kubelet_pod_start_total_duration_seconds",
		"Duration in seconds to start a pod since creation, including time to pull images and run init containers", node.Kubelet.SinceCreated)
	if failure == nil {
		running := 0
		for _, p := range node.Pods {
			running += len(p.Containers)
		}
		const help = "Number of containers currently running"
		e.gauge("kubelet_running_containers", help, float64(node.Kubelet.Exited), label("container_state", "exited"))
		e.gauge("kubelet_running_containers", help, float64(running), label("container_state", "running"))
		e.gauge("kubelet_running_pods", "Number of pods that have a running pod sandbox", float64(len(node.Pods)))
	}
	return encodeFamilies(r, e.families)
}

// cgroup is what cAdvisor tells its series apart by. The machine has only an id, and a pod no container.
type cgroup struct{ container, id, image, name, namespace, pod string }

// renderCadvisorMetrics gives CPU and memory for the machine, each pod and each running container.
func renderCadvisorMetrics(r *http.Request, node usage.Node, failure error) ([]byte, string, error) {
	e := newExposition()
	ids := []*dto.LabelPair{label("boot_id", node.Kubelet.BootID), label("machine_id", node.Kubelet.MachineID), label("system_uuid", node.Kubelet.SystemUUID)}
	e.gauge("machine_cpu_cores", "Number of logical CPU cores.", float64(node.Kubelet.MilliCPUs)/1000, ids...)
	e.gauge("machine_memory_bytes", "Amount of memory installed on the machine.", float64(node.Kubelet.MemoryBytes), ids...)
	const failed = "1 if there was an error while getting container metrics, 0 otherwise"
	if failure != nil {
		e.gauge("container_scrape_error", failed, 1)
		return encodeFamilies(r, e.families)
	}
	e.gauge("container_scrape_error", failed, 0)
	at := node.At.UnixMilli()
	e.addCgroup(cgroup{id: "/"}, node.Use, at)
	for _, p := range node.Pods {
		parent := "/kubepods/" + strings.ToLower(string(p.QOS)) + "/pod" + string(p.UID)
		// Guaranteed pods have no cgroup of their class.
		parent = strings.Replace(parent, "/guaranteed/", "/", 1)
		e.addCgroup(cgroup{id: parent, namespace: p.Namespace, pod: p.Name}, p.Use, at)
		for _, c := range p.Containers {
			_, id, _ := strings.Cut(c.ID, "://")
			id = cmp.Or(id, c.Name)
			e.addCgroup(cgroup{container: c.Name, id: parent + "/" + id, image: c.Image, name: id, namespace: p.Namespace, pod: p.Name}, c.Use, at)
		}
	}
	return encodeFamilies(r, e.families)
}

func (e *exposition) addCgroup(g cgroup, use usage.Use, at int64) {
	container := label("container", g.container)
	rest := []*dto.LabelPair{label("id", g.id), label("image", g.image), label("name", g.name), label("namespace", g.namespace), label("pod", g.pod)}
	labels := append([]*dto.LabelPair{container}, rest...)
	sampled := func(name, help string, value float64) {
		e.add(name, dto.MetricType_GAUGE, help, &dto.Metric{Label: labels, TimestampMs: &at, Gauge: &dto.Gauge{Value: &value}})
	}
	e.add("container_cpu_usage_seconds_total", dto.MetricType_COUNTER, "Cumulative cpu time consumed in seconds.", &dto.Metric{
		Label:       append([]*dto.LabelPair{container, label("cpu", "total")}, rest...),
		TimestampMs: &at,
		Counter:     &dto.Counter{Value: new(float64(use.CPUMicroseconds) / 1e6)},
	})
	sampled("container_last_seen", "Last time a container was seen by the exporter", float64(at/1000))
	sampled("container_memory_cache", "Number of bytes of page cache memory.", 0)
	sampled("container_memory_rss", "Size of RSS in bytes.", float64(use.MemoryBytes))
	sampled("container_memory_usage_bytes", "Current memory usage in bytes, including all memory regardless of when it was accessed", float64(use.MemoryBytes))
	sampled("container_memory_working_set_bytes", "Current working set in bytes.", float64(use.MemoryBytes))
	e.gauge("container_spec_memory_limit_bytes", "Memory limit for the container.", float64(use.MemoryLimit), labels...)
	e.gauge("container_start_time_seconds", "Start time of the container since unix epoch in seconds.", float64(use.Started.Unix()), labels...)
}
