package shell

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// errno is an error in the C library's words.
type errno string

func (e errno) Error() string { return string(e) }

const (
	errNoEntry  errno = "No such file or directory"
	errExists   errno = "File exists"
	errIsDir    errno = "Is a directory"
	errNotDir   errno = "Not a directory"
	errNotEmpty errno = "Directory not empty"
	errDenied   errno = "Permission denied"
	errNotOwner errno = "Operation not permitted"
	errReadOnly errno = "Read-only file system"
	errBusy     errno = "Device or resource busy"
	errLoop     errno = "Too many levels of symbolic links"
	errTooLong  errno = "File name too long"
)

// place is where a path leads.
type place struct {
	abs   string
	mount *Mount // nil in the container's own file system
	rel   string // within the volume
	node  *node  // nil if nothing is there
	err   error  // why not
}

func (pl place) assumed() bool { return pl.node != nil && pl.node.assumed }

// Within returns the rest of name, if it is dir or lies under it.
func Within(name, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	return rest, ok && (rest == "" || rest[0] == '/')
}

// WithinAny reports whether name is one of dirs, or lies under one.
func WithinAny(name string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, ok := Within(name, dir)
		return ok
	})
}

func (p *proc) workingDir() string {
	if p.dir != "" {
		return p.dir
	}
	return path.Join("/", p.m.environment().WorkingDir)
}

func (p *proc) abs(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(p.workingDir(), name)
}

func (m *machine) volumeOf(pl place) *Volume {
	if pl.mount != nil {
		return pl.mount.Volume
	}
	return m.root
}

// dataLink is where a kubelet keeps the files of a projected volume. Here it is another name for the volume's top.
const dataLink = "/..data"

// at looks at one path, and returns a tombstone as it is.
func (m *machine) at(abs string) place {
	env := m.environment()
	m.charge(100 + len(abs) + 20*len(env.Mounts))
	pl := place{abs: abs, rel: abs}
	rest, above := "", false
	for i := range env.Mounts {
		mount := &env.Mounts[i]
		if mount.Volume == nil {
			continue
		}
		if r, ok := Within(abs, mount.Path); ok && (pl.mount == nil || len(r) <= len(rest)) {
			pl.mount, rest = mount, r
		} else if _, ok := Within(mount.Path, abs); ok {
			above = true
		}
	}
	if pl.mount != nil {
		if inside, ok := Within(rest, dataLink); ok && pl.mount.Volume.projected && pl.mount.SubPath == "" {
			rest = inside
		}
		pl.rel = path.Join("/", pl.mount.SubPath, rest)
		m.follow(pl.mount)
	}
	v := m.volumeOf(pl)
	if pl.node = v.get(pl.rel); pl.node != nil {
		return pl
	}
	switch {
	case pl.mount == nil:
		pl.node = m.imageFile(abs)
	case rest == "":
		pl.node = v.top()
		if v.opaque { // a hostPath can be a file or a socket
			pl.node.assumed, pl.node.data = true, []byte(unknownText)
		}
	}
	if pl.node == nil && (above || WithinAny(env.WorkingDir, abs) || WithinAny(path.Dir(m.messagePath()), abs)) {
		pl.node = imageDir
	}
	return pl
}

// stat resolves name. With follow, it also resolves a link at the end.
func (p *proc) stat(name string, follow bool) place {
	m := p.m
	if name == "" {
		return place{err: errNoEntry}
	}
	if len(name) > maxPath {
		return place{err: errTooLong}
	}
	abs := p.abs(name)
	links := 0
	for end := 0; ; {
		if i := strings.IndexByte(abs[end+1:], '/'); i >= 0 {
			end += 1 + i
		} else {
			end = len(abs)
		}
		pl := m.at(abs[:end])
		last := end == len(abs)
		if pl.mount != nil && pl.mount.Volume.shared {
			p.job.steady = false
		}
		pl.node = p.recalled(pl)
		switch n := pl.node; {
		case n == nil && m.mayExist(pl) && !m.isOwned(pl):
			pl.node = assumedNode()
		case n == nil || n.removed:
			pl = m.at(abs)
			pl.node, pl.err = nil, errNoEntry
			return pl
		case n.isLink() && (follow || !last):
			target := n.content()
			if !path.IsAbs(target) {
				target = path.Dir(pl.abs) + "/" + target
			}
			abs, end = path.Clean(target+abs[end:]), 0
			if links++; links > 16 || len(abs) > maxPath {
				return place{err: errLoop}
			}
			continue
		case !last && !n.isDir() && !n.assumed:
			return place{err: errNotDir}
		}
		if last {
			return pl
		}
	}
}

