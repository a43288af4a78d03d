package shell

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script is parsed source. It is never changed.
type script struct {
	// stmts are those before the line of the error, which ash would have run.
	stmts    []*syntax.Stmt
	err      string
	tooLarge bool
	// incomplete is set if more lines could mend err.
	incomplete bool
	// moreLines is set if a newline follows the last command. Ash then does not
	// know that it is the last, and keeps its process: so it is with YAML's "|".
	moreLines bool
}

var errTooDeep = errors.New("nested too deeply")

// shallowReader stops the parser, which has no limit of its own, when it asks
// for input from too deep in its recursion.
type shallowReader struct{ rest *strings.Reader }

func (r shallowReader) Read(buf []byte) (int, error) {
	const maxFrames = 1500
	var pc [1]uintptr
	if runtime.Callers(maxFrames, pc[:]) > 0 {
		return 0, errTooDeep
	}
	return r.rest.Read(buf[:min(len(buf), 256)])
}

// parse reads Bash, of which ash takes some, and falls back on POSIX, in which
// words like "function" and "let" are plain.
func parse(source string) *script {
	if len(source) > maxScript {
		return &script{tooLarge: true}
	}
	s := parseAs(syntax.LangBash, source)
	if s.err != "" && !s.tooLarge {
		if posix := parseAs(syntax.LangPOSIX, source); posix.err == "" {
			return posix
		}
	}
	return s
}

func parseAs(lang syntax.LangVariant, source string) (s *script) {
	s = &script{}
	defer func() {
		if r := recover(); r != nil {
			s.stmts, s.err = nil, fmt.Sprint(r)
		}
	}()
	file, err := syntax.NewParser(syntax.Variant(lang)).Parse(shallowReader{strings.NewReader(source)}, "")
	if err == nil {
		if s.stmts = file.Stmts; len(s.stmts) > 0 {
			end := min(int(s.stmts[len(s.stmts)-1].End().Offset()), len(source))
			s.moreLines = strings.Contains(source[end:], "\n")
		}
		return s
	}
	s.err, s.tooLarge, s.incomplete = err.Error(), errors.Is(err, errTooDeep), syntax.IsIncomplete(err)
	var at syntax.ParseError
	if errors.As(err, &at) && file != nil {
		// The tree may be incomplete, so parse the good lines again.
		end := 0
		for _, stmt := range file.Stmts {
			if stmt.End().Line() < at.Pos.Line() {
				end = int(stmt.End().Offset())
			}
		}
		if good, err := syntax.NewParser(syntax.Variant(lang)).Parse(strings.NewReader(source[:end]), ""); err == nil {
			s.stmts = good.Stmts
		}
	}
	return s
}

// parse returns the script, and the memory to hold for it.
func (p *proc) parse(source string) (*script, int) {
	if s := p.job.program.scripts[source]; s != nil {
		return s, 0
	}
	n := min(len(source), maxScript)
	p.m.charge(4000 + 80*n)
	return parse(source), 20 * n
}
