package shell

type openMode uint8

const (
	forReading openMode = iota
	forWriting
	forAppending
)

func (p *proc) open(name string, mode openMode) (*file, error) {
	if f, ok := p.device(name); ok {
		return f, nil
	}
	pl := p.stat(name, true)
	if mode == forReading {
		pl, _ = p.m.fetched(pl)
	}
	return p.openAt(pl, mode)
}

// openToRead is open for a caller that can wait for the kubelet.
func (p *proc) openToRead(name string, k func(*file, error)) {
	if f, ok := p.device(name); ok {
		k(f, nil)
	} else if pl, ready := p.m.fetched(p.stat(name, true)); ready {
		k(p.openAt(pl, forReading))
	} else {
		p.awaitKubelet(func() { p.openToRead(name, k) })
	}
}

func (p *proc) openAt(pl place, mode openMode) (*file, error) {
	if f, ok := p.device(pl.abs); ok {
		return f, nil
	}
	n, err := pl.node, pl.err
	switch {
	case n == nil && mode == forReading:
	case n == nil:
		n, err = p.create(pl, 0o666)
	case n.isDir() && !n.assumed:
		err = errIsDir
	case mode == forReading:
		if !p.m.permits(n, mayRead) {
			err = errDenied
		}
	case !p.m.readOnly(pl) && !p.m.permits(n, mayWrite):
		err = errDenied
	default:
		if n, err = p.own(pl); err == nil && mode == forWriting {
			n.assumed, n.mode = false, n.mode.Perm()
			if pl.node.assumed {
				n.mode, n.uid, n.gid = 0o666&^p.umask, p.m.env.UID, p.m.env.GID
			}
			n.resize(0)
			n.exposed = false
			p.modified(n)
		}
	}
	if err != nil {
		return nil, err
	}
	if mode == forAppending {
		p.appendsTo(pl)
	}
	return &file{kind: regularFile, node: n, writable: mode != forReading, appendTo: mode == forAppending}, nil
}

// device opens what is the same in every container, without asking the Host.
func (p *proc) device(name string) (*file, bool) {
	switch name {
	case "/dev/null":
		return &file{kind: nullFile}, true
	case "/dev/zero":
		return &file{kind: zeroFile}, true
	case "/dev/random", "/dev/urandom":
		return &file{kind: randomFile}, true
	case "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0":
		return p.fds[0], true
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return p.fds[1], true
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return p.fds[2], true
	case "/proc/1/fd/1":
		return &p.m.stdout, true
	case "/proc/1/fd/2":
		return &p.m.stderr, true
	}
	return nil, false
}

func (p *proc) writeFile(name, text string) error {
	f, err := p.open(name, forWriting)
	p.writeTo(f, text)
	return err
}

// readFile returns what is kept of a regular file.
func (p *proc) readFile(name string) (string, error) {
	f, err := p.open(name, forReading)
	if f == nil || f.node == nil {
		return "", err
	}
	p.m.charge(len(f.node.data))
	return f.node.content(), nil
}