var scratchDirs = []string{"/tmp", "/run", "/var/run", "/var/tmp", "/dev"}

// mayExist reports whether something that we have no record of could be at pl.
func (m *machine) mayExist(pl place) bool {
	if isUnknown(pl.abs) {
		return true
	}
	if v := m.volumeOf(pl); v != nil && v.incomplete {
		return true
	}
	if pl.mount != nil {
		v := pl.mount.Volume
		return v.opaque || !v.projected && m.container.sandbox.foreign
	}
	return m.foreign || WithinAny(pl.abs, "/proc", "/sys") || m.image == otherImage && !m.startsEmpty(pl.abs)
}

// startsEmpty reports whether an image that is not built in is unlikely to have anything at abs.
func (m *machine) startsEmpty(abs string) bool {
	if m.container.program.hasOwnSettings {
		// Such images keep directories in /run, scripts in /tmp, and are given devices.
		return WithinAny(abs, "/tmp", "/var/tmp", "/dev/shm") && !strings.HasSuffix(abs, ".sh")
	}
	return WithinAny(abs, scratchDirs...)
}

// isOwned reports whether a script of the pod makes this file itself, so that
// it is absent until then.
func (m *machine) isOwned(pl place) bool {
	scratch := pl.mount != nil || WithinAny(pl.abs, scratchDirs...)
	if m.assumesHistory && pl.mount != nil && pl.mount.Volume.opaque {
		scratch = false
	}
	for c := m.container.sandbox.first; c != nil; c = c.next {
		if c.machine != nil && c.machine.lostScript {
			continue
		}
		if c == m.container || pl.mount != nil {
			if how := c.program.makes[pl.abs]; how == byTouch || how == byRedirection && scratch {
				return true
			}
		}
	}
	return false
}

func (m *machine) messagePath() string {
	return cmp.Or(m.environment().TerminationMessagePath, "/dev/termination-log")
}

func (m *machine) terminationMessage() string {
	if m.env == nil {
		return ""
	}
	n := m.root.get(path.Clean(m.messagePath()))
	if n == nil {
		return ""
	}
	return withoutUnknown(string(n.data[max(0, len(n.data)-maxMessage):]))
}

const (
	mayRead    fs.FileMode = 4
	mayWrite   fs.FileMode = 2
	mayExecute fs.FileMode = 1
)

func (m *machine) permits(n *node, want fs.FileMode) bool {
	env := m.environment()
	switch {
	case env.UID == 0:
		return want != mayExecute || n.isDir() || n.mode&0o111 != 0
	case n.volume == nil && n.isDir() && m.image == otherImage:
		return true // we do not know who owns the image's directories
	case env.UID == n.uid:
		want <<= 6
	case env.GID == n.gid || slices.Contains(env.Groups, n.gid):
		want <<= 3
	}
	return n.mode&want != 0
}

func (m *machine) readOnly(pl place) bool {
	if pl.mount != nil {
		return pl.mount.ReadOnly
	}
	return m.env.ReadOnlyRoot && pl.abs != m.messagePath() && !WithinAny(pl.abs, "/dev")
}

// mayChangeEntry checks that pl can be created or removed, and returns its directory.
func (p *proc) mayChangeEntry(pl place) (*node, error) {
	if pl.abs == "" {
		return nil, pl.err
	}
	p.overwrites(pl)
	dir := p.stat(path.Dir(pl.abs), true)
	switch {
	case dir.node == nil:
		return nil, dir.err
	case p.m.readOnly(pl):
		return nil, errReadOnly
	case !p.m.permits(dir.node, mayWrite):
		return nil, errDenied
	}
	return dir.node, nil
}

