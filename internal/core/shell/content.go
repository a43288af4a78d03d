package shell

import (
	"bytes"
	"slices"
	"strings"
)

// A file's size is always kept, and its content only while that is cheap. What
// it has lost reads as unknownText, and never as zeros or as nothing.

func (n *node) size() int64 { return n.skipped + int64(len(n.data)) }

// content returns the file as one text, in which whatever was skipped is unknown.
func (n *node) content() string {
	if n.skipped > 0 {
		return unknownText + string(n.data)
	}
	return string(n.data)
}

// holdsUnknown reports whether unknown text was written to the file, whose length we do not know either.
func (n *node) holdsUnknown() bool { return bytes.Contains(n.data, []byte(unknownText)) }

func (n *node) memory() int {
	if n.borrowed {
		return len(n.path)
	}
	return len(n.path) + len(n.data)
}

// setContent leaves n.lost as it is, unless nothing is skipped any more.
func (n *node) setContent(skipped int64, data []byte) {
	before := n.memory()
	n.skipped, n.data, n.borrowed = skipped, data, false
	n.lost = n.lost && skipped > 0
	if n.volume != nil {
		n.volume.bytes += n.memory() - before
	}
}

// lose frees the content, and keeps the size.
func (n *node) lose() { n.skipTo(n.size()) }

// skipTo gives the file a size and no data. It stays all zeros if it held nothing else.
func (n *node) skipTo(size int64) {
	n.lost = n.lost || len(n.data) > 0
	n.setContent(size, nil)
}

// writeAt keeps only the end of a large file, so that a log can grow for ever.
func (n *node) writeAt(offset int64, text string) {
	end := offset + int64(len(text))
	if n.volume == nil || offset < n.skipped {
		// No volume pays for an unlinked file, and what was skipped has no room for the text.
		n.lost = true
		n.skipTo(max(n.size(), end))
		return
	}
	if offset > n.size() {
		n.resize(offset)
	}
	skipped, data := n.skipped, n.data
	if n.borrowed {
		data = slices.Clone(data)
	}
	overwritten := copy(data[offset-skipped:], text)
	data = append(data, text[overwritten:]...)
	if len(data) > 2*maxFileKept {
		drop := len(data) - maxFileKept
		n.lost = true
		skipped += int64(drop)
		data = slices.Clone(data[drop:])
	}
	n.setContent(skipped, data)
}

// resize cuts the file short, or adds zeros to it.
func (n *node) resize(size int64) {
	keep := size - n.skipped
	switch {
	case keep <= 0, len(n.data) == 0:
		n.setContent(size, nil)
	case n.holdsUnknown(), keep > int64(max(len(n.data), chunkSize)):
		n.skipTo(size)
	default:
		data := make([]byte, keep)
		copy(data, n.data)
		n.setContent(n.skipped, data)
	}
}

// writtenBy returns the words of a tool's command line that may name a file that it writes.
func writtenBy(tool string, args []string) []string {
	switch tool {
	case "cp", "ln", "mv":
		return args[max(0, len(args)-1):]
	case "dd":
		return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !strings.HasPrefix(arg, "of=") })
	case "curl", "sort":
		if hasOption(args, "oO", "output") {
			return args
		}
	case "sed":
		if hasOption(args, "i", "in-place") {
			return args
		}
	case "find":
		if slices.Contains(args, "-exec") || slices.Contains(args, "-delete") {
			return args[:1]
		}
	case "fallocate", "rm", "mkdir", "mktemp", "tee", "touch", "truncate", "wget":
		return args
	}
	return nil
}

// guessWrites ends a use of a tool that we do not simulate. If the tool is one that
// writes, it may have made any file, and those that its arguments name are unknown.
func (c *call) guessWrites(args []string) {
	written := writtenBy(c.command, args)
	if len(written) > 0 {
		c.forgetFiles()
	}
	for _, arg := range written {
		c.forgetContent(arg[strings.IndexByte(arg, '=')+1:])
	}
	c.guess()
}

func (p *proc) forgetContent(name string) {
	pl := p.stat(name, true)
	n := pl.node
	switch {
	case n == nil && p.m.isOwned(pl):
		// Such a file would count as absent. If it cannot be made, the real tool could not make it either.
		_, _ = p.own(place{abs: pl.abs, mount: pl.mount, rel: pl.rel, node: assumedNode()})
	case n != nil && n.volume != nil && n.mode.IsRegular() && !p.m.readOnly(pl):
		n.setContent(0, []byte(unknownText))
		n.assumed = true
		p.modified(n)
	}
}

// assumedNode returns a file that we only suppose to exist.
func assumedNode() *node { return &node{assumed: true, mode: 0o777, data: []byte(unknownText)} }
