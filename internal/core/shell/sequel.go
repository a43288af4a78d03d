package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// sequel says what a process does once its current command has ended. It is the
// process's continuation as data, so that a lookahead can read it. It is immutable
// once the process runs, and children share their parent's.
type sequel struct {
	outer *sequel
	// sh is the shell whose functions and options apply.
	sh *shell
	// stmts are the rest of a list.
	stmts []*syntax.Stmt
	// clause is the if, the loop or the && or || that the kind speaks of. A for loop has none.
	clause syntax.Command
	kind   sequelKind
	// foreseen is set on a loop that the process has not reached yet.
	foreseen bool
	// repeats is set on the body of a loop that is taken to go round again.
	repeats bool
	// hidesStatus is set on a process whose exit status nobody looks at.
	hidesStatus bool
}

type sequelKind uint8

const (
	restOfList sequelKind = iota
	afterAndOr
	afterIfTest
	afterLoopTest
	afterLoopBody
	afterNegation
	afterFunction
	// afterProcess leads to what the parent does once it has waited for the process.
	afterProcess
)

// before makes s the sequel until the function that it returns, which goes on with k, is called.
func (p *proc) before(s sequel, k func()) func() {
	s.outer = p.sequel
	s.sh = p.sh
	p.sequel = &s
	return func() {
		p.sequel = s.outer
		k()
	}
}

// enclosing returns the innermost sequel of one of the kinds within the process, or else the process's end.
func (s *sequel) enclosing(kinds ...sequelKind) *sequel {
	for s != nil && s.kind != afterProcess && !slices.Contains(kinds, s.kind) {
		s = s.outer
	}
	return s
}

// isEmpty reports whether nothing follows but the ends of processes.
func (s *sequel) isEmpty() bool {
	for s != nil && s.kind == afterProcess {
		s = s.outer
	}
	return s == nil
}

// isTested reports whether the status of the command before s decides something, so that set -e leaves it alone.
func (s *sequel) isTested() bool {
	test := s.enclosing(afterAndOr, afterIfTest, afterLoopTest, afterNegation)
	return test != nil && test.kind != afterProcess
}
