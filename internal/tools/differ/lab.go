package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/testing/liveplay"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// maxSideBySide keeps the scenarios, and the pods that they leave terminating, within a node's usual 110.
const maxSideBySide = 80

// lab is a cluster with real and simulated nodes. It must be in a network namespace of its own.
type lab struct {
	options
	cluster *testcluster.Cluster
	// real and simulated each start with the node that scenarios share. The others are for those that disrupt a node.
	real, simulated []liveplay.Node
	namespaces      atomic.Int64
	cleanups        []func() error
}

func (l *lab) atClose(cleanup func() error) { l.cleanups = append(l.cleanups, cleanup) }

// close must be called even if open has failed.
func (l *lab) close() (err error) {
	for _, cleanup := range slices.Backward(l.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (l *lab) open(ctx context.Context) (err error) {
	l.cluster, err = testcluster.New(ctx, testcluster.Options{})
	if err != nil {
		return err
	}
	l.atClose(l.cluster.Close)
	if err := l.startSimulator(); err != nil {
		return err
	}
	return l.warmUp(ctx, l.simulated)
}

func (l *lab) warmUp(ctx context.Context, nodes []liveplay.Node) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error {
			run, err := l.play(ctx, scenario.Warmup(), node)
			if err == nil && run.Stuck != "" {
				return fmt.Errorf("node %s runs no pods; see its log in %s:\n%s", node.Name, l.dir, run.Transcript())
			}
			return err
		})
	}
	return group.Wait()
}

func (l *lab) serveImages() error {
	images, err := newRegistry(l.programs)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", registryAddress)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: images}
	go func() { _ = server.Serve(listener) }() // A registry that fails shows as a node that runs no pods.
	l.atClose(server.Close)
	return nil
}

func (l *lab) startSimulator() error {
	binary, err := testcluster.SimulatorBinary()
	if err != nil {
		return err
	}
	kubeconfig := l.cluster.Kubeconfig()
	cmd := exec.Command(binary, "run", "--kubeconfig", kubeconfig, "--nodes", strconv.Itoa(1+l.nodes))
	process, err := child.StartLogged(cmd, filepath.Join(l.dir, "kubeletsim.log"))
	if err != nil {
		return err
	}
	l.atClose(func() error {
		defer process.Kill()
		return process.Err()
	})
	for i := range 1 + l.nodes {
		name := fmt.Sprint("sim-", i)
		control := func(ctx context.Context, action scenario.NodeAction) error {
			output, err := exec.CommandContext(ctx, binary, "fault", "--kubeconfig", kubeconfig, string(action), name).CombinedOutput()
			if err != nil {
				return fmt.Errorf("fault %s %s: %w\n%s", action, name, err, output)
			}
			return nil
		}
		l.simulated = append(l.simulated, liveplay.Node{Client: l.cluster.Client, Name: name, Control: control})
	}
	return nil
}

// needRealNodes starts them unless they run. They are not needed while the recordings lack nothing.
func (l *lab) needRealNodes(ctx context.Context) error {
	if l.real != nil {
		return nil
	}
	fmt.Printf("Starting %d real nodes.\n", 1+l.nodes)
	if err := l.serveImages(); err != nil {
		return err
	}
	folder, remove, err := child.TempDir("kubeletsim-differ-")
	if err != nil {
		return err
	}
	l.atClose(remove)
	for i := range 1 + l.nodes {
		n := &realNode{number: i, programs: l.programs}
		n.folder = filepath.Join(folder, n.name())
		n.log = filepath.Join(l.dir, n.name()+".log")
		l.atClose(n.remove)
		if err := n.install(l.cluster.Kubeconfig()); err != nil {
			return err
		}
		if err := n.boot(); err != nil {
			return err
		}
		l.real = append(l.real, liveplay.Node{Client: l.cluster.Client, Name: n.name(), Control: n.control})
	}
	return l.warmUp(ctx, l.real)
}

func (l *lab) play(ctx context.Context, s scenario.Scenario, on liveplay.Node) (scenario.Run, error) {
	run, err := liveplay.Play(ctx, s, on, fmt.Sprint(scenario.NamespacePrefix, l.namespaces.Add(1)))
	if err != nil {
		return run, fmt.Errorf("playing %s on %s: %w", s.Name, on.Name, err)
	}
	return run, nil
}

// record plays what the recordings lack of so many real runs, and perhaps of one by kubeletsim.
func (l *lab) record(ctx context.Context, all []*recording, runs int, live bool) error {
	for pass := range 1 + l.retries {
		var onReal, onSimulated []*recording
		for round := range runs {
			for _, r := range all {
				if r.countKept(pass) <= round {
					onReal = append(onReal, r)
				}
			}
		}
		if live && pass == 0 {
			onSimulated = all
		}
		if len(onReal)+len(onSimulated) == 0 {
			break
		}
		if len(onReal) > 0 {
			if err := l.needRealNodes(ctx); err != nil {
				return err
			}
		}
		fmt.Printf("Playing %d runs on real nodes, and %d on kubeletsim.\n", len(onReal), len(onSimulated))
		group, ctx := errgroup.WithContext(ctx)
		l.schedule(ctx, group, l.real, onReal, l.stagger, (*recording).addReal)
		// Those are spread over the same time, so that both kinds of node meet the same control plane.
		spread := l.stagger * time.Duration(max(1, len(onReal)/max(1, len(onSimulated))))
		l.schedule(ctx, group, l.simulated, onSimulated, spread, (*recording).addLive)
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// schedule plays scenarios side by side on the first node, and those that disrupt a node in turns on the others.
// Their starts lie apart, since pods that start together slow each other down.
func (l *lab) schedule(ctx context.Context, group *errgroup.Group, nodes []liveplay.Node, all []*recording, stagger time.Duration, add func(*recording, scenario.Run) error) {
	if len(all) == 0 {
		return
	}
	shared := slices.Repeat(nodes[:1], maxSideBySide)
	for disruptive, places := range map[bool][]liveplay.Node{false: shared, true: nodes[1:]} {
		free := make(chan liveplay.Node, len(places))
		for _, node := range places {
			free <- node
		}
		group.Go(func() error {
			for _, r := range all {
				if r.Scenario.Disruptive() != disruptive {
					continue
				}
				node := <-free
				if err := awaitQuiet(ctx, stagger); err != nil {
					return err
				}
				group.Go(func() error {
					defer func() { free <- node }()
					run, err := l.play(ctx, r.Scenario, node)
					if err != nil {
						return err
					}
					return add(r, run)
				})
			}
			return nil
		})
	}
}
