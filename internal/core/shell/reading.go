package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Where a decision rests on what we do not know, each reading of it is followed
// through the rest of the script, and the healthiest is taken. Of readings that
// are as healthy, the usual one wins: programs succeed, files exist, waiting ends.

// isServing reports whether the container is meant to keep running.
func (m *machine) isServing() bool {
	m.askedPurpose = true
	return m.container.unknownRunTime == simtime.Forever
}

// isServing reports whether the process is part of a container's command that is meant to keep running.
// What runs under a timeout or for its output is meant to end even there.
func (p *proc) isServing() bool {
	return p.onDuty() && p.duty != inSubstitution && p.limit == 0 && p.m.isServing()
}

// usualReading returns what the condition of the test s comes to, unless the other reading is healthier.
func (s *sequel) usualReading(succeeded bool) bool {
	if loop, ok := s.clause.(*syntax.WhileClause); ok {
		return loop.Until
	}
	return succeeded
}

// isSettled reports whether the usual reading of the test s, which leads to o, needs no comparison.
// A loop ends unless that harms the container, whatever its body would offer.
func (s *sequel) isSettled(o outlook, serving bool) bool {
	return s.kind == afterLoopTest && o.health(serving) >= stuck
}

// decide runs the condition of the test s. It calls yes or no, and these go on with the function that
// they are given. If the condition has left by break or return, it goes straight on with k.
func (p *proc) decide(s sequel, condition []*syntax.Stmt, yes, no func(k func()), k func()) {
	p.stmts(condition, tested, p.before(s, func() {
		if p.sh.leaving != noJump {
			k()
			return
		}
		next := k
		if p.unsure {
			next = p.settle(s, condition, k)
		}
		if p.status == 0 {
			yes(next)
		} else {
			no(next)
		}
	}))
}

// settle turns the unsure status of a condition into a sure one, so that the decisions after it agree with this one.
func (p *proc) settle(s sequel, condition []*syntax.Stmt, k func()) func() {
	s.outer = p.sequel
	s.sh = p.sh
	holds := s.usualReading(p.status == 0)
	taken := p.foresee(&s, verdictOf(holds))
	if !s.isSettled(taken, p.isServing()) {
		other := p.foresee(&s, verdictOf(!holds))
		if p.prefers(other, taken) {
			holds = !holds
			taken = other
		}
	}
	p.setStatus(int(truth(!holds)))
	if p.isNarrated() {
		p.narrate("the condition `%s` is taken to be %v", sourceOf(condition[len(condition)-1]), holds)
	}
	if s.kind == afterLoopTest {
		// The loop may be one that waits for a program in the background, which then has to do its work first.
		if p.onDuty() && !p.m.isServing() && slices.ContainsFunc(p.m.procs, worksInBackground) {
			p.m.owesWork = true
		}
		p.noteGuess(taken)
		return k
	}
	return p.underGuess(s.clause, taken, k)
}

func worksInBackground(p *proc) bool { return p.unknown && !p.isServer && p.duty == inBackground }

// prefers reports whether another reading is healthier than the usual one.
func (p *proc) prefers(other, usual outlook) bool {
	serving := p.isServing()
	a, b := usual.health(serving), other.health(serving)
	if a != b {
		return b > a
	}
	// That a program succeeds is likely, but that a file exists is not. So neither a file nor an early exit may skip the work.
	return p.onDuty() && a != stuck && other.works && !usual.works && (p.assumedFile || usual.exits)
}

// settleCase returns the healthiest choice of a case on a word that we do not know. usual wins a tie.
func (p *proc) settleCase(c *syntax.CaseClause, usual int, k func()) (int, func()) {
	const mostChoices = 32
	foresee := func(choice int) outlook {
		return p.foresee(&sequel{kind: restOfList, stmts: caseBody(c, choice), outer: p.sequel, sh: p.sh}, success)
	}
	chosen := usual
	taken := foresee(usual)
	choices := choicesOf(c)
	for _, choice := range choices[max(0, len(choices)-mostChoices):] {
		other := foresee(choice)
		if p.prefers(other, taken) {
			chosen = choice
			taken = other
		}
	}
	switch {
	case !p.isNarrated():
	case chosen == noCase:
		p.narrate("`%s` is taken to match no pattern", sourceOf(c.Word))
	default:
		p.narrate("`%s` is taken to match `%s`", sourceOf(c.Word), sourceOf(c.Items[chosen].Patterns[0]))
	}
	return chosen, p.underGuess(c, taken, k)
}

