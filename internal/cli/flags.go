package cli

import (
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// Defaults are what differs between the commands that take the simulator's flags.
type Defaults struct {
	// untainted and storage are the defaults of --taint and --storage.
	untainted, storage bool
	// mayIdle allows --nodes 0 with nothing to adopt.
	mayIdle bool
}

var (
	// AnyCluster is for a cluster that others use too.
	AnyCluster = Defaults{}
	// LocalCluster is for a cluster that is there for the simulated nodes.
	LocalCluster = Defaults{untainted: true, storage: true, mayIdle: true}
)

// SimulatorFlags are the flags that say which nodes to run, and how.
type SimulatorFlags struct {
	defaults Defaults
	// set is the flags' own; they are shared with the command's.
	set *pflag.FlagSet
	// runOnly holds those of them that make no sense for a local cluster.
	runOnly *pflag.FlagSet

	configFiles   []string
	group         string
	nodes, pods   int
	shard, shards int
	podWatch      string
	kwok          kwokFlags

	cpu, memory, ephemeralStorage resource.QuantityValue
	extended, labels              map[string]string
	taint, storage, local         bool
	taints, zones                 []string
	nodeCIDR, podCIDR             string

	manageAll                                   bool
	manageNode, manageLabels, manageAnnotations string

	profile                                                        string
	seed                                                           int64
	runTime, maxCrashBackOff, shutdownGrace, shutdownGraceCritical time.Duration
	metricsAddress                                                 string
	pprof                                                          bool
}

// NewSimulatorFlags returns the flags, with their defaults.
func NewSimulatorFlags(d Defaults) *SimulatorFlags {
	f := &SimulatorFlags{defaults: d, set: pflag.NewFlagSet("simulator", pflag.ContinueOnError)}
	size, s := nodespec.DefaultCapacity(), f.set
	f.cpu.Quantity, f.memory.Quantity, f.ephemeralStorage.Quantity = *size.Cpu(), *size.Memory(), *size.StorageEphemeral()

	s.IntVar(&f.nodes, "nodes", 0, "how many nodes to make; those that the group made before and that are now too many are removed")
	s.StringVar(&f.group, "group", "sim", "the group's `name`; its nodes are NAME-0, NAME-1 and so on")
	s.StringArrayVarP(&f.configFiles, "config", "c", nil, "config `file` with groups, rules and faults, or with a KwokConfiguration; flags override it")

	s.Var(&f.cpu, "cpu", "each node's CPUs")
	s.Var(&f.memory, "memory", "each node's memory")
	s.Var(&f.ephemeralStorage, "ephemeral-storage", "each node's ephemeral storage")
	s.IntVar(&f.pods, "max-pods", int(size.Pods().Value()), "each node's room for pods")
	s.StringToStringVar(&f.extended, "extended-resources", nil, "each node's extended resources, as `name=amount,...`")
	s.StringToStringVar(&f.labels, "node-labels", nil, "labels for the nodes, as `key=value,...`")
	s.BoolVar(&f.taint, "taint", !d.untainted, "taint the nodes with "+nodespec.TaintKey+":NoSchedule, to keep strangers' pods off")
	s.StringSliceVar(&f.taints, "register-with-taints", nil, "further taints for the nodes, as `key=value:Effect,...`")
	s.StringSliceVar(&f.zones, "zones", nil, "zones to spread the nodes over, as `name,...`")
	s.StringVar(&f.nodeCIDR, "node-cidr", "", "`range` for the nodes' addresses (default the group's part of 240.0.0.0/4)")
	s.StringVar(&f.podCIDR, "pod-cidr", "", "`range` for pods' addresses, on nodes with no podCIDR (default the group's part of 240.0.0.0/4)")

	s.BoolVar(&f.manageAll, "manage-all-nodes", false, "adopt every Node, but for those of real kubelets and of other groups")
	s.StringVar(&f.manageNode, "manage-single-node", "", "adopt the Node with this `name`")
	s.StringVar(&f.manageLabels, "manage-nodes-with-label-selector", "", "adopt the Nodes whose labels match this `selector`")
	s.StringVar(&f.manageAnnotations, "manage-nodes-with-annotation-selector", "", "adopt the Nodes whose annotations match this `selector`")

	s.StringVar(&f.profile, "profile", "faithful", "faithful, for every status and event of a real kubelet; lean, for the most pods per core; or wire, for all of its requests")
	s.Int64Var(&f.seed, "seed", 0, "decides every random draw; the same seed and names repeat a run")
	s.BoolVar(&f.storage, "storage", d.storage, "also run a simulated CSI driver, with a default StorageClass")
	s.DurationVar(&f.runTime, "run-time", 10*time.Second, "how long an unknown program runs in a pod that is not restartPolicy Always")
	s.DurationVar(&f.maxCrashBackOff, "max-crash-backoff", 5*time.Minute, "the longest delay between a container's restarts")
	s.DurationVar(&f.shutdownGrace, "shutdown-grace-period", 30*time.Second, "the time that a shutdown fault gives to pods")
	s.DurationVar(&f.shutdownGraceCritical, "shutdown-grace-period-critical-pods", 0, "the part of that time that is for critical pods (default a third)")

	s.StringVar(&f.metricsAddress, "metrics-address", "", "serve /metrics, /healthz and /readyz on this `[host]:port`; with no host, on loopback")
	s.BoolVar(&f.pprof, "pprof", false, "also serve /debug/pprof/ on --metrics-address")

	f.runOnly = pflag.NewFlagSet("run", pflag.ContinueOnError)
	f.runOnly.IntVar(&f.shards, "shards", 1, "split the group's nodes among so many processes")
	f.runOnly.IntVar(&f.shard, "shard", 0, "which of those this is, from 0")
	f.runOnly.StringVar(&f.podWatch, "pod-watch", "", "shared, for one watch of all pods, or per-node (default per-node for shards and for wire, else shared)")
	f.kwok.addTo(f.runOnly)
	s.AddFlagSet(f.runOnly)

	// 'up' passes its defaults on with this. As flags, they would override the config file.
	s.BoolVar(&f.local, localFlag, false, "take the defaults of the local cluster")
	s.Lookup(localFlag).Hidden = true
	return f
}

const localFlag = "local-cluster-defaults"

// AddTo adds the flags to a command's.
func (f *SimulatorFlags) AddTo(flags *pflag.FlagSet) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if f.defaults != LocalCluster || f.runOnly.Lookup(flag.Name) == nil {
			flags.AddFlag(flag)
		}
	})
}

func (f *SimulatorFlags) given(name string) bool { return f.set.Lookup(name).Changed }
