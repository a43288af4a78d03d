// Package localcluster runs a Kubernetes control plane on loopback, as child
// processes that cannot outlive the caller, with all its state in one folder.
//
// It links none of the components. It starts a binary that holds them as
// sub-commands (see package components), so tests that use it stay small.
package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// Component names one process of a cluster.
type Component string

// The components. Each of the control plane's is also the name of its
// sub-command in Config.Binary.
const (
	Etcd              Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Simulator         Component = "simulator"
)

// stages is the order of starting, and reversed that of stopping. The members
// of a stage need nothing from each other.
var stages = [][]Component{{Etcd}, {APIServer}, {ControllerManager, Scheduler, Simulator}}

// Config describes a cluster.
type Config struct {
	// Dir holds the cluster. It must be missing, empty or an earlier cluster's.
	Dir string
	// Binary is the path of kubeletsim-cluster.
	Binary string
	// Standby shortens the start. It needs a Binary that calls AwaitRelease, as one of this build does.
	Standby bool
	// APIServerOnly leaves out the controller manager and the scheduler.
	APIServerOnly bool
	// SimulatorConfig, if set, is a config file with which the simulator is started too. Start does not wait for its nodes.
	SimulatorConfig []byte
	// MetricsAPI adds metrics.k8s.io to the cluster, unless somebody else serves that.
	MetricsAPI bool
	// LoadBalancers gives Services of the type LoadBalancer a make-believe address.
	LoadBalancers bool
	// Salvage lets the cluster go on from etcd's database, if that is sound and its write-ahead log is not.
	Salvage bool
	// FeatureGates goes to the API server, controller manager and scheduler.
	FeatureGates string
	// DualStack gives Services an IPv6 range beside ServiceRange.
	DualStack bool
	// Env adds NAME=value pairs to the environment of every component.
	Env []string
	// Overrides changes how components are started.
	Overrides map[Component]Override
	// Fill, if set, writes the objects of a new cluster while only etcd runs.
	// Start then refuses a folder that holds a cluster. If Start has to try
	// again on other ports, Fill is called again, with an empty etcd.
	Fill func(context.Context, *Filling) error
	// BeforeControllers, if set, is called when the API server is ready and the
	// simulator runs. The controller manager and the scheduler wait for it.
	BeforeControllers func(context.Context, *Cluster) error
	// Progress, if set, is called as each part of the control plane is ready.
	Progress func(Component)
	// Delayed, if set, is called now and then with what a slow part still lacks.
	Delayed func(Component, error)
	// Warn, if set, is told of what the cluster has to do without.
	Warn func(message string)
}

// Override changes how one component is started.
type Override struct {
	// Binary is a program to run in place of the built-in one. It may be a build of Config.Binary's own program.
	Binary string
	// Args are further arguments. A flag among them replaces the default one
	// of the same name.
	Args []string
	// Env adds NAME=value pairs to its environment.
	Env []string
}

// Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	config   Config
	folder   *folder
	ports    ports
	egress   *egress
	metrics  *metricsAPI
	keys     map[credential]*keyPair
	admin    *rest.Config
	client   *http.Client // as the administrator
	etcd     *http.Client
	deaths   chan error
	stopOnce sync.Once
	// watching lasts until the cluster stops.
	watching     context.Context
	stopWatching context.CancelFunc
	// stopLoadBalancers is nil unless they are served.
	stopLoadBalancers context.CancelFunc

	mu        sync.Mutex
	processes map[Component]*process // the latest of each, alive or not
	stopped   bool
}

// Start starts the cluster in config.Dir, or resumes the one that is there. It
// returns once pods can be created in the default namespace; ctx bounds only
// that wait. The caller must call Stop.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	if err := config.resolveBinaries(); err != nil {
		return nil, err
	}
	if config.Fill != nil {
		if err := config.checkFillable(); err != nil {
			return nil, err
		}
	}
	// A port is free when chosen, but another program can take it before the
	// component binds it.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		folder, err := openFolder(ctx, config.Dir)
		if err != nil {
			return nil, blameDisk(config.Dir, err)
		}
		c := newCluster(config, folder)
		if err = c.start(ctx); err == nil {
			return c, nil
		}
		// This looks at the disk, so it comes before any of that is given back.
		err = blameDisk(folder.dir, err)
		if c.folder.state.Initialized {
			config.Fill = nil
		} else if c.folder.state.Filling {
			c.abandonFilling(err)
		}
		c.Stop()
		var death *DeathError
		if attempt == attempts || !errors.As(err, &death) || !c.ports.lost(death.Component) {
			return nil, err
		}
	}
}

func newCluster(config Config, folder *folder) *Cluster {
	c := &Cluster{config: config, folder: folder, deaths: make(chan error, 1), processes: map[Component]*process{}}
	c.watching, c.stopWatching = context.WithCancel(context.Background())
	return c
}

