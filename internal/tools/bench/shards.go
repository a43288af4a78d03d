package main

import (
	"context"
	"errors"
	"fmt"
)

// shards measures the two ways to watch pods side by side: the first shard has one watch
// of all pods, and the others one for each node. It is why that is the default of shards.
func shards(ctx context.Context, s *subject) (missed error) {
	for _, count := range []int{2, 3, 10} {
		missed = errors.Join(missed, compareWatches(ctx, s, count))
	}
	return missed
}

func compareWatches(ctx context.Context, s *subject, count int) error {
	const pods = 5000
	s.kill()
	all := make([]subject, count)
	for i := range all {
		shard := &all[i]
		*shard = *s
		shard.args = []string{fmt.Sprint("--shards=", count), fmt.Sprint("--shard=", i)}
		if i == 0 {
			shard.args = append(shard.args, "--pod-watch=shared")
		}
		defer shard.kill()
		if err := shard.launch(ctx); err != nil {
			return err
		}
	}
	var own float64
	shared, _, err := all[0].cpuOf(func() (err error) {
		own, _, err = all[1].cpuOf(func() error { return errors.Join(all[0].start(ctx, workloads[plain](), 0, pods), all[0].clear(ctx)) })
		return err
	})
	if err != nil {
		return err
	}
	_, sharedMiB, sharedErr := all[0].usage()
	_, ownMiB, ownErr := all[1].usage()
	perPod := 1000 * float64(count) / pods
	fmt.Printf("One of %d shards, with the shared watch and with its own: %.2f and %.2f ms for each of its pods, %.0f and %.0f MiB\n", count, perPod*shared, perPod*own, sharedMiB, ownMiB)
	return errors.Join(sharedErr, ownErr, atMost("CPU with its own, in percent of that with the shared one", 100*own/shared, 100))
}
