package shell

import (
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Kubelet provides what is too costly to prepare for every container. Some of it
// takes a request: the method then reports false, the process waits while
// Reading holds, and Sandbox.Touch must follow the answer.
type Kubelet interface {
	// Follow says that a process looks into the projected volume of the Mount with
	// that ID. It reports whether the content is up to date.
	Follow(now simtime.Time, mount int32) bool
	// Deferred returns the content of a File that has that mark, or nil if there is no better than its Data.
	Deferred(now simtime.Time, mount int32, path string) ([]byte, bool)
	// ServiceVariables returns NAME=value pairs, which lie under Environment.Env.
	ServiceVariables(now simtime.Time) ([]string, bool)
	// MayLackServices reports whether a real kubelet may have given more of them.
	MayLackServices() bool
	// Reading reports whether an answer is outstanding.
	Reading() bool
	// NetworkFile returns HostsFile or ResolverFile.
	NetworkFile(name string) string
	// KernelFile returns a file under /proc or /sys, or "" if it is unknown. Sandbox.Touch must follow a change.
	KernelFile(name string) string
	// DialPeer sends a request to a host outside the pod. sure is false unless a known server got it.
	DialPeer(now simtime.Time, host string, r Request) (reply Reply, sure bool)
}

// The files that a kubelet writes for every container.
const (
	HostsFile    = "/etc/hosts"
	ResolverFile = "/etc/resolv.conf"
)

// IsServiceVariable reports whether some Service could give a container a variable of that name.
func IsServiceVariable(name string) bool {
	_, rest, hasPort := strings.Cut(name, "_PORT_")
	if !strings.HasSuffix(name, "_PORT") && !strings.HasSuffix(name, "_SERVICE_HOST") && !strings.Contains(name, "_SERVICE_PORT_") &&
		(!hasPort || !strings.Contains(rest, "_TCP") && !strings.Contains(rest, "_UDP") && !strings.Contains(rest, "_SCTP")) {
		return false
	}
	return strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

// Describe fixes the container's Environment, before what that is made from changes.
func (c *Container) Describe() {
	if _, done := c.host.(*described); !done && !c.exited {
		c.describe()
	}
}

func (c *Container) describe() *described {
	d := &described{Environment: c.host.Describe()}
	d.memory = d.weigh()
	c.sandbox.Charge(d.memory)
	c.host = d
	return d
}

func (p *proc) awaitKubelet(k func()) {
	kubelet := p.m.env.Kubelet
	p.await(func() bool { return !kubelet.Reading() }, k)
}

// serviceVariables asks for them if they are not there.
func (p *proc) serviceVariables() (pairs []string, ready bool) {
	if p.vars.cleared || p.m.environment().Kubelet == nil {
		return nil, true
	}
	pairs, ready = p.m.env.Kubelet.ServiceVariables(p.m.now)
	p.m.charge(10 * len(pairs))
	return pairs, ready
}

func (m *machine) mayLackServices() bool {
	kubelet := m.environment().Kubelet
	return kubelet != nil && kubelet.MayLackServices()
}

// lacks reports whether the value of a variable has to be waited for.
func (p *proc) lacks(name string) bool {
	if !IsServiceVariable(name) {
		return false
	}
	if _, own := p.vars.own[name]; own {
		return false
	}
	if _, set := p.inherited(name); set {
		return false
	}
	_, ready := p.serviceVariables()
	return !ready
}

// withVariables calls k once those variables can be looked up, or with no names, once all can.
func (p *proc) withVariables(names []string, k func()) {
	ready := !slices.ContainsFunc(names, p.lacks)
	if len(names) == 0 {
		_, ready = p.serviceVariables()
	}
	if ready {
		k()
	} else {
		p.awaitKubelet(func() { p.withVariables(names, k) })
	}
}

// follow tells the kubelet of the first look into a projected volume.
func (m *machine) follow(mount *Mount) {
	if mount.Volume.projected && !mount.followed {
		mount.followed = m.env.Kubelet == nil || m.env.Kubelet.Follow(m.now, mount.ID)
	}
}

// isCurrent reports whether what is at pl can be relied on, or else has been asked for.
func (pl place) isCurrent() bool {
	return pl.mount == nil || !pl.mount.Volume.projected || pl.mount.followed
}

// fetched returns pl with the content that a reader gets.
func (m *machine) fetched(pl place) (_ place, ready bool) {
	if !pl.isCurrent() || pl.node == nil || !pl.node.deferred || m.env.Kubelet == nil {
		return pl, pl.isCurrent()
	}
	data, ready := m.env.Kubelet.Deferred(m.now, pl.mount.ID, pl.rel[1:])
	if data != nil {
		// The volume may be shared with other pods, and the content is this one's.
		own := *pl.node
		own.data, pl.node = data, &own
	}
	return pl, ready
}

// withFiles calls k once the kubelet has nothing to fetch for those names: for their content, or only for a look at them.
func (p *proc) withFiles(names []string, content bool, k func()) {
	for _, name := range names {
		if _, isDevice := p.device(name); isDevice || name == "" {
			continue
		}
		pl := p.stat(name, true)
		ready := pl.isCurrent()
		if content {
			_, ready = p.m.fetched(pl)
		}
		if !ready {
			p.awaitKubelet(func() { p.withFiles(names, content, k) })
			return
		}
	}
	k()
}
