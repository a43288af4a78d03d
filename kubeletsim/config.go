package kubeletsim

import (
	"math"
	"net/netip"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

// Config describes one group of nodes. The zero Config is one node, sim-0.
type Config struct {
	// Group names the group, and its Nodes GROUP-0, GROUP-1 and so on. The default is "sim".
	// A simulator takes its group over from any other that runs it.
	Group string
	// Nodes is how many Nodes the group makes. The default is 1, or none if Adopt
	// is set. Those that the group made before, and that are now too many, are removed.
	Nodes int
	// RemoveNodesWithPods lets those go even if they hold pods other than DaemonSets'. Otherwise Run then refuses to start.
	RemoveNodesWithPods bool
	// Adopt, if set, also runs Nodes that others make.
	Adopt *Adoption
	// Shards, if above 1, splits the group among so many simulators, whose Configs differ
	// only in Shard, from 0 up. Each runs its own nodes, with addresses that no other gives out.
	Shard, Shards int

	// Capacity adds to and overrides the default of 32 CPUs, 256Gi of memory, 1Ti of ephemeral storage and 110 pods.
	Capacity v1.ResourceList
	// Reserved is how much CPU, memory and ephemeral storage is kept from pods. Huge pages in Capacity come off the allocatable memory too.
	Reserved v1.ResourceList
	// Platform is what the nodes report of their machines.
	Platform Platform
	// ProviderID is a pattern for the Nodes' provider IDs, with {name}, {index} or {id}, and perhaps {group} and {zone}.
	ProviderID string
	// FeatureGates are the kubelets'. One that would change nothing in a simulated kubelet is an error.
	FeatureGates map[string]bool
	// BootDelay is how long a new or rebooted machine takes to start its kubelet. With MaxBootDelay it is drawn between the two.
	BootDelay, MaxBootDelay time.Duration
	// DevicePlugins are extended resources that are a device plugin's devices, and so can fail.
	// Well-known ones in Capacity, such as nvidia.com/gpu, are that too.
	DevicePlugins map[v1.ResourceName]int
	// Devices are what DRA drivers publish for each node, adopted ones too.
	Devices []Devices
	// Labels and Taints are put on the Nodes that the group makes.
	Labels map[string]string
	Taints []v1.Taint
	// Untainted leaves out the NoSchedule taint kubeletsim.dev/simulated, which keeps strangers' pods off.
	// Without it a new group is tainted, and one that has Nodes stays as it is.
	Untainted bool
	// Zones are given to those Nodes in turn, as topology.kubernetes.io/zone.
	Zones []string
	// NodeCIDR is where nodes' addresses come from, and PodCIDR where pods' do on
	// a Node that has no podCIDR. By default each group has a part of 240.0.0.0/4.
	NodeCIDR, PodCIDR netip.Prefix
	// DualStack gives nodes and pods an IPv4 and an IPv6 address.
	DualStack bool
	// SecondNodeCIDR and SecondPodCIDR are ranges of the other family, to go with NodeCIDR and PodCIDR. They imply DualStack.
	SecondNodeCIDR, SecondPodCIDR netip.Prefix
	// AddressType is how the Nodes list the addresses that they are given. By default it is InternalIP, but ExternalIP beside kindnet.
	AddressType v1.NodeAddressType
	// PodCIDROverflows takes addresses from that part when PodCIDR is used up. Otherwise pods then wait.
	PodCIDROverflows bool
	// Advertise is where the nodes say that their kubelet is.
	Advertise Advertise
	// ServerAddress, if set, is the [host]:port on which the kubelet's API is served, for logs and exec.
	// The API server must get there by the address and port in Advertise.
	ServerAddress string

	// Profile is Faithful by default.
	Profile Profile
	// PodWatch is by default PerNode for shards and for Wire, and otherwise Shared.
	PodWatch PodWatch
	// Disregard selects pods and Nodes whose status somebody else writes.
	Disregard Disregard
	// Seed decides every random draw, together with the names of the node or pod that it is for.
	Seed int64
	// Rules say what containers do. The first that matches and has a setting decides it.
	Rules []Rule
	// Churn makes faults strike at random.
	Churn []Churn
	// Storage also runs a simulated CSI driver, with the StorageClass "kubeletsim", which claims must name.
	Storage bool
	// StorageProvisioners are other provisioners, such as ebs.csi.aws.com, that this driver stands in for. "*" is all.
	StorageProvisioners []string
	// MaxVolumes is how many volumes of each such driver can be attached to a node. By default there is no limit.
	MaxVolumes int

	// LeaseDuration is in whole seconds, and 40 of them by default. A Lease is renewed after a quarter of it.
	LeaseDuration time.Duration
	// RunTime is how long an unknown program works in a container that is meant to end. The default is 10 s, and it may be Forever.
	RunTime time.Duration
	// MaxCrashBackOff caps the delay between a container's restarts. The default is 5 minutes.
	MaxCrashBackOff time.Duration
	// ShutdownGracePeriod is the time that a Shutdown gives to pods, 30 s by default.
	// The last ShutdownGracePeriodCriticalPods of it, a third by default, is for critical ones.
	ShutdownGracePeriod, ShutdownGracePeriodCriticalPods time.Duration

	// ReloadCredentials, if set, is called when the API server refuses the credentials.
	// Token files, certificate files and credential plugins are followed without it.
	ReloadCredentials func() (*rest.Config, error)
}

// Forever is a RunTime with no end.
const Forever time.Duration = math.MaxInt64

// Platform is what nodes report of their machines. An adopted Node gets only what it lacks.
type Platform struct {
	// OS is "linux" or "windows", and decides which pods are admitted. It and Architecture
	// are by default what the labels kubernetes.io/os and kubernetes.io/arch say, or "linux" and "amd64".
	OS, Architecture string
	// These change nothing but the Node's status.
	KubeletVersion, OSImage, KernelVersion string
}

// Adoption selects the Nodes to adopt: those that match all fields that are
// set, and so with none set, all. A Node that a real kubelet has reported on,
// or that another group runs, is never adopted.
type Adoption struct {
	Name string
	// LabelSelector and AnnotationSelector are in the syntax of kubectl's --selector.
	LabelSelector, AnnotationSelector string
}

// Advertise gives all nodes the same address.
type Advertise struct {
	// IP is for all Nodes but adopted ones that came with an address, and Hostname for those that have none yet.
	// By default each gets an address of its own, and its name.
	IP       netip.Addr
	Hostname string
	// Port is 10250 by default.
	Port uint16
}

// Disregard selects the objects that match either selector, beside those with the annotation
// kwok.x-k8s.io/status=custom. Their status is never written, and such a Node is not adopted.
type Disregard struct {
	// LabelSelector and AnnotationSelector are in the syntax of kubectl's --selector. An empty one matches nothing.
	LabelSelector, AnnotationSelector string
}

// PodWatch is how a simulator learns of its pods.
type PodWatch string

const (
	// Shared is one watch of all pods in the cluster. It is the cheaper one if most are the simulator's own.
	Shared PodWatch = "shared"
	// PerNode is a watch for each node, as kubelets have.
	PerNode PodWatch = "per-node"
)

// Profile is how much of a kubelet's traffic the API server sees.
type Profile string

const (
	// Faithful sends every status and event of a real kubelet, in order and in time.
	Faithful Profile = "faithful"
	// Lean is the same state machine with no latencies and no events. It reads
	// none of the objects that pods refer to, and takes them to exist.
	Lean Profile = "lean"
	// Wire is Faithful with a kubelet's other requests too: its reads, watches and tokens. It
	// impersonates system:node:NAME, so the API server must have the Node authorizer.
	Wire Profile = "wire"
)

// Rule sets what some containers do, as the kubeletsim.dev/ annotations do for one pod.
type Rule struct {
	// Name is optional, and is used in messages.
	Name string
	// Namespaces, Image and Container are patterns, in which * is any text, and
	// LabelSelector is about the pod's labels. What is empty matches all.
	Namespaces       []string
	LabelSelector    string
	Image, Container string
	// Set maps the name of a setting, such as "run-time", to a value, such as "1s..5s".
	Set map[string]string
}

// Churn is a fault that strikes healthy nodes or pods at random.
type Churn struct {
	// Fault needs a For, unless it is a Reboot, a Crash or an OOM. Its Container may be a pattern.
	Fault Fault
	// PerNodeHour is how often it strikes one node in an hour, on average.
	PerNodeHour float64
	// PerPodHour takes its place for a fault of pods.
	PerPodHour float64
	// Namespaces, LabelSelector and Image say which pods such a fault may strike, as in a Rule.
	Namespaces    []string
	LabelSelector string
	Image         string
}
