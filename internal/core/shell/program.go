package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Program is a command line, analysed once. It is immutable, and shared by
// every container that runs it.
type Program struct {
	image         image
	argv          []string // empty for the entrypoint of an unknown image
	origin        Origin
	startError    string
	notUnderstood []string
	// scripts holds the scripts that the command line spells out, parsed.
	scripts map[string]*script
	// makes holds the paths that those scripts create.
	makes map[string]creation
	idle  *idlePlan
	// tell is nil unless the program is Narrated.
	tell func(reading string)
	// isServerImage is set if argv is empty, and the entrypoint is a well-known server.
	isServerImage bool
	// hasOwnSettings is set if the image may set variables and a user that we do not know.
	hasOwnSettings bool
	// memory and work are what it costs to keep and to compile.
	memory, work int
}

// Compile analyses a container's command, or a probe's. References like $(VAR)
// must already be expanded. It applies the entrypoint of a built-in image, and
// may be called on any goroutine.
func Compile(image string, command, args []string) *Program {
	p := &Program{image: imageOf(image)}
	p.argv = p.image.commandLine(command, args)
	p.hasOwnSettings = p.image == otherImage && !IsBaseImage(image)
	if len(p.argv) == 0 {
		p.isServerImage = runsServer(image, args)
		p.note("the entrypoint of image %q is unknown, and taken to be healthy", image)
	} else {
		p.classify(len(command)+len(args) == 0)
		p.analyse()
	}
	p.idle = rehearse(p)
	p.weigh()
	return p
}

func (p *Program) classify(byDefault bool) {
	name := p.argv[0]
	switch t := p.image.program(name); {
	case t == &agnhostTool && agnhostCommandOf(p.argv[1:]) == nil, t == &unknownTool:
	case t == &agnhostTool, t == &pauseTool, byDefault:
		p.origin = FromImage
	case t != nil:
		p.origin = FromCommand
	case p.image == otherImage:
	case strings.HasSuffix(name, ".sh") || strings.Contains(name, "/") && path.Dir(name) != "/" && !binDirs[path.Dir(name)]:
		p.origin = FromCommand // it may be in a volume: Start will see
	default:
		p.origin, p.startError = FromCommand, startError(name, errNoEntry)
	}
}

// startError is runc's account of a command that it cannot start.
func startError(name string, err error) string {
	switch {
	case !strings.Contains(name, "/"):
		return fmt.Sprintf("exec: %q: executable file not found in $PATH", name)
	case err == errDenied || err == errIsDir:
		return fmt.Sprintf("exec: %q: %s", name, strings.ToLower(err.Error()))
	}
	return fmt.Sprintf("exec: %q: stat %s: %s", name, name, strings.ToLower(err.Error()))
}

// Origin says where the behaviour comes from.
func (p *Program) Origin() Origin { return p.origin }

// NotUnderstood lists the unknown programs, and the syntax and options that are
// not simulated, in plain words.
func (p *Program) NotUnderstood() []string { return slices.Clone(p.notUnderstood) }

// StartError is runc's error, if a built-in image surely lacks the command.
// What depends on the container's volumes shows only in Exit.StartError.
func (p *Program) StartError() string { return p.startError }

func (p *Program) note(format string, args ...any) {
	const most = 50
	if text := fmt.Sprintf(format, args...); len(p.notUnderstood) < most && !slices.Contains(p.notUnderstood, text) {
		p.notUnderstood = append(p.notUnderstood, text)
	}
}
