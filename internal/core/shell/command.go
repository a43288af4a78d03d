package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// binding is an expanded assignment.
type binding struct{ name, value string }

func (x *expander) binding(a *syntax.Assign) binding {
	b := binding{a.Name.Value, x.word(a.Value)}
	if a.Array != nil || a.Index != nil {
		b.value = unknownText
	} else if a.Append {
		b.value = x.getenv(b.name) + b.value
		x.grow(len(b.value))
	}
	return b
}

// simple runs a simple command.
func (p *proc) simple(c *syntax.CallExpr, redirs []*syntax.Redirect, pos position, k func()) {
	var argv []string
	var env []binding
	p.expand(func(x *expander) {
		if argv, env = x.fields(c.Args), nil; len(argv) > 0 {
			for _, a := range c.Assigns {
				env = append(env, x.binding(a))
			}
		}
	}, func(x *expander) {
		if x.unsetHere && len(c.Args) > 0 && lacksProgram(argv, c) {
			argv = append(argv, unknownText)
		}
		if len(argv) == 0 {
			last := x.last
			p.redirected(redirs, func(k func()) { p.assignments(c.Assigns, last, k) }, k, k)
			return
		}
		p.trace(env, argv)
		k := p.holding(x.size, k)
		pos := pos
		switch {
		case p.dead:
		case x.guess && (argv[0] == "exit" || argv[0] == "return"):
			argv = []string{argv[0], unknownText}
		case (x.guess || x.unsetHere) && p.sh.funcs[argv[0]] == nil:
			pos &^= replacing
			k = p.doubting(argv[0], k)
		}
		if len(redirs) == 0 {
			p.dispatch(argv, env, pos, k)
			return
		}
		failed := k
		if t := builtin(argv[0]); t != nil && t.kind == special {
			failed = p.exit
		}
		p.redirected(redirs, func(k func()) {
			if len(argv) == 1 && argv[0] == "exec" {
				p.keepRedirections()
			}
			p.dispatch(argv, env, pos, k)
		}, k, failed)
	})
}

// lacksProgram reports whether the word that names the program has come to nothing, as in "exec $COMMAND".
func lacksProgram(argv []string, c *syntax.CallExpr) bool {
	return len(argv) == 0 || len(argv) == 1 && argv[0] == "exec" && len(c.Args) > 1
}

// doubting follows a command whose words are only the likeliest. Its failure is unsure, and so is any result of a test.
func (p *proc) doubting(name string, k func()) func() {
	return func() {
		p.unsure = p.unsure || p.status != 0 || builtin(name) == builtin("test")
		k()
	}
}

// assignments runs a command that has no name. Its status is that of its last substitution.
func (p *proc) assignments(list []*syntax.Assign, last *proc, k func()) {
	if len(list) == 0 {
		if p.setStatus(0); last != nil {
			p.status, p.unsure = last.status, last.unsure
		}
		k()
		return
	}
	var b binding
	p.expand(func(x *expander) {
		b = x.binding(list[0])
		x.set(b.name, b.value)
	}, func(x *expander) {
		last = cmp.Or(x.last, last)
		p.sh.markGuess(b.name, x.guess)
		p.trace([]binding{b}, nil)
		p.then(func() { p.assignments(list[1:], last, k) })
	})
}

// declaration runs export and its kin, whose assignments are not split.
func (p *proc) declaration(c *syntax.DeclClause, pos position, k func()) {
	var argv []string
	p.expand(func(x *expander) {
		argv = []string{c.Variant.Value}
		for _, a := range c.Args {
			switch {
			case a.Name == nil:
				argv = append(argv, x.fields([]*syntax.Word{a.Value})...)
			case a.Naked:
				argv = append(argv, a.Name.Value)
			default:
				b := x.binding(a)
				p.sh.markGuess(b.name, x.guess)
				argv = append(argv, b.name+"="+b.value)
			}
		}
	}, func(*expander) {
		p.trace(nil, argv)
		p.dispatch(argv, nil, pos, k)
	})
}

func (p *proc) trace(env []binding, argv []string) {
	if p.dead || !p.sh.options.has('x') {
		return
	}
	words := []string{"+"}
	for _, b := range env {
		words = append(words, b.name+"="+quoteIfNeeded(b.value))
	}
	for _, arg := range argv {
		words = append(words, quoteIfNeeded(arg))
	}
	p.write(2, strings.Join(words, " ")+"\n")
}

func singleQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'" }

func quoteIfNeeded(s string) string {
	if s == "" || strings.ContainsAny(s, " \t\n'\"\\$`|&;<>()*?[]{}#~=!") {
		return singleQuote(s)
	}
	return s
}

// dispatch runs a function, a built-in or a program.
func (p *proc) dispatch(argv []string, env []binding, pos position, k func()) {
	if p.dead {
		return
	}
	t, body := builtin(argv[0]), p.sh.funcs[argv[0]]
	if t == nil && body == nil {
		p.external(argv, env, pos, k)
		return
	}
	for _, b := range env {
		if t == nil || t.kind != special {
			restore, next := p.remember(b.name), k
			k = func() {
				restore()
				p.then(next)
			}
		}
		p.assign(b.name, b.value, true)
	}
	if body != nil {
		p.function(body, argv[1:], pos, k)
	} else {
		p.invoke(t, argv, pos, k)
	}
}

