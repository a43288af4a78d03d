package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// creation is how a script makes a file.
type creation uint8

const (
	byRedirection creation = iota + 1
	byTouch
)

// makers are the tools that make the files which they name.
var makers = map[string]creation{"touch": byTouch, "mkdir": byRedirection}

func (p *Program) analyse() {
	defer func() {
		if r := recover(); r != nil {
			p.note("%s%v", internalError, r)
		}
	}()
	p.analyseCall(p.argv, nil, 0)
}

// analyseCall notes what we do not understand of one command. Words that are
// not constant are unknownText.
func (p *Program) analyseCall(argv []string, funcs map[string]bool, depth int) {
	const deepest = 8
	if len(argv) == 0 || isUnknown(argv[0]) || funcs[argv[0]] || depth > deepest {
		return
	}
	name := argv[0]
	t := p.image.program(name)
	if b := builtin(name); b != nil && funcs != nil {
		t = b
	}
	switch {
	case t == nil && strings.Contains(name, "/") && (p.image != otherImage || strings.HasSuffix(name, ".sh")):
		if p.startError == "" {
			p.note("what %q does depends on the container's files", name)
		}
	case t == nil && p.image != otherImage:
		p.note("the image has no program %q", name)
	case t == nil || t == &unknownTool:
		p.note("%q is an unknown program, and taken to be healthy", name)
	case t == &oneShotTool:
		p.note("%q is not simulated, and succeeds at once", name)
	case t == &agnhostTool:
		if agnhostCommandOf(argv[1:]) == nil {
			p.note("%q is an unknown program, and taken to be healthy", strings.Join(argv[:min(2, len(argv))], " "))
		}
	case isShell(name):
		if inv := parseInvocation(argv); inv.command && len(inv.operands) > 0 {
			p.analyseScript(inv.operands[0], nil, depth+1)
		} else if len(inv.operands) > 0 {
			p.note("what %q does depends on the container's files", withoutUnknown(inv.operands[0]))
		}
	default:
		p.analyseTool(t, argv, funcs, depth)
	}
}

func (p *Program) analyseTool(t *tool, argv []string, funcs map[string]bool, depth int) {
	name := path.Base(argv[0])
	opts, args, bad := t.parse(argv[1:])
	switch {
	case bad == "" || isUnknown(bad):
	case mayLast(name, argv[1:]):
		p.note("option %q of %s is not simulated, so it is an unknown program", bad, name)
	default:
		p.note("option %q of %s is not simulated, so the command succeeds at once", bad, name)
	}
	switch {
	case bad != "" || len(args) == 0:
	case t.wraps != nil:
		p.analyseCall(t.wraps(args), funcs, depth+1)
	case t.understands != nil:
		if !anyUnknown(args) && !t.understands(opts, args) {
			p.note("this use of %s is not simulated, so it succeeds at once: %q", name, strings.Join(args, " "))
		}
	case name == "trap" && len(args) > 1 && args[0] != "-":
		p.analyseScript(args[0], funcs, depth+1)
	case makers[name] != 0:
		for _, arg := range args {
			p.creates(arg, makers[name])
		}
	}
}

func (p *Program) creates(name string, how creation) {
	if path.IsAbs(name) && !isUnknown(name) && !WithinAny(name, "/dev") {
		if p.makes == nil {
			p.makes = map[string]creation{}
		}
		name = path.Clean(name)
		p.makes[name] = max(p.makes[name], how)
	}
}

func (p *Program) analyseScript(source string, funcs map[string]bool, depth int) {
	if isUnknown(source) || p.scripts[source] != nil {
		return
	}
	s := parse(source)
	if p.scripts == nil {
		p.scripts = map[string]*script{}
	}
	p.scripts[source] = s
	if s.tooLarge {
		p.note("the script is too long or too deeply nested, and taken to be a healthy program")
	} else if s.err != "" {
		p.note("the script has a syntax error: %s", s.err)
	}
	if funcs == nil {
		funcs = map[string]bool{}
	}
	file := &syntax.File{Stmts: s.stmts}
	for n := range syntax.Preorder(file) {
		if f, ok := n.(*syntax.FuncDecl); ok && f.Name != nil {
			funcs[f.Name.Value] = true
		}
	}
	for n := range syntax.Preorder(file) {
		if what := unsupported(n); what != "" {
			p.note("line %d: %s is not simulated", n.Pos().Line(), what)
		}
		switch n := n.(type) {
		case *syntax.CallExpr:
			p.analyseCall(wordsOf(n), funcs, depth)
		case *syntax.Redirect:
			if n.Op == syntax.RdrOut {
				p.creates(constantOrUnknown(n.Word), byRedirection)
			}
		}
	}
}

// unsupported names syntax that the evaluator treats as unknown.
func unsupported(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Assign:
		if n.Array != nil || n.Index != nil {
			return "an array"
		}
	case *syntax.ParamExp:
		if !supportedParam(n) {
			return "this form of ${...}"
		}
	case *syntax.ProcSubst:
		return "process substitution"
	case *syntax.ExtGlob:
		return "an extended pattern"
	case *syntax.CoprocClause:
		return "coproc"
	case *syntax.ForClause:
		if n.Select {
			return "select"
		}
	}
	return ""
}

func constantOrUnknown(w *syntax.Word) string {
	if text, ok := constant(w, nil); ok {
		return text
	}
	return unknownText
}

// constant returns the value of a word of literals, quotes and, if lookup is
// given, plain variables.
func constant(w *syntax.Word, lookup func(string) (string, bool)) (string, bool) {
	var b strings.Builder
	var add func(parts []syntax.WordPart, ctx quoting) bool
	add = func(parts []syntax.WordPart, ctx quoting) bool {
		for _, part := range parts {
			text, ok := "", true
			switch part := part.(type) {
			case *syntax.Lit:
				for _, piece := range appendLiteral(nil, part.Value, ctx) {
					text += piece.text
				}
			case *syntax.SglQuoted:
				text, ok = part.Value, !part.Dollar
			case *syntax.DblQuoted:
				ok = add(part.Parts, doubleQuoted)
			case *syntax.ParamExp:
				if ok = lookup != nil && supportedParam(part) && !part.Length && part.Exp == nil && part.Slice == nil && part.Repl == nil; ok {
					text, ok = lookup(part.Param.Value)
				}
			default:
				ok = false
			}
			if !ok || b.Len()+len(text) > maxValue {
				return false
			}
			b.WriteString(text)
		}
		return true
	}
	ok := add(w.Parts, unquoted)
	return b.String(), ok
}
