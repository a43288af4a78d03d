package scenario

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"
)

// Seconds is a length of time as scenarios, runs and digests write it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(math.Round(float64(s) * 1e9)) }

// rounded keeps hundredths, which is finer than a watch can measure.
func (s Seconds) rounded() Seconds { return Seconds(math.Round(float64(s)*100) / 100) }

// NodeAction is something done to the node itself.
type NodeAction string

// The actions on a node.
const (
	// Stop kills the kubelet, and leaves the containers running.
	Stop NodeAction = "stop"
	// Start starts a stopped kubelet.
	Start NodeAction = "start"
	// Reboot kills the kubelet and the containers, and starts the kubelet again.
	Reboot NodeAction = "reboot"
	// DeviceFailure makes the first device of the plugin, and the first of the driver, unhealthy.
	DeviceFailure NodeAction = "device-failure"
	// Heal makes them healthy again.
	Heal NodeAction = "heal"
)

// Step either waits (Until, Sleep) or acts (Delete, Evict, Patch, Create, Node). Exactly one of those is set.
type Step struct {
	// Until waits for a condition, for at most [Step.Timeout]. If it does not come, the run is stuck and ends.
	Until  Condition `json:"until,omitempty"`
	Within Seconds   `json:"within,omitempty"`
	Sleep  Seconds   `json:"sleep,omitempty"`

	Delete *metav1.DeleteOptions `json:"delete,omitempty"`
	Evict  *struct{}             `json:"evict,omitempty"`
	// Patch is a strategic merge patch of the pod, or of the subresource that To names.
	Patch  json.RawMessage `json:"patch,omitempty"`
	To     string          `json:"to,omitempty"`
	Create *Object         `json:"create,omitempty"`
	Node   NodeAction      `json:"node,omitempty"`
}

// Timeout is how long Until may take: Within, or else a minute.
func (s Step) Timeout() time.Duration { return cmp.Or(s.Within.Duration(), time.Minute) }

// Verb returns the key that says what the step does, such as "until" or "patch".
func (s Step) Verb() string { return strings.Join(s.verbs(), " and ") }

func (s Step) verbs() []string {
	var verbs []string
	for verb, set := range map[string]bool{
		"until": s.Until != "", "sleep": s.Sleep != 0, "delete": s.Delete != nil, "evict": s.Evict != nil,
		"patch": s.Patch != nil, "create": s.Create != nil, "node": s.Node != "",
	} {
		if set {
			verbs = append(verbs, verb)
		}
	}
	slices.Sort(verbs)
	return verbs
}

func (s Step) validate() error {
	switch {
	case len(s.verbs()) != 1:
		return fmt.Errorf("want exactly one of until, sleep, delete, evict, patch, create and node, got %q", s.Verb())
	case s.Sleep < 0 || s.Within < 0:
		return errors.New("seconds cannot be negative")
	case s.Within != 0 && s.Until == "":
		return errors.New("within goes only with until")
	case s.To != "" && s.Patch == nil:
		return errors.New("to goes only with patch")
	case s.Node != "" && !slices.Contains([]NodeAction{Stop, Start, Reboot, DeviceFailure, Heal}, s.Node):
		return fmt.Errorf("unknown node action %q: want stop, start, reboot, device-failure or heal", s.Node)
	case s.Until != "" && !knownConditions.MatchString(string(s.Until)):
		return fmt.Errorf("unknown condition %q: want ready, unready, gone, phase=P, restarts=N, waiting=R or running=C", s.Until)
	}
	return nil
}

// Condition is what a step waits for: ready, unready, gone, phase=PHASE, restarts=N (of any container),
// waiting=REASON (of any container) or running=CONTAINER.
type Condition string

var knownConditions = regexp.MustCompile(`^(ready|unready|gone|(phase|waiting|running)=.+|restarts=\d{1,9})$`)

// Holds evaluates the condition on the pod as it was last seen, which is nil before the first sight of it.
func (c Condition) Holds(pod *v1.Pod, gone bool) bool {
	status := &v1.PodStatus{}
	if pod != nil {
		status = &pod.Status
	}
	anyContainer := func(match func(v1.ContainerStatus) bool) bool {
		return slices.ContainsFunc(status.InitContainerStatuses, match) || slices.ContainsFunc(status.ContainerStatuses, match)
	}
	switch kind, value, _ := strings.Cut(string(c), "="); kind {
	case "ready":
		return isReady(status)
	case "unready":
		return !isReady(status)
	case "gone":
		return gone
	case "phase":
		return string(status.Phase) == value
	case "restarts":
		n, err := strconv.Atoi(value)
		return err == nil && anyContainer(func(s v1.ContainerStatus) bool { return int(s.RestartCount) >= n })
	case "waiting":
		return anyContainer(func(s v1.ContainerStatus) bool { return s.State.Waiting != nil && s.State.Waiting.Reason == value })
	case "running":
		return anyContainer(func(s v1.ContainerStatus) bool { return s.Name == value && s.State.Running != nil })
	}
	return false
}

func isReady(status *v1.PodStatus) bool { return podutils.IsPodReady(&v1.Pod{Status: *status}) }
