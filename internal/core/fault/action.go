package fault

import (
	"slices"
	"time"
)

// Action is a request to change a node's faults: a Kind, Start or Heal.
type Action string

const (
	// Start ends what keeps the kubelet from running.
	Start Action = "start"
	// Heal ends every fault.
	Heal Action = "heal"
)

// Request is an Action with its details.
type Request struct {
	Action Action
	// For, if set, is how long the fault lasts.
	For time.Duration
	// ID must differ from one reboot to the next.
	ID string
	// Devices is for a DeviceFailure.
	Devices Devices
}

// Apply returns what a request makes of a node's faults. Those that have run out are dropped.
func (r Request) Apply(s Set, now time.Time) Set {
	inForce := s.InForce(now)
	// The last reboot stays, because the simulator may not have heard of it yet.
	lasting := slices.DeleteFunc(slices.Clone(s), func(f Fault) bool { return f.Kind != Reboot && !inForce.Has(f.Kind) })
	f := Fault{Kind: Kind(r.Action), Devices: r.Devices}
	if r.For > 0 {
		f.Until = now.Add(r.For).Truncate(time.Millisecond)
	}
	switch r.Action {
	case Heal:
		return nil
	case Start:
		if inForce.Has(Reboot) {
			lasting = lasting.Without(Reboot)
		}
		return lasting.Without(Stop, Shutdown)
	case Action(Reboot):
		f.ID = r.ID
		return lasting.Without(Stop, Shutdown).With(f)
	default:
		return lasting.With(f)
	}
}

// Affects reports whether a request would begin or end a fault of s. To give one a new end is neither.
func (r Request) Affects(s Set, now time.Time) bool {
	switch s = s.InForce(now); r.Action {
	case Heal:
		return len(s) > 0
	case Start:
		return s.Has(Stop) || s.Has(Shutdown) || s.Has(Reboot)
	default:
		return !s.Has(Kind(r.Action))
	}
}
