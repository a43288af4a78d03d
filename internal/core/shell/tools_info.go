package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

func runHostname(c *call) {
	env := c.m.environment()
	// The full name has a domain if the pod has a subdomain.
	c.guessed = c.has("f")
	if c.has("iI") {
		c.reply(strings.Join(env.Addresses, " "))
	} else {
		c.reply(env.Hostname)
	}
}

func runUname(c *call) {
	if c.has("n") {
		c.reply(c.m.environment().Hostname)
	} else {
		c.reply("Linux")
	}
}

// knownNames are those of both users and groups in nearly every image.
var knownNames = map[int64]string{0: "root", 65534: "nobody"}

func userName(id int64) string { return cmp.Or(knownNames[id], strconv.FormatInt(id, 10)) }

func runID(c *call) {
	env := c.m.environment()
	// The image has the names of its users, and may choose one.
	byName := c.has("n") || c.command == "whoami"
	c.guessed = len(c.args) > 0 || c.m.container.program.hasOwnSettings && (env.UserFromImage || byName)
	groups := []int64{env.GID}
	for _, g := range env.Groups {
		if !slices.Contains(groups, g) {
			groups = append(groups, g)
		}
	}
	show := func(separator string, ids ...int64) string {
		words := make([]string, len(ids))
		for i, id := range ids {
			words[i] = strconv.FormatInt(id, 10)
			if name := knownNames[id]; byName {
				words[i] = userName(id)
			} else if name != "" && !c.has("ugG") {
				words[i] += "(" + name + ")"
			}
		}
		return strings.Join(words, separator)
	}
	switch {
	case c.has("u") || c.command == "whoami":
		c.println(show("", env.UID))
	case c.has("g"):
		c.println(show("", env.GID))
	case c.has("G"):
		c.println(show(" ", groups...))
	default:
		c.printf("uid=%s gid=%s groups=%s\n", show("", env.UID), show("", env.GID), show(",", groups...))
	}
	c.done(0)
}

func runDate(c *call) {
	format := "%a %b %e %H:%M:%S %Z %Y"
	if c.has("R") {
		format = "%a, %d %b %Y %H:%M:%S %z"
	}
	t := c.clock()
	if c.has("d") {
		seconds, err := strconv.ParseInt(strings.TrimPrefix(c.value('d', ""), "@"), 10, 64)
		if err != nil {
			c.guess()
			return
		}
		t = time.Unix(seconds, 0).UTC()
	}
	if len(c.args) > 0 {
		var ok bool
		if format, ok = strings.CutPrefix(c.args[0], "+"); !ok {
			c.fail(1, "can't set date: %v", errNotOwner)
			return
		}
	}
	c.m.charge(100 * len(format))
	c.reply(text.Strftime(format, t))
}

func runSeq(c *call) {
	args, separator, padded := c.args, "\n", false
	for len(args) > 1 && (args[0] == "-w" || strings.HasPrefix(args[0], "-s")) {
		switch args[0] {
		case "-w":
			padded = true
		case "-s":
			separator, args = args[1], args[1:]
		default:
			separator = args[0][2:]
		}
		args = args[1:]
	}
	if anyUnknown(args) {
		c.guess()
		return
	}
	if len(args) == 0 || len(args) > 3 {
		c.fail(1, "usage: seq [-w] [-s SEP] [FIRST [INC]] LAST")
		return
	}
	numbers, decimals, width := []float64{1, 1, 1}, 0, 0
	for i, arg := range args {
		n, err := strconv.ParseFloat(arg, 64)
		if err != nil || len(arg) > 64 {
			c.fail(1, "invalid number '%s'", arg)
			return
		}
		whole, fraction, _ := strings.Cut(arg, ".")
		if i == len(args)-1 {
			i = 2
		} else {
			decimals = max(decimals, len(fraction))
		}
		if numbers[i] = n; padded {
			width = max(width, len(whole))
		}
	}
	first, step, last := numbers[0], numbers[1], numbers[2]
	i := 0.0
	repeat(func(again func()) {
		var b strings.Builder
		for ; b.Len() < 1024; i++ {
			n := first + i*step
			if within := step >= 0 && n <= last || step < 0 && n >= last; !within {
				if i > 0 {
					c.println(b.String())
				}
				c.done(0)
				return
			}
			if i > 0 {
				b.WriteString(separator)
			}
			c.m.charge(60 + len(separator))
			digits := strconv.FormatFloat(n, 'f', decimals, 64)
			if decimals == 0 && n == float64(int64(n)) {
				digits = strconv.FormatInt(int64(n), 10)
			}
			b.WriteString(strings.Repeat("0", max(0, width-len(digits))) + digits)
		}
		c.print(b.String())
		c.then(again)
	})
}

func runYes(c *call) {
	line := "y\n"
	if len(c.args) > 0 {
		line = strings.Join(c.args, " ") + "\n"
	}
	block := strings.Repeat(line, max(1, 4096/len(line)))
	repeat(func(again func()) {
		c.print(block)
		c.then(again)
	})
}

func runExpr(c *call) {
	if anyUnknown(c.args) {
		c.guess()
		return
	}
	value, err := text.Expr(c.args, c.m.charge)
	if err != nil {
		c.fail(2, "%v", err)
		return
	}
	c.println(value)
	c.done(int(truth(value == "" || value == "0")))
}

func runBasename(c *call) {
	name := c.args[0]
	if name != "" {
		name = path.Base(name)
	}
	if len(c.args) > 1 && name != c.args[1] {
		name = strings.TrimSuffix(name, c.args[1])
	}
	c.reply(name)
}

func runDirname(c *call) {
	dir, _ := path.Split(strings.TrimRight(c.args[0], "/"))
	if dir = strings.TrimRight(dir, "/"); dir == "" {
		if dir = "."; path.IsAbs(c.args[0]) {
			dir = "/"
		}
	}
	c.reply(dir)
}
