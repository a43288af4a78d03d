package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/scale/scrape"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	rolloutNodes = 200
	rolloutPods  = 5000
	// leastSpeedUp is the aim against the first release.
	leastSpeedUp = 1.5
)

// rolloutCost is one build's run of the rollout check.
type rolloutCost struct {
	seconds float64
	// millisPerPod has each process's CPU by its sub-command. Like the counts of
	// requests, it goes on until the last event is written.
	millisPerPod      map[string]float64
	podWrites, events float64
}

func (c rolloutCost) String() string {
	text := fmt.Sprintf("Ready after %.1f s, %.0f writes to pods, %.0f events. CPU for each pod, ms:", c.seconds, c.podWrites, c.events)
	for _, name := range slices.Sorted(maps.Keys(c.millisPerPod)) {
		text += fmt.Sprintf(" %s %.2f", name, c.millisPerPod[name])
	}
	return text
}

// rollout times one large Deployment under "up" with default flags, in this
// build of kubeletsim-cluster and in another. Each round runs both, so that a
// slow spell of the machine falls on them alike.
func rollout(ctx context.Context, other string, rounds int, dir string) error {
	if other == "" || rounds < 1 {
		return errors.New("give -against the path of another build of kubeletsim-cluster, and at least 1 run")
	}
	own, err := testcluster.ClusterBinary()
	if err != nil {
		return err
	}
	var missed error
	var speedUps []float64
	for range rounds {
		var costs []rolloutCost
		for _, binary := range []string{other, own} {
			c, err := measureRollout(ctx, binary, dir)
			if err != nil {
				return fmt.Errorf("%s: %w", binary, err)
			}
			fmt.Printf("%s: %s\n", binary, c)
			costs = append(costs, c)
		}
		theirs, ours := costs[0], costs[1]
		speedUps = append(speedUps, theirs.seconds/ours.seconds)
		// A status that has to wait is merged with the next, so writes vary a little from run to run.
		missed = errors.Join(missed,
			atMost("Writes to pods that this build saves, in percent", 100*(1-ours.podWrites/theirs.podWrites), 5),
			atMost("Difference in events, in percent", 100*math.Abs(1-ours.events/theirs.events), 2))
	}
	slices.Sort(speedUps)
	median := (speedUps[(rounds-1)/2] + speedUps[rounds/2]) / 2
	fmt.Printf("This build is %.2f times as fast, from %.2f (at least %.1f)\n", median, speedUps, leastSpeedUp)
	if median < leastSpeedUp {
		missed = errors.Join(missed, fmt.Errorf("this build is %.2f times as fast, and should be %.1f", median, leastSpeedUp))
	}
	return missed
}

// upCluster is a run of "kubeletsim-cluster up".
type upCluster struct {
	meter
	apiServer scrape.Endpoint
}

func measureRollout(ctx context.Context, binary, logDir string) (c rolloutCost, err error) {
	err = os.MkdirAll(logDir, 0o755)
	if err != nil {
		return c, err
	}
	log, err := os.Create(filepath.Join(logDir, "bench-rollout.log"))
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	dir, err := os.MkdirTemp("", "kubeletsim-bench-")
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	process, err := child.Start(exec.Command(binary, "up", "--dir", dir, "--nodes", strconv.Itoa(rolloutNodes)), log)
	if err != nil {
		return c, err
	}
	defer process.Stop(time.Minute)
	u := &upCluster{meter: meter{processes: []*child.Process{process}}}
	err = u.await(ctx, func(context.Context) (bool, error) {
		output, err := os.ReadFile(log.Name())
		return strings.Contains(string(output), "The cluster is ready"), err
	})
	if err != nil {
		return c, fmt.Errorf("%w; see %s", err, log.Name())
	}
	err = u.connect(dir)
	if err != nil {
		return c, err
	}
	return u.rollOut(ctx)
}

func (u *upCluster) connect(dir string) error {
	config, err := clientcmd.BuildConfigFromFlags("", localcluster.KubeconfigIn(dir))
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

func (u *upCluster) rollOut(ctx context.Context) (rolloutCost, error) {
	before, err := u.settledTotals(ctx)
	if err != nil {
		return rolloutCost{}, err
	}
	began := time.Now()
	err = u.deploy(ctx)
	if err != nil {
		return rolloutCost{}, err
	}
	took := time.Since(began)
	c, err := u.settledTotals(ctx)
	c.seconds = took.Seconds()
	c.podWrites -= before.podWrites
	c.events -= before.events
	for name := range c.millisPerPod {
		c.millisPerPod[name] -= before.millisPerPod[name]
	}
	return c, err
}

// deploy returns when all pods are Ready.
func (u *upCluster) deploy(ctx context.Context) error {
	labels := map[string]string{"app": "bench"}
	api := u.client.AppsV1().Deployments(v1.NamespaceDefault)
	deployment, err := api.Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "bench"},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(rolloutPods)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: v1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: workloads[plain]()},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 25*time.Minute, false, func(ctx context.Context) (bool, error) {
		current, err := api.Get(ctx, deployment.Name, metav1.GetOptions{})
		return err == nil && current.Status.ReadyReplicas == rolloutPods, err
	})
}

// settledTotals returns the counts since the cluster's start, once a second has passed with no new event.
func (u *upCluster) settledTotals(ctx context.Context) (c rolloutCost, err error) {
	const requests = "apiserver_request_total"
	writesTo := func(resource string, verbs ...string) scrape.Filter {
		return func(l scrape.Labels) bool {
			return l["resource"] == resource && slices.Contains(verbs, l["verb"]) && strings.HasPrefix(l["code"], "2")
		}
	}
	c.events = -1
	err = u.await(ctx, func(ctx context.Context) (bool, error) {
		metrics, err := u.apiServer.Metrics(ctx, requests)
		earlier := c.events
		c.events = metrics.Sum(requests, writesTo("events", "POST"))
		c.podWrites = metrics.Sum(requests, writesTo("pods", "POST", "PUT", "PATCH"))
		return c.events == earlier, err
	})
	if err == nil {
		c.millisPerPod, err = componentsCPU(u.processes[0].PID())
	}
	return c, err
}

// componentsCPU returns what the children of "up" have used, in milliseconds for each pod of the rollout.
func componentsCPU(parent int) (map[string]float64, error) {
	all, err := procfs.AllProcs()
	used := map[string]float64{}
	for _, p := range all {
		stat, statErr := p.Stat()
		argv, argvErr := p.CmdLine()
		// Others' processes may end meanwhile, and the guardians are no components.
		if statErr == nil && argvErr == nil && stat.PPID == parent && len(argv) > 1 && argv[0] != "/bin/sh" {
			used[argv[1]] = 1000 * stat.CPUTime() / rolloutPods
		}
	}
	return used, err
}
