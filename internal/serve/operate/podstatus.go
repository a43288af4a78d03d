package operate

import (
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// PodFaultStatus is one fault of one pod.
type PodFaultStatus struct {
	Namespace string `json:"namespace"`
	Pod       string `json:"pod"`
	Container string `json:"container,omitempty"`
	FaultStatus
}

// podFaultsOf leaves out the faults that are over. A crash is over once the pod's status shows it.
func podFaultsOf(pod *v1.Pod, group string, now time.Time) (list []PodFaultStatus) {
	state := fault.ReadPod(pod)
	if state == nil || podspec.Terminal(pod.Status.Phase) {
		return nil
	}
	add := func(f fault.PodFault, state FaultState, problem string) {
		status := FaultStatus{Node: pod.Spec.NodeName, Group: group, Kind: f.Kind, State: state, Until: f.Until.UTC(), Problem: problem}
		list = append(list, PodFaultStatus{Namespace: pod.Namespace, Pod: pod.Name, Container: f.Container, FaultStatus: status})
	}
	containers := fault.ContainersOf(pod)
	seen, _ := fault.ParsePod(state.Seen, containers)
	for _, f := range seen.Live(now, containers) {
		_, wanted := state.Faults.Find(f)
		switch {
		case f.Unbound():
		case wanted:
			add(f, InForce, "")
		default:
			add(f, Ending, "")
		}
	}
	for _, f := range state.Faults.Live(now, containers) {
		had, _ := seen.Find(f)
		if f.Unbound() || f.String() != had.String() {
			add(f, Requested, "")
		}
	}
	if state.Problem != nil {
		add(fault.PodFault{}, Invalid, state.Problem.Error())
	}
	return list
}
