// Package behavior turns pod annotations and config rules into what a container
// does: how long it pulls, starts, runs and stops, how it ends, and what its
// probes say. docs/behaviors.md describes the vocabulary.
//
// The package is pure. Rules, Pod and Container never change once built, and
// are safe for concurrent use.
package behavior

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Prefix starts the key of every annotation that this package reads.
const Prefix = "kubeletsim.dev/"

// setting is one name of the vocabulary.
type setting uint8

const (
	pullLatency setting = iota
	pullError
	startLatency
	runTime
	exitCode
	oomKill
	stopTime
	startupProbe
	livenessProbe
	readinessProbe
	usageCPU
	usageMemory
	assumeObjects
	settingCount
)

var vocabulary = [settingCount]struct {
	name  string
	parse func(string) (*value, error)
	// regularOnly marks the settings that end a container. Said of a whole pod,
	// they would keep it from ever getting past its init containers.
	regularOnly bool
}{
	pullLatency:    {"pull-latency", numbers(parseDuration), false},
	pullError:      {"pull-error", parseFlag, false},
	startLatency:   {"start-latency", numbers(parseDuration), false},
	runTime:        {"run-time", numbers(parseLifetime), true},
	exitCode:       {"exit-code", numbers(parseExitCode), true},
	oomKill:        {"oom-kill", parseFlag, true},
	stopTime:       {"stop-time", numbers(parseLifetime), false},
	startupProbe:   {"startup-probe", parseTimelines, false},
	livenessProbe:  {"liveness-probe", parseTimelines, false},
	readinessProbe: {"readiness-probe", parseTimelines, false},
	usageCPU:       {"usage-cpu", numbers(parseMilliCPU), false},
	usageMemory:    {"usage-memory", numbers(parseBytes), false},
	assumeObjects:  {"assume-objects", parseObjects, false},
}

// Names lists the settings.
func Names() []string {
	names := make([]string, settingCount)
	for s := range settingCount {
		names[s] = vocabulary[s].name
	}
	return names
}

// assignment gives one setting a value.
type assignment struct {
	setting   setting
	container string // empty for the whole pod
	value     *value
	text      string
	from      string
}

// parseAssignment reads the key NAME or NAME.CONTAINER and its value.
func parseAssignment(key, text, from string) (*assignment, error) {
	name, container, named := strings.Cut(key, ".")
	names := Names()
	i := slices.Index(names, name)
	text = strings.TrimSpace(text)
	switch {
	case i < 0:
		return nil, fmt.Errorf("unknown setting %s; %s", usertext.Quote(name), usertext.Suggest(name, names))
	case named && container == "":
		return nil, fmt.Errorf("no container is named after the dot; write %s or %[1]s.CONTAINER", name)
	case len(text) > maxValueBytes:
		return nil, fmt.Errorf("the value has %d bytes; shorten it to %d", len(text), maxValueBytes)
	}
	v, err := vocabulary[i].parse(text)
	if err != nil {
		return nil, err
	}
	return &assignment{setting: setting(i), container: container, value: v, text: text, from: from}, nil
}

// Container holds the settings that apply to one container. The nil Container has none.
type Container struct {
	name     string
	settings [settingCount]*assignment
	targets  Target
}

// Optional is a value that may be absent.
type Optional[T any] struct {
	Value T
	Set   bool
}

// Or returns the value, or fallback if it is absent.
func (o Optional[T]) Or(fallback T) T {
	if o.Set {
		return o.Value
	}
	return fallback
}

// Plan is what was drawn for one attempt to pull or to run a container.
type Plan struct {
	PullLatency, StartLatency Optional[time.Duration]
	// RunTime and StopTime may be simtime.Forever.
	RunTime, StopTime  Optional[time.Duration]
	ExitCode           Optional[int32]
	PullError, OOMKill bool
}

// Draw decides every setting but the probes and the usage, each independently of the others.
// The key names the seed, the pod, the container and the attempt.
func (c *Container) Draw(key draw.Key) Plan {
	if c == nil {
		return Plan{}
	}
	return Plan{
		PullLatency:  number[time.Duration](c, pullLatency, key),
		StartLatency: number[time.Duration](c, startLatency, key),
		RunTime:      number[time.Duration](c, runTime, key),
		StopTime:     number[time.Duration](c, stopTime, key),
		ExitCode:     number[int32](c, exitCode, key),
		PullError:    number[int64](c, pullError, key).Value != 0,
		OOMKill:      number[int64](c, oomKill, key).Value != 0,
	}
}

// Usage is what was drawn of a container's CPU and memory.
type Usage struct{ MilliCPU, MemoryBytes Optional[int64] }

// Usage takes the same key as Draw.
func (c *Container) Usage(key draw.Key) Usage {
	return Usage{MilliCPU: number[int64](c, usageCPU, key), MemoryBytes: number[int64](c, usageMemory, key)}
}

func number[T ~int32 | ~int64](c *Container, s setting, key draw.Key) Optional[T] {
	chosen, key := c.choose(s, key)
	if chosen == nil {
		return Optional[T]{}
	}
	return Optional[T]{Value: T(chosen.span.draw(key)), Set: true}
}

// choose draws one alternative of a setting, or none, and returns the key for
// the draws within it. Keys depend on the setting's name, not on its number, so
// that a seed outlives additions to the vocabulary.
func (c *Container) choose(s setting, key draw.Key) (*alternative, draw.Key) {
	if c == nil || c.settings[s] == nil {
		return nil, key
	}
	key = key.Of(vocabulary[s].name)
	return c.settings[s].value.choose(key), key.Of("within")
}

// Source says where a setting came from.
type Source struct {
	Name, Value string
	// From is "annotation KEY", "label KEY" or "rule NAME"; a rule with no name goes by "#" and its number.
	From string
}

// Sources lists the container's settings, in the order of Names.
func (c *Container) Sources() []Source {
	if c == nil {
		return nil
	}
	var sources []Source
	for _, a := range c.settings {
		if a != nil {
			sources = append(sources, Source{Name: vocabulary[a.setting].name, Value: a.text, From: a.from})
		}
	}
	return sources
}
