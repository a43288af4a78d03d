package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/inmemory/simcluster"
)

// maxLines cuts the story of a pod that never settles.
const maxLines = 40

// timeline is what the API server sees of one pod: each change in its status, and each new warning.
type timeline struct {
	cluster *simcluster.Cluster
	origin  simtime.Time
	lines   []string
	// shown is the last thing said of the pod, under "", and of each container.
	shown map[string]string
}

func follow(c *simcluster.Cluster) *timeline {
	t := &timeline{cluster: c, origin: c.Now(), shown: map[string]string{}}
	c.Pod = func(_, pod *v1.Pod) {
		if pod == nil {
			t.add("pod is gone")
			return
		}
		var news []string
		say := func(about, state string) {
			if t.shown[about] != state {
				t.shown[about], news = state, append(news, state)
			}
		}
		for _, s := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			say(s.Name, containerState(s))
		}
		if say("", podState(&pod.Status)); news != nil {
			t.add(strings.Join(news, "; "))
		}
	}
	c.Event = func(e *v1.Event) {
		if e.Type == v1.EventTypeWarning && e.Count == 1 {
			t.add(fmt.Sprintf("Warning %s: %s", e.Reason, e.Message))
		}
	}
	return t
}

func (t *timeline) add(text string) {
	t.lines = append(t.lines, fmt.Sprintf("  %8.1fs  %s\n", t.cluster.Now().Sub(t.origin).Seconds(), printable(text)))
}

func podState(s *v1.PodStatus) string {
	state := "pod is " + string(s.Phase)
	if s.Reason != "" {
		state += " (" + s.Reason + ")"
	}
	if slices.ContainsFunc(s.Conditions, func(c v1.PodCondition) bool { return c.Type == v1.PodReady && c.Status == v1.ConditionTrue }) {
		state += " and Ready"
	} else if s.Phase == v1.PodRunning {
		state += ", not Ready"
	}
	return state
}

func containerState(s v1.ContainerStatus) string {
	switch state := s.State; {
	case state.Waiting != nil:
		return fmt.Sprintf("%s waits (%s)", s.Name, state.Waiting.Reason)
	case state.Terminated != nil:
		return fmt.Sprintf("%s exited %d (%s)%s", s.Name, state.Terminated.ExitCode, state.Terminated.Reason, restarts(s))
	case s.Ready:
		return s.Name + " runs and is ready" + restarts(s)
	default:
		return s.Name + " runs" + restarts(s)
	}
}

func restarts(s v1.ContainerStatus) string {
	if s.RestartCount == 0 {
		return ""
	}
	return fmt.Sprintf(" after restart %d", s.RestartCount)
}

// tell follows the pod for a time and, unless it has ended by then, through its deletion.
func (t *timeline) tell(out *strings.Builder, pod *v1.Pod, limit time.Duration) {
	c := t.cluster
	current := func() *v1.Pod { return c.Find(pod.Namespace, pod.Name) }
	cut := c.RunUntil(limit, func() bool { return len(t.lines) >= maxLines })
	out.WriteString("  Timeline:\n" + strings.Join(t.lines, ""))
	switch {
	case podspec.Terminal(current().Status.Phase):
		return
	case cut:
		out.WriteString("             and so on\n")
	default:
		fmt.Fprintf(out, "             and no other change in the first %v\n", limit)
	}

	t.origin, t.lines = c.Now(), nil
	c.DeletePod(current(), nil)
	c.RunUntil(limit, func() bool { return current() == nil || len(t.lines) >= maxLines })
	out.WriteString("  If it is deleted then:\n" + strings.Join(t.lines, ""))
	if current() != nil {
		out.WriteString("             and it is still terminating\n")
	}
}
