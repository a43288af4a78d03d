package behavior

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// ProbeKind names one of a container's three probes.
type ProbeKind uint8

// The kinds of probe.
const (
	Startup ProbeKind = iota
	Liveness
	Readiness
)

var probeSettings = [...]setting{Startup: startupProbe, Liveness: livenessProbe, Readiness: readinessProbe}

// timeline is a probe's results since the container started, or since it was given them.
type timeline struct {
	steps  []step
	repeat bool
}

type step struct {
	failure chance // of each probe
	length  span
}

// Probe returns the result of a probe made when the container is of the given
// age. The key is the one given to Draw.
//
// If set is false the setting has nothing to say, and the probe is to be judged
// as if there were none. Either answer holds while the age is below until, which
// is simtime.Forever if it holds for good, and age itself if each probe is drawn anew.
func (c *Container) Probe(kind ProbeKind, key draw.Key, age time.Duration) (pass bool, until time.Duration, set bool) {
	chosen, key := c.choose(probeSettings[kind], key)
	if chosen == nil {
		return false, simtime.Forever, false
	}
	s, until := chosen.timeline.at(key, max(age, 0))
	switch {
	case s == nil:
		return false, until, false
	case s.failure == 0 || s.failure == certain:
		return s.failure == 0, until, true
	}
	return drawChance(key.Of("flaky").N(uint64(age))) >= s.failure, age, true
}

// at returns the step in force at an age, and its end; nil after the last step.
// Every round of a repeating timeline has the same lengths, which is what makes
// the cost independent of the age.
func (t *timeline) at(key draw.Key, age time.Duration) (*step, time.Duration) {
	var end time.Duration
	if t.repeat {
		var round time.Duration
		for i := range t.steps {
			round = t.after(round, i, key)
		}
		end = age - age%round
	}
	for i := range t.steps {
		if end = t.after(end, i, key); age < end || end == simtime.Forever {
			return &t.steps[i], end
		}
	}
	return nil, simtime.Forever
}

// after returns when step i ends if it begins at start.
func (t *timeline) after(start time.Duration, i int, key draw.Key) time.Duration {
	length := time.Duration(t.steps[i].length.draw(key.N(uint64(i))))
	return start + min(length, simtime.Forever-start)
}

func parseTimelines(text string) (*value, error) {
	return parseAlternatives(text, func(term string) (alternative, error) {
		t, err := parseTimeline(term)
		return alternative{timeline: t}, err
	})
}

// parseTimeline reads "STEP, STEP, ..." and an optional final "repeat".
func parseTimeline(text string) (timeline, error) {
	var t timeline
	var endless, takesTime bool
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		switch {
		case t.repeat:
			return t, fmt.Errorf("%s comes after repeat; put repeat last", usertext.Quote(part))
		case endless:
			return t, fmt.Errorf("%s is never reached; give the step before it a duration, as in fail 10s", usertext.Quote(part))
		case part == "repeat" && !takesTime:
			return t, errors.New("repeat needs steps before it that always take time, as in pass 1m, fail 10s, repeat")
		case part == "repeat":
			t.repeat = true
			continue
		}
		s, err := parseStep(part)
		if err != nil {
			return t, err
		}
		t.steps = append(t.steps, s)
		endless, takesTime = s.length.low == forever, takesTime || s.length.low > 0
	}
	return t, nil
}

// parseStep reads "pass", "fail" or "flaky P%", and then an optional duration.
func parseStep(text string) (s step, err error) {
	word, rest, _ := strings.Cut(strings.Join(strings.Fields(text), " "), " ")
	switch word {
	case "pass":
	case "fail":
		s.failure = certain
	case "flaky":
		end := strings.Index(rest, "%") + 1
		if end == 0 {
			return s, errors.New("flaky needs the share of probes that fail, as in flaky 20%")
		}
		if s.failure, err = parseChance(rest[:end]); err != nil {
			return s, err
		}
		rest = rest[end:]
	default:
		return s, fmt.Errorf("%s is not a probe result; %s", usertext.Quote(word), usertext.Suggest(word, []string{"pass", "fail", "flaky"}))
	}
	switch {
	case rest == "":
		s.length = span{forever, forever}
	case strings.Contains(rest, "%"):
		err = fmt.Errorf("%s is ambiguous; write flaky 20%% for a share of the probes, or fail@20%% for a share of the containers", usertext.Quote(text))
	default:
		s.length, err = parseSpan(rest, parseLifetime)
	}
	return s, err
}
