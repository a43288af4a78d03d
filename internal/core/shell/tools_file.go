package shell

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

func runTouch(c *call) {
	c.each(c.args, func(name string) {
		pl := c.stat(name, true)
		var n *node
		var err error
		switch {
		case pl.node == nil && c.has("c"):
		case pl.node == nil || pl.assumed() && pl.node.volume == nil && (pl.mount == nil || path.Clean(pl.mount.Path) != pl.abs):
			_, err = c.create(pl, 0o666)
		default:
			if n, err = c.own(pl); err == nil {
				c.modified(n)
			}
		}
		if err != nil {
			c.warn("%s: %v", name, err)
		}
	})
}

func (p *proc) mkdir(name string, parents bool) error {
	pl := p.stat(name, true)
	switch {
	case pl.assumed() && parents:
		if _, err := p.mayChangeEntry(pl); err != nil || pl.node.volume != nil {
			return nil // it may be there already
		}
	case pl.assumed():
	case pl.node != nil && parents && pl.node.isDir():
		return nil
	case pl.node != nil:
		return errExists
	case parents && pl.abs != "":
		if err := p.mkdir(path.Dir(pl.abs), true); err != nil {
			return err
		}
	}
	_, err := p.create(pl, fs.ModeDir|0o777)
	return err
}

func runMkdir(c *call) {
	c.each(c.args, func(name string) {
		if err := c.mkdir(name, c.has("p")); err != nil {
			c.warn("can't create directory '%s': %v", name, err)
		} else if n := c.stat(name, true).node; c.has("m") && n != nil && n.volume != nil {
			n.mode, _ = applyMode(n.mode, c.value('m', ""))
		}
	})
}

func runRm(c *call) {
	rmdir := c.command == "rmdir"
	c.each(c.args, func(name string) {
		pl := c.stat(name, false)
		err := pl.err
		switch {
		case pl.node == nil:
			if c.has("f") {
				return
			}
		case pl.assumed():
			err = c.remove(pl)
		case rmdir && !pl.node.isDir():
			err = errNotDir
		case rmdir:
			if names, _ := c.list(pl); len(names) > 0 {
				err = errNotEmpty
			} else {
				err = c.remove(pl)
			}
		case pl.node.isDir() && !c.has("rR"):
			c.warn("'%s' is a directory", name)
		default:
			err = c.remove(pl)
		}
		if err != nil && rmdir {
			c.warn("'%s': %v", name, err)
		} else if err != nil {
			c.warn("can't remove '%s': %v", name, err)
		}
	})
}

// visit is one entry of a walk.
type visit struct {
	place
	name  string // as the user would write it
	depth int
}

// walk visits each root and what is under it, an entry per step. f returns whether to descend.
func (c *call) walk(roots []string, f func(visit) bool, k func()) {
	var stack []visit
	for _, name := range slices.Backward(roots) {
		stack = append(stack, visit{name: name})
	}
	repeat(func(again func()) {
		if len(stack) == 0 {
			k()
			return
		}
		v := stack[len(stack)-1]
		v.place = c.stat(v.name, v.depth == 0 && c.command != "mv")
		ready := v.isCurrent()
		if c.command == "cp" || c.command == "mv" {
			v.place, ready = c.m.fetched(v.place)
		}
		if !ready {
			c.awaitKubelet(again)
			return
		}
		stack = stack[:len(stack)-1]
		if v.depth > 0 {
			c.hold(-len(v.name) - 4*itemOverhead)
		}
		if f(v) && v.node != nil && (v.node.isDir() || v.assumed()) {
			names, _ := c.list(v.place)
			for _, name := range slices.Backward(names) {
				name = strings.TrimSuffix(v.name, "/") + "/" + name
				c.hold(len(name) + 4*itemOverhead)
				stack = append(stack, visit{name: name, depth: v.depth + 1})
			}
		}
		c.then(again)
	})
}

