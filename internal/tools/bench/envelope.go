package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/procfs"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
)

// envelope preloads the largest cluster that Kubernetes supports, and restarts
// the simulator under it. Two more with the same nodes give it something to be compared with.
func envelope(ctx context.Context, dir string) error {
	const nodes = 5000
	loaded, missed := envelopeStage(ctx, dir, load{nodes: nodes, copies: 5000, namespaces: 50}, 600)
	empty, emptyMissed := envelopeStage(ctx, dir, load{nodes: nodes, namespaces: 1}, 250)
	missed = errors.Join(missed, emptyMissed, atMost("Idle millicores with all pods", loaded, 1.1*empty))
	_, fifthMissed := envelopeStage(ctx, dir, load{nodes: nodes, copies: 1000, namespaces: 10}, 250)
	return errors.Join(missed, fifthMissed)
}

// envelopeStage returns the simulator's idle millicores.
func envelopeStage(ctx context.Context, dir string, l load, mostMiB float64) (idle float64, err error) {
	u, err := l.preload(ctx, dir)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, u.close()) }()
	_, err = u.describe(l.String())
	missed := errors.Join(err, atMost("Seconds until ready and quiet", u.took.Seconds(), 300), u.checkUntouched(ctx, l))

	// A simulator of its own takes the group over, and shares no memory with the control plane.
	s, err := newSubject(trial{Contender: fmt.Sprint("envelope-", l.pods()), Nodes: l.nodes, Dir: dir}, lean, u.client, localcluster.KubeconfigIn(u.dir))
	if err != nil {
		return 0, err
	}
	defer s.kill()
	began := time.Now()
	if err := s.launch(ctx); err != nil {
		return 0, err
	}
	fmt.Printf("Seconds to restart: %.0f\n", time.Since(began).Seconds())
	// Each pod's probes run once more after a restart, before they sleep.
	if err := cost.Sleep(ctx, 30*time.Second); err != nil {
		return 0, err
	}
	cpu, took, err := s.cpuOf(func() error { return s.profileCPU(ctx, s.Contender, idleFor) })
	if err != nil {
		return 0, err
	}
	idle = 1000 * cpu / took.Seconds()
	fmt.Printf("Idle millicores: %.0f\n", idle)
	return idle, errors.Join(missed, s.checkRestarted(ctx, l, mostMiB), u.checkUntouched(ctx, l))
}

func (s *subject) checkRestarted(ctx context.Context, l load, mostMiB float64) error {
	proc, err := procfs.NewProc(s.processes[0].PID())
	if err != nil {
		return err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return err
	}
	m, err := s.metrics(ctx)
	if err != nil {
		return err
	}
	return errors.Join(
		atMost("Peak MiB of the restart", float64(status.VmHWM)/(1<<20), 1024),
		atMost("Resident MiB after it", float64(status.VmRSS)/(1<<20), mostMiB),
		atMost("Pods that the restart lost", float64(l.pods())-m.pods, 0))
}
