package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// mostStartRatio is the aim for a whole cluster's start against that of its API server.
const mostStartRatio = 1.5

// startTimes times a new API server with its etcd, and a new cluster of 3 nodes, by turns.
func startTimes(ctx context.Context, rounds int) error {
	if rounds < 1 {
		return errors.New("give at least 1 run")
	}
	binary, err := testcluster.ClusterBinary()
	if err != nil {
		return err
	}
	var ratios []float64
	for range rounds {
		began := time.Now()
		bare, err := testcluster.New(ctx, testcluster.Options{APIServerOnly: true})
		if err != nil {
			return err
		}
		alone := time.Since(began)
		err = bare.Close()
		if err != nil {
			return err
		}
		whole, err := timeWholeStart(ctx, binary)
		if err != nil {
			return err
		}
		ratio := whole.Seconds() / alone.Seconds()
		fmt.Printf("The API server alone: %.2f s. A cluster of 3 nodes: %.2f s, %.2f times that.\n", alone.Seconds(), whole.Seconds(), ratio)
		ratios = append(ratios, ratio)
	}
	slices.Sort(ratios)
	median := (ratios[(rounds-1)/2] + ratios[rounds/2]) / 2
	fmt.Printf("The median is %.2f.\n", median)
	if median > mostStartRatio {
		return fmt.Errorf("a cluster's start takes %.2f times that of its API server, and may take %.1f", median, mostStartRatio)
	}
	return nil
}

// timeWholeStart returns the time from "up -- COMMAND" until the command runs.
func timeWholeStart(ctx context.Context, binary string) (time.Duration, error) {
	cmd := exec.CommandContext(ctx, binary, "up", "--nodes=3", "--", "echo")
	var log strings.Builder
	cmd.Stderr = &log
	output, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	err = cmd.Start()
	if err != nil {
		return 0, err
	}
	_, err = output.Read(make([]byte, 1))
	took := time.Since(began)
	err = errors.Join(err, cmd.Wait())
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, log.String())
	}
	return took, nil
}
