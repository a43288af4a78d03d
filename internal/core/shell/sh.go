package shell

import (
	"path"
	"strings"
)

// optionSet holds the options of set, by letter.
type optionSet uint32

// pipefail has no letter, so it borrows one that ash does not use.
const pipefail = 'p'

var longOptions = map[string]byte{"errexit": 'e', "nounset": 'u', "xtrace": 'x', "noglob": 'f', "allexport": 'a', "pipefail": pipefail}

func (s optionSet) has(letter byte) bool { return s&(1<<(letter-'a')) != 0 }

func (s *optionSet) turn(letter byte, on bool) {
	if letter < 'a' || letter > 'z' {
		return
	}
	if *s &^= 1 << (letter - 'a'); on {
		*s |= 1 << (letter - 'a')
	}
}

func (s optionSet) String() string {
	var letters []byte
	for _, letter := range []byte("aefux") {
		if s.has(letter) {
			letters = append(letters, letter)
		}
	}
	return string(letters)
}

// parse takes the options off args. ended is set if there was a "--".
func (s *optionSet) parse(args []string) (rest []string, ended bool) {
	for len(args) > 0 && args[0] != "" && (args[0][0] == '-' || args[0][0] == '+') {
		arg := args[0]
		if args = args[1:]; arg == "--" || arg == "-" {
			return args, arg == "--"
		}
		if strings.HasPrefix(arg, "--") {
			continue
		}
		for _, letter := range []byte(arg[1:]) {
			if letter == 'o' && len(args) > 0 {
				letter, args = longOptions[args[0]], args[1:]
			}
			s.turn(letter, arg[0] == '-')
		}
	}
	return args, false
}

// invocation is a shell's command line.
type invocation struct {
	options       optionSet
	operands      []string
	command, bash bool
}

func parseInvocation(argv []string) invocation {
	inv := invocation{bash: path.Base(argv[0]) == "bash"}
	inv.operands, _ = inv.options.parse(argv[1:])
	inv.command = inv.options.has('c')
	return inv
}

func (p *proc) startShell(inv invocation, name string, args []string) {
	p.dropUnexported()
	p.setStatus(0)
	p.sh = &shell{name: name, args: args, pid: p.pid, options: inv.options, bash: inv.bash, trapStatus: -1, started: p.m.now}
}

func runShell(c *call) {
	p := c.proc
	inv := parseInvocation(p.argv)
	name, args := p.argv[0], inv.operands
	switch {
	case inv.command && len(args) == 0:
		c.fail(2, "-c requires an argument")
	case inv.command:
		source := args[0]
		if args = args[1:]; len(args) > 0 {
			name, args = args[0], args[1:]
		}
		p.startShell(inv, name, args)
		p.evalText(source, tail, p.exit)
	case len(args) > 0 && !inv.options.has('s'):
		p.withFiles(args[:1], true, func() {
			if source, err := p.readFile(args[0]); err != nil {
				c.fail(2, "can't open '%s': %v", args[0], err)
			} else {
				c.interpret(source, inv, args[0], args[1:])
			}
		})
	case p.fds[0] != nil && p.fds[0].kind == openStdin:
		p.converse(inv, name, args)
	default:
		p.slurp(p.fds[0], func(source string) { c.interpret(source, inv, name, args) })
	}
}

func (c *call) interpret(source string, inv invocation, name string, args []string) {
	if strings.HasPrefix(source, unknownText) {
		runUnknown(c)
		return
	}
	c.startShell(inv, name, args)
	c.evalText(source, final, c.exit)
}