// runCopy is cp and mv.
func runCopy(c *call) {
	move := c.command == "mv"
	sources, target := c.args[:len(c.args)-1], c.args[len(c.args)-1]
	at := c.stat(target, true)
	into := at.node != nil && at.node.isDir() || at.assumed() && (len(sources) > 1 || strings.HasSuffix(target, "/"))
	var from, to string
	var moved []string
	c.walk(sources, func(v visit) bool {
		if v.depth == 0 {
			if from, to = v.name, target; into {
				to = strings.TrimSuffix(target, "/") + "/" + path.Base(v.name)
			}
			if !c.mayCopy(v, to) {
				return false
			}
			if move {
				moved = append(moved, v.name)
			}
		}
		name := to
		if v.depth > 0 {
			name += "/" + strings.TrimPrefix(v.name[len(from):], "/")
		}
		if err := c.copyEntry(v.place, name); err != nil {
			c.warn("can't create '%s': %v", name, err)
			moved = nil
			return false
		}
		if c.has("v") && (v.depth == 0 || !move) {
			c.printf("'%s' -> '%s'\n", v.name, name)
		}
		return true
	}, func() {
		c.each(moved, func(name string) {
			if err := c.remove(c.stat(name, false)); err != nil {
				c.warn("can't remove '%s': %v", name, err)
			}
		})
	})
}

func (c *call) mayCopy(v visit, to string) bool {
	switch {
	case v.node == nil && c.command == "mv":
		c.warn("can't rename '%s': %v", v.name, v.err)
	case v.node == nil:
		c.warn("can't stat '%s': %v", v.name, v.err)
	case v.node.isDir() && c.command == "cp" && !c.has("rRa"):
		c.warn("omitting directory '%s'", v.name)
	case WithinAny(c.abs(to), v.abs):
		c.warn("'%s' and '%s' are the same file", v.name, to)
	default:
		if v.assumed() { // it may be a whole tree
			c.forgetFiles()
		}
		return true
	}
	return false
}

func (c *call) copyEntry(from place, name string) error {
	source, to := from.node, c.stat(name, true)
	switch {
	case source == nil, to.node != nil && !to.assumed() && c.has("n"):
		return nil
	case source.isDir():
		return c.mkdir(name, to.node != nil)
	case source.assumed && to.node != nil && to.node.isDir():
		return nil
	}
	if f, ok := c.device(name); ok {
		c.writeTo(f, source.content())
		return nil
	}
	f, err := c.open(name, forWriting)
	if err != nil || f == nil || f.node == nil {
		return err
	}
	c.m.charge(len(source.data))
	n := f.node
	n.lost = source.lost
	n.setContent(source.skipped, slices.Clone(source.data))
	if n.assumed = source.assumed; to.node == nil || to.assumed() || c.command == "mv" {
		n.mode = source.mode &^ (fs.ModeDevice | fs.ModeCharDevice)
	}
	c.modified(n)
	if c.command == "mv" || c.has("pa") {
		n.modTime = source.modTime
	}
	return nil
}

func runLn(c *call) {
	if len(c.args) != 2 || !c.has("s") {
		c.forgetFiles()
		c.guess()
		return
	}
	target, name := c.args[0], c.args[1]
	if n := c.stat(name, !c.has("n")).node; n != nil && n.isDir() {
		name += "/" + path.Base(target)
	}
	pl := c.stat(name, false)
	if pl.node != nil && !pl.assumed() && !c.has("f") {
		c.fail(1, "%s: %v", name, errExists)
		return
	}
	n, err := c.create(pl, fs.ModeSymlink)
	if err != nil {
		c.fail(1, "%s: %v", name, err)
		return
	}
	n.mode |= 0o777
	n.setContent(0, []byte(target[:min(len(target), maxPath)]))
	c.done(0)
}

func runReadlink(c *call) {
	resolve := c.has("fe") || c.command == "realpath"
	c.each(c.args, func(name string) {
		switch pl := c.stat(name, resolve); {
		case resolve && pl.abs != "":
			c.println(pl.abs)
		case pl.assumed():
			c.print(unknownText)
		case pl.node != nil && pl.node.isLink():
			c.println(pl.node.content())
		default:
			c.code = 1
		}
	})
}

