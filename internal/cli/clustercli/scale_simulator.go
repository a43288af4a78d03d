package clustercli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/scrape"
)

// withSimulator runs the nodes in a process of their own, so that its CPU, memory
// and lag are told apart from the test's. cleanUp, if any, is called while it still runs.
func (s *scaleCommand) withSimulator(ctx context.Context, cluster *scale.Cluster, clusterArgs []string, work scaleWork, cleanUp func() error) (err error) {
	self, selfErr := os.Executable()
	logFile := s.folder().Path(scalereport.LogsDir, "simulator.log")
	log, err := os.Create(logFile)
	if err := errors.Join(selfErr, err); err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // Only the child writes to it.
	address, settings, err := s.simulatorConfig()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, slices.Concat([]string{"run", "--config=-"}, clusterArgs)...)
	cmd.Stdin = bytes.NewReader(settings)
	simulator, err := child.Start(cmd, log)
	if err != nil {
		return err
	}
	defer simulator.Kill()
	if cleanUp != nil {
		defer func() { err = errors.Join(err, cleanUp()) }()
	}

	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		select {
		case <-simulator.Ended():
			how := cmd.ProcessState.String()
			end(&scale.Death{Component: scalereport.Simulator, How: how, Err: fmt.Errorf("the simulator ended (%s): %s. Its log is %s", how, lastLine(logFile), logFile)})
		case <-ctx.Done():
		}
	}()
	if cluster.Endpoints[scalereport.Simulator], err = awaitSimulator(ctx, address, logFile); err != nil {
		return err
	}
	s.progress("%d nodes are Ready", cluster.Nodes)
	s.readVersions(ctx, cluster)
	if err = work(ctx, cluster); err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}

func lastLine(file string) string {
	text, _ := os.ReadFile(file) // The error names the file anyway.
	trimmed := strings.TrimSpace(string(text))
	return usertext.Printable(trimmed[strings.LastIndexByte(trimmed, '\n')+1:])
}

// simulatorConfig returns the simulator's config file, and where that has it serve its metrics.
func (s *scaleCommand) simulatorConfig() (address string, file []byte, err error) {
	settings := s.plan.Config
	host, port, _ := net.SplitHostPort(settings.Metrics.Address) // Resolve has checked it.
	if port == "0" {
		settings.Metrics.Address, err = localcluster.FreeAddress()
	} else if host == "" {
		settings.Metrics.Address = net.JoinHostPort("127.0.0.1", port)
	}
	if err != nil {
		return "", nil, err
	}
	file, err = configfile.Marshal(settings)
	return settings.Metrics.Address, file, err
}

// awaitSimulator returns once all nodes are Ready.
func awaitSimulator(ctx context.Context, address, logFile string) (scrape.Endpoint, error) {
	const patience = 10 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the nodes are not all Ready after %v; the simulator's log is %s", patience, logFile))
	defer cancel()
	endpoint := scrape.Endpoint{URL: "http://" + address, Client: &http.Client{Transport: &http.Transport{}}}
	for {
		if _, err := endpoint.Get(ctx, "/readyz"); err == nil {
			return endpoint, nil
		}
		select {
		case <-ctx.Done():
			return endpoint, context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// readVersions also drops the endpoints that cannot be read, and says so.
func (s *scaleCommand) readVersions(ctx context.Context, cluster *scale.Cluster) {
	const kubernetes, etcd = "kubernetes_build_info", "etcd_server_version"
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for _, component := range scalereport.Processes {
		endpoint, known := cluster.Endpoints[component]
		if !known {
			continue
		}
		snapshot, err := endpoint.Metrics(ctx, kubernetes, etcd)
		if err != nil {
			delete(cluster.Endpoints, component)
			s.skip("the metrics of %s: %v", component.Title(), err)
		}
		if version := cmp.Or(snapshot.Label(etcd, "server_version"), snapshot.Label(kubernetes, "git_version")); version != "" && component != scalereport.Simulator {
			s.report.Versions[string(component)] = version
		}
	}
}
