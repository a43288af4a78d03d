package fakeruntime

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// The simulator keeps nothing on disk. When it restarts, it rebuilds each pod's
// sandbox and containers from the pod's status, and then Revive gives those
// that were running their processes back.

// RestoreSandbox rebuilds the sandbox, and reserves its address.
func (p *Pod) RestoreSandbox(state SandboxState, ip netip.Addr) {
	p.Sandbox = state
	p.IP = ip
	p.sandboxes = 1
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
	// Ready and Started are what the status shows of its probes.
	Ready, Started bool
}

// RestoreContainer rebuilds an instance, as the newest of its container.
func (p *Pod) RestoreContainer(past Past) *Container {
	c := p.newContainer(past.Spec, past.Attempt, past.StartedAt)
	c.ID = cmp.Or(past.ID, c.ID)
	c.Exit, c.exitSeen = past.Exit, past.Exit != nil
	if past.Stale {
		c.sandbox--
	}
	slot := p.slot(past.Spec.Index)
	slot.Previous = slot.Current
	slot.Current = c
	slot.created = past.Attempt + 1
	p.runtime.Images.Add(&past.Spec.Source)
	if c.leavesDoubt() {
		c.doubt = &doubt{ready: past.Ready, started: past.Started}
		c.doubt.Replayed = true
	}
	p.restored = true
	// Between two containers the volumes stay mounted, with the files that the first has left.
	hasVolumes := slices.ContainsFunc(p.Template.Volumes, func(v podspec.Volume) bool { return !v.IsToken() })
	if past.Exit == nil || p.Sandbox == SandboxReady && hasVolumes {
		p.dormant = true
	}
	return c
}

// RestoreCount is for a container that has no instance, but has had some: the next one goes on counting.
func (p *Pod) RestoreCount(index int, restarts int32) {
	if restarts > 0 {
		p.slot(index).created = restarts
	}
}

// Dormant reports whether the pod's processes have yet to be revived.
func (p *Pod) Dormant() bool { return p.dormant }