// applyMode applies an octal or a symbolic mode.
func applyMode(mode fs.FileMode, spec string) (fs.FileMode, bool) {
	if n, err := strconv.ParseUint(spec, 8, 12); err == nil {
		mode = mode.Type() | fs.FileMode(n).Perm()
		for i, bit := range specialBits {
			if n&(0o1000<<i) != 0 {
				mode |= bit
			}
		}
		return mode, true
	}
	for clause := range strings.SplitSeq(spec, ",") {
		i := strings.IndexAny(clause, "+-=")
		if i < 0 {
			return mode, false
		}
		var who, what fs.FileMode
		for _, letter := range clause[:i] {
			who |= map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777}[letter]
		}
		if i == 0 {
			who = 0o755
		}
		for _, letter := range clause[i+1:] {
			if letter != 'X' || mode.IsDir() || mode&0o111 != 0 {
				what |= map[rune]fs.FileMode{'r': 0o444, 'w': 0o222, 'x': 0o111, 'X': 0o111}[letter]
			}
		}
		switch clause[i] {
		case '+':
			mode |= who & what
		case '-':
			mode &^= who & what
		default:
			mode = mode&^who | who&what
		}
	}
	return mode, true
}

var specialBits = []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

// alter changes the attributes of the named files.
func (c *call) alter(names []string, recursive bool, change func(*node) error) {
	c.walk(names, func(v visit) bool {
		n, err := c.own(v.place)
		if uid := c.m.environment().UID; err == nil && uid != 0 && uid != n.uid && !n.assumed {
			err = errNotOwner
		}
		if err == nil {
			err = change(n)
			c.m.changed(c.job)
		}
		if err != nil {
			c.warn("%s: %v", v.name, err)
		}
		return recursive
	}, c.finish)
}

// isChmodOption tells an option from a mode such as -x.
func isChmodOption(arg string) bool {
	return strings.HasPrefix(arg, "--") || strings.HasPrefix(arg, "-") && strings.Trim(arg[1:], "Rcfv") == ""
}

func runChmod(c *call) {
	args := slices.DeleteFunc(slices.Clone(c.args), isChmodOption)
	if len(args) < 2 {
		c.fail(1, "missing operand")
		return
	}
	if _, ok := applyMode(0, args[0][:min(len(args[0]), 65)]); !ok || len(args[0]) > 64 {
		c.fail(1, "invalid mode '%s'", args[0])
		return
	}
	recursive := slices.ContainsFunc(c.args, func(arg string) bool { return isChmodOption(arg) && hasOption([]string{arg}, "R", "recursive") })
	c.alter(args[1:], recursive, func(n *node) error {
		n.mode, _ = applyMode(n.mode, args[0])
		return nil
	})
}

func runChown(c *call) {
	user, group, _ := strings.Cut(c.args[0], ":")
	if c.command == "chgrp" {
		user, group = "", user
	}
	id := func(name string, current int64) int64 {
		for id, known := range knownNames {
			if name == known {
				return id
			}
		}
		if n, err := strconv.ParseInt(name, 10, 64); err == nil {
			return n
		}
		return current
	}
	c.alter(c.args[1:], c.has("R"), func(n *node) error {
		uid := id(user, n.uid)
		if c.m.env.UID != 0 && uid != n.uid && !n.assumed {
			return errNotOwner
		}
		n.uid, n.gid = uid, id(group, n.gid)
		return nil
	})
}

func runMktemp(c *call) {
	name := "tmp.XXXXXX"
	if len(c.args) > 0 {
		name = c.args[0]
	}
	if len(c.args) == 0 || c.has("tp") {
		name = path.Join(c.value('p', "/tmp"), name)
	}
	name = strings.TrimSuffix(name, "XXXXXX") + strconv.FormatUint(c.random().Uint64()|1<<63, 36)[1:7]
	mode := fs.FileMode(0o600)
	if c.has("d") {
		mode = fs.ModeDir | 0o700
	}
	if _, err := c.create(c.stat(name, false), mode); err != nil {
		c.fail(1, "%v", err)
		return
	}
	c.reply(name)
}

func runTruncate(c *call) {
	text := c.value('s', c.value('l', ""))
	size, ok := parseSize(text)
	if !ok || strings.HasPrefix(text, "+") {
		c.guessWrites(c.args)
		return
	}
	c.each(c.args, func(name string) {
		if f, err := c.open(name, forAppending); err != nil {
			c.warn("can't open '%s': %v", name, err)
		} else if f != nil && f.kind == regularFile && (c.command == "truncate" || size > f.node.size()) {
			c.m.charge(len(f.node.data))
			f.node.resize(size)
			c.modified(f.node)
		}
	})
}
