package fault

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// PodRequest is a request to change a pod's faults.
type PodRequest struct {
	// Action is one of PodKinds, or Heal.
	Action Action
	// Container may be empty: a fault is then for the default one, and Heal for all.
	Container string
	ExitCode  int32
	// For, if set, is how long the fault lasts.
	For time.Duration
}

// PodChange is what a request does to one pod.
type PodChange struct {
	// Faults is the new annotation.
	Faults PodSet
	// Container is the one that a fault strikes.
	Container string
	// Affects is true if the request begins or ends a fault. To give one a new end is neither.
	Affects bool
}

// Fault returns the fault that the request asks for at a time, before it is bound.
func (r PodRequest) Fault(now time.Time) PodFault {
	f := PodFault{Kind: Kind(r.Action), Container: r.Container, ExitCode: r.ExitCode}
	if r.For > 0 {
		f.Until = now.Add(r.For).Truncate(time.Millisecond)
	}
	return f
}

// Apply returns what the request makes of a pod's faults, or why it is refused. Those that are over are dropped.
func (r PodRequest) Apply(pod *v1.Pod, now time.Time) (PodChange, error) {
	containers := ContainersOf(pod)
	state := ReadPod(pod)
	if state == nil {
		state = &PodState{}
	}
	live := state.Faults.Live(now, containers)
	if r.Action == Heal {
		return r.heal(state, live, containers)
	}
	f, err := containers.Bind(r.Fault(now))
	if err != nil {
		return PodChange{}, err
	}
	// An instance ends only once, and so in the way that was asked for first.
	ended := slices.ContainsFunc(live, func(other PodFault) bool {
		return other.Kind.Ends() && other.Container == f.Container && !other.Unbound()
	})
	if f.Kind.Ends() && ended {
		return PodChange{Faults: live, Container: f.Container}, nil
	}
	old, had := live.Find(f)
	return PodChange{Faults: live.With(f), Container: f.Container, Affects: !had || old.Unbound()}, nil
}

func (r PodRequest) heal(state *PodState, live PodSet, containers Containers) (PodChange, error) {
	_, err := containers.target(PodFault{Container: r.Container})
	if err != nil {
		return PodChange{}, err
	}
	seen, _ := ParsePod(state.Seen, containers)
	kept := slices.DeleteFunc(slices.Clone(live), func(f PodFault) bool {
		// An end that has happened stays on record until the status shows it, or a restart of the simulator would undo it.
		done, _ := seen.Find(f)
		happened := f.Kind.Ends() && f.Instance != "" && done.Instance == f.Instance
		return !happened && (r.Container == "" || r.Container == f.Container)
	})
	return PodChange{Faults: kept, Container: r.Container, Affects: len(kept) < len(live) || state.Problem != nil}, nil
}
