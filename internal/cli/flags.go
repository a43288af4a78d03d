package cli

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
)

// Target is the kind of cluster that a command runs its nodes in.
type Target int

const (
	// AnyCluster is one that others use too.
	AnyCluster Target = iota
	// LocalCluster is one that is there for the simulated nodes.
	LocalCluster
)

// SimulatorFlags are the flags that say which nodes to run, and how.
type SimulatorFlags struct {
	target Target
	// set is the flags' own; they are shared with the command's.
	set *pflag.FlagSet
	// runOnly holds those of them that make no sense for a local cluster.
	runOnly *pflag.FlagSet

	configFiles []string
	group       string
	devices     map[string]string
	settings    []setting
}

// setting ties a flag to the field of config.Config that it fills.
type setting struct {
	flag string
	// field is the path of JSON names. One that starts with "groups" is for each group that is served.
	field []string
	// value points to the flag's.
	value any
}

// define declares a flag for a field. Its default is only for the help: a flag that is not given fills nothing.
func define[Default, Value any](f *SimulatorFlags, declare func(string, Default, string) *Value, flag, field string, byDefault Default, usage string) {
	f.settings = append(f.settings, setting{flag, strings.Split(field, "."), declare(flag, byDefault, usage)})
}

// NewSimulatorFlags returns the flags.
func NewSimulatorFlags(target Target) *SimulatorFlags {
	f := &SimulatorFlags{target: target, set: pflag.NewFlagSet("simulator", pflag.ContinueOnError), runOnly: pflag.NewFlagSet("run", pflag.ContinueOnError)}
	s, local := f.set, target == LocalCluster
	size, times := nodespec.DefaultCapacity(), profile.Faithful()

	s.StringVar(&f.group, "group", config.DefaultGroup, "the group's `name`; its nodes are NAME-0, NAME-1 and so on")
	s.StringArrayVarP(&f.configFiles, "config", "c", nil, "config `file` with groups, rules and faults, or with a KwokConfiguration; flags override it")
	define(f, s.Int, "nodes", "groups.nodes", 0, "how many nodes to make; those that the group made before and that are now too many are removed, unless they hold pods")
	define(f, s.Bool, RemoveNodesWithPodsFlag, "groups.removeNodesWithPods", false, "remove those even if they hold pods, which are deleted with them")

	define(f, s.String, "cpu", "groups.cpu", size.Cpu().String(), "each node's CPUs, as a `quantity`")
	define(f, s.String, "memory", "groups.memory", size.Memory().String(), "each node's memory, as a `quantity`")
	define(f, s.String, "ephemeral-storage", "groups.ephemeralStorage", size.StorageEphemeral().String(), "each node's ephemeral storage, as a `quantity`")
	define(f, s.Int, "max-pods", "groups.pods", int(size.Pods().Value()), "each node's room for pods")
	define(f, s.Int, "max-volumes", "groups.maxVolumes", 0, "how many volumes of each simulated CSI driver can be attached to a node (default no limit)")
	define(f, s.StringToString, "extended-resources", "groups.extendedResources", nil, "each node's extended resources, as `name=amount,...`")
	s.StringToStringVar(&f.devices, "devices", nil, "each node's DRA devices, as `driver=count,...`; under 'up' each driver gets a DeviceClass of its name")
	define(f, s.StringToString, "device-plugins", "groups.devicePlugins", nil, "extended resources that are a device plugin's devices, and can fail, as `name=count,...`")
	f.defineMachine()
	define(f, s.StringToString, "node-labels", "groups.labels", nil, "labels for the nodes, as `key=value,...`")
	define(f, s.Bool, "taint", "groups.taint", !local, "taint the nodes with "+nodespec.TaintKey+":NoSchedule, to keep strangers' pods off")
	define(f, s.StringSlice, "register-with-taints", "groups.taints", nil, "further taints for the nodes, as `key=value:Effect,...`")
	define(f, s.StringSlice, "zones", "groups.zones", nil, "zones to spread the nodes over, as `name,...`")
	define(f, s.String, "node-cidr", "groups.nodeCIDR", "", "`range` for the nodes' addresses, or one of each family (default the group's part of 240.0.0.0/4)")
	define(f, s.String, "pod-cidr", "groups.podCIDR", "", "`range` for pods' addresses, on nodes with no podCIDR, or one of each family (default the group's part of 240.0.0.0/4)")

	define(f, s.Bool, "manage-all-nodes", "groups.adopt.all", false, "adopt every Node, but for those of real kubelets and of other groups")
	define(f, s.String, "manage-single-node", "groups.adopt.name", "", "adopt the Node with this `name`")
	define(f, s.String, "manage-nodes-with-label-selector", "groups.adopt.labelSelector", "", "adopt the Nodes whose labels match this `selector`")
	define(f, s.String, "manage-nodes-with-annotation-selector", "groups.adopt.annotationSelector", "", "adopt the Nodes whose annotations match this `selector`")

	define(f, s.String, "profile", "profile", string(config.Faithful),
		"faithful, for every status and event of a real kubelet; lean, for the most pods per core; or wire, for all of its requests")
	define(f, s.Int64, "seed", "seed", 0, "decides every random draw; the same seed and names repeat a run")
	define(f, s.Bool, "storage", "storage", local, "also run a simulated CSI driver, with the StorageClass kubeletsim; only 'up' makes that the default one")
	define(f, s.StringSlice, "storage-provisioners", "storageProvisioners", nil,
		"other provisioners that this driver stands in for, as `name,...`; * is all (default all under 'up', and elsewhere none)")
	define(f, s.String, "run-time", "groups.runTime", times.RunTime.String(), "how long an unknown program works in a container that is meant to end: a `duration`, or forever")
	define(f, s.String, "max-crash-backoff", "groups.maxCrashBackOff", times.MaxCrashBackOff.String(), "the longest `duration` between a container's restarts")
	define(f, s.String, "shutdown-grace-period", "groups.shutdownGracePeriod", times.ShutdownGrace.String(), "the `duration` that a shutdown fault gives to pods")
	define(f, s.String, "shutdown-grace-period-critical-pods", "groups.shutdownGracePeriodCriticalPods", "",
		"the part of that `duration` that is for critical pods (default a third)")

	define(f, s.String, "metrics-address", "metrics.address", "", "serve /metrics, /healthz and /readyz on this `[host]:port`; with no host, on loopback")
	define(f, s.Bool, "pprof", "metrics.pprof", false, "also serve /debug/pprof/ on --metrics-address")

	define(f, f.runOnly.Int, "shards", "shards", 1, "split the group's nodes among so many processes")
	define(f, f.runOnly.Int, "shard", "shard", 0, "which of those this is, from 0")
	define(f, f.runOnly.String, "pod-watch", "podWatch", "", "shared, for one watch of all pods, or per-node (default per-node for shards and for wire, else shared)")
	f.defineKWOK(f.runOnly)
	s.AddFlagSet(f.runOnly)
	return f
}

// RemoveNodesWithPodsFlag is the user's word that pods may go with their Nodes.
const RemoveNodesWithPodsFlag = "remove-nodes-with-pods"

// AddTo adds the flags to a command's.
func (f *SimulatorFlags) AddTo(flags *pflag.FlagSet) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if f.target != LocalCluster || f.runOnly.Lookup(flag.Name) == nil {
			flags.AddFlag(flag)
		}
	})
}

func (f *SimulatorFlags) given(name string) bool { return f.set.Lookup(name).Changed }
