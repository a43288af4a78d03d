package shell

import (
	"slices"
	"strings"
)

// unknownText stands for text that we cannot know. It is a private-use
// character, and never leaves the package.
const unknownText = "\uf8f0"

func isUnknown(s string) bool { return strings.Contains(s, unknownText) }

func anyUnknown(words []string) bool { return slices.ContainsFunc(words, isUnknown) }

func withoutUnknown(s string) string { return strings.ReplaceAll(s, unknownText, "") }

// guess ends a command whose outcome we cannot know: it succeeds.
func (c *call) guess() {
	c.print(unknownText)
	c.doubt = true
	c.done(0)
}

// branch returns whether the last command succeeded, for a decision.
func (p *proc) branch() bool {
	p.job.guessed = p.job.guessed || p.unsure
	return p.status == 0
}

// runUnknown makes the process a healthy program that we know nothing else of.
func runUnknown(c *call) {
	m := c.m
	if c.job.exec == nil {
		c.forgetFiles()
	}
	if !c.serves {
		c.guess()
		return
	}
	c.print(unknownText)
	c.unknown = true
	m.changed(c.job)
	c.onSignal = func(sig Signal) bool {
		if sig == SIGTERM || sig == sigINT || sig == sigQUIT {
			c.unsure = false
			c.die(0)
		}
		return true
	}
	c.pause(m.container.unknownRunTime, c.finish)
}

// forgetFiles notes that files may now exist that we did not see being made.
func (p *proc) forgetFiles() {
	m := p.m
	forgot := !m.foreign
	m.foreign, m.container.sandbox.foreign = true, true
	if m.env != nil {
		forgot = m.forgetRemovals(m.root) || forgot
		for _, mount := range m.env.Mounts {
			forgot = m.forgetRemovals(mount.Volume) || forgot
		}
	}
	if forgot {
		m.changed(p.job)
	}
}

func (m *machine) forgetRemovals(v *Volume) bool {
	if v == nil {
		return false
	}
	m.charge(5 * len(v.nodes))
	return v.dropTombstones()
}