// noCase is the choice of a case in which no pattern matches.
const noCase = -1

// choicesOf returns the indices of the items that a word can reach, and noCase if it can miss them all.
func choicesOf(c *syntax.CaseClause) []int {
	var choices []int
	for i, item := range c.Items {
		choices = append(choices, i)
		if slices.ContainsFunc(item.Patterns, func(w *syntax.Word) bool { return w.Lit() == "*" }) {
			return choices
		}
	}
	return append(choices, noCase)
}

func caseBody(c *syntax.CaseClause, choice int) []*syntax.Stmt {
	var body []*syntax.Stmt
	for i := choice; i != noCase && i < len(c.Items); i++ {
		body = append(body, c.Items[i].Stmts...)
		if c.Items[i].Op != syntax.Fallthrough {
			break
		}
	}
	return body
}

// noteGuess notes that the way of the process, with that outlook, was chosen by us.
func (p *proc) noteGuess(taken outlook) {
	p.guessed = true
	p.job.guessed = p.job.guessed || taken.end != fails
}

// underGuess is noteGuess for a clause, which ends when the function that it returns is called.
// The variables that any branch of it sets are guesses from now on, since a later test may look at them.
func (p *proc) underGuess(clause syntax.Node, taken outlook, k func()) func() {
	p.noteGuess(taken)
	sh := p.sh
	visited := 0
	for n := range syntax.Preorder(clause) {
		p.m.charge(lookaheadWork)
		if a, ok := n.(*syntax.Assign); ok && a.Name != nil {
			sh.markGuess(a.Name.Value, true)
		}
		visited++
		if visited > maxLookahead {
			break
		}
	}
	sh.guessedClauses++
	return func() {
		sh.guessedClauses--
		k()
	}
}

// markGuess notes whether the value of a variable is a guess.
func (sh *shell) markGuess(name string, guess bool) {
	const most = 64
	// Subshells share the list, so it is never changed in place.
	switch i := slices.Index(sh.guesses, name); {
	case guess && i < 0 && len(sh.guesses) < most:
		sh.guesses = append(slices.Clip(sh.guesses), name)
	case !guess && i >= 0 && sh.guessedClauses == 0:
		sh.guesses = slices.Concat(sh.guesses[:i], sh.guesses[i+1:])
	}
}

// isGuess reports whether a parameter has a value that is only the likeliest.
func (p *proc) isGuess(name string) bool {
	return name == "?" && p.unsure || slices.Contains(p.sh.guesses, name)
}

// mayBeSet reports whether a variable that is unset here may be set on a real node: by the image,
// by an object that was not read, or by commands whose text is unknown.
func (p *proc) mayBeSet(name string) bool {
	if _, own := p.vars.own[name]; own || p.vars.cleared || !syntax.ValidName(name) {
		return false
	}
	m := p.m
	if IsServiceVariable(name) && m.mayLackServices() {
		return true
	}
	// A name such as DB_PORT may be anybody's, but these are only a Service's.
	if IsServiceVariable(name) && (strings.Contains(name, "_SERVICE_") || strings.Contains(name, "_PORT_")) {
		return m.environment().MoreVariables
	}
	return m.evaluatedUnknown || name == strings.ToUpper(name) && (m.container.program.hasOwnSettings || m.environment().MoreVariables)
}

// forgetVariables makes the variables unknown that a built-in may have set, by its arguments.
func (c *call) forgetVariables(args []string) {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if syntax.ValidName(name) {
			c.assign(name, unknownText, false)
		}
	}
}

// Narrated returns a copy of the program that calls tell with each reading that it takes, in plain words.
func (p *Program) Narrated(tell func(reading string)) *Program {
	narrated := *p
	narrated.tell = tell
	// A dormant container takes no reading until it is woken.
	narrated.idle = nil
	return &narrated
}

func (p *proc) isNarrated() bool { return p.job.program.tell != nil }

func (p *proc) narrate(format string, args ...any) {
	if p.isNarrated() {
		p.job.program.tell(fmt.Sprintf(format, args...))
	}
}

func sourceOf(n syntax.Node) string {
	var b strings.Builder
	// A Builder takes every write, and the printer knows both statements and words.
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&b, n)
	return strings.TrimSpace(b.String())
}
