// Package config is the simulator's one configuration. The config file, the
// flags, KWOK's options and the library all fill a Config, and Resolve gives it
// its defaults and checks it. docs/config.md describes the format.
//
// The comments on the fields are also those of docs/config.schema.json.
package config

import (
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// The format's version and kind.
const (
	APIVersion = "kubeletsim.dev/v1"
	Kind       = "Config"
)

// Config says which nodes one process runs, and how. What it leaves out has a default.
type Config struct {
	// APIVersion is the format's version. A file without one is kubeletsim.dev/v1, for ever.
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	// Schema points an editor to the JSON Schema.
	Schema string `json:"$schema,omitempty"`

	// Seed decides every random draw, together with the names of the node or pod that it is for.
	Seed int64 `json:"seed,omitempty"`
	// Profile is how much of a real kubelet's traffic the API server sees.
	Profile Profile `json:"profile,omitempty"`
	// Groups are sets of nodes that are alike.
	Groups []Group `json:"groups,omitempty"`
	// Rules say what containers do. For each setting, the first rule that matches and has it decides.
	Rules []behavior.Rule `json:"rules,omitempty"`
	// Faults strike nodes at random.
	Faults []Churn `json:"faults,omitempty"`

	// LocalCluster is for a cluster that is there only for these nodes. They are then untainted and have
	// storage by default, the simulated StorageClass is the default one, and the process outlasts its groups.
	LocalCluster bool `json:"localCluster,omitempty"`
	// ClusterFeatureGates are those of a local cluster's control plane, which sets them. A group's own win over them.
	ClusterFeatureGates map[string]bool `json:"clusterFeatureGates,omitempty"`
	// Storage also runs a simulated CSI driver.
	Storage *bool `json:"storage,omitempty"`
	// StorageProvisioners are the other provisioners that it stands in for: their names, * for all, or none. The default is all in a local cluster, and none elsewhere.
	StorageProvisioners []string `json:"storageProvisioners,omitempty"`
	// Shards splits each group's nodes among so many processes.
	Shards int `json:"shards,omitempty"`
	// Shard is which of those processes this is, from 0.
	Shard *int `json:"shard,omitempty"`
	// PodWatch is how the process learns of its pods: by default per-node for shards and for wire, and otherwise shared.
	PodWatch PodWatch `json:"podWatch,omitempty"`
	// LeaseDuration is in whole seconds. A Lease is renewed after a quarter of it.
	LeaseDuration Duration `json:"leaseDuration,omitempty"`
	// Disregard selects the pods and Nodes whose status somebody else writes: those that match either selector.
	Disregard Selectors `json:"disregard,omitzero"`
	// Advertise is where all nodes say that their kubelet is.
	Advertise Advertise `json:"advertise,omitzero"`
	// Server serves the kubelet's API.
	Server Server `json:"server,omitzero"`
	// Metrics serves the process's own metrics and health.
	Metrics Metrics `json:"metrics,omitzero"`
}

// Group is a set of nodes that are alike.
type Group struct {
	// Name starts the names of the group's nodes.
	Name string `json:"name"`
	// Nodes is how many Nodes the group makes. A group with none, and nothing to adopt, is not run.
	Nodes int `json:"nodes,omitempty"`
	// KeepSurplus also runs the Nodes that the group made before and that are now too many. Otherwise they are removed.
	KeepSurplus bool `json:"keepSurplus,omitempty"`
	// RemoveNodesWithPods removes those even if they hold pods. Otherwise the start is then refused.
	RemoveNodesWithPods bool `json:"removeNodesWithPods,omitempty"`
	// Adopt selects Nodes that others make, for the group to run too.
	Adopt Adoption `json:"adopt,omitzero"`

	// CPU is each node's CPUs.
	CPU Quantity `json:"cpu,omitempty"`
	// Memory is each node's memory.
	Memory Quantity `json:"memory,omitempty"`
	// EphemeralStorage is each node's ephemeral storage.
	EphemeralStorage Quantity `json:"ephemeralStorage,omitempty"`
	// Pods is how many pods fit on each node.
	Pods *int `json:"pods,omitempty"`
	// MaxVolumes is how many volumes of each simulated CSI driver can be attached to a node. With 0 there is no limit.
	MaxVolumes int `json:"maxVolumes,omitempty"`
	// ExtendedResources is further capacity, such as nvidia.com/gpu: 8.
	ExtendedResources map[string]Quantity `json:"extendedResources,omitempty"`
	// DevicePlugins are extended resources that are a device plugin's devices, and so can fail.
	DevicePlugins map[string]Quantity `json:"devicePlugins,omitempty"`
	// Devices are what DRA drivers publish for each node, in ResourceSlices.
	Devices []Devices `json:"devices,omitempty"`
	// HugePages is how much of the memory is in huge pages of each size, such as 2Mi: 1Gi. It comes off the allocatable memory.
	HugePages map[string]Quantity `json:"hugePages,omitempty"`
	// Reserved is how much cpu, memory and ephemeral-storage is kept from pods, so that allocatable is below capacity.
	Reserved map[string]Quantity `json:"reserved,omitempty"`

	// OS is linux or windows. By default it is what the label kubernetes.io/os says, or linux.
	OS string `json:"os,omitempty"`
	// Architecture is the processor's, such as arm64. By default it is what the label kubernetes.io/arch says, or amd64.
	Architecture string `json:"architecture,omitempty"`
	// KubeletVersion is the one that the Nodes report. It changes nothing else.
	KubeletVersion string `json:"kubeletVersion,omitempty"`
	// OSImage is the one that the Nodes report.
	OSImage string `json:"osImage,omitempty"`
	// KernelVersion is the one that the Nodes report.
	KernelVersion string `json:"kernelVersion,omitempty"`
	// ProviderID is a pattern for the Nodes' provider IDs, with {name}, {index} or {id}, and perhaps {group} and {zone}.
	ProviderID string `json:"providerID,omitempty"`
	// FeatureGates are the kubelets'.
	FeatureGates map[string]bool `json:"featureGates,omitempty"`
	// BootDelay is how long a new or rebooted machine takes to start its kubelet: a duration, or a range such as 20s..40s.
	BootDelay Duration `json:"bootDelay,omitempty"`

	// Labels are put on the Nodes that the group makes.
	Labels map[string]string `json:"labels,omitempty"`
	// Taint says whether they get the taint that marks them as simulated. By default a new group does, and any other stays as it is.
	Taint *bool `json:"taint,omitempty"`
	// Taints are further taints for the Nodes to register with.
	Taints []Taint `json:"taints,omitempty"`
	// Zones are given to the Nodes in turn.
	Zones []string `json:"zones,omitempty"`
	// DualStack gives nodes and pods an IPv4 and an IPv6 address. It is on by default if NodeCIDR or PodCIDR has two ranges.
	DualStack *bool `json:"dualStack,omitempty"`
	// AddressType is InternalIP or ExternalIP: how the Nodes list the addresses that they are given. By default it is the first, but beside kindnet.
	AddressType string `json:"addressType,omitempty"`
	// NodeCIDR is the range of the nodes' addresses, or one of each family with a comma between them.
	NodeCIDR string `json:"nodeCIDR,omitempty"`
	// PodCIDR is the range of the pods' addresses, on Nodes with no podCIDR, or one of each family.
	PodCIDR string `json:"podCIDR,omitempty"`
	// PodCIDROverflows takes addresses from the default range when PodCIDR is used up. Otherwise pods then wait.
	PodCIDROverflows bool `json:"podCIDROverflows,omitempty"`

	// RunTime is how long an unknown program works in a container that is meant to end.
	RunTime Duration `json:"runTime,omitempty"`
	// MaxCrashBackOff is the longest wait before a container is restarted.
	MaxCrashBackOff Duration `json:"maxCrashBackOff,omitempty"`
	// ShutdownGracePeriod is how long a graceful node shutdown may take.
	ShutdownGracePeriod Duration `json:"shutdownGracePeriod,omitempty"`
	// ShutdownGracePeriodCriticalPods is the last part of that time, by default a third, which is kept for critical pods.
	ShutdownGracePeriodCriticalPods Duration `json:"shutdownGracePeriodCriticalPods,omitempty"`
}

// Adoption selects the Nodes that match all fields that are set.
type Adoption struct {
	// All selects every Node, but for those of real kubelets and of other groups.
	All bool `json:"all,omitempty"`
	// Name selects one Node.
	Name string `json:"name,omitempty"`
	Selectors
}

// Selectors are in the syntax of kubectl's --selector.
type Selectors struct {
	// LabelSelector is about an object's labels.
	LabelSelector string `json:"labelSelector,omitempty"`
	// AnnotationSelector is about its annotations.
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Churn is a fault that strikes healthy nodes or pods at random.
type Churn struct {
	// Action is what happens to a node, or to a container of a pod.
	Action fault.Kind `json:"action"`
	// PerNodeHour is how often it strikes one node in an hour, on average.
	PerNodeHour *float64 `json:"perNodeHour,omitempty"`
	// PerPodHour takes its place for a fault of pods.
	PerPodHour *float64 `json:"perPodHour,omitempty"`
	// Match says which pods and containers such a fault may strike; all if it is left out.
	Match behavior.Match `json:"match,omitzero"`
	// ExitCode is that of a crash, and 1 by default.
	ExitCode *int `json:"exitCode,omitempty"`
	// For is how long it lasts. A reboot may leave it out, and crash and oom must.
	For Duration `json:"for,omitempty"`
	// Devices is how many devices a device-failure strikes; 1 by default.
	Devices int `json:"devices,omitempty"`
	// Of is the DRA driver or the resource whose devices those are. By default so many of each kind fail.
	Of string `json:"of,omitempty"`
	// Groups are the groups that it strikes; all of them if it names none.
	Groups []string `json:"groups,omitempty"`
}

// Advertise gives all nodes the same address.
type Advertise struct {
	// IP is for all Nodes but adopted ones that came with an address. By default each has its own.
	IP string `json:"ip,omitempty"`
	// Hostname is for the Nodes that have none. By default each has its name.
	Hostname string `json:"hostname,omitempty"`
	// Port is 10250 by default.
	Port int `json:"port,omitempty"`
}

// Server is a port for the kubelet's API over HTTPS, and for the process's health.
type Server struct {
	// Address is [host]:port. With no host it is on all interfaces.
	Address string `json:"address,omitempty"`
	// CertFile holds its certificate. The default is a self-signed one.
	CertFile string `json:"certFile,omitempty"`
	// KeyFile holds the key of that certificate.
	KeyFile string `json:"keyFile,omitempty"`
}

// Metrics is a port for /metrics, /healthz and /readyz.
type Metrics struct {
	// Address is [host]:port. With no host it is on loopback.
	Address string `json:"address,omitempty"`
	// Pprof also serves /debug/pprof/ there.
	Pprof bool `json:"pprof,omitempty"`
}

// These are kept as they were written until Resolve parses them. So an empty one is
// told from a zero, and a mistake gets the same words wherever it was made.
type (
	// Quantity is an amount such as 4 or 16Gi.
	Quantity string
	// Duration is a time such as 30s, or "forever" where that makes sense.
	Duration string
	// Taint is key=value:Effect or key:Effect.
	Taint string
)

// Profile is how much of a kubelet's traffic the API server sees.
type Profile string

// The profiles, which docs/running.md describes.
const (
	Faithful Profile = "faithful"
	Lean     Profile = "lean"
	Wire     Profile = "wire"
)

// Profiles lists every Profile.
func Profiles() []Profile { return []Profile{Faithful, Lean, Wire} }

// PodWatch is how a process learns of its pods.
type PodWatch string

const (
	// Shared is one watch of all pods in the cluster.
	Shared PodWatch = "shared"
	// PerNode is a watch for each node, as kubelets have.
	PerNode PodWatch = "per-node"
)

// PodWatches lists every PodWatch.
func PodWatches() []PodWatch { return []PodWatch{Shared, PerNode} }
