package fakeruntime

import (
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// What clients of the kubelet's API do to a container. The pod's Advance must follow each call that is given the time.

// Open starts a client's command. It returns nil if the container does not run.
func (c *Container) Open(now simtime.Time, program *shell.Program, o shell.SessionOptions) *shell.Session {
	if c.pod.Advance(now); c.process == nil {
		return nil
	}
	return c.process.Open(now, program, o)
}

// Live reports whether the container has processes. A restored one has none until Revive.
func (c *Container) Live() bool { return c.process != nil && !c.pod.dormant }

// Writable reports whether there is room for a Write.
func (c *Container) Writable() bool { return c.process == nil || c.process.Writable() }

// Write adds to the standard input of the container's command.
func (c *Container) Write(now simtime.Time, data []byte) {
	if c.process != nil {
		c.process.Write(now, data)
	}
}

// CloseStdin ends that input.
func (c *Container) CloseStdin(now simtime.Time) {
	if c.process != nil {
		c.process.CloseStdin(now)
	}
}

// Logged returns how many bytes the container has printed.
func (c *Container) Logged() int64 { return c.output().Written() }

// ReadLog is shell.Log.Read for the container's output.
func (c *Container) ReadLog(offset int64, most int) (lines []shell.LogLine, from int64) {
	if c.process != nil {
		return c.process.ReadLog(offset, most)
	}
	return c.output().Read(offset, most)
}

// LogTail is shell.Log.Tail for the container's output.
func (c *Container) LogTail(lines int64) int64 { return c.output().Tail(lines) }

// output returns nil if there is none.
func (c *Container) output() *shell.Log {
	if c.process != nil {
		return c.process.Output()
	}
	return c.ownLog()
}

// LogSource returns a container that has only the log of this instance. Where the
// simulator's restart has lost that, it has the words of a kubelet whose log file is gone.
func (t *Termination) LogSource() *Container {
	if t.Witnessed || t.Log != nil {
		return &Container{Exit: t}
	}
	return &Container{Exit: &Termination{Log: shell.LogOf(t.FinishedAt, "unable to retrieve container logs for "+t.ID.String())}}
}
