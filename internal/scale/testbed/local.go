package testbed

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/preload"
	"github.com/kubeletsim/kubeletsim/internal/cluster/preload/placement"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// Local gives each step a fresh local cluster, which is preloaded with its load.
type Local struct {
	Plan
	// ControlPlane lacks its folder and the simulator.
	ControlPlane localcluster.Config
	// Own, if set, is under test in place of the controller manager.
	Own    *testfile.Controller
	Budget cost.Budget
}

// reportedAs names a part of a local cluster in a report.
func (l *Local) reportedAs(component localcluster.Component) scalereport.Component {
	switch {
	case component == localcluster.APIServer:
		return scalereport.APIServer
	case component == localcluster.Scheduler:
		return scalereport.Scheduler
	case component == localcluster.ControllerManager && l.Own == nil:
		return scalereport.Controller
	}
	return scalereport.Component(component)
}

// Binaries identifies the programs that a step runs.
func (l *Local) Binaries() (map[scalereport.Component]scalereport.Binary, error) {
	self, err := cost.Identify(l.ControlPlane.Binary)
	if err != nil {
		return nil, err
	}
	binaries := map[scalereport.Component]scalereport.Binary{scalereport.Simulator: self}
	programs := map[scalereport.Component]string{}
	for component, override := range l.ControlPlane.Overrides {
		programs[l.reportedAs(component)] = override.Binary
	}
	if l.Own != nil {
		programs[scalereport.Controller] = ownProgram(l.Own)
	}
	for component, program := range programs {
		binaries[component] = self
		if program == "" {
			continue
		}
		binaries[component], err = cost.Identify(program)
		if err != nil {
			return nil, errors.Join(errors.New("cannot use the program for "+component.Title()+"; give the path of an executable file"), err)
		}
	}
	return binaries, nil
}

// localStep is the cluster of one step.
type localStep struct {
	*Local
	dir     string
	cluster *localcluster.Cluster
	load    *preload.Load
	// own is the user's controller, if that is under test.
	own  *ownController
	died chan error
	// lifetime ends when the step is closed.
	lifetime context.Context
	end      context.CancelFunc
}

// Provide starts a cluster that holds a load, with all running but the controller under test.
func (l *Local) Provide(ctx context.Context, load int) (*scale.Cluster, error) {
	dir, err := os.MkdirTemp("", "kubeletsim-scale-")
	if err != nil {
		return nil, err
	}
	step := &localStep{Local: l, dir: dir, died: make(chan error, 1)}
	step.lifetime, step.end = context.WithCancel(context.WithoutCancel(ctx))
	// Nothing is measured while a cluster is filled, so that may take all the cores.
	l.Budget.Release()
	cluster, err := step.open(ctx, load)
	if err != nil {
		step.close()
		return nil, step.explain(err)
	}
	return cluster, nil
}

func (s *localStep) open(ctx context.Context, load int) (*scale.Cluster, error) {
	workload, err := s.Workload(load)
	if err != nil {
		return nil, err
	}
	config, simulator, err := s.configure(workload)
	if err != nil {
		return nil, err
	}
	s.cluster, err = localcluster.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	go func() {
		select {
		case death := <-s.cluster.Died():
			offer(s.died, s.explain(death))
		case <-s.lifetime.Done():
		}
	}()
	err = s.cluster.StartComponent(ctx, localcluster.Scheduler)
	if err != nil {
		return nil, err
	}
	if s.Own == nil {
		period, _ := s.cluster.Argument(localcluster.ControllerManager, "pvclaimbinder-sync-period")
		workload.FollowBinder(period)
	}
	cluster := &scale.Cluster{
		REST: s.cluster.RESTConfig(), Workload: workload, Timers: s.timers(), Died: s.died, Close: s.close,
		Endpoints: map[scalereport.Component]scrape.Endpoint{scalereport.Simulator: simulator},
	}
	for _, component := range []localcluster.Component{localcluster.Etcd, localcluster.APIServer, localcluster.Scheduler} {
		cluster.Endpoints[s.reportedAs(component)] = s.endpoint(component)
	}
	cluster.Controller, err = s.controller(ctx)
	if err != nil {
		return nil, err
	}
	var others []int
	for _, component := range append(slices.Collect(maps.Keys(s.ControlPlane.Overrides)), localcluster.Simulator) {
		others = append(others, s.cluster.PID(component))
	}
	return cluster, s.Budget.Exclude(slices.DeleteFunc(others, func(pid int) bool { return pid == 0 })...)
}

