package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirected runs body under redirections, and undoes them. If one fails it calls failed.
func (p *proc) redirected(list []*syntax.Redirect, body func(k func()), k, failed func()) {
	if len(list) == 0 {
		body(k)
		return
	}
	p.saved = append(p.saved, p.fds.clone())
	held := 0
	undo := func(k func()) func() {
		return func() {
			p.hold(-held)
			p.restoreFDs()
			k()
		}
	}
	var apply func(list []*syntax.Redirect)
	apply = func(list []*syntax.Redirect) {
		if len(list) == 0 {
			body(undo(k))
			return
		}
		var target string
		p.expand(func(x *expander) { target = x.redirectTarget(list[0]) }, func(*expander) {
			held += len(target)
			p.hold(len(target))
			var read []string
			if list[0].Op == syntax.RdrIn && !strings.HasPrefix(target, "/dev/") {
				read = []string{target}
			}
			p.withFiles(read, true, func() {
				if p.redirect(list[0], target) {
					p.then(func() { apply(list[1:]) })
					return
				}
				p.setStatus(1)
				p.then(undo(failed))
			})
		})
	}
	apply(list)
}

func (p *proc) popSaved() *fdTable {
	table := p.saved[len(p.saved)-1]
	p.saved = p.saved[:len(p.saved)-1]
	return &table
}

func (p *proc) restoreFDs() {
	table := p.popSaved()
	p.fds.close()
	p.fds = *table
}

// keepRedirections makes the innermost ones permanent, for exec.
func (p *proc) keepRedirections() {
	p.popSaved().close()
	p.saved = append(p.saved, p.fds.clone())
}

func (x *expander) redirectTarget(r *syntax.Redirect) string {
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		return x.word(r.Word)
	}
	if r.Hdoc == nil {
		return ""
	}
	delimiter := r.Word.Lit()
	raw := delimiter == "" || strings.Contains(delimiter, `\`)
	var b strings.Builder
	for i, part := range r.Hdoc.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			s := lit.Value
			x.m.charge(5 * len(s))
			if r.Op == syntax.DashHdoc {
				lines := strings.Split(s, "\n")
				for j := int(truth(i > 0)); j < len(lines); j++ {
					lines[j] = strings.TrimLeft(lines[j], "\t")
				}
				s = strings.Join(lines, "\n")
			}
			if raw {
				b.WriteString(s)
				continue
			}
			part = &syntax.Lit{Value: s}
		}
		b.WriteString(x.join(&syntax.Word{Parts: []syntax.WordPart{part}}, hereDocument, nil))
	}
	return b.String()
}

func (p *proc) redirect(r *syntax.Redirect, target string) bool {
	fd, mode, both := 1, forWriting, false
	var f *file
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		fd, f = 0, textFile(target)
	case syntax.WordHdoc:
		fd, f = 0, textFile(target+"\n")
	case syntax.RdrIn, syntax.RdrInOut, syntax.DplIn:
		fd, mode = 0, forReading
	case syntax.AppOut:
		mode = forAppending
	case syntax.AppAll:
		mode, both = forAppending, true
	case syntax.RdrAll:
		both = true
	}
	if r.N != nil {
		n, err := strconv.Atoi(r.N.Value)
		if err != nil || n < 0 || n >= len(p.fds) {
			return true // as for flock's 200>FILE: nothing that we simulate reads it
		}
		fd = n
	}
	if r.Op == syntax.DplIn || r.Op == syntax.DplOut {
		from, err := strconv.Atoi(target)
		switch {
		case target == "-":
			p.fds.set(fd, nil)
			return true
		case err != nil:
			both = r.Op == syntax.DplOut
		case from < 0 || from >= len(p.fds) || p.fds[from] == nil:
			p.complain("%d: Bad file descriptor", from)
			return false
		default:
			f = p.fds[from]
		}
	}
	if f == nil {
		if f = p.openTarget(target, mode); f == nil {
			return false
		}
	}
	if p.fds.set(fd, f); both {
		p.fds.set(2, f)
	}
	return true
}

func (p *proc) openTarget(name string, mode openMode) *file {
	if address, ok := strings.CutPrefix(name, "/dev/tcp/"); ok && p.sh.bash {
		host, port, _ := strings.Cut(address, "/")
		if reply, _ := p.connect(host, Request{Port: parsePort(port)}); reply.Refused {
			p.complain("connect: Connection refused")
			return nil
		}
		return textFile(unknownText)
	}
	f, err := p.open(name, mode)
	switch {
	case err == nil:
	case mode == forReading && err == errNoEntry:
		p.complain("can't open %s: no such file", name)
	case mode == forReading:
		p.complain("can't open %s: %v", name, err)
	case err == errNoEntry:
		p.complain("can't create %s: nonexistent directory", name)
	default:
		p.complain("can't create %s: %v", name, err)
	}
	return f
}
