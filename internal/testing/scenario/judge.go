package scenario

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Check is one respect in which a run must agree with the reference runs.
type Check string

// A real kubelet does not repeat itself exactly, so each check allows what the reference runs differ by.
const (
	// CheckOutcome wants the same last phase, readiness, restart counts and exit codes as some reference run.
	CheckOutcome Check = "outcome"
	// CheckStates wants every state that all reference runs show, in order, and none that no reference run shows.
	CheckStates Check = "states"
	// CheckWrites wants the status to change no more and no less often than in the reference runs.
	CheckWrites Check = "writes"
	// CheckTiming wants each of the common states within the reference runs' window, widened by 1.5 s and a tenth.
	CheckTiming Check = "timing"
	// CheckEvents wants every event that all reference runs emit, and none that no reference run emits.
	CheckEvents Check = "events"
	// CheckFields wants the last status to have the fields that the reference's has, and no others.
	CheckFields Check = "fields"
	// CheckMessages wants every message that all reference runs show in an event or a status, word for word.
	CheckMessages Check = "messages"
)

// Checks returns every check, the coarsest first.
func Checks() []Check {
	return []Check{CheckOutcome, CheckStates, CheckWrites, CheckTiming, CheckEvents, CheckFields, CheckMessages}
}

// Fault is one way in which a run differs from the reference.
type Fault struct {
	Check  Check  `json:"check"`
	Detail string `json:"detail"`
}

// Verdict lists a run's faults in the order of [Checks]. It is empty if the run agrees.
type Verdict []Fault

// Passes reports whether the check found no fault.
func (v Verdict) Passes(check Check) bool {
	return !slices.ContainsFunc(v, func(f Fault) bool { return f.Check == check })
}

// String returns one line for each fault.
func (v Verdict) String() string {
	var b strings.Builder
	for _, f := range v {
		fmt.Fprintf(&b, "%s: %s\n", f.Check, f.Detail)
	}
	return b.String()
}

func (v *Verdict) add(check Check, format string, args ...any) {
	*v = append(*v, Fault{check, fmt.Sprintf(format, args...)})
}

// Judge holds a run against the digest of its scenario.
func Judge(run Run, d Digest) Verdict {
	var v Verdict
	f := factsOf(&run)
	if run.Stuck != "" {
		v.add(CheckOutcome, "never reached %s", run.Stuck)
	} else if !slices.Contains(d.Outcomes, f.outcome) {
		v.add(CheckOutcome, "%s; reference %s", f.outcome, strings.Join(d.Outcomes, " or "))
	}
	v.judgeStates(f, &d)
	if f.writes < d.Writes[0] || f.writes > d.Writes[1] {
		v.add(CheckWrites, "%d statuses, reference %d to %d", f.writes, d.Writes[0], d.Writes[1])
	}
	v.judgeTiming(f, &d)
	v.judgeSet(CheckEvents, f.events, d.Events, d.OtherEvents)
	v.judgeSet(CheckFields, f.fields, d.Fields.paths(), d.OtherFields.paths())
	v.judgeMessages(f, &d)
	return v
}

func (v *Verdict) judgeStates(f facts, d *Digest) {
	known := sets.New(d.OtherStates...)
	for _, w := range d.States {
		known.Insert(w.State)
		if _, made := f.delays[w.Visit]; !made {
			v.add(CheckStates, "missing %s", w.State)
		}
	}
	for _, visit := range f.visits {
		if !known.Has(visit.State) {
			v.add(CheckStates, "unexpected %s", visit.State)
		}
	}
	if v.Passes(CheckStates) && !d.allowsOrder(d.orderOf(f.visits)) {
		v.add(CheckStates, "out of order")
	}
}

func (v *Verdict) judgeTiming(f facts, d *Digest) {
	for _, w := range d.States {
		low, high := w.After[0], w.After[1]
		slack := 1.5 + high/10
		if delay, made := f.delays[w.Visit]; !made {
			v.add(CheckTiming, "never, reference %.1f to %.1f s: %s", low, high, w.State)
		} else if delay < low-slack || delay > high+slack {
			v.add(CheckTiming, "%.1f s, reference %.1f to %.1f s: %s", delay, low, high, w.State)
		}
	}
}

func (v *Verdict) judgeSet(check Check, got sets.Set[string], always, sometimes []string) {
	for _, want := range always {
		if !got.Has(want) {
			v.add(check, "missing %s", want)
		}
	}
	for _, extra := range sets.List(got.Clone().Delete(always...).Delete(sometimes...)) {
		v.add(check, "unexpected %s", extra)
	}
}

func (v *Verdict) judgeMessages(f facts, d *Digest) {
	extras := sets.List(f.messages.Clone().Delete(d.Messages...))
	for _, want := range d.Messages {
		if f.messages.Has(want) {
			continue
		}
		detail := want
		place, _, _ := strings.Cut(want, ": ")
		for _, extra := range extras {
			if instead, there := strings.CutPrefix(extra, place+": "); there {
				detail += "; got: " + instead
			}
		}
		v.add(CheckMessages, "missing %s", detail)
	}
}
