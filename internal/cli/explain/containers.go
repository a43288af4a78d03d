package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
)

var (
	kindNames  = [...]string{podspec.Init: "Init container", podspec.Sidecar: "Sidecar", podspec.Regular: "Container", podspec.Ephemeral: "Ephemeral container"}
	probeNames = [...]string{behavior.Startup: "startup probe", behavior.Liveness: "liveness probe", behavior.Readiness: "readiness probe"}
)

// describe says where each container's behaviour comes from, what was not understood, and how that was read.
func describe(out *strings.Builder, pod *podspec.Pod, p profile.Profile, taken readings) {
	for _, problem := range pod.Rare().Problems {
		fmt.Fprintf(out, "  Ignored: annotation %s: %s\n", printable(problem.Annotation), printable(problem.Message))
	}
	for i := range pod.Template.Containers {
		c := &pod.Template.Containers[i]
		program, sources := c.Program, c.Behavior.Sources()
		if program == nil {
			program = c.Compile(nil)
		}
		replaced := slices.ContainsFunc(sources, func(s behavior.Source) bool { return s.Name == "run-time" })
		fmt.Fprintf(out, "  %s %s: %s\n", kindNames[c.Kind], c.Name, origin(c, program, replaced))
		for _, s := range sources {
			fmt.Fprintf(out, "    %s: %s, from %s\n", s.Name, printable(s.Value), printable(s.From))
		}

		notUnderstood := func(part string, program *shell.Program) {
			if program == nil {
				return
			}
			for _, note := range program.NotUnderstood() {
				fmt.Fprintf(out, "    Not understood, in its %s: %s\n", part, printable(note))
			}
		}
		if !replaced && program.Origin() != shell.Unknown {
			notUnderstood("command", program)
		}
		if !replaced {
			taken.describe(out, c.Name, fakeruntime.PurposeOf(pod, c, false), p)
		}
		for kind, probe := range c.Probes {
			if probe != nil {
				notUnderstood(probeNames[kind], programOf(probe.Command))
			}
		}
		if c.PostStart != nil {
			notUnderstood("postStart hook", programOf(c.PostStart.Command))
		}
		if c.PreStop != nil {
			notUnderstood("preStop hook", programOf(c.PreStop.Command))
		}
	}
}

func origin(c *podspec.Container, program *shell.Program, replaced bool) string {
	unknown := "the entrypoint of " + printable(c.Image) + " is"
	if len(c.Command) > 0 {
		unknown = printable(c.Command[0]) + " is"
	}
	switch {
	case replaced:
		return "run-time takes the place of its command"
	case program.Origin() == shell.FromCommand:
		return "runs its command"
	case program.Origin() == shell.FromImage:
		return "runs the program of a built-in image"
	default:
		return unknown + " an unknown program, so it passes its probes"
	}
}

func programOf(command podspec.Command) *shell.Program {
	program, _ := command.Program()
	return program
}
