package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var unsupportedOperators = []syntax.ParExpOperator{syntax.UpperFirst, syntax.UpperAll, syntax.LowerFirst, syntax.LowerAll, syntax.OtherParamOps}

func supportedParam(e *syntax.ParamExp) bool {
	if e.Param == nil || e.Excl || e.Width || e.Index != nil || e.Names != 0 {
		return false
	}
	if e.Slice != nil && (e.Param.Value == "@" || e.Param.Value == "*") {
		return false
	}
	return e.Exp == nil || !slices.Contains(unsupportedOperators, e.Exp.Op)
}

// parameter returns a variable or a special parameter, and whether it is set.
func (p *proc) parameter(name string) (string, bool) {
	sh := p.sh
	switch name {
	case "?":
		return strconv.Itoa(p.status), true
	case "#":
		return strconv.Itoa(len(sh.args)), true
	case "$":
		if p.job.exec != nil {
			p.job.steady = false
		}
		return strconv.Itoa(sh.pid), true
	case "!":
		if sh.lastJob == 0 {
			return "", false
		}
		return strconv.Itoa(sh.lastJob), true
	case "-":
		return sh.options.String(), true
	case "0":
		return sh.name, true
	case "@", "*":
		separator := " "
		if name == "*" {
			separator = p.ifs()[:min(1, len(p.ifs()))]
		}
		p.m.charge(sizeOf(sh.args))
		return strings.Join(sh.args, separator), len(sh.args) > 0
	case "IFS":
		return p.ifs(), true
	case "RANDOM":
		return strconv.Itoa(p.random().Below(32768)), true
	case "EPOCHSECONDS":
		return strconv.FormatInt(p.clock().Unix(), 10), true
	case "SECONDS":
		if _, own := p.vars.own[name]; sh.bash && !own {
			return strconv.Itoa(int(p.clock().Sub(sh.started.Std()).Seconds())), true
		}
	}
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(sh.args) {
			return sh.args[n-1], true
		}
		return "", false
	}
	return p.lookup(name)
}

// required is the value of a parameter that must be set but is not. An image
// that we do not know may set it.
func (x *expander) required(name, message string) string {
	if _, own := x.vars.own[name]; x.m.image == otherImage && syntax.ValidName(name) && !own || x.mayBeSet(name) {
		return unknownText
	}
	x.failf("%s: %s", name, message)
	return ""
}

func (x *expander) appendParam(out []piece, e *syntax.ParamExp, ctx quoting) []piece {
	if !supportedParam(e) {
		return x.appendValue(out, unknownText, ctx)
	}
	name := e.Param.Value
	all := name == "@" || name == "*"
	plain := func(value string) []piece {
		if !all || name == "*" && ctx.quoted() {
			return x.appendValue(out, value, ctx)
		}
		for i, arg := range x.sh.args {
			out = x.appendValue(out, arg, ctx)
			out[len(out)-1].boundary = i > 0
		}
		return out
	}
	operand := func() []piece {
		if ctx.quoted() {
			out = append(out, piece{quoted: true})
		}
		if e.Exp.Word == nil {
			return out
		}
		return x.appendParts(out, e.Exp.Word.Parts, max(ctx, inOperand))
	}
	value, set := x.parameter(name)
	// In a loop an unset variable is more likely a flag that the script has yet to set.
	if !set && !x.waiting && (e.Exp == nil || e.Exp.Word == nil) && x.sh.loops == 0 && x.mayBeSet(name) {
		x.unsetHere = true
	}
	if e.Exp != nil {
		switch op := e.Exp.Op; op {
		case syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
			if !set || value == "" && op == syntax.DefaultUnsetOrNull {
				return operand()
			}
			return plain(value)
		case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
			if !set || value == "" && op == syntax.AlternateUnsetOrNull {
				return x.appendValue(out, "", ctx)
			}
			return operand()
		case syntax.AssignUnset, syntax.AssignUnsetOrNull:
			if !set || value == "" && op == syntax.AssignUnsetOrNull {
				value = x.word(e.Exp.Word)
				x.set(name, value)
			}
			return plain(value)
		case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
			if !set || value == "" && op == syntax.ErrorUnsetOrNull {
				usual := "parameter not set"
				if op == syntax.ErrorUnsetOrNull {
					usual += " or null"
				}
				value = x.required(name, cmp.Or(x.word(e.Exp.Word), usual))
			}
			return plain(value)
		}
	}
	if !set && !all && x.sh.options.has('u') {
		value = x.required(name, "parameter not set")
	}
	x.m.charge(len(value) / 8)
	switch {
	case !e.Length && e.Slice == nil && e.Repl == nil && e.Exp == nil:
		return plain(value)
	case isUnknown(value):
		value = unknownText
	case e.Length:
		value = strconv.Itoa(len(value))
	case e.Slice != nil:
		value = x.slice(value, e.Slice)
	case e.Repl != nil:
		value = x.replace(value, x.pattern(e.Repl.Orig), x.word(e.Repl.With), e.Repl.All)
	default:
		value = x.trim(value, x.pattern(e.Exp.Word), e.Exp.Op)
	}
	return x.appendValue(out, value, ctx)
}

func (x *expander) set(name, value string) {
	if !x.stopped() && !x.assign(name, value, false) {
		x.failf("%s: is read only", name)
	}
}

func (x *expander) slice(value string, s *syntax.Slice) string {
	size := int64(len(value))
	from, _ := x.arithmetic(s.Offset)
	if from < 0 {
		from += size
	}
	if from < 0 || from > size {
		return ""
	}
	to := size
	if s.Length != nil {
		if n, _ := x.arithmetic(s.Length); n < 0 {
			to = max(from, size+n)
		} else {
			to = from + min(n, size-from)
		}
	}
	return value[from:to]
}
