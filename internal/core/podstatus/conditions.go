package podstatus

import (
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// The indices of Summary.Conditions, in the order in which a kubelet lists them.
const (
	SandboxReady = iota
	Initialized
	Ready
	ContainersReady
	Scheduled
	AllRestarting
	conditionTypes
)

var conditionNames = [conditionTypes]v1.PodConditionType{
	v1.PodReadyToStartContainers, v1.PodInitialized, v1.PodReady, v1.ContainersReady, v1.PodScheduled, v1.AllContainersRestarting,
}

// OwnedConditions lists the conditions that only a kubelet writes.
var OwnedConditions = append(conditionNames[:], v1.PodResizePending, v1.PodResizeInProgress)

// State is a condition's status.
type State uint8

// The states of a condition.
const (
	Absent State = iota
	False
	True
)

// Condition is one of the kubelet's conditions.
type Condition struct {
	Why   *Reason
	Since simtime.Time
	State State
}

func (c Condition) sameAs(other Condition) bool {
	return c.State == other.State && sameReason(c.Why, other.Why)
}

var (
	podCompleted   = &Reason{Reason: "PodCompleted"}
	podFailed      = &Reason{Reason: "PodFailed"}
	noSandbox      = &Reason{"PodSandboxNotReady", "no pod sandbox exists"}
	stoppedSandbox = &Reason{"PodSandboxNotReady", "pod sandbox is not ready"}
	restartingAll  = &Reason{"RestartAllContainersStarted", "container exited with restart policy rule"}
)

// SandboxCondition returns PodReadyToStartContainers.
// It mirrors GeneratePodReadyToStartContainersCondition in pkg/kubelet/status/generate.go.
func SandboxCondition(state fakeruntime.SandboxState) Condition {
	switch state {
	case fakeruntime.SandboxReady:
		return Condition{State: True}
	case fakeruntime.NoSandbox:
		return Condition{State: False, Why: noSandbox}
	default:
		return Condition{State: False, Why: stoppedSandbox}
	}
}

func (s *Status) terminalReason() *Reason {
	switch s.Phase {
	case v1.PodSucceeded:
		return podCompleted
	case v1.PodFailed:
		return podFailed
	default:
		return nil
	}
}

// names lists the containers for which pick is true, as the kubelet prints such a list.
func (s *Status) names(pick func(podspec.Kind, *Container) bool) string {
	var names []string
	for i := range s.Containers {
		if spec := &s.Template.Containers[i]; pick(spec.Kind, &s.Containers[i]) {
			names = append(names, spec.Name)
		}
	}
	if names == nil {
		return ""
	}
	return "[" + strings.Join(names, " ") + "]"
}

func (s *Status) regular() []Container {
	return s.Containers[s.Template.Inits : s.Template.Inits+s.Template.Regulars]
}

// InitializedCondition returns Initialized, which never goes back to false.
// It mirrors GeneratePodInitializedCondition in pkg/kubelet/status/generate.go.
func (s *Status) InitializedCondition(old Condition) Condition {
	if s.Phase == v1.PodSucceeded {
		return Condition{State: True, Why: podCompleted}
	}
	incomplete := s.names(func(kind podspec.Kind, c *Container) bool {
		return kind == podspec.Init && !c.Ready || kind == podspec.Sidecar && !c.Started
	})
	if incomplete == "" || old.State == True || slices.ContainsFunc(s.regular(), func(c Container) bool { return c.Waiting == nil }) {
		return Condition{State: True}
	}
	return Condition{State: False, Why: &Reason{"ContainersNotInitialized", "containers with incomplete status: " + incomplete}}
}

// SetReadiness derives ContainersReady and Ready. gates is podspec.Rare.Gates.
// It mirrors GenerateContainersReadyCondition in pkg/kubelet/status/generate.go.
// It mirrors GeneratePodReadyCondition in pkg/kubelet/status/generate.go.
func (s *Status) SetReadiness(gates []v1.ConditionStatus) {
	containers := Condition{State: False, Why: s.terminalReason()}
	if containers.Why == nil {
		unready := s.names(func(kind podspec.Kind, c *Container) bool {
			return (kind == podspec.Sidecar || kind == podspec.Regular) && !c.Ready
		})
		if unready == "" {
			containers.State = True
		} else {
			containers.Why = &Reason{"ContainersNotReady", "containers with unready status: " + unready}
		}
	}
	s.Conditions[ContainersReady], s.Conditions[Ready] = containers, containers
	if containers.State == False {
		return
	}
	var closed []string
	for i, status := range gates {
		switch gate := s.Template.Spec.ReadinessGates[i].ConditionType; status {
		case v1.ConditionTrue:
		case "":
			closed = append(closed, fmt.Sprintf("corresponding condition of pod readiness gate %q does not exist.", gate))
		default:
			closed = append(closed, fmt.Sprintf(`the status of pod readiness gate %q is not "True", but %v`, gate, status))
		}
	}
	if closed != nil {
		s.Conditions[Ready] = Condition{State: False, Why: &Reason{"ReadinessGatesNotReady", strings.Join(closed, ", ")}}
	}
}

// AllRestartingCondition returns AllContainersRestarting.
// It mirrors GenerateAllContainersRestartingCondition in pkg/kubelet/status/generate.go.
func (s *Status) AllRestartingCondition(removing bool) Condition {
	switch {
	case !s.Template.CanRestartAll:
		return Condition{}
	case removing && s.terminalReason() == nil:
		return Condition{State: True, Why: restartingAll}
	default:
		return Condition{State: False, Why: s.terminalReason()}
	}
}