// store puts n at pl.
func (p *proc) store(pl place, n *node) error {
	m := p.m
	if pl.mount == nil && m.root == nil {
		m.root = &Volume{}
	}
	v := m.volumeOf(pl)
	m.charge(500 + 2*len(v.nodes))
	if len(v.nodes) >= maxFiles && v.get(pl.rel) == nil && !v.dropTombstones() {
		m.container.sandbox.Charge(200 * len(v.nodes))
		v.makeRoom(1)
	}
	n.path = strings.Clone(pl.rel)
	v.put(n)
	p.modified(n)
	return nil
}

// modified notes a change to n.
func (p *proc) modified(n *node) {
	n.modTime = p.m.now
	n.writer = p.m.container.sandbox.metered()
	p.m.changed(p.job)
	v := n.volume
	if v == nil {
		return
	}
	if p.keepToCapacity(n) {
		p.outOfSpace = true
	}
	if limit := p.m.environment().MemoryLimit; v.memory && limit > 0 && n.size() > limit {
		n.setContent(0, []byte(unknownText)) // or the next container would die of it too
		panic(outOfMemory{})
	}
	for v.Memory() > maxVolumeBytes {
		// The script is not to blame for the size of one step, so only its pod is charged.
		p.m.container.sandbox.Charge(200 * len(v.nodes))
		v.Shed()
	}
}

func (p *proc) create(pl place, mode fs.FileMode) (*node, error) {
	dir, err := p.mayChangeEntry(pl)
	if err != nil {
		return nil, err
	}
	env := p.m.env
	n := &node{mode: mode &^ p.umask, uid: env.UID, gid: env.GID}
	if dir.mode&fs.ModeSetgid != 0 {
		n.gid = dir.gid
		if mode.IsDir() {
			n.mode |= fs.ModeSetgid
		}
	}
	return n, p.store(pl, n)
}

// own returns a node at pl that can be changed: a copy, if it is the image's.
func (p *proc) own(pl place) (*node, error) {
	switch {
	case pl.node == nil:
		return nil, pl.err
	case p.m.readOnly(pl):
		return nil, errReadOnly
	case pl.node.volume != nil:
		p.overwrites(pl)
		return pl.node, nil
	}
	n := *pl.node
	n.data = slices.Clone(n.data)
	return &n, p.store(pl, &n)
}

// remove deletes pl and all below it.
func (p *proc) remove(pl place) error {
	if _, err := p.mayChangeEntry(pl); err != nil {
		return err
	}
	if pl.abs == "/" || pl.mount != nil && path.Clean(pl.mount.Path) == pl.abs {
		return errBusy
	}
	if v := p.m.volumeOf(pl); len(v.below(pl.rel)) > 0 {
		p.m.charge(30 * len(v.nodes))
		v.deleteFunc(func(n *node) bool { return WithinAny(n.path, pl.rel) })
	}
	return p.store(pl, &node{removed: true})
}

// list returns the sorted names in a directory, and whether there may be others.
func (p *proc) list(dir place) (names []string, incomplete bool) {
	m := p.m
	add := func(name, dir string) {
		m.charge(30)
		if rest, ok := Within(name, dir); ok && len(rest) > 1 {
			first, _, _ := strings.Cut(rest[1:], "/")
			names = append(names, first)
		}
	}
	for _, n := range m.volumeOf(dir).below(dir.rel) {
		add(n.path, dir.rel)
	}
	for _, mount := range m.env.Mounts {
		add(mount.Path, dir.abs)
	}
	if dir.mount == nil {
		add(m.messagePath(), dir.abs)
		for name := range imageFiles {
			add(name, dir.abs)
		}
	}
	m.charge(100 * len(names))
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		n := m.at(path.Join(dir.abs, name)).node
		return n == nil || n.removed
	})
	return names, m.mayExist(dir) || p.mayLackEntries(dir, len(names) == 0)
}
