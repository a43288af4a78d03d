// Package testbed provides the clusters in which the steps of a scale test take place:
// a fresh local one for each step, or one that exists already.
package testbed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/disturb"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// Plan is what all steps of a run have in common.
type Plan struct {
	Test *testfile.Test
	// Params lacks only the load.
	Params testfile.Params
	// Simulator describes the nodes. Storage is true if that includes the CSI driver.
	Simulator config.Config
	Storage   bool
	// Out is where the logs are kept.
	Out scalereport.Folder
	// Progress takes a line for the user.
	Progress func(format string, args ...any)
}

// defaultTimers are those of Kubernetes' node controller.
var defaultTimers = disturb.NodeTimers{Grace: 50 * time.Second, MonitorPeriod: 5 * time.Second, EvictionRate: 0.1}

// Workload returns what stands in the cluster at a load.
func (p *Plan) Workload(load int) (*testfile.Workload, error) {
	params := p.Params
	params.Load = load
	return p.Test.Workload(params)
}

// simulator returns the simulator's settings for a workload, and where they have it serve its metrics.
// That port is reserved until ctx ends.
func (p *Plan) simulator(ctx context.Context, workload *testfile.Workload) (settings config.Config, metrics scrape.Endpoint, err error) {
	settings = p.Simulator
	settings.Groups = slices.Clone(settings.Groups)
	for i := range settings.Groups {
		group := &settings.Groups[i]
		if group.Name != p.Params.Group {
			continue
		}
		group.Nodes = cmp.Or(workload.Nodes, group.Nodes)
		group.Adopt.LabelSelector = workload.AdoptNodes
		if workload.PodsPerNode > 0 {
			group.Pods = &workload.PodsPerNode
		}
	}
	host, port, _ := net.SplitHostPort(settings.Metrics.Address) // It has been checked.
	if port == "0" {
		settings.Metrics.Address, err = localcluster.FreeAddress(ctx)
	} else if host == "" {
		settings.Metrics.Address = net.JoinHostPort("127.0.0.1", port)
	}
	return settings, endpointAt(settings.Metrics.Address), err
}

// endpointAt takes host:port or a URL, which may end in the usual path. An address without a host is on loopback.
func endpointAt(address string) scrape.Endpoint {
	if address == "" {
		return scrape.Endpoint{}
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	for _, path := range []string{"/", "/metrics", "/debug/pprof"} {
		address = strings.TrimSuffix(address, path)
	}
	return scrape.Endpoint{URL: address, Client: &http.Client{Transport: &http.Transport{}}}
}

// program is a child process that is no part of a local cluster.
type program struct {
	*child.Process
	component scalereport.Component
	logFile   string
}

// startProgram adds its output to a log. If it ends unasked, died gets a *scale.Death.
func (p *Plan) startProgram(component scalereport.Component, cmd *exec.Cmd, died chan<- error) (*program, error) {
	started := &program{component: component, logFile: p.Out.Path(scalereport.LogsDir, string(component)+".log")}
	var err error
	started.Process, err = child.StartLogged(cmd, started.logFile)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", component.Title(), err)
	}
	go func() {
		death := started.death()
		if death != nil {
			offer(died, death)
		}
	}()
	return started, nil
}

// offer drops the error if there is one already, since the first is the cause of the others.
func offer(died chan<- error, err error) {
	select {
	case died <- err:
	default:
	}
}

// death waits for the program's end, and returns nil if that was asked for.
func (p *program) death() error {
	how, unasked := p.Died()
	if !unasked {
		return nil
	}
	text, _ := os.ReadFile(p.logFile) // The error names the file anyway.
	trimmed := strings.TrimSpace(string(text))
	lastLine := usertext.Printable(trimmed[strings.LastIndexByte(trimmed, '\n')+1:])
	return &scale.Death{Component: p.component, How: how, Err: fmt.Errorf("%s ended (%s): %s. Its log is %s", p.component.Title(), how, lastLine, p.logFile)}
}

// awaitAnswer polls a path until it answers, the program ends, or the patience does.
func (p *program) awaitAnswer(ctx context.Context, endpoint scrape.Endpoint, path string, patience time.Duration) error {
	polling, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		_, err := endpoint.Get(polling, path)
		switch {
		case err == nil:
			return nil
		case p.Err() != nil:
			return p.death()
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case cost.Sleep(polling, 100*time.Millisecond) != nil && ctx.Err() == nil:
			return fmt.Errorf("%s is not ready after %v: %w. Its log is %s", p.component.Title(), patience, err, p.logFile)
		}
	}
}
