package kubeletserver

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// renderSummary gives what a kubelet does for only_cpu_and_memory=true.
func renderSummary(_ *http.Request, node usage.Node, failure error) ([]byte, string, error) {
	if failure != nil {
		return nil, "", fmt.Errorf("failed to list pod stats: %w", failure)
	}
	at := metav1.NewTime(node.At)
	summary := stats.Summary{Pods: []stats.PodStats{}, Node: stats.NodeStats{
		NodeName: node.Name, StartTime: metav1.NewTime(node.Started), CPU: cpuStats(at, node.Use), Memory: memoryStats(at, node.Use),
	}}
	for _, p := range node.Pods {
		pod := stats.PodStats{
			PodRef:    stats.PodReference{Namespace: p.Namespace, Name: p.Name, UID: string(p.UID)},
			StartTime: metav1.NewTime(p.Started), CPU: cpuStats(at, p.Use), Memory: memoryStats(at, p.Use),
		}
		for _, c := range p.Containers {
			pod.Containers = append(pod.Containers, stats.ContainerStats{
				Name: c.Name, StartTime: metav1.NewTime(c.Started), CPU: cpuStats(at, c.Use), Memory: memoryStats(at, c.Use),
			})
		}
		summary.Pods = append(summary.Pods, pod)
	}
	body, err := json.Marshal(summary)
	return body, "application/json", err
}

func cpuStats(at metav1.Time, u usage.Use) *stats.CPUStats {
	return &stats.CPUStats{Time: at, UsageNanoCores: new(u.MilliCPU * 1e6), UsageCoreNanoSeconds: new(min(u.CPUMicroseconds, math.MaxUint64/1000) * 1000)}
}

func memoryStats(at metav1.Time, u usage.Use) *stats.MemoryStats {
	memory := &stats.MemoryStats{Time: at, UsageBytes: &u.MemoryBytes, WorkingSetBytes: &u.MemoryBytes, RSSBytes: &u.MemoryBytes}
	if u.MemoryLimit > 0 {
		memory.AvailableBytes = new(u.MemoryLimit - min(u.MemoryBytes, u.MemoryLimit))
	}
	return memory
}
