package fakeruntime

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// replay is the running of a restored pod's commands, from their starts up to the present.
type replay struct {
	// moments are those that are still to come, in order.
	moments []moment
	// slices is how many more calls into the shell may use up their budget.
	slices int
	// alive is a time at which the pod's running containers are known to have run.
	alive simtime.Time
}

// moment is the start or the end of an instance, as a status gives it.
type moment struct {
	at        simtime.Time
	container *Container
	end       bool
}

// The slices of work that a replay may take. Only a container that is meant to end gains much from catching up exactly.
const serverSlices, jobSlices = 1, 40

// Revive runs the restored containers' commands from their start up to now.
// alive is a time at which they are known to have still been running. It does
// a bounded amount of work, and must be called again until it reports true.
func (p *Pod) Revive(now, alive simtime.Time) (done bool) {
	if p.replay == nil {
		p.replay = p.newReplay(alive)
	}
	r := p.replay
	for len(r.moments) > 0 {
		m := r.moments[0]
		due := m.at
		if m.end {
			due = due.Add(time.Second) // A status cuts its times to seconds.
		}
		if !p.catchUp(min(due, now)) {
			return false
		}
		r.moments = r.moments[1:]
		if m.end {
			m.container.replayEnd(min(due, now))
		} else {
			m.container.replayStart(now, alive)
		}
	}
	if !p.catchUp(now) {
		return false
	}
	p.replay = nil
	for c := range p.instances {
		if c.Exit == nil && c.doubt.isStrong() {
			p.noteGaps()
		}
	}
	p.reap(now)
	p.processes.Waive()
	p.dormant = false
	p.reckon(now)
	return true
}

// finishReplay precedes whatever cannot wait for a replay that is under way.
func (p *Pod) finishReplay(now simtime.Time) {
	for p.replay != nil {
		p.replay.slices = 0
		p.Revive(now, p.replay.alive)
	}
}

// instances yields the newest two instances of each container, the older first.
func (p *Pod) instances(yield func(*Container) bool) {
	for _, slot := range p.slots {
		for _, c := range [...]*Container{slot.Previous, slot.Current} {
			if c != nil && !yield(c) {
				return
			}
		}
	}
}

// mountsWritable reports whether a container can leave files behind.
func (p *Pod) mountsWritable(spec *podspec.Container) bool {
	return slices.ContainsFunc(spec.VolumeMounts, func(m v1.VolumeMount) bool {
		v := p.volumeSpec(m.Name)
		return v != nil && v.Projections == nil && !m.ReadOnly
	})
}

func (p *Pod) newReplay(alive simtime.Time) *replay {
	r := &replay{slices: serverSlices, alive: alive}
	for c := range p.instances {
		switch {
		case c.Exit == nil:
			r.moments = append(r.moments, moment{at: c.StartedAt, container: c})
			if !c.isServer() {
				r.slices = jobSlices
			}
		case c.StartedAt > NeverStarted && p.mountsWritable(c.Spec):
			// It is run again only for the files that it left to the others.
			end := max(c.StartedAt, c.Exit.FinishedAt)
			r.moments = append(r.moments, moment{at: c.StartedAt, container: c}, moment{at: end, container: c, end: true})
		}
	}
	// Within one second, the order is that of the pod's spec.
	slices.SortStableFunc(r.moments, func(a, b moment) int { return cmp.Compare(a.at, b.at) })

	for _, slot := range p.slots {
		oldest := cmp.Or(slot.Previous, slot.Current)
		if oldest == nil || !p.mountsWritable(oldest.Spec) {
			continue
		}
		// A status tells of no more than two instances, and of no probe's runs.
		if oldest.Attempt > 0 || slices.ContainsFunc(oldest.Spec.Probes[:], writesFiles) {
			p.noteGaps()
		}
	}
	return r
}

func writesFiles(probe *podspec.Probe) bool {
	if probe == nil || probe.Exec == nil {
		return false
	}
	program, _ := probe.Command.Program()
	return program.WritesFiles()
}

// isServer reports whether the container is started again even after a success.
func (c *Container) isServer() bool {
	return c.Spec.Policy == v1.ContainerRestartPolicyAlways && c.Spec.Kind != podspec.Init
}

// catchUp runs one slice of the replay towards a time, and reports whether it is there.
func (p *Pod) catchUp(to simtime.Time) bool {
	p.processes.Advance(to)
	if p.processes.Deadline() > to {
		return true
	}
	p.replay.slices--
	if p.replay.slices > 0 {
		return false
	}
	p.skipTo(to)
	return true
}

// skipTo lets the scripts carry on from where they have got to, so they lag behind from now on.
func (p *Pod) skipTo(now simtime.Time) {
	p.processes.SkipTo(now)
	p.noteGaps()
	for c := range p.instances {
		if c.doubt != nil {
			c.doubt.lags = true
		}
	}
}

// noteGaps says that the pod's volumes may lack what its own scripts wrote.
func (p *Pod) noteGaps() {
	p.gaps = true
	for c := range p.instances {
		if c.doubt != nil {
			c.doubt.Gaps = true
		}
	}
}

func (c *Container) replayStart(now, alive simtime.Time) {
	if d := c.doubt; d != nil {
		d.Until = c.pod.runtime.TakenOver
		d.alive = alive
		c.readMemo()
		c.weighProbes(now)
	}
	c.runFromStart()
}

// runFromStart starts the command, and the hook that followed it, at the time of the instance's start.
func (c *Container) runFromStart() {
	c.run(c.program())
	hook := c.Spec.PostStart
	if hook != nil && hook.Exec != nil {
		program, _ := hook.Command.Program()
		c.process.Exec(c.StartedAt, program)
	}
}

// replayEnd stops an instance that the status shows as ended.
func (c *Container) replayEnd(at simtime.Time) {
	exit, ended := c.process.Exit()
	if c.doubt.isStrong() || ended && exit.Code != c.Exit.Code {
		c.pod.noteGaps()
	}
	c.process.Signal(at, shell.SIGKILL)
	c.process = nil
	c.doubt = nil
}
