package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// checks are the measurements of kubeletsim alone. Each fails if it misses its limits.
var checks = map[string]struct {
	profile string
	nodes   int
	run     func(context.Context, *subject) error
}{
	"probes":   {lean, 1000, probes},
	"recovery": {faithful, 1000, recovery},
	"shards":   {lean, 1000, shards},
	"churn":    {faithful, 100, churn},
}

func atMost(what string, value, most float64) error {
	if fmt.Printf("%s: %.0f (at most %.0f)\n", what, value, most); value > most {
		return fmt.Errorf("%s is %.0f, and may be %.0f", what, value, most)
	}
	return nil
}

// idleFor includes the collection that Go forces every two minutes.
const idleFor = 2 * time.Minute

// probes runs two groups side by side, so that both have the same machine and server. The
// pods of one only pause, and those of the other have three probes and a command that idles.
func probes(ctx context.Context, s *subject) error {
	const pods = 5000
	probed := *s
	probed.group, probed.processes = "probed", nil
	defer probed.kill()
	if err := probed.launch(ctx); err != nil {
		return err
	}
	// The last probes pass within a period.
	if err := errors.Join(probed.start(ctx, probedSpec(), 0, pods), s.start(ctx, workloads[plain](), pods, 2*pods), cost.Sleep(ctx, 5*time.Second)); err != nil {
		return err
	}
	var with float64
	without, took, err := s.cpuOf(func() (err error) {
		with, _, err = probed.cpuOf(func() error { return cost.Sleep(ctx, idleFor) })
		return err
	})
	if err != nil {
		return err
	}
	ready, err := s.countReady(ctx)
	fmt.Printf("Idle millicores: %.1f with plain pods, %.1f with probed ones\n", 1000*without/took.Seconds(), 1000*with/took.Seconds())
	return errors.Join(err, atMost("Pods that are not Ready", float64(2*pods-ready), 0), atMost("Idle CPU, in percent of the plain pods'", 100*with/without, 110))
}

// recovery stops every kubelet until all pods are unready, and starts them again.
func recovery(ctx context.Context, s *subject) error {
	const pods = 10_000
	ready := func(want int) error {
		return s.await(ctx, func(ctx context.Context) (bool, error) {
			if err := cost.Sleep(ctx, 4*time.Second); err != nil {
				return false, err
			}
			count, err := s.countReady(ctx)
			return count == want, err
		})
	}
	if err := s.start(ctx, workloads[plain](), 0, pods); err != nil {
		return err
	}
	if err := errors.Join(s.fault(ctx, "stop"), ready(0)); err != nil {
		return err
	}
	before, err := s.metrics(ctx)
	if err != nil {
		return err
	}
	began := time.Now()
	if err := errors.Join(s.fault(ctx, "start"), ready(pods)); err != nil {
		return err
	}
	fmt.Printf("Seconds until all pods are Ready: %.0f\n", time.Since(began).Seconds())
	// A second write would come with the kubelet's next pass.
	if err := cost.Sleep(ctx, 25*time.Second); err != nil {
		return err
	}
	after, err := s.metrics(ctx)
	return errors.Join(err, atMost("Pod writes", after.statusWrites-before.statusWrites, pods))
}

// churn starts and deletes pods, with a new spec in each round, and compares the process at rest before and after.
func churn(ctx context.Context, s *subject) error {
	const batch = 200
	lives := 0
	churnFor := func(name string, d time.Duration) (level, error) {
		for began := time.Now(); time.Since(began) < d; lives += batch {
			spec := workloads[plain]()
			spec.Containers[0].Env = []v1.EnvVar{{Name: "ROUND", Value: fmt.Sprint(lives)}}
			if err := errors.Join(s.start(ctx, spec, lives, lives+batch), s.clear(ctx), cost.Sleep(ctx, 5*time.Second)); err != nil {
				return level{}, err
			}
		}
		return s.atRest(ctx, name)
	}
	before, err := churnFor("before", time.Minute)
	if err != nil {
		return err
	}
	warmUp := lives
	after, err := churnFor("after", 20*time.Minute)
	if err != nil {
		return err
	}
	fmt.Printf("Pod lives: %d. Before them: %.0f KiB, %.0f goroutines\n", lives-warmUp, before.heapKiB, before.goroutines)
	return errors.Join(atMost("Heap KiB", after.heapKiB, before.heapKiB+512), atMost("Goroutines", after.goroutines, before.goroutines+10))
}

func runCheck(ctx context.Context, name, dir string) (err error) {
	check, known := checks[name]
	if !known {
		return fmt.Errorf("there is no check %q; use envelope, preload, probes, shards, recovery, churn or rollout", name)
	}
	cluster, err := testcluster.New(ctx, testcluster.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	s, err := newSubject(trial{Contender: name, Nodes: check.nodes, Dir: dir}, check.profile, cluster.Client, cluster.Kubeconfig())
	if err != nil {
		return err
	}
	defer s.kill()
	fmt.Printf("%s: %d nodes, %s. The simulator's log is %s.\n", name, check.nodes, check.profile, s.log())
	if err := s.launch(ctx); err != nil {
		return err
	}
	return check.run(ctx, s)
}
