package main_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

func busyPod(p *v1.Pod) {
	p.Annotations = map[string]string{"kubeletsim.dev/usage-cpu": "250m", "kubeletsim.dev/usage-memory": "48Mi"}
	p.Spec.Containers[0].Resources.Limits = v1.ResourceList{v1.ResourceMemory: resource.MustParse("64Mi")}
}

func TestUsageThroughTheAPIServer(t *testing.T) {
	w := newWorld(t, "usage")
	w.run("--nodes=2", "--taint=false")
	pod := w.runPod("busy", "usage-1", busyPod)
	const proxy = "/api/v1/nodes/usage-1/proxy"

	var summary stats.Summary
	w.Eventually(func() ([]byte, error) {
		return w.cluster.Client.CoreV1().RESTClient().Get().AbsPath(proxy + "/healthz").DoRaw(w.ctx)
	}).Should(BeEquivalentTo("ok"))
	w.Expect(json.Unmarshal([]byte(w.kubectl("", "get", "--raw", proxy+"/stats/summary?only_cpu_and_memory=true")), &summary)).To(Succeed())
	w.Expect(summary.Node).To(And(HaveField("NodeName", "usage-1"), HaveField("CPU.UsageNanoCores", HaveValue(BeEquivalentTo(300e6)))))
	w.Expect(summary.Pods).To(ConsistOf(And(
		HaveField("PodRef", stats.PodReference{Namespace: w.name, Name: "busy", UID: string(pod.UID)}),
		HaveField("Containers", ConsistOf(And(
			HaveField("Name", "app"), HaveField("StartTime.Time", BeTemporally("==", pod.Status.ContainerStatuses[0].State.Running.StartedAt.Time)),
			HaveField("CPU.UsageNanoCores", HaveValue(BeEquivalentTo(250e6))),
			HaveField("Memory.WorkingSetBytes", HaveValue(BeEquivalentTo(48<<20))), HaveField("Memory.AvailableBytes", HaveValue(BeEquivalentTo(16<<20))),
		))))))

	scrape := func(path string) map[string]*dto.MetricFamily {
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(w.kubectl("", "get", "--raw", proxy+path)))
		w.Expect(err).NotTo(HaveOccurred())
		return families
	}
	first, second := scrape("/metrics/resource"), scrape("/metrics/resource")
	for of, cores := range map[string]float64{"container": 0.25, "pod": 0.25, "node": 0.3} {
		a, b := first[of+"_cpu_usage_seconds_total"].Metric[0], second[of+"_cpu_usage_seconds_total"].Metric[0]
		w.Expect((b.Counter.GetValue()-a.Counter.GetValue())*1000/float64(b.GetTimestampMs()-a.GetTimestampMs())).To(BeNumerically("~", cores, 1e-6), of)
	}
	memory := first["container_memory_working_set_bytes"].Metric[0]
	w.Expect(memory.Gauge.GetValue()).To(BeEquivalentTo(48 << 20))
	w.Expect(memory.Label).To(HaveExactElements(HaveField("GetValue()", "app"), HaveField("GetValue()", w.name), HaveField("GetValue()", "busy")))

	own := scrape("/metrics")
	w.Expect(own["kubelet_running_pods"].Metric[0].Gauge.GetValue()).To(BeEquivalentTo(1))
	w.Expect(own["kubelet_pod_start_duration_seconds"].Metric[0].Histogram.GetSampleCount()).To(BeEquivalentTo(2), "the first sync, and the start")
	w.Expect(scrape("/metrics/cadvisor")["container_memory_working_set_bytes"].Metric).To(ContainElement(And(
		HaveField("Gauge.GetValue()", BeEquivalentTo(48<<20)),
		HaveField("Label", ContainElements(HaveField("GetValue()", "app"), HaveField("GetValue()", "busy"), HaveField("GetValue()", pod.Spec.Containers[0].Image))),
	)))

	_, err := w.cluster.Client.CoreV1().RESTClient().Get().AbsPath(proxy + usage.Path).DoRaw(w.ctx)
	w.Expect(err).To(MatchError(ContainSubstring("could not find")), "one node's proxy must not show all nodes")
}

// TestAScrapeNamesItsNode does as metrics-server does.
func TestAScrapeNamesItsNode(t *testing.T) {
	w := newWorld(t, "scraped")
	w.bareNode("scraped-adopted", map[string]string{"for": w.name}, nil)
	w.run("--group=scraped-too", "--manage-nodes-with-label-selector=for="+w.name, "--node-ip=127.0.0.81")
	p := w.run("--nodes=2", "--taint=false", "--node-ip=127.0.0.1", "--server-address=127.0.0.1:0")
	w.runPod("busy", "scraped-1", busyPod)
	pathOf := func(node string) string { return w.node(node).Annotations["metrics.k8s.io/resource-metrics-path"] }
	w.Eventually(pathOf).WithArguments("scraped-adopted").Should(Equal("/metrics/nodes/scraped-adopted/metrics/resource"))

	tokens := map[string]string{}
	for _, subresource := range []string{"metrics", "stats"} {
		name := w.name + "-" + subresource
		w.kubectl("", "create", "serviceaccount", name, "-n", w.name)
		w.kubectl("", "create", "clusterrole", name, "--verb=get", "--resource=nodes/"+subresource)
		w.kubectl("", "create", "clusterrolebinding", name, "--clusterrole="+name, "--serviceaccount="+w.name+":"+name)
		tokens[subresource] = strings.TrimSpace(w.kubectl("", "create", "token", name, "-n", w.name))
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, ForceAttemptHTTP2: true}}
	fetch := func(as, path string) string {
		request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, "https://127.0.0.1:"+nodePortURL.FindStringSubmatch(p.Output())[1]+path, nil)
		w.Expect(err).NotTo(HaveOccurred())
		if as != "" {
			request.Header.Set("Authorization", "Bearer "+tokens[as])
		}
		response, err := client.Do(request)
		w.Expect(err).NotTo(HaveOccurred())
		defer func() { _ = response.Body.Close() }()
		w.Expect(response.ProtoMajor).To(Equal(2), "or each node would take a handshake")
		body, err := io.ReadAll(response.Body)
		w.Expect(err).NotTo(HaveOccurred())
		return response.Status + "\n" + string(body)
	}
	w.Expect(fetch("metrics", pathOf("scraped-1"))).To(And(HavePrefix("200"), ContainSubstring(`pod="busy"`)))
	w.Expect(fetch("metrics", pathOf("scraped-0"))).To(And(HavePrefix("200"), ContainSubstring("\nnode_cpu_usage_seconds_total "), Not(ContainSubstring("busy"))))
	w.Expect(fetch("stats", "/nodes/scraped-1/stats/summary")).To(And(HavePrefix("200"), ContainSubstring(`"busy"`)))
	w.Expect(fetch("stats", pathOf("scraped-1"))).To(HavePrefix("403"))
	w.Expect(fetch("metrics", "/nodes/scraped-1/stats/summary")).To(HavePrefix("403"))
	w.Expect(fetch("metrics", usage.Path)).To(HavePrefix("403"))
	w.Expect(fetch("stats", usage.Path)).To(HavePrefix("404"))
	w.Expect(fetch("", pathOf("scraped-1"))).To(HavePrefix("401"))
}