// resolveBinaries finds each program before anything is started or written.
func (config *Config) resolveBinaries() error {
	overrides := make(map[Component]Override, len(config.Overrides))
	for component, override := range config.Overrides {
		if override.Binary != "" {
			path, err := exec.LookPath(override.Binary)
			if err == nil {
				path, err = filepath.Abs(path)
			}
			if err != nil {
				return fmt.Errorf("cannot use your own %s: %w; give the path of an executable file", component, err)
			}
			override.Binary = path
		}
		overrides[component] = override
	}
	config.Overrides = overrides
	return nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if err := c.prepareFilling(); err != nil {
		return err
	}
	if err := c.prepareFolder(); err != nil {
		return err
	}
	if c.ports, err = choosePorts(c.watching, c.folder.state.APIServerPort, c.config.Overrides); err != nil {
		return err
	}
	if err := c.prepareCredentials(); err != nil {
		return fmt.Errorf("preparing the credentials in %s: %w", c.folder.path(pkiDir), err)
	}
	if err := writeFile(SimulatorConfigIn(c.folder.dir), c.config.SimulatorConfig); err != nil {
		return err
	}
	if err := c.announceEtcd(); err != nil {
		return err
	}
	if c.egress, err = startEgress(c.folder); err != nil {
		return err
	}
	if c.metrics, err = c.newMetricsAPI(); err != nil {
		return err
	}
	c.egress.standIns.Store(c.startStandIns())
	if err := c.startStage(ctx, Etcd); err != nil {
		return err
	}
	if err := c.guardQuota(ctx); err != nil {
		return err
	}
	if c.config.Fill != nil {
		if err := c.fill(ctx); err != nil {
			return err
		}
	}
	if err := c.standBy(ctx); err != nil {
		return err
	}
	if err := c.startStage(ctx, APIServer); err != nil {
		return err
	}
	if err := c.serveLoadBalancers(); err != nil {
		return err
	}
	if c.config.BeforeControllers != nil {
		if err := c.startStage(ctx, Simulator); err != nil {
			return err
		}
		if err := c.awaitMetrics(ctx); err != nil {
			return err
		}
		if err := c.config.BeforeControllers(ctx, c); err != nil {
			return err
		}
	}
	if err := c.startStage(ctx, ControllerManager, Scheduler, Simulator); err != nil {
		return err
	}
	// A quick start fits between two looks of guardQuota, and must not call a cluster ready that refuses all writes.
	if err := c.checkQuota(ctx); err != nil {
		return err
	}
	return c.awaitMetrics(ctx)
}

// prepareFolder refuses a folder in which the cluster cannot run, before the last run's logs are moved.
func (c *Cluster) prepareFolder() error {
	err := checkDisk(c.folder.dir, c.folder.spaceToStart())
	if err != nil {
		return err
	}
	err = c.admitData()
	if err != nil {
		return err
	}
	c.watch(c.tendDisk)
	return c.folder.retireLogs()
}

// startStage starts those of the components that have not been started, and waits until all are ready.
func (c *Cluster) startStage(ctx context.Context, stage ...Component) error {
	stage = slices.DeleteFunc(stage, c.leftOut)
	for _, component := range stage {
		if p := c.process(component); p != nil {
			p.release()
			continue
		}
		if err := c.launch(component, false); err != nil {
			return err
		}
	}
	for _, component := range stage {
		if err := c.awaitReady(ctx, component, c.deaths); err != nil {
			return err
		}
		if component == APIServer {
			if err := c.publish(); err != nil {
				return err
			}
			c.registerMetrics(ctx)
		}
		if c.config.Progress != nil && component != Simulator {
			c.config.Progress(component)
		}
	}
	return nil
}

func (c *Cluster) leftOut(component Component) bool {
	switch component {
	case ControllerManager, Scheduler:
		return c.config.APIServerOnly
	case Simulator:
		return c.config.SimulatorConfig == nil
	}
	return false
}

// publish hands out the kubeconfig. From then on etcd may hold users' data.
func (c *Cluster) publish() error {
	err := c.folder.update(func(s *state) {
		s.Initialized = true
		s.Filling = false
		s.APIServerPort = c.ports.serving[APIServer].number
	})
	if err != nil {
		return err
	}
	return c.writeAdminKubeconfig()
}

func (c *Cluster) launch(component Component, onStandby bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return fmt.Errorf("cannot start %s: the cluster is stopped", component)
	}
	if c.processes[component].alive() {
		return fmt.Errorf("%s is already running", component)
	}
	p, err := c.startProcess(component, onStandby)
	if err != nil {
		return fmt.Errorf("starting %s: %w", component, err)
	}
	c.processes[component] = p
	return nil
}

