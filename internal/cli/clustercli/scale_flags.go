package clustercli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/pflag"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// scaleFlags are those of "scale TEST", and what they come to.
type scaleFlags struct {
	scale.Options
	outDir, template, kubeconfig, context string
	require                               int
	precision, disturbed                  float64
	objectives                            map[scalereport.Measure]*time.Duration
	controlPlane                          controlPlaneFlags
	simulator                             *cli.SimulatorFlags
	// set has all the flags, and localOnly those that describe a control plane.
	set, localOnly *pflag.FlagSet

	// id is unique to the run. group is its nodes, and plan the settings with which "run" makes them.
	id      string
	group   config.ResolvedGroup
	storage bool
	plan    *cli.Plan
}

const (
	defaultMax, leastNodes, mostNodes = 5000, 100, 5000
	// surge is the room that an object needs for pods beyond its replicas, on average.
	surge = 0.5
)

func (f *scaleFlags) addTo(flags *pflag.FlagSet) {
	f.set, flags.SortFlags = flags, false
	flags.StringVar(&f.outDir, "out", "", "`folder` for the reports (default scale-TEST-DATE-TIME)")
	flags.IntVar(&f.Start, "start", 25, "the load of the first step")
	flags.IntVar(&f.Max, "max", defaultMax, "the largest load to try")
	flags.Float64Var(&f.precision, "precision", 15, "narrow in until the limit is known to within this `percent`")
	flags.IntVar(&f.require, "require", 0, "exit with 1 unless at least this load passes")
	flags.IntVar(&f.Replicas, "replicas", 1, "the pods of each object; for node-failure those of each node, by default 10")
	flags.IntVar(&f.Namespaces, "namespaces", 1, "how many namespaces the objects are spread over")
	flags.StringVar(&f.template, "template", "", "a manifest `file` with one pod or workload, whose pod is used (default one pause container)")
	flags.Float64Var(&f.disturbed, "disturb", 20, "the `percent` of its objects that each step disturbs")
	flags.DurationVar(&f.Window, "window", 15*time.Second, "the time over which it does so")
	flags.DurationVar(&f.Stall, "stall-timeout", 2*time.Minute, "a step fails when nothing has moved for this long")
	objective := func(name string, most time.Duration, about string) *time.Duration {
		return flags.Duration("objective-"+name, most, "highest p99 of "+about+"; 0 is none")
	}
	f.objectives = map[scalereport.Measure]*time.Duration{
		scalereport.Reaction:     objective("reaction", 2*time.Second, "the time that the controller takes to act"),
		scalereport.Convergence:  objective("convergence", 0, "the time that a disturbed object takes to converge"),
		scalereport.PodStartup:   objective("pod-startup", 5*time.Second, "a pod's start-up, without pulls and init containers"),
		scalereport.MutatingCall: objective("mutating-call", time.Second, "a mutating API call"),
		scalereport.CatchUp:      objective("catch-up", time.Minute, "the time that a restarted controller manager takes to catch up"),
	}
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "test the existing cluster of this kubeconfig `file`, in place of a fresh one")
	flags.StringVar(&f.context, "context", "", "that kubeconfig's context (default the current one)")

	f.localOnly = pflag.NewFlagSet("control plane", pflag.ContinueOnError)
	f.controlPlane.addTo(f.localOnly)
	flags.AddFlagSet(f.localOnly)
	f.simulator = cli.NewSimulatorFlags(cli.LocalCluster)
	f.simulator.AddTo(flags)
	flags.Lookup("nodes").Usage = fmt.Sprintf("how many nodes to make (default enough for --max, from %d to %d)", leastNodes, mostNodes)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Hidden || strings.HasPrefix(flag.Name, "manage-") })
}

// resolve checks the flags and the files that they name. It needs no cluster.
func (f *scaleFlags) resolve(skip, note func(format string, args ...any)) error {
	f.id = "scale-" + strings.ToLower(rand.Text()[:6])
	f.Precision, f.Disturbed, f.Objectives = f.precision/100, f.disturbed/100, map[scalereport.Measure]time.Duration{}
	if f.Test.FailsNodes && !f.set.Changed("max") {
		f.Max = 100
	}
	if f.Test.FailsNodes && !f.set.Changed("replicas") {
		f.Replicas = 10
	}
	if !f.set.Changed("max") {
		f.Max = max(f.Max, f.Start, f.require)
	}
	for _, step := range []func() error{f.checkNumbers, func() error { return f.readTemplate(note) }, f.resolveNodes} {
		if err := step(); err != nil {
			return err
		}
	}
	if f.Test.PerNode && f.Replicas > f.group.Nodes {
		return fmt.Errorf("a DaemonSet cannot have %d pods on %d nodes; give fewer --replicas or more --nodes", f.Replicas, f.group.Nodes)
	}
	slots := float64(f.group.Nodes) * float64(f.group.Shape.Capacity.Pods().Value())
	switch room := int(min(slots/(float64(f.Replicas)+surge), math.MaxInt32)); {
	case room < 1, f.Test.FailsNodes && room < f.group.Nodes:
		return fmt.Errorf("the nodes have no room for the pods, with %d --replicas; give fewer, or more --nodes or --max-pods", f.Replicas)
	case f.Test.FailsNodes:
	case room < f.require:
		return fmt.Errorf("the nodes have room for %d %s, so --require %d could never pass; give more --nodes or --max-pods", room, f.Test.Unit, f.require)
	case room < f.Max:
		skip("loads above %d, for whose pods the nodes have no room; give more --nodes or --max-pods", room)
		f.Max = room
	}
	f.Start = min(f.Start, f.Max)
	return nil
}

