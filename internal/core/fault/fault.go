// Package fault is the language of the annotations, on Nodes and on pods, that ask for faults.
package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// Annotation holds the faults that are asked for. Users write it.
	Annotation = "kubeletsim.dev/fault"
	// SeenAnnotation holds the value of Annotation that the simulator last put
	// in force. It tells a caller that its request was heard, and a restarted
	// simulator which reboot has been done.
	SeenAnnotation = "kubeletsim.dev/fault-seen"
)

// Kind is a way for a node or a pod to fail.
type Kind string

// The kinds of fault of a node. Reboot happens once; the others last.
const (
	Stop           Kind = "stop"
	Reboot         Kind = "reboot"
	Partition      Kind = "partition"
	NotReady       Kind = "not-ready"
	MemoryPressure Kind = "memory-pressure"
	DiskPressure   Kind = "disk-pressure"
	PIDPressure    Kind = "pid-pressure"
	Shutdown       Kind = "shutdown"
	DeviceFailure  Kind = "device-failure"
)

// Kinds lists those of a node.
func Kinds() []Kind {
	return []Kind{Stop, Reboot, Partition, NotReady, MemoryPressure, DiskPressure, PIDPressure, Shutdown, DeviceFailure}
}

// Fault is one entry of the annotation: "KIND [devices=N] [of=NAME] [until=TIME] [id=TEXT]".
type Fault struct {
	Kind Kind
	// Until is when it ends by itself, if it does. A rebooted node stays down until then.
	Until time.Time
	// ID tells one reboot from the next.
	ID string
	// Devices is for a DeviceFailure.
	Devices Devices
}

// Imported is the ID of a pressure that a twin's Node had in its dump. It shows, and evicts nothing.
const Imported = "imported"

// Set is the whole annotation: faults of different kinds, separated by commas.
type Set []Fault

// Parse reads an annotation.
func Parse(text string) (Set, error) {
	var set Set
	for entry := range strings.SplitSeq(text, ",") {
		words := strings.Fields(entry)
		if len(words) == 0 {
			continue
		}
		f := Fault{Kind: Kind(words[0])}
		if !slices.Contains(Kinds(), f.Kind) {
			return nil, fmt.Errorf("%.60q is no fault; use one of %v, or remove the annotation to heal the node", words[0], Kinds())
		}
		for _, word := range words[1:] {
			var err error
			switch key, value, _ := strings.Cut(word, "="); {
			case key == "id":
				f.ID = value
			case key == "devices" && f.Kind == DeviceFailure:
				f.Devices.Count, err = strconv.Atoi(value)
				if err != nil || f.Devices.Count < 1 {
					return nil, fmt.Errorf("%.60q is no count; write it like devices=2", word)
				}
			case key == "of" && f.Kind == DeviceFailure:
				f.Devices.Of = value
			case key == "until":
				f.Until, err = parseUntil(value)
				if err != nil {
					return nil, err
				}
			default:
				return nil, fmt.Errorf("%.60q is no option; use until=TIME or id=TEXT, for %s also devices=N or of=NAME, and a comma between two faults", word, DeviceFailure)
			}
		}
		if err := f.Devices.Check(); err != nil {
			return nil, err
		}
		set = set.With(f)
	}
	return set, nil
}

func parseUntil(value string) (time.Time, error) {
	until, err := time.Parse(time.RFC3339, value)
	if err != nil {
		return until, fmt.Errorf("%.60q is no time; write it like until=2030-01-02T15:04:05Z", "until="+value)
	}
	return until, nil
}

func formatUntil(until time.Time) string {
	if until.IsZero() {
		return ""
	}
	return " until=" + until.UTC().Format(time.RFC3339Nano)
}

// String is the inverse of Parse.
func (s Set) String() string {
	entries := make([]string, len(s))
	for i, f := range s {
		entries[i] = string(f.Kind) + f.Devices.options() + formatUntil(f.Until)
		if f.ID != "" {
			entries[i] += " id=" + f.ID
		}
	}
	return strings.Join(entries, ", ")
}

// Find returns the fault of one kind.
func (s Set) Find(kind Kind) (Fault, bool) {
	if i := slices.IndexFunc(s, func(f Fault) bool { return f.Kind == kind }); i >= 0 {
		return s[i], true
	}
	return Fault{}, false
}

// Has reports whether s holds a fault of that kind.
func (s Set) Has(kind Kind) bool {
	_, ok := s.Find(kind)
	return ok
}

// With returns s with f in place of any other fault of its kind.
func (s Set) With(f Fault) Set {
	s = slices.Clone(s)
	if i := slices.IndexFunc(s, func(other Fault) bool { return other.Kind == f.Kind }); i >= 0 {
		s[i] = f
		return s
	}
	return append(s, f)
}

// Without returns s less the faults of those kinds.
func (s Set) Without(kinds ...Kind) Set {
	return slices.DeleteFunc(slices.Clone(s), func(f Fault) bool { return slices.Contains(kinds, f.Kind) })
}

// InForce returns the faults that still last at a time.
func (s Set) InForce(now time.Time) Set {
	return slices.DeleteFunc(slices.Clone(s), func(f Fault) bool {
		if f.Until.IsZero() {
			return f.Kind == Reboot
		}
		return !now.Before(f.Until)
	})
}