func (p *proc) function(body *syntax.Stmt, args []string, pos position, k func()) {
	sh := p.sh
	outerArgs, outerLocals, outerLoops := sh.args, sh.locals, sh.loops
	var locals []func()
	k, ok := p.nest(0, k)
	if !ok {
		return
	}
	sh.args, sh.locals, sh.loops = args, &locals, 0
	p.stmt(body, pos&^replacing, p.before(sequel{kind: afterFunction}, func() {
		for _, restore := range slices.Backward(locals) {
			restore()
		}
		sh.args, sh.locals, sh.loops, sh.leaving = outerArgs, outerLocals, outerLoops, noJump
		k()
	}))
}

// external runs a program. Like ash, the shell gives its own process to the last
// command unless it has traps. An unknown program at the end always gets it.
func (p *proc) external(argv []string, env []binding, pos position, k func()) {
	child := p
	replace := pos&replacing != 0 || pos&final != 0 && p.m.image == otherImage && p.m.image.program(argv[0]) == nil
	if !replace || len(p.sh.traps) > 0 {
		if child = p.fork(); child == nil {
			return
		}
		p.join(child, k)
	}
	for _, b := range env {
		child.assign(b.name, b.value, true)
	}
	child.then(func() { child.execute(argv, false) })
}

// execute replaces the process with a program. direct is set if the runtime, not a shell, starts it.
func (p *proc) execute(argv []string, direct bool) {
	t, source, err := &unknownTool, "", error(nil)
	if len(argv) == 0 {
		argv = []string{unknownText}
	} else {
		t, source, err = p.find(argv[0])
	}
	if t == nil && !p.locate(argv[0]).isCurrent() {
		p.awaitKubelet(func() { p.execute(argv, direct) })
		return
	}
	if err != nil {
		p.cannotExecute(argv[0], err, direct)
		return
	}
	p.dropSaved()
	p.sequel = p.sequel.enclosing()
	p.argv, p.sh, p.pending, p.onSignal = argv, nil, 0, nil
	if t != nil {
		p.invoke(t, argv, tail, p.exit)
		return
	}
	interpreter := shebang(source)
	inv := parseInvocation(append(interpreter, argv...))
	p.startShell(inv, argv[0], argv[1:])
	p.evalText(source, final, p.exit)
}

func (p *proc) cannotExecute(name string, err error, direct bool) {
	p.unsure = false
	if direct {
		p.job.startError = startError(name, err)
		p.die(128)
		return
	}
	if p.sh == nil && p.parent != nil && p.parent.sh != nil {
		p.sh = &shell{name: p.parent.sh.name} // it is the shell's error
	}
	if err == errNoEntry {
		p.complain("%s: not found", name)
		p.die(127)
		return
	}
	p.complain("%s: %v", name, errDenied)
	p.die(126)
}

// find returns the program of that name, or else the source of a shell script.
func (p *proc) find(name string) (t *tool, source string, err error) {
	m := p.m
	if t := m.image.program(name); t != nil {
		return t, "", nil
	}
	// A look at the files would keep every pod of an unknown image from being dormant.
	if isUnknown(name) || m.image == otherImage && m.env == nil && !strings.HasSuffix(name, ".sh") {
		return &unknownTool, "", nil
	}
	pl := p.locate(name)
	switch n := pl.node; {
	case n == nil && m.image == otherImage && !strings.Contains(name, "/"):
		return &unknownTool, "", nil
	case n == nil:
		return nil, "", pl.err
	case n.isDir() && !n.assumed:
		return nil, "", errIsDir
	case !m.permits(n, mayExecute):
		return nil, "", errDenied
	}
	m.charge(2 * len(pl.node.data))
	source = pl.node.content()
	if isUnknown(source) || strings.Contains(source, "\x00") || !isShell(shebang(source)[0]) {
		return &unknownTool, "", nil
	}
	return nil, source, nil
}

// locate searches PATH for a file that we know to exist.
func (p *proc) locate(name string) place {
	if strings.Contains(name, "/") || name == "" {
		return p.stat(name, true)
	}
	for dir := range strings.SplitSeq(p.getenv("PATH"), ":") {
		if pl := p.stat(path.Join(dir, name), true); pl.node != nil && !pl.node.isDir() && (!pl.assumed() || p.m.foreign) {
			return pl
		}
	}
	return place{err: errNoEntry}
}

// shebang returns a script's interpreter and its options.
func shebang(source string) []string {
	line, _, _ := strings.Cut(source[:min(len(source), 256)], "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok {
		words := strings.Fields(line)
		if len(words) > 1 && (path.Base(words[0]) == "env" || path.Base(words[0]) == "busybox") {
			words = words[1:]
		}
		if len(words) > 0 {
			return words
		}
	}
	return []string{"sh"}
}
