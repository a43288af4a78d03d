package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// The kinds of fault of a pod's container. Pods have the same two annotations as Nodes.
const (
	// Crash ends one instance with an exit code, and OOM as the kernel does when memory runs out.
	Crash Kind = "crash"
	OOM   Kind = "oom"
	// Unready fails the readiness probe of every instance.
	Unready Kind = "unready"
	// Hang lets the probes of one instance time out, and keeps SIGTERM from it.
	Hang Kind = "hang"
)

// PodKinds lists those.
func PodKinds() []Kind { return []Kind{Crash, OOM, Unready, Hang} }

// AllKinds lists those of a node, and then those of a pod.
func AllKinds() []Kind { return slices.Concat(Kinds(), PodKinds()) }

// OfPods reports whether the kind is among PodKinds.
func (k Kind) OfPods() bool { return slices.Contains(PodKinds(), k) }

// Ends reports whether the kind ends a container, and so does not last.
func (k Kind) Ends() bool { return k == Crash || k == OOM }

// DefaultExitCode is that of a Crash that is given none.
const DefaultExitCode = 1

// Instance names one run of a container. A fault that names it can be put in force any number of
// times, by any process, and still strikes once. A later pod of the same name has other instances.
func Instance(pod types.UID, restarts int32) string { return fmt.Sprintf("%.8s-%d", pod, restarts) }

// Later reports whether an instance comes after another of the same pod.
func Later(instance, other string) bool {
	pod, restarts := splitInstance(instance)
	otherPod, otherRestarts := splitInstance(other)
	return pod == otherPod && restarts > otherRestarts
}

func splitInstance(instance string) (pod string, restarts int) {
	pod = strings.TrimRight(instance, "0123456789")
	restarts, _ = strconv.Atoi(instance[len(pod):]) // What has no number comes after nothing.
	return pod, restarts
}

// PodFault is one entry of a pod's annotation: "KIND [container=NAME] [instance=ID] [exit-code=N] [until=TIME]".
type PodFault struct {
	Kind      Kind
	Container string
	// Instance is empty for Unready, and for a fault that waits for its container to run.
	Instance string
	// ExitCode is for a Crash.
	ExitCode int32
	// Until is when one that lasts ends by itself, if it does.
	Until time.Time
}

// Unbound reports whether the fault is for one instance, and does not yet say which.
func (f PodFault) Unbound() bool { return f.Kind != Unready && f.Instance == "" }

func parsePodFault(words []string) (PodFault, error) {
	f := PodFault{Kind: Kind(words[0])}
	if !f.Kind.OfPods() {
		return f, fmt.Errorf("%s is no fault of a pod; use one of %v, or remove the annotation to heal the pod", usertext.Quote(words[0]), PodKinds())
	}
	if f.Kind == Crash {
		f.ExitCode = DefaultExitCode
	}
	for _, word := range words[1:] {
		var err error
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "container":
			f.Container = value
		case key == "instance" && f.Kind != Unready:
			f.Instance = value
		case key == "until" && !f.Kind.Ends():
			f.Until, err = parseUntil(value)
		case key == "exit-code" && f.Kind == Crash:
			f.ExitCode, err = parseExitCode(value)
		default:
			err = fmt.Errorf("%s is no option of %s; use container=NAME, exit-code=N for crash, until=TIME for unready and hang, and a comma between two faults",
				usertext.Quote(word), f.Kind)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

func parseExitCode(text string) (int32, error) {
	code, err := strconv.ParseUint(text, 10, 8)
	if err != nil {
		return 0, fmt.Errorf("%s is no exit code; write a number from 0 to 255", usertext.Quote(text))
	}
	return int32(code), nil
}

// String returns the fault's entry.
func (f PodFault) String() string {
	text := string(f.Kind)
	if f.Container != "" {
		text += " container=" + f.Container
	}
	if f.Instance != "" {
		text += " instance=" + f.Instance
	}
	if f.Kind == Crash {
		text += fmt.Sprintf(" exit-code=%d", f.ExitCode)
	}
	return text + formatUntil(f.Until)
}

// PodSet is a pod's whole annotation. Each of its faults names its container.
type PodSet []PodFault

// ParsePod reads the annotation of a pod that has those containers.
func ParsePod(text string, containers Containers) (PodSet, error) {
	var set PodSet
	for entry := range strings.SplitSeq(text, ",") {
		words := strings.Fields(entry)
		if len(words) == 0 {
			continue
		}
		f, err := parsePodFault(words)
		if err != nil {
			return nil, err
		}
		target, err := containers.target(f)
		if err != nil {
			return nil, err
		}
		f.Container = target.Name
		set = set.With(f)
	}
	return set, nil
}

// String is the inverse of ParsePod.
func (s PodSet) String() string {
	entries := make([]string, len(s))
	for i, f := range s {
		entries[i] = f.String()
	}
	return strings.Join(entries, ", ")
}

// Find returns the fault of f's kind and container.
func (s PodSet) Find(f PodFault) (PodFault, bool) {
	i := slices.IndexFunc(s, f.sharesPlace)
	if i < 0 {
		return PodFault{}, false
	}
	return s[i], true
}

func (f PodFault) sharesPlace(other PodFault) bool {
	return other.Kind == f.Kind && other.Container == f.Container
}

// With returns s with f in place of any other fault of its kind and container.
func (s PodSet) With(f PodFault) PodSet {
	s = slices.Clone(s)
	i := slices.IndexFunc(s, f.sharesPlace)
	if i < 0 {
		return append(s, f)
	}
	s[i] = f
	return s
}

// Live returns s less the faults whose time has run out, and those whose instance is over.
func (s PodSet) Live(now time.Time, containers Containers) PodSet {
	return slices.DeleteFunc(slices.Clone(s), func(f PodFault) bool {
		return !f.Until.IsZero() && !now.Before(f.Until) || f.Instance != "" && !containers.await(f)
	})
}
