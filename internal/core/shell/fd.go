package shell

import (
	"fmt"
	"strings"
)

type fileKind uint8

const (
	nullFile fileKind = iota
	zeroFile
	randomFile
	// openStdin has what a client sends to its console.
	openStdin
	stdoutFile
	stderrFile
	execFile
	regularFile
	pipeReader
	pipeWriter
)

// file is an open file, which descriptors share.
type file struct {
	node               *node
	pipe               *pipe
	sink               *[]byte
	console            *console
	offset             int64
	kind               fileKind
	writable, appendTo bool
	// readWhole is set if the reader holds a line or more at once. A long run of zeros is then as good as lost.
	readWhole bool
}

type pipe struct {
	m                *machine
	account          account
	data             []byte
	readers, writers int // descriptors
}

func (p *proc) newPipe() (r, w *file) {
	shared := &pipe{m: p.m, account: p.job.account()}
	return &file{kind: pipeReader, pipe: shared}, &file{kind: pipeWriter, pipe: shared}
}

// textFile returns a file from which text can be read.
func textFile(text string) *file {
	return &file{kind: regularFile, node: &node{data: []byte(text)}}
}

// count adds to the number of descriptors that refer to f.
func (f *file) count(n int) {
	switch {
	case f == nil:
	case f.kind == pipeWriter:
		f.pipe.writers += n
	case f.kind == pipeReader:
		if f.pipe.readers += n; f.pipe.readers == 0 {
			f.skip(len(f.pipe.data))
		}
	}
}

// fdTable holds the descriptors that ash's syntax can name.
type fdTable [10]*file

func (t *fdTable) set(fd int, f *file) {
	f.count(1)
	t[fd].count(-1)
	t[fd] = f
}

func (t *fdTable) clone() fdTable {
	for _, f := range t {
		f.count(1)
	}
	return *t
}

func (t *fdTable) close() {
	for fd := range t {
		t.set(fd, nil)
	}
}

func (p *proc) dropSaved() {
	for i := range p.saved {
		p.saved[i].close()
	}
	p.saved = nil
}

var zeros [chunkSize]byte

// readable reports whether peek would return data or the end.
func (f *file) readable() bool {
	if f != nil && f.kind == openStdin {
		return f.console.readable()
	}
	return f == nil || f.kind != pipeReader || len(f.pipe.data) > 0 || f.pipe.writers == 0
}

// peek returns the next bytes without consuming them. If f is readable, none means the end.
func (p *proc) peek(f *file) []byte {
	if f == nil {
		return nil
	}
	var data []byte
	switch f.kind {
	case zeroFile:
		data = zeros[:]
	case randomFile:
		data = make([]byte, 256)
		key := p.random()
		for i := range data {
			data[i] = byte(key.N(uint64(i)).Uint64())
		}
		p.m.charge(8 * len(data))
	case openStdin:
		data = f.console.peek()
	case pipeReader:
		data = f.pipe.data
	case regularFile:
		if f.atLostContent() {
			data = []byte(unknownText)
		} else if gap := f.node.skipped - f.offset; gap > 0 {
			data = zeros[:min(gap, chunkSize)]
		} else if -gap < int64(len(f.node.data)) {
			data = f.node.data[-gap:]
		}
	}
	return data[:min(len(data), chunkSize)]
}

func (f *file) willReadWhole() {
	if f != nil {
		f.readWhole = true
	}
}

// atLostContent reports whether the next bytes are ones that the file has lost. One unknownText stands for them all.
func (f *file) atLostContent() bool {
	return f.kind == regularFile && f.offset < f.node.skipped &&
		(f.node.lost || f.readWhole && f.node.skipped > maxFileKept)
}

func (f *file) skip(n int) {
	if n > 0 && f.atLostContent() {
		f.offset = f.node.skipped
		return
	}
	f.offset += int64(n)
	switch f.kind {
	case openStdin:
		f.console.in.drop(n)
	case pipeReader:
		f.pipe.m.allocate(f.pipe.account, -n)
		f.pipe.drop(n)
	}
}

// drop takes bytes off the front. An empty pipe keeps no memory.
func (p *pipe) drop(n int) {
	p.data = p.data[n:]
	if len(p.data) == 0 {
		p.data = nil
	}
}

// waitsFor reports whether peek has no answer yet. The process then goes on with k once it has.
func (p *proc) waitsFor(f *file, k func()) bool {
	if f.readable() {
		return false
	}
	p.m.readStdin = p.m.readStdin || f.kind == openStdin
	p.await(f.readable, k)
	return true
}

// chunks gives f's content to each, until the end or until each returns false.
func (p *proc) chunks(f *file, each func([]byte) bool, k func()) {
	var step func()
	step = func() {
		if p.waitsFor(f, step) {
			return
		}
		data := p.peek(f)
		if len(data) == 0 {
			k()
			return
		}
		p.m.charge(len(data))
		f.skip(len(data))
		if each(data) {
			p.then(step)
		} else {
			k()
		}
	}
	p.then(step)
}

// slurp reads f to its end.
func (p *proc) slurp(f *file, k func(string)) {
	var all strings.Builder
	f.willReadWhole()
	p.chunks(f, func(data []byte) bool {
		checkSize(all.Len() + len(data))
		p.hold(len(data))
		all.Write(data)
		return true
	}, func() {
		p.hold(-all.Len())
		k(all.String())
	})
}

func (p *proc) write(fd int, text string) { p.writeTo(p.fds[fd], text) }

// writeTo never blocks. A writer that overfills a pipe waits before its next step.
func (p *proc) writeTo(f *file, text string) {
	if f == nil || text == "" || p.dead {
		return
	}
	m := p.m
	m.charge(50 + len(text))
	switch f.kind {
	case stdoutFile, stderrFile:
		if f.console != nil {
			p.job.steady = false
			f.console.output(p, text, f.kind == stderrFile)
		} else if text = withoutUnknown(text); text != "" {
			p.job.steady = false
			m.writeLog(text, f.kind == stderrFile)
		}
	case execFile:
		text = withoutUnknown(text)
		*f.sink = append(*f.sink, text[:min(len(text), maxExecOutput-len(*f.sink))]...)
	case pipeWriter:
		if f.pipe.readers == 0 {
			p.kill(sigPIPE)
			return
		}
		f.pipe.data = append(f.pipe.data, text...)
		if len(f.pipe.data) >= pipeCapacity {
			p.full = f.pipe
		}
		m.allocate(f.pipe.account, len(text))
	case regularFile:
		if f.writable {
			if f.appendTo {
				f.offset = f.node.size()
			}
			f.node.writeAt(f.offset, text)
			f.offset += int64(len(text))
			p.modified(f.node)
		}
	}
}

func (p *proc) awaitDrain() {
	if full := p.full; full != nil && !p.dead && p.wake <= p.m.now {
		p.full = nil
		p.await(func() bool { return len(full.data) < pipeCapacity }, p.next)
	}
}

// complain writes an error as the shell, or else as the program, words it.
func (p *proc) complain(format string, args ...any) {
	name := p.name()
	if p.sh != nil {
		name = p.sh.name
	}
	p.write(2, name+": "+fmt.Sprintf(format, args...)+"\n")
}
