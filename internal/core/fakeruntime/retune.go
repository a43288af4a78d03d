package fakeruntime

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A running instance follows changes to its annotations, and to the rules that
// match it. The times of a setting that has changed count from that moment.

// clock is one of a container's. Only its newest instance has a use for it.
type clock struct {
	container string
	name      behavior.Clock
}

// change is the moment from which a clock of one instance counts.
type change struct {
	instance string
	at       simtime.Time
}

// Retuning is how much has changed about the running containers of a pod.
type Retuning uint8

// Each of these includes the one before.
const (
	Unchanged Retuning = iota
	// Changed is a new course for a container or a probe.
	Changed
	// Retimed is one that depends on when it began. The next process needs Changes to follow it.
	Retimed
)

// TakeRetuning returns what has changed since the last call.
func (p *Pod) TakeRetuning() Retuning {
	d := p.disturbance()
	if d == nil {
		return Unchanged
	}
	news := d.news
	d.news = Unchanged
	return news
}

// Changes returns when the pod's settings changed.
func (p *Pod) Changes(wall *simtime.Wall) (changes []behavior.Change) {
	d := p.disturbance()
	if d == nil {
		return nil
	}
	for clock, change := range d.changed {
		at := wall.Stamp(change.at).Truncate(time.Millisecond)
		changes = append(changes, behavior.Change{Container: clock.container, Instance: change.instance, Clock: clock.name, At: at})
	}
	return changes
}

// RestoreChanges takes the Changes of an earlier process. It must come before Revive.
func (p *Pod) RestoreChanges(wall *simtime.Wall, changes []behavior.Change) {
	for _, c := range changes {
		p.disturb().changed[clock{c.Container, c.Clock}] = change{c.Instance, wall.Time(c.At)}
	}
}

// since returns the moment from which one of the instance's clocks counts.
func (c *Container) since(name behavior.Clock) simtime.Time {
	d := c.pod.disturbance()
	if d == nil {
		return c.StartedAt
	}
	last := d.changed[clock{c.Spec.Name, name}]
	if last.instance != c.Instance() {
		return c.StartedAt
	}
	return max(last.at, c.StartedAt)
}

// retimed reports whether the instance's end counts from a change, and not from its start.
func (c *Container) retimed() bool { return c.since(behavior.EndClock) != c.StartedAt }

func (c *Container) restartClock(now simtime.Time, name behavior.Clock, timed bool) {
	d := c.pod.disturb()
	d.changed[clock{c.Spec.Name, name}] = change{c.Instance(), now}
	d.news = max(d.news, Changed)
	if timed {
		d.news = Retimed
	}
}

// retune gives a running instance the settings of a new version of its container.
func (c *Container) retune(now simtime.Time, spec *podspec.Container) {
	old := c.Spec.Behavior
	// The rules for another image are for the instance that is about to replace this one.
	if c.Exit != nil || old == spec.Behavior || c.Spec.Source.Name != spec.Source.Name {
		return
	}
	before := c.Plan()
	c.Spec = new(*c.Spec)
	c.Spec.Behavior = spec.Behavior
	after := c.Plan()

	for i, probe := range c.Spec.Probes {
		kind := behavior.ProbeKind(i)
		if probe != nil && !old.SameProbe(spec.Behavior, kind) {
			c.restartClock(now, behavior.ProbeClock(kind), spec.Behavior.ProbeIsTimed(kind))
		}
	}
	sameEnd := before.RunTime == after.RunTime && (after.RunTime.Set || before.SetsExit() == after.SetsExit())
	if sameEnd || c.stopping {
		return
	}
	c.restartClock(now, behavior.EndClock, after.RunTime.Set || after.SetsExit())
	if c.process != nil {
		c.scheduleEnd(c.Spec.Program == nil || c.Spec.Program.Origin() == shell.FromCommand)
	}
}

// scheduleEnd works out the end that the settings ask for. followed is true if the command is one whose course is known.
func (c *Container) scheduleEnd(followed bool) {
	plan, since, usual := c.Plan(), c.since(behavior.EndClock), c.pod.runtime.Profile.RunTime
	end := scriptedEnd{at: simtime.Never, replaced: c.scripted.replaced}
	switch {
	case plan.RunTime.Set && !c.retimed():
		// The program that takes the command's place ends by itself.
	case plan.RunTime.Set:
		end.at = since.Add(plan.RunTime.Value)
		end.outlasts = true
	case end.replaced:
		// The command cannot be taken up again, so the instance goes on as an unknown program would.
		end.at = since.Add(c.purpose().RunTime(usual))
		end.outlasts = true
		if plan.SetsExit() {
			end.at = min(end.at, since.Add(usual))
		}
	case plan.SetsExit():
		end.at = since.Add(usual)
		end.ifIdle = followed
	}
	c.scripted = end
}

// outlast keeps an instance running whose process has ended before the time that a change has set.
func (c *Container) outlast(now simtime.Time) {
	c.process.Signal(now, shell.SIGKILL)
	c.doubt = nil
	c.scripted.replaced = true
	c.startProcess(now, healthy, shell.StartOptions{UnknownRunTime: simtime.Forever})
}
