package shell

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

func (c *call) copyOut(f *file, k func()) {
	c.chunks(f, func(data []byte) bool {
		c.print(string(data))
		return true
	}, k)
}

func runCat(c *call) {
	c.inputs(c.args, func(_ string, f *file, next func()) { c.copyOut(f, next) }, c.finish)
}

func runTee(c *call) {
	mode := forWriting
	if c.has("a") {
		mode = forAppending
	}
	var files []*file
	for _, name := range c.args {
		if f, err := c.open(name, mode); err != nil {
			c.warn("%s: %v", name, err)
		} else {
			files = append(files, f)
		}
	}
	c.chunks(c.fds[0], func(data []byte) bool {
		for _, f := range files {
			c.writeTo(f, string(data))
		}
		c.print(string(data))
		return true
	}, c.finish)
}

// parseSize reads a count with a suffix like k or MB.
func parseSize(s string) (int64, bool) {
	digits := strings.TrimRight(s, "kKmMgGiB")
	n, err := strconv.ParseInt(digits, 10, 64)
	if suffix := strings.ToUpper(s[len(digits):]); suffix != "" {
		base := 1024.0
		if len(suffix) == 2 && suffix[1] == 'B' {
			base = 1000
		}
		n = int64(min(float64(n)*math.Pow(base, float64(strings.IndexByte("KMG", suffix[0])+1)), 1<<50))
	}
	return min(n, 1<<50), err == nil && n >= 0
}

// writeBulk writes n bytes at no cost, if f is a regular file or /dev/null. They are zeros, or else lost at once.
func (p *proc) writeBulk(f *file, n int64, zeros bool) bool {
	if f == nil || f.kind != nullFile && (f.kind != regularFile || !f.writable || n < chunkSize) {
		return false
	}
	if f.kind == regularFile {
		f.offset = min(f.node.size()+n, 1<<50)
		f.node.lost = f.node.lost || !zeros
		f.node.skipTo(f.offset)
		p.modified(f.node)
	}
	return true
}

// copyBytes copies at most n bytes.
func (c *call) copyBytes(from, to *file, n int64, k func()) {
	endless := from != nil && (from.kind == zeroFile || from.kind == randomFile)
	if n == 0 || endless && c.writeBulk(to, n, from.kind == zeroFile) {
		c.then(k)
		return
	}
	c.chunks(from, func(data []byte) bool {
		if !isUnknown(string(data)) {
			data = data[:min(n, int64(len(data)))]
		}
		c.writeTo(to, string(data))
		n -= int64(len(data))
		return n > 0
	}, k)
}

func (c *call) header(name string, first *bool) {
	if len(c.args) > 1 && !c.has("q") {
		if !*first {
			c.print("\n")
		}
		c.printf("==> %s <==\n", name)
	}
	*first = false
}

func runHead(c *call) {
	count, ok := parseSize(c.value('c', c.value('n', "10")))
	if !ok {
		c.guess()
		return
	}
	first := true
	c.inputs(c.args, func(name string, f *file, next func()) {
		c.header(name, &first)
		if c.has("c") || count == 0 {
			c.copyBytes(f, c.fds[1], count, next)
			return
		}
		left := count
		c.lines(f, func(line string) bool {
			c.print(line)
			left--
			return left > 0
		}, next)
	}, c.finish)
}

func runTail(c *call) {
	arg := c.value('c', c.value('n', "10"))
	count, ok := parseSize(strings.TrimLeft(arg, "+-"))
	if !ok {
		c.fail(1, "invalid number '%s'", arg)
		return
	}
	fromStart, first := arg[0] == '+', true
	followed := map[string]*file{}
	c.inputs(c.args, func(name string, f *file, next func()) {
		c.header(name, &first)
		followed[name] = f
		var kept []string
		seen := int64(0)
		if f != nil && f.kind == regularFile && !fromStart && !f.node.lost {
			// Zeros hold no line, so they matter only if they are among the last bytes.
			f.offset = max(f.offset, min(f.node.skipped, f.node.size()-count))
		}
		if c.has("c") {
			c.slurp(f, func(all string) {
				from := int64(len(all)) - count
				if fromStart {
					from = count - 1
				}
				if last := strings.LastIndex(all, unknownText); last >= 0 && (fromStart || from < int64(last+len(unknownText))) {
					from = 0
				}
				c.print(all[min(max(from, 0), int64(len(all))):])
				next()
			})
			return
		}
		c.lines(f, func(line string) bool {
			if seen++; fromStart {
				if seen >= count || isUnknown(line) {
					c.print(line)
				}
				return true
			}
			c.hold(len(line) + itemOverhead)
			if kept = append(kept, line); int64(len(kept)) > count {
				c.hold(-len(kept[0]) - itemOverhead)
				kept = kept[1:]
			}
			return true
		}, func() {
			c.hold(-sizeOf(kept))
			c.print(strings.Join(kept, ""))
			next()
		})
	}, func() {
		if c.has("F") && len(c.args) > 0 || c.has("f") && len(followed) > 0 {
			c.follow(followed)
		} else {
			c.finish()
		}
	})
}

// follow prints what is added to the files, for ever. It does not poll: the
// sandbox's version tells when to look.
func (c *call) follow(files map[string]*file) {
	if !slices.ContainsFunc(c.args, func(name string) bool { return name != "/dev/null" }) {
		c.hang()
		return
	}
	sandbox := c.m.container.sandbox
	for _, name := range c.args {
		f := files[name]
		if c.has("F") {
			if again, err := c.open(name, forReading); err == nil && again != nil && (f == nil || again.node != f.node && again.node != nil && again.node.volume != nil) {
				f, files[name] = again, again
			}
		}
		if f == nil || f.kind != regularFile {
			continue
		}
		if f.offset > f.node.size() {
			f.offset = 0
		}
		if f.offset < f.node.size() {
			c.copyOut(f, func() { c.follow(files) })
			return
		}
	}
	seen := sandbox.version
	c.await(func() bool { return sandbox.version != seen }, func() { c.follow(files) })
}