// watch runs check every second for as long as the cluster runs, and reports its first failure.
func (c *Cluster) watch(check func(context.Context) error) {
	go func() {
		err := wait.PollUntilContextCancel(c.watching, time.Second, false, func(ctx context.Context) (bool, error) { return false, check(ctx) })
		if c.watching.Err() == nil {
			c.report(err)
		}
	}()
}

// report hands the reason why the cluster cannot go on to Died.
func (c *Cluster) report(err error) {
	select {
	case c.deaths <- err:
	default: // The first is the cause of the others.
	}
}

func (c *Cluster) process(component Component) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.processes[component]
}

// Stop ends every component, clients before their servers, and frees the
// folder for a later Start. Calling it again does nothing.
func (c *Cluster) Stop() { c.stop(true) }

func (c *Cluster) stop(keepData bool) {
	c.stopOnce.Do(func() {
		c.mu.Lock()
		c.stopped = true
		c.mu.Unlock()
		if c.stopLoadBalancers != nil {
			c.stopLoadBalancers() // Its watch would hold up the API server's end.
		}
		_ = c.withdrawMetrics() // The next start takes over what is left.
		for _, client := range []*http.Client{c.client, c.etcd} {
			if client != nil {
				client.CloseIdleConnections()
			}
		}
		for _, stage := range slices.Backward(stages) {
			var wg sync.WaitGroup
			for _, component := range stage {
				wg.Go(func() { c.StopComponent(component) })
			}
			wg.Wait()
		}
		c.stopWatching()
		if keepData && c.process(Etcd) != nil {
			c.secureData()
		}
		if c.metrics != nil {
			_ = c.metrics.server.Close()
		}
		if c.egress != nil {
			c.egress.close()
		}
		c.folder.close()
	})
}

// Discard is Stop for a cluster whose data nobody wants, where an orderly stop would only cost time.
func (c *Cluster) Discard() {
	c.killAll()
	c.stop(false)
}

func (c *Cluster) killAll() {
	for _, component := range slices.Backward(allComponents) {
		c.KillComponent(component)
	}
}

// Died delivers a *DeathError when a component ends without being asked to, and
// another error when the cluster must stop because its disk or its database is full.
func (c *Cluster) Died() <-chan error { return c.deaths }

// StartComponent starts a component that is not running, on the port that it
// had, and waits until it is ready.
func (c *Cluster) StartComponent(ctx context.Context, component Component) error {
	if err := c.launch(component, false); err != nil {
		return err
	}
	return c.awaitReady(ctx, component, nil)
}

// StopComponent ends a component with SIGTERM, or with SIGKILL if that takes
// too long, and waits until it is gone.
func (c *Cluster) StopComponent(component Component) {
	if p := c.process(component); p != nil {
		p.Stop(stopGrace)
	}
}

// KillComponent ends a component with SIGKILL, and waits until it is gone.
func (c *Cluster) KillComponent(component Component) {
	if p := c.process(component); p != nil {
		p.Kill()
	}
}

// Argument returns the value that the user has given to a component's flag.
func (c *Cluster) Argument(component Component, flag string) (value string, given bool) {
	return flagValue(c.config.Overrides[component].Args, flag)
}

// Program returns the path of the binary that runs a component.
func (c *Cluster) Program(component Component) string {
	return cmp.Or(c.config.Overrides[component].Binary, c.config.Binary)
}

// PID returns the process ID of a component, or 0 if it is not running.
func (c *Cluster) PID(component Component) int {
	if p := c.process(component); p.alive() {
		return p.PID()
	}
	return 0
}

// Endpoint returns the base URL under which a part of the control plane serves
// /metrics and /debug/pprof/, and a client that may read them. For the
// simulator, whose own flags decide that, it returns "" and nil.
func (c *Cluster) Endpoint(component Component) (string, *http.Client) {
	port, ok := c.ports.serving[component]
	switch {
	case !ok:
		return "", nil
	case component == Etcd:
		return port.url(), c.etcd
	}
	return port.url(), c.client
}

// RESTConfig returns a new client configuration for the administrator, with no
// client-side rate limit.
func (c *Cluster) RESTConfig() *rest.Config {
	config := rest.CopyConfig(c.admin)
	config.QPS = -1
	return config
}

// Dir returns the absolute path of the cluster's folder.
func (c *Cluster) Dir() string { return c.folder.dir }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return KubeconfigIn(c.folder.dir) }

// LogFile returns the path of a component's log.
func (c *Cluster) LogFile(component Component) string {
	return c.folder.path(logsDir, logName(component))
}

// Remember stores the simulator's flags in the folder, for Remembered.
func (c *Cluster) Remember(simulatorFlags []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.folder.update(func(s *state) { s.SimulatorFlags = simulatorFlags })
}