func (s *localStep) configure(workload *testfile.Workload) (config localcluster.Config, metrics scrape.Endpoint, err error) {
	s.load = &preload.Load{Copies: workload.Copies, Namespaces: workload.Namespaces, Progress: func(message string) { s.Progress("%s", message) }}
	s.load.Simulator, metrics, err = s.simulator(s.lifetime, workload)
	if err != nil {
		return config, metrics, err
	}
	config = s.ControlPlane
	config.Dir = s.dir
	config.MetricsAPI = s.Test.MetricsAPI
	config.SimulatorConfig, err = configfile.Marshal(s.load.Simulator)
	if err != nil {
		return config, metrics, err
	}
	objects := workload.Objects
	if s.Own != nil {
		objects = slices.Concat(s.Own.CRDs, objects)
		// The rehearsal inherits this, and Prepare replaces it for the cluster itself.
		config.BeforeControllers = s.joinRehearsal
	} else {
		config.Overrides = maps.Clone(config.Overrides)
		manager := config.Overrides[localcluster.ControllerManager]
		manager.Env = s.Budget.Env()
		config.Overrides[localcluster.ControllerManager] = manager
	}
	s.load.Manifest, err = preload.NewManifest(objects)
	if err != nil {
		return config, metrics, err
	}
	err = s.load.Prepare(&config)
	fill := config.Fill
	config.Fill = func(ctx context.Context, filling *localcluster.Filling) error {
		defer func() { s.own.stop() }()
		return fill(ctx, filling)
	}
	// The step starts the controllers itself, so as to measure that.
	config.APIServerOnly = true
	return config, metrics, err
}

func (s *localStep) endpoint(component localcluster.Component) scrape.Endpoint {
	url, client := s.cluster.Endpoint(component)
	return scrape.Endpoint{URL: url, Client: client}
}

// controller returns the one under test. If that is the user's own, the controller manager first gets its work done.
func (s *localStep) controller(ctx context.Context) (*scale.Controller, error) {
	startManager := func(ctx context.Context) error {
		return s.explain(s.cluster.StartComponent(ctx, localcluster.ControllerManager))
	}
	awaitManager := func(ctx context.Context) error { return s.explain(s.load.AwaitQuiet(ctx, s.cluster)) }
	if s.Own == nil {
		manager := s.endpoint(localcluster.ControllerManager)
		return &scale.Controller{
			Process:     cost.Process{PID: func() int { return s.cluster.PID(localcluster.ControllerManager) }, Metrics: manager, Pprof: manager},
			Start:       func(ctx context.Context) error { return s.Budget.Within(func() error { return startManager(ctx) }) },
			AwaitCaches: awaitManager,
		}, nil
	}
	err := startManager(ctx)
	if err == nil {
		err = awaitManager(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.own, err = s.newOwnController(s.cluster.Kubeconfig())
	if err != nil {
		return nil, err
	}
	start := func(ctx context.Context) error { return s.Budget.Within(func() error { return s.own.start(ctx) }) }
	return &scale.Controller{Process: s.own.Process, Start: start}, nil
}

// timers follow the user's arguments. The controller manager has taken them in the rehearsal, so they are valid.
func (s *localStep) timers() disturb.NodeTimers {
	timers := defaultTimers
	argument := func(flag string) string {
		value, _ := s.cluster.Argument(localcluster.ControllerManager, flag)
		return value
	}
	for flag, timer := range map[string]*time.Duration{"node-monitor-grace-period": &timers.Grace, "node-monitor-period": &timers.MonitorPeriod} {
		d, err := time.ParseDuration(argument(flag))
		if err == nil {
			*timer = d
		}
	}
	rate, err := strconv.ParseFloat(argument("node-eviction-rate"), 64)
	if err == nil && rate > 0 {
		timers.EvictionRate = rate
	}
	return timers
}

// explain marks the errors that fail a step, and lets an error name a log where that is kept.
func (s *localStep) explain(err error) error {
	if err == nil {
		return nil
	}
	worded := usertext.Reword(err, strings.ReplaceAll(err.Error(), filepath.Join(s.dir, "logs"), s.Out.Path(scalereport.LogsDir)))
	death, died := errors.AsType[*localcluster.DeathError](err)
	_, noMemory := errors.AsType[*localcluster.NoMemoryError](err)
	_, noDisk := errors.AsType[*localcluster.DiskFullError](err)
	_, noNodes := errors.AsType[*placement.NoRoomError](err)
	switch {
	case noMemory, noDisk:
		return &scale.NoRoom{Component: scalereport.Host, Err: worded}
	case noNodes:
		return &scale.NoRoom{Component: scalereport.Simulator, Err: worded}
	case died:
		return &scale.Death{Component: s.reportedAs(death.Component), How: death.How, Err: worded}
	}
	return worded
}

func (s *localStep) close() {
	s.end()
	s.own.stop()
	if s.cluster != nil {
		s.cluster.Discard()
	}
	s.Budget.Release()
	logs, _ := filepath.Glob(filepath.Join(s.dir, "logs", "*.log")) // A cluster that never started has none.
	var err error
	for _, log := range logs {
		err = errors.Join(err, appendFile(s.Out.Path(scalereport.LogsDir, filepath.Base(log)), log))
	}
	err = errors.Join(err, os.RemoveAll(s.dir))
	if err != nil {
		s.Progress("clearing away the step's cluster: %v", err)
	}
}

func appendFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // It is only read.
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
