package shell

import (
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

func modeString(mode fs.FileMode) string {
	s := []byte(mode.Perm().String())
	switch {
	case mode.IsDir():
		s[0] = 'd'
	case mode&fs.ModeSymlink != 0:
		s[0] = 'l'
	case mode&fs.ModeCharDevice != 0:
		s[0] = 'c'
	}
	for i, bit := range specialBits {
		if at := 9 - 3*i; mode&bit != 0 && s[at] == 'x' {
			s[at] = "tss"[i]
		} else if mode&bit != 0 {
			s[at] = "TSS"[i]
		}
	}
	return string(s)
}

// modTime gives files that no script wrote the container's start time.
func (m *machine) modTime(n *node) time.Time {
	if n.modTime == 0 {
		return m.container.at.Std()
	}
	return n.modTime.Std()
}

func (c *call) listEntry(name string, n *node) {
	if !c.has("ln") {
		c.println(name)
		return
	}
	if n.isLink() {
		name += " -> " + n.content()
	}
	owner := userName
	if c.has("n") {
		owner = func(id int64) string { return strconv.FormatInt(id, 10) }
	}
	c.m.charge(1000)
	c.printf("%s %4d %-8s %-8s %9d %s %s\n", modeString(n.mode), 1, owner(n.uid), owner(n.gid), n.size(),
		text.Strftime("%b %e %H:%M", c.m.modTime(n)), name)
}

func runLs(c *call) {
	names := slices.Sorted(slices.Values(c.args))
	if len(names) == 0 {
		names = []string{"."}
	}
	c.withFiles(names, false, func() { c.ls(names) })
}

func (c *call) ls(names []string) {
	var dirs []string
	printed := false
	for _, name := range names {
		switch pl := c.stat(name, !c.has("lnd") || c.has("L")); {
		case pl.node == nil:
			c.warn("%s: %v", name, pl.err)
		case pl.assumed() && !c.has("d"), pl.node.isDir() && !c.has("d"):
			dirs = append(dirs, name)
		default:
			c.listEntry(name, pl.node)
			printed = true
		}
	}
	c.each(dirs, func(dir string) {
		pl := c.stat(dir, true)
		if pl.node == nil {
			return
		}
		if len(names) > 1 {
			c.print(strings.Repeat("\n", int(truth(printed))) + dir + ":\n")
		}
		printed = true
		entries, incomplete := c.list(pl)
		c.guessed = c.guessed || incomplete
		if c.has("ln") {
			c.println("total 0")
		}
		if c.has("a") {
			c.listEntry(".", pl.node)
			c.listEntry("..", imageDir)
		}
		for _, name := range entries {
			if name[0] != '.' || c.has("aA") {
				c.listEntry(name, c.m.at(path.Join(pl.abs, name)).node)
			}
		}
		if c.doubt = c.doubt || pl.assumed(); incomplete && len(entries) == 0 {
			c.print(unknownText)
		}
	})
}

func runStat(c *call) { c.withFiles(c.args, false, c.printStats) }

func (c *call) printStats() {
	format := c.value('c', "  File: %n\n  Size: %s\t%F\nAccess: (%a/%A)  Uid: %u  Gid: %g")
	c.each(c.args, func(name string) {
		pl := c.stat(name, c.has("L"))
		if pl.node == nil {
			c.warn("can't stat '%s': %v", name, pl.err)
			return
		}
		if pl.assumed() {
			c.doubt = true
			c.print(unknownText)
			return
		}
		c.relyOn(pl.node)
		var b strings.Builder
		for i := 0; i < len(format); i++ {
			field := format[i : i+1]
			if field == "%" && i+1 < len(format) {
				i++
				field = c.statField(format[i], name, pl.node)
			}
			c.m.charge(20 + len(field))
			b.WriteString(field)
		}
		c.println(b.String())
	})
}

func (c *call) statField(letter byte, name string, n *node) string {
	switch letter {
	case '%':
		return "%"
	case 'n', 'N':
		return name
	case 's':
		c.m.charge(len(n.data) / 8)
		if n.holdsUnknown() {
			return unknownText
		}
		return strconv.FormatInt(n.size(), 10)
	case 'a':
		bits := int64(n.mode.Perm())
		for i, bit := range specialBits {
			bits |= truth(n.mode&bit != 0) * 0o1000 << i
		}
		return strconv.FormatInt(bits, 8)
	case 'A':
		return modeString(n.mode)
	case 'u':
		return strconv.FormatInt(n.uid, 10)
	case 'g':
		return strconv.FormatInt(n.gid, 10)
	case 'U':
		return userName(n.uid)
	case 'G':
		return userName(n.gid)
	case 'X', 'Y', 'Z':
		return strconv.FormatInt(c.m.modTime(n).Unix(), 10)
	case 'F':
		switch {
		case n.isDir():
			return "directory"
		case n.isLink():
			return "symbolic link"
		case n.size() == 0:
			return "regular empty file"
		}
		return "regular file"
	}
	return unknownText
}

// findQuery is find's command line, with tests that must all hold.
type findQuery struct {
	roots              []string
	tests              []findTest
	minDepth, maxDepth int
	remove             bool
}

type findTest struct {
	name, arg string
	negated   bool
}

func parseFind(args []string) (findQuery, bool) {
	q := findQuery{maxDepth: math.MaxInt}
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && args[0] != "!" && args[0] != "("; args = args[1:] {
		q.roots = append(q.roots, args[0])
	}
	if len(q.roots) == 0 {
		q.roots = []string{"."}
	}
	negated := false
	for ; len(args) > 0; args = args[1:] {
		switch name := args[0]; name {
		case "!", "-not":
			negated = !negated
		case "-print", "-a":
		case "-delete":
			q.remove = true
		case "-name", "-path", "-type", "-mmin", "-mtime", "-maxdepth", "-mindepth":
			if args = args[1:]; len(args) == 0 || args[0] == "" {
				return q, false
			}
			switch name {
			case "-maxdepth":
				q.maxDepth, _ = strconv.Atoi(args[0])
			case "-mindepth":
				q.minDepth, _ = strconv.Atoi(args[0])
			default:
				q.tests, negated = append(q.tests, findTest{name, args[0], negated}), false
			}
		default:
			return q, false
		}
	}
	return q, true
}

func understandsFind(_ options, args []string) bool {
	_, ok := parseFind(args)
	return ok
}

func (c *call) holds(t findTest, v visit) bool {
	switch t.name {
	case "-name":
		return c.m.matcher(t.arg)(path.Base(v.name))
	case "-path":
		return c.m.matcher(t.arg)(v.name)
	case "-type":
		return strings.Replace(modeString(v.node.mode)[:1], "-", "f", 1) == t.arg
	}
	c.relyOn(v.node)
	unit := time.Minute
	if t.name == "-mtime" {
		unit = 24 * time.Hour
	}
	n, _ := strconv.ParseInt(strings.TrimLeft(t.arg, "+-"), 10, 64)
	age := int64(c.clock().Sub(c.m.modTime(v.node)) / unit)
	switch t.arg[0] {
	case '+':
		return age > n
	case '-':
		return age < n
	}
	return age == n
}

func runFind(c *call) {
	q, ok := parseFind(c.args)
	if !ok {
		c.guessWrites(c.args)
		return
	}
	c.walk(q.roots, func(v visit) bool {
		c.guessed = c.guessed || v.node != nil && v.node.isDir() && c.m.mayExist(v.place)
		switch {
		case v.node == nil:
			c.warn("%s: %v", v.name, v.err)
		case v.assumed():
			c.doubt = true
			c.print(unknownText)
		case v.depth < q.minDepth, slices.ContainsFunc(q.tests, func(t findTest) bool { return c.holds(t, v) == t.negated }):
		case !q.remove:
			c.println(v.name)
		default:
			if err := c.remove(v.place); err != nil {
				c.warn("%s: %v", v.name, err)
			}
		}
		return v.depth < q.maxDepth
	}, c.finish)
}