func runWc(c *call) {
	var total [3]int64
	totalUnknown := false
	report := func(counts [3]int64, name string) {
		var shown []int64
		for i, letters := range []string{"l", "w", "cm"} {
			if c.has(letters) || len(c.options) == 0 {
				shown = append(shown, counts[i])
			}
		}
		var words []string
		for _, n := range shown {
			words = append(words, fmt.Sprintf("%*d", 9*truth(len(shown) > 1 || len(c.args) > 1), n))
		}
		if len(c.args) > 0 {
			words = append(words, name)
		}
		c.println(strings.Join(words, " "))
	}
	c.inputs(c.args, func(name string, f *file, next func()) {
		var counts [3]int64
		inWord, unknown := false, false
		if f != nil && f.kind == regularFile && c.has("c") && !c.has("lw") {
			counts[2] = max(0, f.node.skipped-f.offset)
			f.offset += counts[2]
		}
		c.chunks(f, func(data []byte) bool {
			c.m.charge(2 * len(data))
			unknown = unknown || bytes.Contains(data, []byte(unknownText))
			for _, b := range data {
				counts[0] += truth(b == '\n')
				counts[1] += truth(!inWord && !isBlank(b))
				inWord = !isBlank(b)
			}
			counts[2] += int64(len(data))
			return true
		}, func() {
			for i, n := range counts {
				total[i] += n
			}
			if unknown {
				totalUnknown = true
				c.print(unknownText)
			} else {
				report(counts, name)
			}
			next()
		})
	}, func() {
		if len(c.args) > 1 && !totalUnknown {
			report(total, "total")
		}
		c.finish()
	})
}

func runBase64(c *call) {
	c.whole(c.args, func(_, content string) {
		if c.has("d") {
			data, err := base64.StdEncoding.DecodeString(content)
			if c.print(string(data)); err != nil {
				c.warn("truncated input")
			}
			return
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(content))
		width, err := strconv.Atoi(c.value('w', "76"))
		if err != nil || width <= 0 {
			c.print(encoded)
			return
		}
		for line := range slices.Chunk([]byte(encoded), width) {
			c.println(string(line))
		}
	}, c.finish)
}

func runSum(c *call) {
	c.whole(c.args, func(name, content string) {
		if c.command == "md5sum" {
			c.printf("%x  %s\n", md5.Sum([]byte(content)), name)
		} else {
			c.printf("%x  %s\n", sha256.Sum256([]byte(content)), name)
		}
	}, c.finish)
}

func runHexdump(c *call) {
	if !c.has("C") {
		c.guess()
		return
	}
	c.whole(c.args, func(_, content string) {
		if c.m.charge(50 * len(content)); content != "" {
			c.printf("%s%08x\n", hex.Dump([]byte(content)), len(content))
		}
	}, c.finish)
}

// runCompare is cmp and diff. It tells whether two files differ, but not how.
func runCompare(c *call) {
	var contents []string
	c.whole(c.args, func(_, content string) {
		c.hold(len(content))
		contents = append(contents, content)
	}, func() {
		switch {
		case c.doubt:
			c.done(0)
		case len(contents) != 2:
			c.done(2)
		case contents[0] == contents[1]:
			c.done(0)
		default:
			if !c.has("s") {
				c.printf("Files %s and %s differ\n", c.args[0], c.args[1])
			}
			c.done(1)
		}
	})
}

func runDd(c *call) {
	var inputs []string
	for _, arg := range c.args {
		if name, ok := strings.CutPrefix(arg, "if="); ok {
			inputs = append(inputs, name)
		}
	}
	c.withFiles(inputs, true, c.dd)
}

// isPartialCopy reports whether an operand of dd leaves a part of a file as it is.
func isPartialCopy(arg string) bool {
	return strings.HasPrefix(arg, "seek=") || strings.HasPrefix(arg, "skip=") || strings.Contains(arg, "notrunc")
}

func (c *call) dd() {
	if slices.ContainsFunc(c.args, isPartialCopy) {
		c.guessWrites(c.args)
		return
	}
	from, to := c.fds[0], c.fds[1]
	block, count := int64(512), int64(-1)
	for _, arg := range c.args {
		key, value, _ := strings.Cut(arg, "=")
		var err error
		ok := true
		switch key {
		case "if":
			from, err = c.open(value, forReading)
		case "of":
			to, err = c.open(value, forWriting)
		case "bs":
			block, ok = parseSize(value)
		case "count":
			count, ok = parseSize(value)
		}
		if err != nil {
			c.fail(1, "can't open '%s': %v", value, err)
			return
		}
		if !ok {
			c.fail(1, "invalid number '%s'", value)
			return
		}
	}
	if block > maxValue && count != 0 { // the usual way to provoke an OOM kill
		if limit := c.m.environment().MemoryLimit; limit > 0 && block >= limit {
			panic(outOfMemory{})
		}
	}
	size := int64(min(float64(block)*float64(count), 1<<50))
	if count < 0 {
		if from != nil && to != nil && to.kind == nullFile && (from.kind == zeroFile || from.kind == randomFile) {
			c.hang()
			return
		}
		size = 1 << 50
	}
	c.copyBytes(from, to, size, c.finish)
}
