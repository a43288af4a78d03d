package clustercli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
)

// simulatorFlags are those of "up". A cluster remembers them as they were typed, and not what
// they came to, so that its next start reads the config file again and can be given more flags.
type simulatorFlags struct {
	*cli.SimulatorFlags
	set *pflag.FlagSet
	// typed holds each as --name=value.
	typed []string
	// twin is what the cluster got from a dump.
	twin localcluster.Twin
	// resized holds the sizes that a resumed cluster remembers, as flags.
	resized []string
}

// recorded is a flag's value that also keeps its text.
type recorded struct {
	pflag.Value
	record func(text string)
}

func (r recorded) Set(text string) error {
	r.record(text)
	return r.Value.Set(text)
}

func newSimulatorFlags() *simulatorFlags {
	f := &simulatorFlags{SimulatorFlags: cli.NewSimulatorFlags(cli.LocalCluster), set: pflag.NewFlagSet("simulator", pflag.ContinueOnError)}
	f.AddTo(f.set)
	f.set.VisitAll(func(flag *pflag.Flag) {
		// The files are remembered by their whole paths, and leave to delete pods is for one start only.
		if flag.Name == "config" || flag.Name == cli.RemoveNodesWithPodsFlag {
			return
		}
		flag.Value = recorded{flag.Value, func(text string) { f.typed = append(f.typed, "--"+flag.Name+"="+text) }}
		// The help no longer knows the value's type, and would show an empty list as a default.
		flag.DefValue = strings.TrimPrefix(flag.DefValue, "[]")
	})
	return f
}

// nodePlan is what a start of the cluster runs.
type nodePlan struct {
	*config.Resolved
	// Config is what that was resolved from, and Flags what the cluster is to remember.
	Config config.Config
	Flags  []string
	twin   localcluster.Twin
}

// Nodes returns how many nodes are to become Ready.
func (p *nodePlan) Nodes() int {
	made := 0
	for _, group := range p.Config.Groups {
		// The Nodes that a twin's group would make may be among those that it has.
		if !slices.Contains(p.twin.Groups, group.Name) {
			made += group.Nodes
		}
	}
	return made + p.twin.ReadyNodes
}

// plan checks the flags. Unless they describe the nodes anew, the cluster is resumed as it is.
func (f *simulatorFlags) plan(dir string) (*nodePlan, error) {
	remembered, err := localcluster.Remembered(dir)
	if err != nil {
		return nil, err
	}
	f.twin, err = localcluster.RememberedTwin(dir)
	if err != nil {
		return nil, err
	}
	return f.planAfter(remembered)
}

// planAfter is plan, given the flags of the last run.
func (f *simulatorFlags) planAfter(remembered []string) (*nodePlan, error) {
	if f.set.Changed("nodes") || f.set.Changed("config") || len(remembered) == 0 {
		return f.resolve(false)
	}
	plan, err := f.resume(remembered)
	if err != nil {
		return nil, fmt.Errorf("%w\nThis includes the flags of the cluster's last run (%s); give --nodes or --config to replace them", err, strings.Join(remembered, " "))
	}
	return plan, nil
}

// resume fills in the flags that were not given with those of the last run.
func (f *simulatorFlags) resume(remembered []string) (*nodePlan, error) {
	// Folders of format 1 may hold this flag, which says no more than that they are a local cluster's.
	remembered = slices.DeleteFunc(slices.Clone(remembered), func(flag string) bool { return flag == "--local-cluster-defaults" })
	f.resized = slices.DeleteFunc(slices.Clone(remembered), func(flag string) bool { return !isResizedFlag(flag) })
	remembered = slices.DeleteFunc(remembered, isResizedFlag)
	given := map[string]bool{}
	f.set.VisitAll(func(flag *pflag.Flag) { given[flag.Name] = flag.Changed })
	err := f.set.ParseAll(remembered, func(flag *pflag.Flag, value string) error {
		if given[flag.Name] {
			return nil
		}
		return f.set.Set(flag.Name, value)
	})
	if err != nil {
		return nil, err
	}
	return f.resolve(true)
}

func (f *simulatorFlags) resolve(resuming bool) (*nodePlan, error) {
	plan, err := f.Plan()
	if err != nil {
		return nil, err
	}
	applySizes(&plan.Config, f.resized)
	flags := slices.Concat(f.typed, f.resized)
	for _, path := range plan.ConfigFiles {
		if path == "-" {
			return nil, errors.New("the local cluster reads its config again at each start, so --config needs a file")
		}
		whole, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--config="+whole)
	}
	adoptTwin(&plan.Config, f.twin)
	for i := range plan.Config.Groups {
		// Another run may have grown the group since.
		group := &plan.Config.Groups[i]
		group.KeepSurplus = group.KeepSurplus || resuming && !group.RemoveNodesWithPods
	}
	resolved, err := plan.Resolve()
	return &nodePlan{Resolved: resolved, Config: plan.Config, Flags: flags, twin: f.twin}, err
}
