package clustercli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/scale/testbed"
)

const podsPerNode = 110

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
	case (f.Test.Storage || f.params.Template != nil && f.params.Template.HasClaims()) && !resolved.Storage:
		return errors.New("claims need the simulated CSI driver; give --storage. In an existing cluster that leaves a CSIDriver and a StorageClass behind")
	}
	f.plan = plan
	group := resolved.Groups[0]
	f.params.Group = group.Shape.Group
	f.params.Nodes = group.Nodes
	f.params.Confine = f.kubeconfig != "" || slices.ContainsFunc(group.Shape.Taints, func(taint v1.Taint) bool { return taint.Key == nodespec.TaintKey })
	f.podRoom = int(group.Shape.Capacity.Pods().Value())
	f.storage = resolved.Storage
	f.Seed = plan.Config.Seed
	return nil
}

// keepApart gives the flags the defaults that keep the test's nodes apart from those of an existing cluster.
func (f *scaleFlags) keepApart() error {
	defaults := map[string]string{"taint": "true"}
	if !f.set.Changed("config") {
		defaults["group"] = f.params.RunID
		// The node controller slows its evictions for a whole zone when much of it fails.
		defaults["zones"] = f.params.RunID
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

// nodesNeeded is how many nodes the largest load takes. Every step has as many, so that only the load differs.
func (f *scaleFlags) nodesNeeded() int {
	params := f.params
	params.Load = f.Max
	params.Group = "sim"
	// A test may want a node for each replica.
	for _, params.Nodes = range []int{leastNodes, min(max(params.Replicas, leastNodes), mostNodes)} {
		workload, err := f.Test.Workload(params)
		if err == nil {
			return min(max((workload.Pods+podsPerNode-1)/podsPerNode, params.Nodes), mostNodes)
		}
	}
	return leastNodes // The mistake is reported when the loads are fitted.
}

// fitLoads checks the workload, and ends a search at the largest load for whose pods the nodes have room.
func (f *scaleFlags) fitLoads() error {
	plan := f.testbedPlan()
	lightest := min(f.Start, f.Max)
	if len(f.Sizes) > 0 {
		lightest = f.Sizes[0]
	}
	workload, err := plan.Workload(lightest)
	if err == nil && f.kubeconfig != "" {
		err = testbed.CheckRemovable(workload, f.params.RunID)
	}
	if err != nil {
		return err
	}
	// The first load that does not fit, counted from 0, is the number of those that do.
	room := sort.Search(f.Max, func(i int) bool {
		workload, err := plan.Workload(i + 1)
		return err != nil || workload.Pods > cmp.Or(workload.Nodes, f.params.Nodes)*cmp.Or(workload.PodsPerNode, f.podRoom)
	})
	const cure = "give more --nodes or --max-pods"
	switch {
	case room < 1:
		return fmt.Errorf("the nodes have no room for the pods, with %d --replicas; give fewer, or more --nodes or --max-pods", f.params.Replicas)
	case room < f.require:
		return fmt.Errorf("the nodes have room for %d %s, so --require %d could never pass; %s", room, f.Test.Unit, f.require, cure)
	case room < f.Max && len(f.Sizes) > 0:
		return fmt.Errorf("the nodes have room for %d %s, and --sizes asks for %d; %s", room, f.Test.Unit, f.Max, cure)
	case room < f.Max:
		f.skipped = append(f.skipped, fmt.Sprintf("loads above %d, for whose pods the nodes have no room; %s", room, cure))
		f.Max = room
	}
	if !f.set.Changed("start") {
		f.Start = max(25, f.Max/100)
	}
	f.Start = min(f.Start, f.Max)
	return nil
}

func (f *scaleFlags) testbedPlan() testbed.Plan {
	return testbed.Plan{Test: f.Test, Params: f.params, Simulator: f.plan.Config, Storage: f.storage, Progress: f.Progress}
}
