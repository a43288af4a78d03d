package kwok

// The annotations that KWOK's stock ClusterResourceUsage reads. Each holds a quantity for every container of its pod.
const (
	UsageCPU    = "kwok.x-k8s.io/usage-cpu"
	UsageMemory = "kwok.x-k8s.io/usage-memory"
)
