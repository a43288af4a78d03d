package main

import (
	"context"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
)

// awaitQuiet waits for at least so long, and then until the machine has CPU to spare. A node that is given pods faster
// than it can start them falls ever further behind, and all its runs are lost.
func awaitQuiet(ctx context.Context, least time.Duration) error {
	err := liveplay.Sleep(ctx, least)
	for err == nil && !hasSpareCPU() {
		err = liveplay.Sleep(ctx, 300*time.Millisecond)
	}
	return err
}

// hasSpareCPU keeps a core busy for a moment, and reports whether it was left alone for most of that. The machine's
// idle time would not tell, since work of a lower priority may fill it.
func hasSpareCPU() bool {
	const moment = 30 * time.Millisecond
	var lost time.Duration
	start := time.Now()
	for last := start; last.Sub(start) < moment; {
		now := time.Now()
		if pause := now.Sub(last); pause > time.Millisecond {
			lost += pause
		}
		last = now
	}
	return lost < moment/4
}
