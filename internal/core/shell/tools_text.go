package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/shell/awk"
	"github.com/kubeletsim/kubeletsim/internal/core/shell/text"
)

// programOf returns the patterns or scripts of grep or sed, and the files.
func programOf(opts options, args []string) (string, []string, bool) {
	if given := opts.values('e'); len(given) > 0 {
		return strings.Join(given, "\n"), args, true
	}
	if len(args) == 0 {
		return "", nil, false
	}
	return args[0], args[1:], true
}

func (c *call) grepPattern(patterns string) (*text.Regexp, error) {
	dialect := text.Basic
	if c.has("F") || c.command == "fgrep" {
		dialect = text.Fixed
	} else if c.has("E") || c.command == "egrep" {
		dialect = text.Extended
	}
	c.m.charge(20 * len(patterns))
	var alternatives []string
	for pat := range strings.SplitSeq(patterns, "\n") {
		alternatives = append(alternatives, text.Translate(pat, dialect))
	}
	expr := "(?:" + strings.Join(alternatives, "|") + ")"
	if c.has("x") {
		expr = "^" + expr + "$"
	} else if c.has("w") {
		expr = `\b` + expr + `\b`
	}
	if c.has("i") {
		expr = "(?i)" + expr
	}
	return text.Compile(expr, c.m.charge)
}

func runGrep(c *call) {
	patterns, names, ok := programOf(c.options, c.args)
	if !ok {
		c.fail(2, "usage: grep PATTERN [FILE]...")
		return
	}
	re, err := c.grepPattern(patterns)
	if err != nil || isUnknown(patterns) {
		c.guess()
		return
	}
	if c.has("s") {
		c.fds.set(2, nil)
	}
	most, _ := strconv.Atoi(c.value('m', "0"))
	if c.has("ql") {
		most = 1
	}
	found, unknown := false, false
	c.inputs(names, func(name string, f *file, next func()) {
		prefix := ""
		if c.has("H") || len(names) > 1 && !c.has("h") {
			prefix = name + ":"
		}
		number, count := 0, 0
		c.lines(f, func(line string) bool {
			number++
			if line = strings.TrimSuffix(line, "\n"); isUnknown(line) {
				if unknown = true; !c.has("q") {
					c.print(unknownText)
				}
				return true
			}
			if re.Match(line) == c.has("v") {
				return true
			}
			found, count = true, count+1
			label := prefix
			if c.has("n") {
				label += strconv.Itoa(number) + ":"
			}
			switch {
			case c.has("qc"):
			case c.has("l"):
				c.println(name)
			case c.has("o"):
				for _, at := range re.Longest().FindAll(line) {
					if at[1] > at[0] {
						c.println(label + line[at[0]:at[1]])
					}
				}
			default:
				c.println(label + line)
			}
			return count != most
		}, func() {
			if c.has("c") && !c.has("q") && !unknown {
				c.println(prefix + strconv.Itoa(count))
			}
			next()
		})
	}, func() {
		if c.doubt = unknown && !found; c.code != 0 && (!found || !c.has("q")) {
			c.done(2)
		} else {
			c.done(int(truth(!found && !unknown)))
		}
	})
}

func sedDialect(opts options) text.Dialect {
	if opts.has("rE") {
		return text.Extended
	}
	return text.Basic
}

// unmetered lets analysis compile small programs.
func unmetered(int) {}

const maxAnalysed = 4096

func understandsSed(opts options, args []string) bool {
	source, _, _ := programOf(opts, args)
	if len(source) > maxAnalysed || isUnknown(source) {
		return true
	}
	_, err := text.ParseSed(source, sedDialect(opts), false, unmetered)
	return err == nil
}

func runSed(c *call) {
	source, names, ok := programOf(c.options, c.args)
	sed, err := text.ParseSed(source, sedDialect(c.options), c.has("n"), c.m.charge)
	if !ok || err != nil || isUnknown(source) {
		c.guessWrites(c.argv[1:])
		return
	}
	// Each line waits for the next, since "$" has to know which is the last.
	var waiting string
	var edited strings.Builder
	flush := func(last bool) {
		out := unknownText
		if waiting == "" || sed.Done() {
			return
		}
		if !isUnknown(waiting) {
			out = sed.Line(waiting, last)
		}
		if waiting = ""; c.has("i") {
			c.hold(len(out))
			edited.WriteString(out)
		} else {
			c.print(out)
		}
	}
	c.inputs(names, func(name string, f *file, next func()) {
		c.lines(f, func(line string) bool {
			flush(false)
			if waiting = line; !sed.NeedsLast() {
				flush(false)
			}
			return !sed.Done()
		}, func() {
			if c.has("i") {
				flush(true)
				if err := c.writeFile(name, edited.String()); err != nil {
					c.warn("can't create temp file '%sXXXXXX': %v", name, err)
				}
				c.hold(-edited.Len())
				edited.Reset()
				sed.Reset()
			}
			next()
		})
	}, func() {
		flush(true)
		c.finish()
	})
}

