package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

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

func measureRollout(ctx context.Context, binary, logDir string) (c rolloutCost, err error) {
	u, err := startUp(ctx, binary, filepath.Join(logDir, "bench-rollout.log"), "--nodes", strconv.Itoa(rolloutNodes))
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, u.close()) }()
	return u.rollOut(ctx)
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
	const name = "bench"
	api := u.client.AppsV1().Deployments(v1.NamespaceDefault)
	_, err := api.Create(ctx, deployment(name, map[string]string{"app": name}, rolloutPods, workloads[plain]()), metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 25*time.Minute, false, func(ctx context.Context) (bool, error) {
		current, err := api.Get(ctx, name, metav1.GetOptions{})
		return err == nil && current.Status.ReadyReplicas == rolloutPods, err
	})
}

// settledTotals returns the counts since the cluster's start, once a second has passed with no new event.
func (u *upCluster) settledTotals(ctx context.Context) (c rolloutCost, err error) {
	c.events = -1
	err = u.await(ctx, func(ctx context.Context) (bool, error) {
		metrics, err := u.apiServer.Metrics(ctx, requestsMetric)
		earlier := c.events
		c.events = metrics.Sum(requestsMetric, writesTo("events", "POST"))
		c.podWrites = metrics.Sum(requestsMetric, writesTo("pods", "POST", "PUT", "PATCH"))
		return c.events == earlier, err
	})
	if err != nil {
		return c, err
	}
	components, err := u.components()
	c.millisPerPod = map[string]float64{}
	for name, used := range components {
		c.millisPerPod[name] = 1000 * used.cpuSeconds / rolloutPods
	}
	return c, err
}
