// Package shell runs a container's command on the simulated clock.
package shell

import "github.com/kubeletsim/kubeletsim/internal/simtime"

// This file only fixes the API while the evaluator is written: for now, every
// program is an unknown one.

type Program struct{}

func Compile(image string, command, args []string) *Program { return &Program{} }
func (p *Program) Origin() Origin                           { return Unknown }
func (p *Program) NotUnderstood() []string                  { return nil }
func (p *Program) StartError() string                       { return "" }

type Sandbox struct {
	first   *Container
	version uint32
}

func (s *Sandbox) Start(now simtime.Time, p *Program, host Host, o StartOptions) *Container {
	s.first = &Container{sandbox: s, next: s.first, at: now.Add(o.UnknownRunTime)}
	s.Advance(now)
	s.version++
	return s.first
}

func (s *Sandbox) Deadline() simtime.Time {
	t := simtime.Never
	for c := s.first; c != nil; c = c.next {
		if !c.done {
			t = min(t, c.at)
		}
	}
	return t
}

func (s *Sandbox) Advance(now simtime.Time) {
	for c := s.first; c != nil; c = c.next {
		if !c.done && c.at <= now {
			c.done = true
			s.version++
		}
	}
}
func (s *Sandbox) Version() uint32        { return s.version }
func (s *Sandbox) Touch(now simtime.Time) { s.version++ }
func (s *Sandbox) Dial(now simtime.Time, r Request) Reply {
	return Reply{Status: 200, Until: simtime.Never}
}

type Volume struct{ size int64 }

func NewVolume(o VolumeOptions) *Volume { return &Volume{} }
func (v *Volume) Project(files []File)  {}
func (v *Volume) Size() int64           { return v.size }

type Container struct {
	sandbox *Sandbox
	next    *Container
	at      simtime.Time
	code    int32
	done    bool
}

func (c *Container) Exit() (Exit, bool) { return Exit{At: c.at, Code: c.code}, c.done }
func (c *Container) Signal(now simtime.Time, sig Signal) {
	if !c.done {
		c.at, c.done = now, true
		c.sandbox.version++
		if sig == SIGKILL {
			c.code = 137
		}
	}
}
func (c *Container) Log() []LogLine                          { return nil }
func (c *Container) Exec(now simtime.Time, p *Program) *Exec { return &Exec{} }

type Exec struct{}

func (e *Exec) Result() (ExecResult, bool) { return ExecResult{Steady: true}, true }
func (e *Exec) Kill(now simtime.Time)      {}
