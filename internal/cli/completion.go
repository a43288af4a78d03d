package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

var flagChoices = map[string][]string{
	"profile":   {string(kubeletsim.Faithful), string(kubeletsim.Lean), string(kubeletsim.Wire)},
	"pod-watch": {string(kubeletsim.Shared), string(kubeletsim.PerNode)},
	"output":    {"table", "json"},
}

// addCompletions gives the shell the values of flags. cobra does the commands and the flags' names.
func addCompletions(cmd *cobra.Command) {
	for name, choices := range flagChoices {
		// It fails only for a flag that the command does not have.
		_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	}
	for _, child := range cmd.Commands() {
		addCompletions(child)
	}
}

func completeAction(_ *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		choices = []string{"stop", "start", "reboot", "partition", "not-ready", "pressure", "shutdown", "heal"}
	} else if slices.Equal(args, []string{"pressure"}) {
		choices = []string{"memory", "disk", "pid"}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
