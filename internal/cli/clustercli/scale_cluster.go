package clustercli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testbed"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

// sides returns the controller under test, and the one that --against names. It starts and writes nothing.
func (s *scaleCommand) sides() ([]*scale.Side, error) {
	if s.kubeconfig != "" {
		return []*scale.Side{{Report: s.newReport(), Out: s.folder()}}, nil
	}
	if s.against == "" {
		side, err := s.localSide("", "")
		return []*scale.Side{side}, err
	}
	a, err := s.localSide("A", "")
	if err != nil {
		return nil, err
	}
	b, err := s.localSide("B", s.against)
	return []*scale.Side{a, b}, err
}

// localSide puts another program in the place of the controller under test, if one is named.
func (s *scaleCommand) localSide(name, program string) (*scale.Side, error) {
	side := &scale.Side{Name: name, Report: s.newReport(), Out: scalereport.Folder(s.folder().Path(strings.ToLower(name)))}
	config, err := s.controlPlane.config("")
	if err != nil {
		return nil, err
	}
	agree(&config, &s.plan.Config)
	config.Delayed = func(component localcluster.Component, why error) { s.progress("waiting for %s: %v", component, why) }
	local := &testbed.Local{Plan: s.testbedPlan(), ControlPlane: config, Own: s.controller, Budget: s.Budget}
	local.Out = side.Out
	switch {
	case program == "":
	case s.controller == nil:
		manager := config.Overrides[localcluster.ControllerManager]
		manager.Binary = program
		config.Overrides[localcluster.ControllerManager] = manager
	default:
		other := *s.controller
		other.Command = slices.Concat([]string{fromAnywhere(program)}, other.Command[1:])
		local.Own = &other
	}
	side.Provide = local.Provide
	side.Report.Binaries, err = local.Binaries()
	if s.controller != nil && s.controller.Metrics == "" {
		side.Skip("the controller's allocations, requests and syncs, since it has no address for metrics")
	}
	if s.controller != nil && s.controller.Pprof == "" {
		side.Skip("the controller's profiles, and so the function that grows, since it has no address for pprof")
	}
	return side, err
}

// fromAnywhere makes a program's path hold in any working folder.
func fromAnywhere(program string) string {
	whole, err := filepath.Abs(program)
	if err != nil || !strings.Contains(program, "/") {
		return program
	}
	return whole
}

// inExisting calls measure with the test's nodes in the cluster of --kubeconfig, and cleans up afterwards.
func (s *scaleCommand) inExisting(ctx context.Context, side *scale.Side, measure func() error) error {
	config, err := cli.LoadKubeconfig(s.kubeconfig, s.context)
	if err != nil {
		return err
	}
	existing := &testbed.Existing{Largest: s.Max, Plan: s.testbedPlan(), REST: config, Stall: s.Stall, ClusterArgs: []string{"--kubeconfig=" + s.kubeconfig, "--context=" + s.context}}
	existing.Out = side.Out
	side.Provide = existing.Provide
	side.Skip("the restart of the controller manager, and so its catching up, because the cluster is not the test's own")
	side.Skip("the costs of the controller manager, its budget and its profiles, and the metrics of the scheduler and etcd, for the same reason")
	if s.Test.FailsNodes {
		side.Skip("reading the node controller's timers, which are taken to be Kubernetes' defaults")
	}
	s.printf("Adding the group %s of %d nodes to %s, for up to %d %s\n", s.params.Group, s.params.Nodes, apiclient.ShowServer(config.Host), s.Max, s.Test.Unit)
	err = existing.Open(ctx)
	if err == nil || ctx.Err() != nil {
		// The reports are saved before the cleaning up, which a second Ctrl-C would cut short.
		err = measure()
	}
	return errors.Join(err, existing.Close(ctx))
}
