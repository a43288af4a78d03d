package fakeruntime

import (
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// disturbance is what has been done to a pod's containers from outside. Few
// pods have one, so their runtime holds it, and a Pod has no field for it.
type disturbance struct {
	faults []Fault
	// changed has the clocks that no longer count from the start of their instance.
	changed map[clock]change
	// version counts the changes to both.
	version uint32
	news    Retuning
}

// Fault is one of a pod's faults, with its end on the simulator's clock.
type Fault struct {
	fault.PodFault
	EndsAt simtime.Time
	// Misaimed is true if it was meant for the container's present instance, and names another. It then strikes none.
	Misaimed bool
}

// disturbance returns nil if the pod has none.
func (p *Pod) disturbance() *disturbance { return p.runtime.disturbed[p] }

// disturb returns the pod's disturbance for writing.
func (p *Pod) disturb() *disturbance {
	r := p.runtime
	if r.disturbed == nil {
		r.disturbed = map[*Pod]*disturbance{}
	}
	if r.disturbed[p] == nil {
		r.disturbed[p] = &disturbance{changed: map[clock]change{}}
	}
	r.disturbed[p].version++
	return r.disturbed[p]
}

// Faults returns what SetFaults was last given.
func (p *Pod) Faults() []Fault {
	d := p.disturbance()
	if d == nil {
		return nil
	}
	return d.faults
}

// SetFaults replaces the pod's faults, and reports whether they differ. They need no kubelet, and take effect at the next Advance.
func (p *Pod) SetFaults(faults []Fault) bool {
	same := slices.EqualFunc(faults, p.Faults(), func(a, b Fault) bool { return a.String() == b.String() && a.Misaimed == b.Misaimed })
	if !same {
		p.disturb().faults = faults
	}
	return !same
}

// Instance returns the name that annotations have for this instance.
func (c *Container) Instance() string { return fault.Instance(c.pod.Spec.UID, c.Attempt) }

// RunningInstance returns the instance of the container with that name, or "" if none runs.
func (p *Pod) RunningInstance(name string) string {
	for _, slot := range p.slots {
		c := slot.Current
		if c != nil && c.Exit == nil && c.Spec.Name == name {
			return c.Instance()
		}
	}
	return ""
}

// fault returns the first fault of those kinds that is for this instance, or nil. Its time may have run out.
func (c *Container) fault(kinds ...fault.Kind) *Fault {
	faults := c.pod.Faults()
	for i := range faults {
		f := &faults[i]
		if !f.Misaimed && slices.Contains(kinds, f.Kind) && f.Container == c.Spec.Name && (f.Kind == fault.Unready || f.Instance == c.Instance()) {
			return f
		}
	}
	return nil
}

// faultyUntil returns when a fault that lasts is over, which is 0 if the instance has none.
func (c *Container) faultyUntil(kind fault.Kind) simtime.Time {
	f := c.fault(kind)
	if f == nil {
		return 0
	}
	return f.EndsAt
}

// Hung reports whether the instance runs, and answers nothing.
func (c *Container) Hung(now simtime.Time) bool {
	return c.Exit == nil && now < c.faultyUntil(fault.Hang)
}

// crash ends the instance if a fault says so, and reports whether one does.
func (c *Container) crash(now simtime.Time) bool {
	f := c.fault(fault.Crash, fault.OOM)
	switch {
	case f == nil:
		return false
	case f.Kind == fault.OOM:
		c.end(now, oomKilled)
	default:
		c.end(now, Termination{Code: f.ExitCode})
	}
	return true
}

// signalDue returns when the instance gets a SIGTERM that a hang has kept from it.
func (c *Container) signalDue() simtime.Time {
	if !c.scripted.signalHeld {
		return simtime.Never
	}
	return c.faultyUntil(fault.Hang)
}
