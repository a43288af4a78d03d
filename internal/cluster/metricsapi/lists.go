package metricsapi

import (
	"context"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kubeletsim/kubeletsim/internal/core/usage"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// window is nominal: a simulator gives a rate, and not two counters.
var window = metav1.Duration{Duration: time.Second}

func (s server) nodes(ctx context.Context, _ string, options metav1.ListOptions) ([]metrics.NodeMetrics, error) {
	var items []metrics.NodeMetrics
	index := map[string]int{}
	_, err := operate.Each(ctx, s.cluster.CoreV1().Nodes().List, options, func(node *v1.Node) {
		index[node.Name] = len(items)
		items = append(items, metrics.NodeMetrics{TypeMeta: typeMeta("NodeMetrics"), ObjectMeta: metaOf(node), Window: window})
	})
	if err != nil || len(items) == 0 {
		return nil, err
	}
	s.simulators.read(ctx, usage.Query{Nodes: slices.Collect(maps.Keys(index))}, func(node *usage.Node) {
		if i, ok := index[node.Name]; ok {
			items[i].Timestamp, items[i].Usage = metav1.NewTime(node.At), resources(node.Use)
		}
	})
	return slices.DeleteFunc(items, func(m metrics.NodeMetrics) bool { return m.Usage == nil }), nil
}

func (s server) pods(ctx context.Context, namespace string, options metav1.ListOptions) ([]metrics.PodMetrics, error) {
	var items []metrics.PodMetrics
	index, nodes := map[types.UID]int{}, map[string]bool{}
	_, err := operate.Each(ctx, s.cluster.CoreV1().Pods(namespace).List, options, func(pod *v1.Pod) {
		if pod.Spec.NodeName != "" && pod.Status.Phase == v1.PodRunning {
			index[pod.UID], nodes[pod.Spec.NodeName] = len(items), true
			items = append(items, metrics.PodMetrics{TypeMeta: typeMeta("PodMetrics"), ObjectMeta: metaOf(pod), Window: window})
		}
	})
	if err != nil || len(items) == 0 {
		return nil, err
	}
	s.simulators.read(ctx, usage.Query{Nodes: slices.Collect(maps.Keys(nodes)), Pods: true, Namespace: namespace}, func(node *usage.Node) {
		for _, pod := range node.Pods {
			if i, ok := index[pod.UID]; ok {
				items[i].Timestamp, items[i].Containers = metav1.NewTime(node.At), containers(pod)
			}
		}
	})
	return slices.DeleteFunc(items, func(m metrics.PodMetrics) bool { return len(m.Containers) == 0 }), nil
}

func metaOf(o metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: o.GetNamespace(), Name: o.GetName(), Labels: o.GetLabels(), CreationTimestamp: metav1.Now()}
}

func containers(pod usage.Pod) (list []metrics.ContainerMetrics) {
	for _, c := range pod.Containers {
		list = append(list, metrics.ContainerMetrics{Name: c.Name, Usage: resources(c.Use)})
	}
	return list
}

func resources(u usage.Use) v1.ResourceList {
	return v1.ResourceList{
		v1.ResourceCPU:    *resource.NewMilliQuantity(int64(u.MilliCPU), resource.DecimalSI),
		v1.ResourceMemory: *resource.NewQuantity(int64(u.MemoryBytes), resource.BinarySI),
	}
}
