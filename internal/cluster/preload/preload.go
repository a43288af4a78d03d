// Package preload fills a new local cluster with nodes and with many settled
// copies of a manifest's objects. docs/preload.md describes it for users.
//
// One copy, the original, converges in a small cluster of its own, the
// rehearsal. It has a mark where each copy has its number, so whatever the
// controllers derive from its names bears that mark too. The copies are then
// stamped from it, and written straight into the new cluster's etcd.
//
// The package links much of k8s.io/kubernetes, which registers feature gates.
package preload

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

// maxCopies is far beyond any machine's memory, and keeps sums from overflowing.
const maxCopies = 10_000_000

// Load is what a new cluster is to hold. Use one Load for one cluster: call
// Prepare, start the cluster, and call AwaitQuiet.
type Load struct {
	Manifest *Manifest
	Copies   int
	// Namespaces is among how many the copies are dealt out. With 1 they stay in the manifest's own.
	Namespaces int
	// Simulator describes the nodes. The cluster's simulator must be given the same.
	Simulator config.Config
	// Progress, if set, is told how the work is getting on.
	Progress func(message string)

	groups []config.ResolvedGroup
	rules  *behavior.Rules
	// storage is true if the simulator runs its CSI driver.
	storage bool
	// objects counts what was written.
	objects   int64
	writtenAt time.Time
	// witness is a running pod among those written, if there is one.
	witness *types.NamespacedName
}

// Prepare makes a cluster's start fill it. The rehearsal runs the same programs
// with the same arguments, since another build makes other objects of a manifest.
// So call it when the rest of the configuration is complete.
func (l *Load) Prepare(cluster *localcluster.Config) error {
	switch {
	case l.Copies < 1 || l.Copies > maxCopies:
		return fmt.Errorf("there cannot be %d copies; give a number from 1 to %d", l.Copies, maxCopies)
	case l.Namespaces < 1 || l.Namespaces > l.Copies:
		return fmt.Errorf("%d copies cannot fill %d namespaces; give from 1 to %[1]d namespaces", l.Copies, l.Namespaces)
	}
	if err := l.Manifest.checkDefined(); err != nil {
		return err
	}
	resolved, err := l.Simulator.Resolve()
	if err != nil {
		return err
	}
	l.groups = slices.DeleteFunc(resolved.Groups, func(g config.ResolvedGroup) bool { return g.Nodes == 0 })
	l.rules = resolved.Rules
	l.storage = resolved.Storage && len(l.groups) > 0
	// The Nodes name the rehearsal's simulator as their owner. One with the same ID need not claim each of them.
	cluster.Env = append(slices.Clone(cluster.Env), config.ProcessIDVariable+"="+config.NewProcessID())
	programs := *cluster
	cluster.Fill = func(ctx context.Context, filling *localcluster.Filling) error {
		// The control plane is about to need all the memory that there is.
		defer debug.FreeOSMemory()
		return l.fill(ctx, filling, programs)
	}
	cluster.BeforeControllers = l.awaitSimulator
	return nil
}

func (l *Load) fill(ctx context.Context, filling *localcluster.Filling, programs localcluster.Config) error {
	if err := filling.Reserve(l.leastSize()); err != nil {
		return err
	}
	programs.Dir = filling.Scratch()
	original, err := l.rehearse(ctx, programs)
	if err != nil {
		return err
	}
	nodes, err := newFleet(l.groups, original)
	if err != nil {
		return err
	}
	original.extendDaemonSets(nodes)
	size, err := l.size(original)
	if err != nil {
		return err
	}
	if err := filling.Reserve(size); err != nil {
		return err
	}
	p, err := l.newPlan(original, nodes)
	if err != nil {
		return original.unmarked(err)
	}
	l.objects = size.Objects
	l.writtenAt = time.Now()
	l.report("writing %d objects, %d of them pods; the cluster will need about %s of memory",
		size.Objects, len(p.pods)*l.Copies, localcluster.GiB(size.Memory()))
	return p.write(ctx, filling)
}

func (l *Load) nodes() (count int) {
	for _, g := range l.groups {
		count += g.Nodes
	}
	return count
}

// leastSize is known without a rehearsal, so that what is far too large is refused at once.
func (l *Load) leastSize() localcluster.Size {
	const leastBytes = 200
	perCopy := min(l.Manifest.pods(0), 1<<31)
	for _, o := range l.Manifest.objects {
		if o.Scope == PerCopy && o.GetKind() != "Pod" {
			perCopy++
		}
	}
	// Each node has a Node and a Lease.
	objects := min(perCopy*int64(l.Copies)+2*int64(l.nodes()), 1<<40)
	return localcluster.Size{Objects: objects, Bytes: objects * leastBytes}
}

func (l *Load) report(format string, args ...any) {
	if l.Progress != nil {
		l.Progress(fmt.Sprintf(format, args...))
	}
}
