package fakeruntime

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// The simulator keeps nothing on disk. When it restarts, it rebuilds each pod's
// sandbox and containers from the pod's status, and then Revive gives those
// that were running their processes back.

// RestoreSandbox rebuilds the sandbox, and reserves its address.
func (p *Pod) RestoreSandbox(state SandboxState, ip netip.Addr) {
	p.Sandbox, p.IP, p.sandboxes = state, ip, 1
	if p.Template.Spec.HostNetwork {
		return
	}
	p.holdsIP = p.runtime.Addresses.Reserve(ip)
	if p.holdsIP && state != SandboxReady {
		// It still shows in a status, and reserving it has moved the pool past it.
		p.runtime.Addresses.Release(ip)
		p.holdsIP = false
	}
}

// Past is what a status says about one instance.
type Past struct {
	ID        ID
	Spec      *podspec.Container
	Attempt   int32
	StartedAt simtime.Time
	Exit      *Termination
	// Stale is true if it ran in an earlier sandbox.
	Stale bool
}

// RestoreContainer rebuilds an instance, as the newest of its container.
func (p *Pod) RestoreContainer(past Past) *Container {
	c := p.newContainer(past.Spec, past.Attempt, past.StartedAt)
	c.ID, c.Exit, c.exitSeen = cmp.Or(past.ID, c.ID), past.Exit, past.Exit != nil
	if past.Stale {
		c.sandbox--
	}
	slot := p.slot(past.Spec.Index)
	slot.Previous, slot.Current, slot.created = slot.Current, c, past.Attempt+1
	p.runtime.Images.Add(&past.Spec.Source)
	p.dormant = p.dormant || past.Exit == nil
	return c
}

// Dormant reports whether Revive has yet to be called.
func (p *Pod) Dormant() bool { return p.dormant }

// Revive runs the restored containers' commands from their start up to now.
// alive is a time at which they are known to have still been running.
func (p *Pod) Revive(now, alive simtime.Time) {
	for _, c := range p.history() {
		p.processes.Advance(c.StartedAt)
		c.run(c.program(), true)
		if c.Exit != nil {
			// It is run again only for the files that it left to the others.
			// Its times are cut to seconds.
			end := min(now, c.Exit.FinishedAt.Add(time.Second))
			p.processes.Advance(end)
			c.process.Signal(end, shell.SIGKILL)
			c.process = nil
		}
	}
	p.processes.Advance(now)
	for _, slot := range p.slots {
		c := slot.Current
		if c == nil || c.process == nil || c.Spec.Policy != v1.ContainerRestartPolicyAlways || c.Spec.Kind == podspec.Init {
			continue
		}
		// A server that is known to have outlived this exit depended on something
		// that is lost, such as a file from kubectl exec. It stays up.
		if exit, ended := c.process.Exit(); ended && exit.At < alive && c.known() {
			c.run(healthy, true)
		}
	}
	p.processes.Waive()
	p.dormant = false
	p.reap(now)
}

// history returns the instances to run again, oldest first.
func (p *Pod) history() (past []*Container) {
	shares := slices.ContainsFunc(p.Template.Volumes, func(v podspec.Volume) bool { return v.Projections == nil })
	for _, slot := range p.slots {
		for _, c := range [...]*Container{slot.Previous, slot.Current} {
			if c != nil && (c.Exit == nil || shares && c.StartedAt > NeverStarted) {
				past = append(past, c)
			}
		}
	}
	slices.SortStableFunc(past, func(a, b *Container) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return past
}
