package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

// Plan is what the flags and the config file come to.
type Plan struct {
	// Args are the arguments with which 'run' does the same.
	Args []string
	// Groups names the groups, and Nodes counts the nodes that they make.
	Groups []string
	Nodes  int
	// Idle is true if there is nothing to simulate.
	Idle bool

	configs []kubeletsim.Config
	// notes name the settings of KWOK's that are ignored.
	notes []string
}

// Configs returns the settings of each of Groups.
func (p Plan) Configs() []kubeletsim.Config { return p.configs }

// Plan checks the flags and the config file. It needs no cluster.
func (f *SimulatorFlags) Plan() (Plan, error) {
	file, notes, err := f.loadConfig()
	if err != nil {
		return Plan{}, err
	}
	groups, err := f.chooseGroups(file)
	if err != nil {
		return Plan{}, err
	}
	adopt, err := f.adoption(len(groups))
	if err != nil {
		return Plan{}, err
	}
	if _, _, err := f.listenAddresses(); err != nil {
		return Plan{}, err
	}
	if f.shards > 1 && !f.given("shard") {
		return Plan{}, fmt.Errorf("say which of the %d shards this process is, with --shard 0 to --shard %d", f.shards, f.shards-1)
	}
	plan := Plan{notes: notes}
	for _, group := range groups {
		config, err := f.configOf(file, group)
		if config.Adopt = adopt; err == nil {
			err = cmp.Or(config.Validate(), checkApart(config, plan.configs))
		}
		if err != nil && len(groups) > 1 {
			err = fmt.Errorf("group %s: %w", group.Name, err)
		}
		if err != nil {
			return Plan{}, err
		}
		if config.Nodes > 0 || adopt != nil {
			// One driver serves all groups.
			config.Storage = config.Storage && len(plan.configs) == 0
			plan.configs, plan.Groups, plan.Nodes = append(plan.configs, config), append(plan.Groups, config.Group), plan.Nodes+config.Nodes
		}
	}
	if plan.Idle = len(plan.configs) == 0; plan.Idle && !f.defaults.mayIdle {
		return Plan{}, errNoNodes
	}
	plan.Args, err = f.args()
	return plan, err
}

var errNoNodes = errors.New("there are no nodes to run. Make some with --nodes N, or adopt existing ones with --manage-all-nodes " +
	"or another --manage flag. To remove a group, use 'kubeletsim delete'")

func (f *SimulatorFlags) loadConfig() (_ *configfile.File, notes []string, _ error) {
	// An empty --config takes back those before it.
	for i, path := range slices.Backward(f.configFiles) {
		if path == "" {
			f.configFiles = f.configFiles[i+1:]
			break
		}
	}
	f.configFiles = configPaths(f.configFiles)
	file, kwok, err := configfile.Load(f.configFiles...)
	if err == nil {
		notes, err = f.applyKWOK(kwok)
	}
	return file, notes, err
}

func (f *SimulatorFlags) chooseGroups(file *configfile.File) ([]configfile.Group, error) {
	var names []string
	for _, group := range file.Groups {
		if names = append(names, group.Name); f.given("group") && group.Name == f.group {
			return []configfile.Group{group}, nil
		}
	}
	switch {
	case f.group == "":
		return nil, errors.New("--group is empty; give a name such as sim")
	case len(file.Groups) == 0:
		return []configfile.Group{{Name: f.group}}, nil
	case f.given("group"):
		return nil, fmt.Errorf("%s has no group %q; it has %s", strings.Join(f.configFiles, " with "), f.group, strings.Join(names, ", "))
	default:
		return file.Groups, nil
	}
}

func (f *SimulatorFlags) adoption(groups int) (*kubeletsim.Adoption, error) {
	adopt := kubeletsim.Adoption{Name: f.manageNode, LabelSelector: f.manageLabels, AnnotationSelector: f.manageAnnotations}
	bySelector := adopt.LabelSelector+adopt.AnnotationSelector != ""
	switch {
	case !f.manageAll && adopt == kubeletsim.Adoption{}:
		return nil, nil
	case f.manageAll && adopt != kubeletsim.Adoption{}, adopt.Name != "" && bySelector:
		return nil, errors.New("the --manage flags conflict; give --manage-all-nodes, or --manage-single-node, or selectors")
	case groups > 1:
		return nil, errors.New("the config file has several groups; name the one that adopts Nodes with --group")
	default:
		return &adopt, nil
	}
}

// choose returns a flag's value if it was given, else the file's if it has one, else the fallback.
func choose[T any](f *SimulatorFlags, flag string, fromFlag T, fromFile *T, fallback T) T {
	switch {
	case f.given(flag):
		return fromFlag
	case fromFile != nil:
		return *fromFile
	default:
		return fallback
	}
}

func (f *SimulatorFlags) duration(flag string, fromFlag time.Duration, fromFile *metav1.Duration) time.Duration {
	if fromFile == nil && !f.given(flag) {
		return 0
	}
	// In a Config, zero means the default.
	return cmp.Or(choose(f, flag, metav1.Duration{Duration: fromFlag}, fromFile, metav1.Duration{}).Duration, time.Nanosecond)
}