func (f *scaleFlags) checkNumbers() (err error) {
	for measure, most := range f.objectives {
		if *most < 0 {
			return fmt.Errorf("the objective for %s cannot be %v; give a duration such as 2s, or 0 for none", measure.Title(), *most)
		} else if *most > 0 {
			f.Objectives[measure] = *most
		}
	}
	for _, number := range []struct {
		flag        string
		value, most int
	}{{"start", f.Start, 1e7}, {"max", f.Max, 1e7}, {"replicas", f.Replicas, 1e6}, {"namespaces", f.Namespaces, 1e5}} {
		if number.value < 1 || number.value > number.most {
			return fmt.Errorf("--%s cannot be %d; give a number from 1 to %d", number.flag, number.value, number.most)
		}
	}
	f.localOnly.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && f.kubeconfig != "" {
			err = fmt.Errorf("--%s is for a fresh local cluster, and --kubeconfig names an existing one; leave one of them out", flag.Name)
		}
	})
	for _, name := range []string{"out", "template", "kubeconfig"} {
		if flag := f.set.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give a path, or leave the flag out", name)
		}
	}
	switch {
	case f.Test.FailsNodes && f.Max > 100:
		return fmt.Errorf("the load of %s is a percentage of the nodes; give a --max, --start and --require of at most 100", f.Test.Name)
	case f.set.Changed("start") && f.Start > f.Max:
		return fmt.Errorf("--start %d is above --max %d; give a smaller one", f.Start, f.Max)
	case f.require < 0 || f.require > f.Max:
		return fmt.Errorf("--require cannot be %d; give a load from 0 up to --max, which is %d", f.require, f.Max)
	case !(f.disturbed > 0 && f.disturbed <= 100):
		return fmt.Errorf("--disturb cannot be %v; give more than 0 and at most 100", f.disturbed)
	case !(f.precision >= 0 && f.precision <= 100):
		return fmt.Errorf("--precision cannot be %v; give a percentage such as 15", f.precision)
	case f.Window < time.Second || f.Stall < time.Second:
		return errors.New("--window and --stall-timeout must be at least 1s; give a duration such as 30s")
	case f.context != "" && f.kubeconfig == "":
		return errors.New("--context needs --kubeconfig; without that the test starts a cluster of its own")
	}
	return err
}

func (f *scaleFlags) readTemplate(note func(format string, args ...any)) error {
	if f.template == "" {
		f.Template = scale.DefaultTemplate(f.Test)
		return nil
	}
	file, err := manifest.Read(f.template)
	if err != nil {
		return err
	}
	for _, text := range file.Notes {
		note("%s", text)
	}
	if len(file.Workloads) != 1 {
		return fmt.Errorf("--template: %s has %d pods and workloads; give a file with one", f.template, len(file.Workloads))
	}
	pod := file.Workloads[0].Pod
	f.Template = scale.Template{PodTemplateSpec: v1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, ConfigMaps: file.ConfigMaps, Secrets: file.Secrets}
	switch {
	case pod.Spec.NodeName != "":
		return fmt.Errorf("--template: %s sets nodeName, and the test's pods must go to its own nodes; remove it", f.template)
	case f.Template.NamesClaims() && !f.Test.TakesClaims():
		return fmt.Errorf("--template: %s names a claim, and %s cannot give each pod its own; use statefulsets or claims, or an ephemeral volume", f.template, f.Test.Name)
	}
	return nil
}

func (f *scaleFlags) resolveNodes() error {
	if f.kubeconfig != "" {
		if err := f.keepApart(); err != nil {
			return err
		}
	}
	plan, err := f.simulator.Plan()
	if err != nil {
		return err
	}
	plan.Config.LocalCluster = f.kubeconfig == ""
	// The address is chosen when the simulator starts, unless the user has given one.
	plan.Config.Metrics.Address = cmp.Or(plan.Config.Metrics.Address, ":0")
	resolved, err := plan.Resolve()
	if err == nil && len(resolved.Groups) == 0 && !f.set.Changed("nodes") {
		plan.SetNodes(f.nodesNeeded())
		resolved, err = plan.Resolve()
	}
	switch {
	case err != nil:
		return err
	case len(resolved.Groups) == 0:
		return errors.New("the test needs nodes; give --nodes 1 or more")
	case len(resolved.Groups) > 1:
		return errors.New("the config file has several groups; name the one to test on with --group")
	case resolved.Groups[0].Selector != nil:
		return errors.New("the test makes its own nodes; leave out the --manage flags")
	case (f.Test.Claims || f.Template.HasClaims()) && !resolved.Storage:
		return errors.New("claims need the simulated CSI driver; give --storage. In an existing cluster that leaves a CSIDriver and a StorageClass behind")
	}
	f.plan = plan
	f.group = resolved.Groups[0]
	f.storage = resolved.Storage
	f.Seed = plan.Config.Seed
	return nil
}

// keepApart gives the flags the defaults that keep the test's nodes apart from those of an existing cluster.
func (f *scaleFlags) keepApart() error {
	defaults := map[string]string{"taint": "true"}
	if !f.set.Changed("config") {
		defaults["group"] = f.id
		// The node controller slows its evictions for a whole zone when much of it fails.
		defaults["zones"] = f.id
	}
	for name, value := range defaults {
		if f.set.Changed(name) {
			continue
		}
		if err := f.set.Set(name, value); err != nil {
			return err
		}
	}
	return nil
}

// nodesNeeded is how many nodes the largest load takes.
func (f *scaleFlags) nodesNeeded() int {
	const podsPerNode = 110
	nodes := math.Ceil(float64(f.Max) * (float64(f.Replicas) + surge) / podsPerNode)
	if f.Test.PerNode {
		nodes = max(nodes, float64(f.Replicas))
	} else if f.Test.FailsNodes {
		nodes = 0
	}
	return int(min(max(nodes, leastNodes), mostNodes))
}
