package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/cluster/scrape"
	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

// upCluster is a run of "kubeletsim-cluster up", in a temporary folder.
type upCluster struct {
	meter
	dir       string
	apiServer scrape.Endpoint
	// took is the time from the command until it said that the cluster was ready.
	took time.Duration
}

// startUp returns when the cluster is ready. The caller must call close.
func startUp(ctx context.Context, binary, logFile string, args ...string) (*upCluster, error) {
	dir, err := os.MkdirTemp("", "kubeletsim-bench-")
	if err != nil {
		return nil, err
	}
	u := &upCluster{dir: dir}
	began := time.Now()
	process, err := peers.Up(ctx, binary, logFile, append([]string{"--dir", dir}, args...)...)
	if err == nil {
		u.took = time.Since(began)
		u.processes = []*child.Process{process}
		err = u.connect()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w; see %s", err, logFile), u.close())
	}
	return u, nil
}

func (u *upCluster) connect() error {
	config, err := clientcmd.BuildConfigFromFlags("", localcluster.KubeconfigIn(u.dir))
	if err != nil {
		return err
	}
	config.QPS = -1
	u.apiServer.URL = config.Host
	u.apiServer.Client, err = rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	u.client, err = kubernetes.NewForConfigAndClient(config, u.apiServer.Client)
	return err
}

func (u *upCluster) close() error {
	for _, process := range u.processes {
		process.Stop(time.Minute)
	}
	return os.RemoveAll(u.dir)
}

// componentUse is what one child of "up" has used.
type componentUse struct{ cpuSeconds, peakMiB, sharedMiB float64 }

// components returns the use of each child of "up", by its sub-command.
func (u *upCluster) components() (map[string]componentUse, error) {
	all, err := procfs.AllProcs()
	used := map[string]componentUse{}
	for _, p := range all {
		stat, statErr := p.Stat()
		argv, argvErr := p.CmdLine()
		status, statusErr := p.NewStatus()
		// Others' processes may end meanwhile, and the guardians are no components.
		if errors.Join(statErr, argvErr, statusErr) == nil && stat.PPID == u.processes[0].PID() && len(argv) > 1 && argv[0] != "/bin/sh" {
			used[argv[1]] = componentUse{cpuSeconds: stat.CPUTime(), peakMiB: float64(status.VmHWM) / (1 << 20), sharedMiB: float64(status.RssFile) / (1 << 20)}
		}
	}
	return used, err
}

const requestsMetric = "apiserver_request_total"

// writesTo picks the requests to a resource that succeeded.
func writesTo(resource string, verbs ...string) scrape.Filter {
	return func(l scrape.Labels) bool {
		return l["resource"] == resource && slices.Contains(verbs, l["verb"]) && strings.HasPrefix(l["code"], "2")
	}
}
