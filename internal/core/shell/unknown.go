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
