package fakeruntime

import (
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// A replay cannot know everything that the first run saw, and the status is the
// truth about the past. So a replayed command is read in up to three ways, each
// taken only if the one before ends in a way that may be the restart's doing:
//
//  1. Literally: nothing was written but what the replay wrote.
//  2. Leniently: whatever somebody else may have written is unknown.
//  3. Not at all: a healthy program stands in for it.

// doubt is what a restart of the simulator has left open about one instance.
type doubt struct {
	shell.Recall
	// alive is a time at which the instance is known to have been running.
	alive simtime.Time
	// forecast is the end that was foreseen when it started. It is set only if its inputs have changed since.
	forecast *shell.Exit
	// variables and files compare its inputs with those that it started with.
	variables, files comparison
	// lags is set if the replay ran out of budget.
	lags bool
	// stillWaits is set once the status has shown that a wait of the command was not over.
	stillWaits bool
	// standsIn is set once a healthy program has taken the command's place.
	standsIn bool

	// ready and started are what the restored status showed.
	ready, started bool
	// probes is indexed by behavior.ProbeKind.
	probes [3]standing
	// refusals counts the connections of its probes that nothing accepted.
	refusals uint32
}

// standing is what is known of a probe's results before the restart.
type standing uint8

const (
	// The zero standing means that the status does not tell.
	_ standing = iota
	// vouched means that the status shows it passing.
	vouched
	// judged means that its failures are real: it was failing before, or has passed since.
	judged
)

const (
	// statusLag is about how long something takes to show in a status.
	statusLag = 3 * time.Second
	// trialSlices is how many slices of work a second run of a command may take.
	trialSlices = 4
)

// leavesDoubt reports whether what the instance does, or what its probes find, can depend on its surroundings.
func (c *Container) leavesDoubt() bool {
	origin := shell.FromCommand
	if c.Spec.Program != nil {
		origin = c.Spec.Program.Origin()
	}
	return origin == shell.FromCommand || slices.ContainsFunc(c.Spec.Probes[:], func(probe *podspec.Probe) bool {
		return probe != nil && (probe.Exec != nil || origin == shell.FromImage)
	})
}

// isRebuilt reports whether a volume may have held more before the simulator restarted.
func (p *Pod) isRebuilt(v *podspec.Volume) bool {
	return v != nil && (v.EmptyDir != nil && p.restored || p.hostPathOf(v) != nil && p.runtime.DiskLost)
}

// inheritDoubt is for an instance that starts after a restart, and mounts a volume from before it.
func (c *Container) inheritDoubt() {
	p := c.pod
	for _, mount := range c.Spec.VolumeMounts {
		if p.isRebuilt(p.volumeSpec(mount.Name)) && c.leavesDoubt() {
			c.doubt = &doubt{Recall: shell.Recall{Until: p.runtime.TakenOver, Gaps: p.gaps}}
			c.weighProbes(c.StartedAt)
			return
		}
	}
}

// describeDoubt tells the shell what is in doubt.
func (c *Container) describeDoubt(e *shell.Environment) {
	if c.doubt == nil {
		return
	}
	e.Recall = &c.doubt.Recall
	for i := range e.Mounts {
		m := &e.Mounts[i]
		m.Rebuilt = c.pod.isRebuilt((*onDemand)(c).volumeAt(m.ID))
	}
}

// readsProjection notes a look into a projected volume. What that held in the past is lost if it has changed.
func (c *Container) readsProjection(now simtime.Time, mount int32) {
	d := c.doubt
	if d == nil || d.files == same {
		return
	}
	m := &c.Spec.VolumeMounts[mount]
	neverUpdated := m.SubPath != "" || m.SubPathExpr != ""
	if now < d.Until || neverUpdated {
		d.Guessed = true
	}
}

// isStrong reports whether the command has probably taken another course than it did the first time. d may be nil.
func (d *doubt) isStrong() bool {
	if d == nil {
		return false
	}
	_, waiting := d.Waiting()
	return d.Guessed || d.Lenient || d.lags || waiting
}

// foreseenEnd returns when the instance ends by its forecast, if its command can no longer be trusted with that.
func (c *Container) foreseenEnd() simtime.Time {
	d := c.doubt
	if d == nil || d.forecast == nil || !d.Guessed || c.stopping {
		return simtime.Never
	}
	return d.forecast.At
}

// review returns the exit of the instance's process, if it has ended. It first
// takes another reading of the command if the restart may be what ended it.
func (c *Container) review(now simtime.Time) (shell.Exit, bool) {
	if c.process == nil {
		return shell.Exit{}, false
	}
	d := c.doubt
	exit, ended := c.process.Exit()
	switch {
	case d == nil, c.stopping:
		return exit, ended
	case c.foreseenEnd() != simtime.Never:
		return c.followForecast(now)
	case d.standsIn:
		return exit, ended
	case !ended:
		c.reviewWait()
		return exit, false
	case !c.isSuspect(exit):
		return exit, true
	}

	// workIsDone is true if at most the exit code is in doubt.
	workIsDone := exit.At >= d.Until || exit.Code == 0 && exit.At >= d.alive && !d.Guessed && !d.Lenient
	if !d.Lenient && d.Doubtful() {
		literal := exit
		c.rerunLeniently(now)
		exit, ended = c.process.Exit()
		if !ended {
			return exit, false
		}
		if c.isOwnEnd(literal, exit) {
			return literal, true
		}
	}
	runTime := c.runTime()
	switch {
	case c.isServer():
	case workIsDone:
		runTime = 0
	case exit.Code == 0:
		// Whatever its ports and probes suggest, the command is one that ends.
		runTime = min(runTime, c.pod.runtime.Profile.RunTime)
	}
	c.standIn(now, runTime)
	return c.process.Exit()
}

// isOwnEnd reports whether an end is the command's own, since it comes under both readings.
func (c *Container) isOwnEnd(literal, lenient shell.Exit) bool {
	d := c.doubt
	// A server may have been ended by what another container did too early.
	misled := d.Gaps && c.isServer() && literal.At < d.Until
	alike := sameEnd(literal, lenient) || literal.Code == lenient.Code && literal.At >= d.Until
	return alike && literal.At >= d.alive && !d.Guessed && !misled
}

// isSuspect reports whether an exit may be the restart's doing.
func (c *Container) isSuspect(exit shell.Exit) bool {
	d := c.doubt
	unhealthy := exit.Code != 0 || c.isServer()
	switch {
	case exit.At < d.alive:
		return true
	case !unhealthy && exit.At >= d.Until:
		return false
	case d.Guessed:
		return true
	case d.Lenient, d.stillWaits:
		return exit.At < d.Until
	default:
		return d.Doubtful() && !c.endsAsBefore(exit)
	}
}

func sameEnd(a, b shell.Exit) bool { return a.Code == b.Code && a.At.Sub(b.At).Abs() < time.Second }

// previousExit returns how the instance before this one ended, or nil.
func (c *Container) previousExit() *Termination {
	previous := c.pod.Slot(c.Spec.Index).Previous
	if previous == nil || previous == c {
		return nil
	}
	return previous.Exit
}

// endsAsBefore reports whether the instance before ended in the same way, with no files lost that might make a difference.
func (c *Container) endsAsBefore(exit shell.Exit) bool {
	last := c.previousExit()
	if last == nil || c.doubt.Gaps || last.Code != exit.Code {
		return false
	}
	difference := exit.At.Sub(c.StartedAt) - last.FinishedAt.Sub(last.StartedAt)
	return difference.Abs() <= time.Second
}

func (c *Container) rerunLeniently(now simtime.Time) {
	p := c.pod
	c.doubt.Lenient = true
	c.doubt.RerunAt = now

	// What is run again lies in the past, and so must not wait for the API server.
	dormant := p.dormant
	p.dormant = true
	c.runFromStart()
	for i := 0; i < trialSlices && p.processes.Deadline() <= now; i++ {
		p.processes.Advance(now)
	}
	if p.processes.Deadline() <= now {
		p.skipTo(now)
	}
	p.dormant = dormant
}

// standIn lets a healthy program run in the place of a command that has ended.
func (c *Container) standIn(now simtime.Time, runTime time.Duration) {
	c.doubt.standsIn = true
	c.startProcess(now, healthy, shell.StartOptions{UnknownRunTime: runTime})
	c.pod.noteGaps()
}

// followForecast ends the instance when and how it would have with the inputs that it started with.
func (c *Container) followForecast(now simtime.Time) (shell.Exit, bool) {
	d := c.doubt
	foreseen := *d.forecast
	exit, ended := c.process.Exit()
	switch {
	case ended && !d.standsIn && sameEnd(exit, foreseen):
		return exit, true
	case now >= foreseen.At:
		// An update of a volume may have reached the command in time, and mended it.
		if d.files != same {
			foreseen.Code = 0
		}
		return foreseen, true
	case ended:
		c.standIn(now, simtime.Forever)
	}
	return shell.Exit{}, false
}

// reviewWait ends a wait for a file that may have come before the restart, and would never come again.
func (c *Container) reviewWait() {
	d := c.doubt
	if d.Lenient || d.stillWaits || !c.pod.restored || c.isServer() {
		return
	}
	since, waiting := d.Waiting()
	if !waiting {
		return
	}
	// If the container would have ended with its wait, then the status shows that the file had not come.
	if shown := since.Add(statusLag); shown < d.Until {
		exit, ends := c.tryOut(c.program(), &shell.Recall{Replayed: true, Gaps: d.Gaps, Lenient: true})
		d.stillWaits = ends && exit.At < shown
	}
	d.Lenient = !d.stillWaits
}

// weighProbes works out what the status says about each probe.
func (c *Container) weighProbes(now simtime.Time) {
	d, age := c.doubt, now.Sub(c.StartedAt)
	// lead is how long the probes that come first may have taken.
	var lead time.Duration
	for _, kind := range [...]behavior.ProbeKind{behavior.Startup, behavior.Liveness, behavior.Readiness} {
		probe := c.Spec.Probes[kind]
		if probe == nil {
			continue
		}
		after := func(runs int32) time.Duration {
			seconds := int64(probe.InitialDelaySeconds) + int64(runs)*int64(max(probe.PeriodSeconds, probe.TimeoutSeconds))
			return lead + simtime.Seconds(seconds) + statusLag
		}
		killedAfter := after(probe.FailureThreshold) + simtime.Seconds(max(c.pod.Template.GraceSeconds(), 2))
		last := c.previousExit()
		switch {
		case kind == behavior.Readiness && d.ready:
			d.probes[kind] = vouched
		case kind == behavior.Readiness:
			if d.started && age > after(probe.SuccessThreshold) {
				d.probes[kind] = judged
			}
		case age > killedAfter && d.started:
			d.probes[kind] = vouched
		case last != nil && last.FinishedAt.Sub(last.StartedAt) <= killedAfter && c.Attempt > 1:
			d.probes[kind] = judged // It has probably been killing one instance after another.
		}
		if kind == behavior.Startup {
			lead = after(probe.FailureThreshold)
		}
	}
}

// ProbeExcuse precedes an attempt of a probe. The result is to be told whether the attempt passed, and
// reports whether a failure may be the restart's doing. It is nil if that cannot be.
func (c *Container) ProbeExcuse(now simtime.Time, kind behavior.ProbeKind) func(passed bool) bool {
	d := c.doubt
	if d == nil || d.probes[kind] == judged {
		return nil
	}
	_, _, scripted := c.ScriptedProbe(now, kind)
	if scripted {
		return nil
	}
	misses, refusals := d.Misses, d.refusals
	return func(passed bool) bool {
		switch {
		case passed:
			d.probes[kind] = judged
			return false
		case c.Exit != nil:
			return false
		case d.Misses != misses, d.isStrong():
			return true
		default:
			// A client may have started the server, or given the command what it needed to.
			return d.probes[kind] == vouched && (d.refusals != refusals || d.Doubtful())
		}
	}
}