func understandsAwk(_ options, args []string) bool {
	if len(args[0]) > maxAnalysed {
		return true
	}
	_, err := awk.Parse(args[0], unmetered)
	return err == nil
}

func runAwk(c *call) {
	if len(c.args) == 0 || anyUnknown(c.args[:1]) || anyUnknown(c.values('v')) {
		c.guess()
		return
	}
	a, err := awk.Parse(c.args[0], c.m.charge)
	if err != nil {
		c.guess()
		return
	}
	a.Print, a.Hold = c.print, c.hold
	a.Set("FS", c.value('F', " "))
	for _, pair := range c.values('v') {
		name, value, _ := strings.Cut(pair, "=")
		a.Set(name, value)
	}
	end := func() {
		if c.doubt {
			c.guess()
			return
		}
		c.done(cmp.Or(a.End(), c.code))
	}
	if !a.Begin() {
		end()
		return
	}
	c.inputs(c.args[1:], func(_ string, f *file, next func()) {
		c.lines(f, func(line string) bool {
			c.doubt = c.doubt || isUnknown(line)
			return isUnknown(line) || a.Line(strings.TrimSuffix(line, "\n"))
		}, next)
	}, end)
}

func runCut(c *call) {
	selected, ok := text.ParseRanges(c.value('f', c.value('c', c.value('b', ""))))
	if !ok {
		c.fail(1, "expected a list of bytes, characters, or fields")
		return
	}
	delimiter := ""
	if c.has("f") {
		delimiter = cmp.Or(c.value('d', "\t"), "\x00")[:1]
	}
	c.filter(c.args, func(line string) {
		if !strings.Contains(line, delimiter) {
			if !c.has("s") {
				c.println(line)
			}
			return
		}
		var kept []string
		i := 0
		for field := range strings.SplitSeq(line, delimiter) {
			c.m.charge(10 + len(selected))
			if i++; selected.Contains(i) {
				kept = append(kept, field)
			}
		}
		c.println(strings.Join(kept, delimiter))
	}, c.finish)
}

func runTr(c *call) {
	if len(c.args) == 0 || len(c.args) == 1 && !c.has("ds") {
		c.fail(1, "usage: tr [-cds] STRING1 [STRING2]")
		return
	}
	c.m.charge(2000 + 100*sizeOf(c.args))
	tr := text.NewTranslator(c.args, c.has("cC"), c.has("d"), c.has("s"))
	c.chunks(c.fds[0], func(data []byte) bool {
		if c.m.charge(3 * len(data)); isUnknown(string(data)) {
			c.print(unknownText)
		} else {
			c.print(tr.Apply(data))
		}
		return true
	}, c.finish)
}

func runSort(c *call) {
	type entry struct {
		line string
		key  float64
	}
	var entries []entry
	size := 0
	c.filter(c.args, func(line string) {
		c.hold(len(line) + itemOverhead)
		size += len(line)
		e := entry{line: line}
		if c.has("n") {
			e.key = text.LeadingNumber(line)
		}
		entries = append(entries, e)
	}, func() {
		c.m.charge(200*len(entries) + size)
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), strings.Compare(a.line, b.line)) })
		if c.has("u") {
			entries = slices.Compact(entries)
		}
		if c.has("r") {
			slices.Reverse(entries)
		}
		lines := make([]string, len(entries))
		for i, e := range entries {
			lines[i] = e.line
		}
		c.each(lines, c.println)
	})
}

func runUniq(c *call) {
	previous, count := "", 0
	flush := func() {
		switch {
		case count == 0, c.has("d") && count == 1, c.has("u") && count > 1:
		case c.has("c"):
			c.printf("%7d %s\n", count, previous)
		default:
			c.println(previous)
		}
	}
	c.filter(c.args, func(line string) {
		if line != previous {
			flush()
			previous, count = line, 0
		}
		count++
	}, func() {
		flush()
		c.finish()
	})
}
