package shell

import (
	"slices"
	"strings"
)

// unknownText stands for text that we cannot know. It is a private-use
// character, and never reaches a log or a message.
const unknownText = "\uf8f0"

// UnknownValue is the value of a variable, or the content of a file, that was not read or that a restart of the simulator has lost.
const UnknownValue = unknownText

func isUnknown(s string) bool { return strings.Contains(s, unknownText) }

func anyUnknown(words []string) bool { return slices.ContainsFunc(words, isUnknown) }

func withoutUnknown(s string) string { return strings.ReplaceAll(s, unknownText, "") }

// guess ends a command whose outcome we cannot know: it succeeds.
func (c *call) guess() {
	c.print(unknownText)
	c.doubt = true
	c.done(0)
}

// forgetFiles notes that files may now exist that we did not see being made, and that others may have changed.
func (p *proc) forgetFiles() {
	m := p.m
	forgot := !m.foreign
	m.foreign, m.container.sandbox.foreign = true, true
	if m.env != nil {
		forgot = m.expose(m.root) || forgot
		for _, mount := range m.env.Mounts {
			forgot = !mount.ReadOnly && m.expose(mount.Volume) || forgot
		}
	}
	if forgot {
		m.changed(p.job)
	}
}

// expose reports whether that is news for any file of v.
func (m *machine) expose(v *Volume) bool {
	if v == nil || v.projected {
		return false
	}
	m.charge(5 * len(v.nodes))
	changed := v.dropTombstones()
	for _, n := range v.nodes {
		changed = changed || !n.exposed
		n.exposed = true
	}
	return changed
}

// mayHaveChanged reports whether an unknown program may have written to a file that we know. Its
// content and its time are then only the likeliest. An empty file in a volume is most
// likely there for a program of another container, which has not looked at its files.
func (m *machine) mayHaveChanged(n *node) bool {
	if n == nil || n.volume == nil || n.volume.projected || !n.mode.IsRegular() {
		return false
	}
	return n.exposed || n.volume != m.root && n.size() == 0 && m.container.sandbox.foreign
}

// relyOn notes that the result of the call depends on the content or the time of a file.
func (c *call) relyOn(n *node) {
	if c.m.mayHaveChanged(n) {
		c.stale = true
		c.guessed = true
	}
}
