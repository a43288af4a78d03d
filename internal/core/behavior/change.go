package behavior

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// ChangedAnnotation is where the simulator notes when the settings of running containers
// changed, so that the next process counts their times from the same moments.
const ChangedAnnotation = Prefix + "changed"

// Clock names settings whose times count from one moment: the container's start, or their last change.
type Clock string

// EndClock is that of run-time, exit-code and oom-kill.
const EndClock Clock = "end"

// ProbeClock returns that of a probe's timeline.
func ProbeClock(kind ProbeKind) Clock { return Clock(vocabulary[probeSettings[kind]].name) }

// Change is one entry of ChangedAnnotation: "CONTAINER INSTANCE CLOCK TIME".
type Change struct {
	Container, Instance string
	Clock               Clock
	At                  time.Time
}

// ParseChanges reads ChangedAnnotation. It passes over entries that it does not understand.
func ParseChanges(text string) (changes []Change) {
	for entry := range strings.SplitSeq(text, ",") {
		words := strings.Fields(entry)
		if len(words) != 4 {
			continue
		}
		at, err := time.Parse(time.RFC3339, words[3])
		if err == nil {
			changes = append(changes, Change{Container: words[0], Instance: words[1], Clock: Clock(words[2]), At: at})
		}
	}
	return changes
}

// FormatChanges is the inverse of ParseChanges.
func FormatChanges(changes []Change) string {
	entries := make([]string, len(changes))
	for i, c := range changes {
		entries[i] = fmt.Sprintf("%s %s %s %s", c.Container, c.Instance, c.Clock, c.At.UTC().Format(time.RFC3339Nano))
	}
	slices.Sort(entries)
	return strings.Join(entries, ", ")
}

func (c *Container) text(s setting) string {
	if c == nil || c.settings[s] == nil {
		return ""
	}
	return c.settings[s].text
}

// SameProbe reports whether both give a probe the same timeline, or none.
func (c *Container) SameProbe(other *Container, kind ProbeKind) bool {
	return c.text(probeSettings[kind]) == other.text(probeSettings[kind])
}

// ProbeIsTimed reports whether a probe's results depend on when its timeline began.
func (c *Container) ProbeIsTimed(kind ProbeKind) bool {
	if c.text(probeSettings[kind]) == "" {
		return false
	}
	return slices.ContainsFunc(c.settings[probeSettings[kind]].value.alternatives, func(a alternative) bool {
		return a.timeline.steps[0].length.low != forever
	})
}

// SetsExit reports whether the plan decides how the container ends.
func (p Plan) SetsExit() bool { return p.ExitCode.Set || p.OOMKill }
