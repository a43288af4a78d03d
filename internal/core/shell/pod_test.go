package shell

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const epoch = simtime.Time(1_800_000_000 * time.Second)

// pod drives a Sandbox as the runtime does, and is its Host.
type pod struct {
	Sandbox
	t                testing.TB
	now              simtime.Time
	env              Environment
	options          StartOptions
	described, ticks int
}

func newPod(t testing.TB) *pod {
	return &pod{
		t: t, now: epoch,
		env:     Environment{Hostname: "p", Env: []string{"POD=p"}, Addresses: []string{"10.0.0.2"}},
		options: StartOptions{UnknownRunTime: simtime.Forever},
	}
}

func (p *pod) Describe() Environment {
	p.described++
	return p.env
}

func sh(script string) []string { return []string{"sh", "-c", script} }

func (p *pod) start(image string, command ...string) *Container {
	return p.Start(p.now, Compile(image, command, nil), p, p.options)
}

func (p *pod) mount(path string, o VolumeOptions) *Volume {
	v := NewVolume(o)
	p.env.Mounts = append(p.env.Mounts, Mount{Path: path, Volume: v})
	return v
}

// run advances from deadline to deadline.
func (p *pod) run(d time.Duration) {
	end := p.now.Add(d)
	for ; p.Deadline() <= end; p.ticks++ {
		p.now = max(p.now, p.Deadline())
		p.Advance(p.now)
	}
	p.now = end
}

// probe runs a command that must end at once.
func (p *pod) probe(c *Container, image string, command ...string) ExecResult {
	p.t.Helper()
	r, done := c.Exec(p.now, Compile(image, command, nil)).Result()
	if !done {
		p.t.Fatalf("%q did not end at once", command)
	}
	return r
}

func fate(c *Container) string {
	e, exited := c.Exit()
	switch {
	case !exited:
		return "running"
	case e.OOMKilled:
		return "OOMKilled"
	}
	return strings.TrimSpace(fmt.Sprintf("%d at %v %s", e.Code, e.At.Sub(epoch), e.Message))
}

func logOf(c *Container) string {
	var b strings.Builder
	for _, line := range c.Log() {
		b.WriteString(line.Text)
	}
	return b.String()
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