func (f *SimulatorFlags) configOf(file *configfile.File, g configfile.Group) (kubeletsim.Config, error) {
	defaults := f.defaults
	if f.local {
		defaults = LocalCluster
	}
	c := kubeletsim.Config{
		Group:     g.Name,
		Nodes:     choose(f, "nodes", f.nodes, g.Nodes, 0),
		Shard:     f.shard,
		Shards:    f.shards,
		PodWatch:  kubeletsim.PodWatch(f.podWatch),
		Labels:    map[string]string{},
		Untainted: !choose(f, "taint", f.taint, g.Taint, !defaults.untainted),
		Zones:     choose(f, "zones", f.zones, &g.Zones, nil),
		Profile:   kubeletsim.Profile(choose(f, "profile", f.profile, &file.Profile, "")),
		Seed:      choose(f, "seed", f.seed, file.Seed, 0),
		Storage:   choose(f, "storage", f.storage, nil, defaults.storage),

		RunTime:                         f.duration("run-time", f.runTime, g.RunTime),
		MaxCrashBackOff:                 f.duration("max-crash-backoff", f.maxCrashBackOff, g.MaxCrashBackOff),
		ShutdownGracePeriod:             f.duration("shutdown-grace-period", f.shutdownGrace, g.ShutdownGracePeriod),
		ShutdownGracePeriodCriticalPods: f.duration("shutdown-grace-period-critical-pods", f.shutdownGraceCritical, g.ShutdownGracePeriodCriticalPods),
	}
	maps.Copy(c.Labels, g.Labels)
	maps.Copy(c.Labels, f.labels)
	for _, rule := range file.Rules {
		m := rule.Match
		c.Rules = append(c.Rules, kubeletsim.Rule{
			Name: rule.Name, Namespaces: m.Namespaces, LabelSelector: string(m.Labels), Image: m.Image, Container: m.Container, Set: rule.Set,
		})
	}
	for _, churn := range file.Faults {
		if len(churn.Groups) == 0 || slices.Contains(churn.Groups, g.Name) {
			fault := kubeletsim.Fault{Kind: kubeletsim.FaultKind(churn.Action), For: cmp.Or(churn.For, &metav1.Duration{}).Duration}
			c.Churn = append(c.Churn, kubeletsim.Churn{Fault: fault, PerNodeHour: churn.PerNodeHour})
		}
	}
	var errs [5]error
	c.Capacity, errs[0] = f.capacityOf(g)
	c.Taints, errs[1] = parseTaints(choose(f, "register-with-taints", f.taints, &g.Taints, nil))
	c.NodeCIDR, errs[2] = parseRange("--node-cidr", choose(f, "node-cidr", f.nodeCIDR, &g.NodeCIDR, ""))
	c.PodCIDR, errs[3] = parseRange("--pod-cidr", choose(f, "pod-cidr", f.podCIDR, &g.PodCIDR, ""))
	errs[4] = f.addKWOK(&c)
	return c, cmp.Or(errs[:]...)
}

func (f *SimulatorFlags) capacityOf(g configfile.Group) (v1.ResourceList, error) {
	capacity := v1.ResourceList{
		v1.ResourceCPU:              choose(f, "cpu", f.cpu.Quantity, g.CPU, f.cpu.Quantity),
		v1.ResourceMemory:           choose(f, "memory", f.memory.Quantity, g.Memory, f.memory.Quantity),
		v1.ResourceEphemeralStorage: choose(f, "ephemeral-storage", f.ephemeralStorage.Quantity, g.EphemeralStorage, f.ephemeralStorage.Quantity),
		v1.ResourcePods:             *resource.NewQuantity(int64(choose(f, "max-pods", f.pods, g.Pods, f.pods)), resource.DecimalSI),
	}
	for name, q := range g.ExtendedResources {
		capacity[v1.ResourceName(name)] = q
	}
	for name, text := range f.extended {
		q, err := resource.ParseQuantity(text)
		if err != nil {
			return nil, fmt.Errorf("--extended-resources: %q is no amount; write it like example.com/gpu=8", text)
		}
		capacity[v1.ResourceName(name)] = q
	}
	return capacity, nil
}

func parseTaints(texts []string) (taints []v1.Taint, err error) {
	for _, text := range texts {
		pair, effect, ok := strings.Cut(text, ":")
		if !ok {
			return nil, fmt.Errorf("--register-with-taints: %q has no effect; write it like dedicated=gpu:NoSchedule", text)
		}
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, v1.Taint{Key: key, Value: value, Effect: v1.TaintEffect(effect)})
	}
	return taints, nil
}

func parseRange(flag, text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil && text != "" {
		return prefix, fmt.Errorf("%s: %q is no address range; write it like 10.128.0.0/14", flag, text)
	}
	return prefix, nil
}

func checkApart(c kubeletsim.Config, others []kubeletsim.Config) error {
	for _, other := range others {
		for _, own := range []netip.Prefix{c.NodeCIDR, c.PodCIDR} {
			if own.Overlaps(other.NodeCIDR) || own.Overlaps(other.PodCIDR) {
				return fmt.Errorf("%s overlaps a range of group %s; give each group ranges of its own in the config file", own, other.Group)
			}
		}
	}
	return nil
}

// args spells the given flags out again, for a process that may start in another folder.
func (f *SimulatorFlags) args() (args []string, err error) {
	if slices.Contains(f.configFiles, "-") && f.defaults == LocalCluster {
		return nil, errors.New("the local cluster reads its config again at each start, so --config needs a file")
	}
	f.set.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		switch {
		case !flag.Changed || flag.Name == localFlag:
			return
		case flag.Name == "config":
			values = make([]string, len(f.configFiles))
			for i := 0; i < len(values) && err == nil; i++ {
				values[i], err = filepath.Abs(f.configFiles[i])
			}
		case flag.Name == "node-labels":
			values = pairs(f.labels)
		case flag.Name == "extended-resources":
			values = pairs(f.extended)
		default:
			if list, ok := flag.Value.(pflag.SliceValue); ok {
				values = []string{strings.Join(list.GetSlice(), ",")}
			}
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	if f.defaults == LocalCluster {
		args = append(args, "--"+localFlag)
	}
	return args, err
}

func pairs(m map[string]string) (list []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key+"="+m[key])
	}
	return list
}
