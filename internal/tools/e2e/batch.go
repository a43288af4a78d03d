package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

// The content of a batch's folder.
const (
	suiteLog   = "suite.log"
	reportFile = "report.json"
	clusterLog = "cluster.log"
	clusterDir = "cluster" // kept only after a failure
)

// kubectlScript is the kubectl that the suite calls.
const kubectlScript = "#!/bin/sh\nexec \"$KUBELETSIM_CLUSTER\" kubectl \"$@\"\n"

// runBatch starts a cluster as a user would, and returns the results of the specs that Ginkgo knows of.
func (o options) runBatch(ctx context.Context, b batch) ([]result, error) {
	dir := filepath.Join(o.out, b.name)
	kubectl, kubeconfig := filepath.Join(dir, "kubectl"), localcluster.KubeconfigIn(filepath.Join(dir, clusterDir))
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(kubectl, []byte(kubectlScript), 0o755)); err != nil {
		return nil, err
	}
	// One spec waits for two compactions, which by default take ten minutes.
	cluster, err := peers.Up(ctx, o.cluster, filepath.Join(dir, clusterLog),
		"--dir", filepath.Join(dir, clusterDir), "--config", configFile, "--apiserver-arg=--etcd-compaction-interval=1m")
	if err != nil {
		return nil, err
	}
	defer cluster.Kill()

	suite := peers.Suite(o.suite)
	cmd := exec.Command(suite.Ginkgo(), "run", "--no-color", "-v", "--silence-skips", "--procs", strconv.Itoa(b.procs), "--focus", b.focus(),
		"--timeout", o.timeout.String(), "--output-dir", dir, "--json-report", reportFile, suite.Tests(), "--",
		"--kubeconfig", kubeconfig, "--kubectl-path", kubectl, "--provider=skeleton", "--disable-log-dump",
		// After a failure the suite would wait two minutes for a kubelet's own /metrics, which is not served.
		"--dump-logs-on-failure=false")
	cmd.Env = append(os.Environ(), "HOME="+dir, "KUBECONFIG="+kubeconfig, "KUBELETSIM_CLUSTER="+o.cluster)
	ginkgo, err := child.StartLogged(cmd, filepath.Join(dir, suiteLog))
	if err != nil {
		return nil, err
	}
	defer ginkgo.Kill()
	select {
	case <-ctx.Done():
		return nil, errors.New("interrupted")
	case <-cluster.Ended():
		return nil, fmt.Errorf("the cluster: %w; see %s", cluster.Err(), filepath.Join(dir, clusterLog))
	case <-ginkgo.Ended():
	}
	report, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err != nil {
		return nil, fmt.Errorf("the suite left no report: %w; see %s", err, filepath.Join(dir, suiteLog))
	}
	results, err := readReport(report, b.specs)
	if err == nil && passes(results) == len(b.specs) {
		cluster.Kill()
		_ = os.RemoveAll(filepath.Join(dir, clusterDir)) // It only takes room.
	}
	return results, err
}
