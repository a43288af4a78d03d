package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
)

var shortConditions = map[v1.PodConditionType]string{
	v1.PodReadyToStartContainers: "Sandbox",
	v1.ContainersReady:           "Containers",
}

// Summary returns a status in one line, less what differs from one cluster to the next:
//
//	Running +Containers +Initialized +Sandbox +Ready podIP app[running started ready restarts=1 last=terminated:Error:1]
func Summary(status *v1.PodStatus) string {
	words := []string{withReason(string(status.Phase), status.Reason)}
	byType := func(a, b v1.PodCondition) int { return cmp.Compare(a.Type, b.Type) }
	for _, c := range slices.SortedStableFunc(slices.Values(status.Conditions), byType) {
		sign := "-"
		if c.Status == v1.ConditionTrue {
			if c.Type == v1.PodScheduled {
				continue
			}
			sign = "+"
		}
		words = append(words, sign+withReason(cmp.Or(shortConditions[c.Type], string(c.Type)), c.Reason))
	}
	switch status.PodIP {
	case "":
	case status.HostIP:
		words = append(words, "hostIP")
	default:
		words = append(words, "podIP")
	}
	for _, c := range AllContainers(status) {
		words = append(words, containerSummary(c))
	}
	return strings.Join(words, " ")
}

// AllContainers returns the statuses of the init, regular and ephemeral containers.
func AllContainers(status *v1.PodStatus) []v1.ContainerStatus {
	return slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses)
}

func containerSummary(c v1.ContainerStatus) string {
	words := []string{stateSummary(c.State)}
	if c.Started != nil && *c.Started {
		words = append(words, "started")
	}
	if c.Ready {
		words = append(words, "ready")
	}
	if c.RestartCount != 0 {
		words = append(words, fmt.Sprintf("restarts=%d", c.RestartCount))
	}
	if last := stateSummary(c.LastTerminationState); last != "" {
		words = append(words, "last="+last)
	}
	words = append(words, devicesSummary(c.AllocatedResourcesStatus)...)
	return c.Name + "[" + strings.Join(words, " ") + "]"
}

func stateSummary(state v1.ContainerState) string {
	switch {
	case state.Waiting != nil:
		return withReason("waiting", state.Waiting.Reason)
	case state.Running != nil:
		return "running"
	case state.Terminated != nil:
		return fmt.Sprintf("%s:%d", withReason("terminated", state.Terminated.Reason), state.Terminated.ExitCode)
	}
	return ""
}

func withReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + ":" + reason
}
