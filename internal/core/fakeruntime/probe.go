package fakeruntime

import (
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Exec is a command that runs in a container on the kubelet's behalf.
type Exec struct {
	pod  *Pod
	exec *shell.Exec
}

// Exec starts a command. It returns nil if the container does not run.
func (c *Container) Exec(now simtime.Time, program *shell.Program) *Exec {
	if c.pod.Advance(now); c.process == nil {
		return nil
	}
	e := &Exec{pod: c.pod, exec: c.process.Exec(now, program)}
	c.pod.reap(now)
	return e
}

// Result returns how the command ended, once it has.
func (e *Exec) Result() (shell.ExecResult, bool) { return e.exec.Result() }

// Waiting reports whether the pod's processes may be waiting for the API server, which real ones never do.
func (e *Exec) Waiting() bool { return e.pod.reading() }

// Kill ends the command.
func (e *Exec) Kill(now simtime.Time) {
	e.exec.Kill(now)
	e.pod.reap(now)
}

// Dial connects to one of the pod's ports, in memory.
func (c *Container) Dial(now simtime.Time, r shell.Request) shell.Reply {
	p := c.pod
	p.Advance(now)
	if listens := c.StartedAt.Add(p.runtime.Profile.Latency.Listen); now < listens && c.known() && c.process != nil && c.process.Holds(r.Port) {
		return shell.Reply{Refused: true, Until: listens}
	}
	reply := p.processes.Dial(now, r)
	if reply.Refused && c.doubt != nil {
		c.doubt.refusals++
	}
	p.reap(now)
	return reply
}

func (c *Container) known() bool {
	return c.Spec.Program != nil && c.Spec.Program.Origin() != shell.Unknown && !c.Plan().RunTime.Set
}

// ScriptedProbe returns the result that a fault, an annotation or a rule gives a probe,
// if one does, and until when it holds.
func (c *Container) ScriptedProbe(now simtime.Time, kind behavior.ProbeKind) (pass bool, until simtime.Time, set bool) {
	if c.Hung(now) || kind == behavior.Readiness && now < c.faultyUntil(fault.Unready) {
		return false, now, true
	}
	if c.Spec.Behavior == nil {
		return false, 0, false
	}
	since := c.since(behavior.ProbeClock(kind))
	pass, age, set := c.Spec.Behavior.Probe(kind, c.pod.key(c.Spec, c.Attempt), now.Sub(since))
	return pass, since.Add(age), set
}

// Resize gives a running container the resources of spec.
func (c *Container) Resize(now simtime.Time, spec *podspec.Container) {
	c.settle(now)
	changed := !c.Spec.SameCgroup(spec)
	c.Spec = spec
	if changed && c.Live() {
		// Its cgroup's files have changed, which a probe may read.
		c.pod.processes.Touch(now)
		c.pod.reap(now)
	}
}

// ExecID returns the runtime's name for an exec. Since each has its own, no two events that tell of one are alike.
func (p *Pod) ExecID(now simtime.Time) string { return newID(p.Key().N(uint64(now))).Bare() }
