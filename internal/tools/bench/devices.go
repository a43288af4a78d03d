package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// devices compares the start of a cluster whose nodes have DRA devices with that of a plain one. The two
// kinds run in the order A B B A, so that a machine that grows slower or faster favours neither.
func devices(ctx context.Context, dir string, nodes int) error {
	const each = 8
	took := map[int]time.Duration{}
	for _, count := range []int{0, each, each, 0} {
		elapsed, err := timeNodes(ctx, dir, nodes, count)
		if err != nil {
			return err
		}
		fmt.Printf("Seconds until %d nodes with %d devices each are Ready: %.1f\n", nodes, count, elapsed.Seconds())
		took[count] += elapsed
	}
	return atMost("Time with devices, in percent of that without", 100*took[each].Seconds()/took[0].Seconds(), 200)
}

// timeNodes returns the time from the first Node's registration until all are Ready, so the control plane's start does not water the ratio down.
func timeNodes(ctx context.Context, dir string, nodes, devices int) (elapsed time.Duration, err error) {
	binary, err := testcluster.ClusterBinary()
	if err != nil {
		return 0, err
	}
	log := filepath.Join(dir, fmt.Sprintf("devices-%d.log", devices))
	u, err := startUp(ctx, binary, log, fmt.Sprint("--nodes=", nodes), fmt.Sprint("--devices=gpu.example.com=", devices))
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, u.close()) }()
	ready := time.Now()

	slices, err := u.client.ResourceV1().ResourceSlices().List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	published := 0
	for _, slice := range slices.Items {
		published += len(slice.Spec.Devices)
	}
	if published != nodes*devices {
		return 0, fmt.Errorf("the cluster was ready with %d of its %d devices; see %s", published, nodes*devices, log)
	}
	first, err := u.client.CoreV1().Nodes().Get(ctx, "sim-0", metav1.GetOptions{})
	if err != nil {
		return 0, err
	}
	return ready.Sub(first.CreationTimestamp.Time), nil
}
