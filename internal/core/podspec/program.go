package podspec

import (
	"crypto/sha256"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/weakcache"
)

// A template compiles its commands ahead until they have cost this much. The others are compiled
// when they run, and then count towards the budgets of the pod that runs them.
const aheadMemory, aheadWork = 128 << 10, 3_000_000

// ahead returns nil if the template has no room for the program.
func (t *Template) ahead(compile func() *shell.Program) *shell.Program {
	if t.programMemory > aheadMemory || t.programWork > aheadWork {
		return nil
	}
	program := compile()
	t.programMemory += program.Memory()
	t.programWork += program.Work()
	if t.programMemory > aheadMemory {
		return nil
	}
	return program
}

// Command is that of an exec probe or hook. The zero Command is none.
type Command struct {
	// ready is nil if the template had no room for it.
	ready   *shell.Program
	compile func() *shell.Program
}

func (t *Template) command(compile func() *shell.Program) Command {
	return Command{ready: t.ahead(compile), compile: compile}
}

// Program returns the command compiled, or nil if there is none, and the work that it took to get it.
func (c Command) Program() (program *shell.Program, work int) {
	if c.ready != nil || c.compile == nil {
		return c.ready, 0
	}
	program = c.compile()
	return program, program.Work()
}

func (t *Template) compileProbe(c *v1.Container, in *v1.Probe) *Probe {
	if in == nil {
		return nil
	}
	t.HasProbes = true
	p := &Probe{Probe: in}
	if in.Exec != nil {
		p.Command = t.command(func() *shell.Program {
			// A probe's command sees only the literal values.
			literal := map[string]string{}
			for _, e := range c.Env {
				literal[e.Name] = e.Value
			}
			return compileExpanded(c.Image, in.Exec.Command, nil, literal)
		})
	}
	return p
}

func (t *Template) compileHook(c *v1.Container, in *v1.LifecycleHandler) *Hook {
	if in == nil {
		return nil
	}
	h := &Hook{LifecycleHandler: in}
	if in.Exec != nil {
		h.Command = t.command(func() *shell.Program { return compileShared(c.Image, in.Exec.Command, nil) })
	}
	return h
}

// expandsCommand tells "$(NAME)" from a shell's "$(command)", which stays as it is.
func (c *Container) expandsCommand() bool {
	var names map[string]bool
	for _, word := range slices.Concat(c.Command, c.Args) {
		if !strings.Contains(word, "$(") {
			continue
		}
		if len(c.EnvFrom) > 0 || len(servicesIn(word, nil)) > 0 {
			return true
		}
		if names == nil {
			names = map[string]bool{}
			for _, e := range c.Env {
				names[e.Name] = true
			}
		}
		if slices.ContainsFunc(References(word), func(name string) bool { return names[name] }) {
			return true
		}
	}
	return false
}

// Compile returns the container's program, with $(NAME) replaced from env.
func (c *Container) Compile(env map[string]string) *shell.Program {
	if (c.Stdin || c.TTY) && len(c.Command)+len(c.Args) == 0 && shell.IsBaseImage(c.Image) {
		// Without stdin the real one would exit at once, but whoever names such an image wants a pod that runs.
		return compileShared(c.Image, []string{"sh"}, nil)
	}
	return compileExpanded(c.Image, c.Command, c.Args, env)
}

func compileExpanded(image string, command, args []string, env map[string]string) *shell.Program {
	words, fits := expandAll(slices.Concat(command, args), env)
	if !fits {
		return tooLong
	}
	return compileShared(image, words[:len(command):len(command)], words[len(command):])
}

// tooLong takes the place of a command line that the kernel would refuse. runc learns of that only
// after the runtime has reported the start, so it is no StartError.
var tooLong = shell.Compile("busybox", []string{"sh", "-c", "echo 'exec: argument list too long' >&2; exit 255"}, nil)

// programs lets the pods that run the same command line share its program, though no template holds it.
var programs weakcache.Cache[[sha256.Size]byte, shell.Program]

func compileShared(image string, command, args []string) *shell.Program {
	digest := sha256.New()
	for _, list := range [...][]string{{image}, command, args} {
		_ = binary.Write(digest, binary.BigEndian, int64(len(list)))
		for _, word := range list {
			_ = binary.Write(digest, binary.BigEndian, int64(len(word)))
			_, _ = io.WriteString(digest, word)
		}
	}
	return programs.Get([sha256.Size]byte(digest.Sum(nil)), func() *shell.Program { return shell.Compile(image, command, args) })
}
