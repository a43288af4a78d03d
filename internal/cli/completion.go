package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/config"
)

var flagChoices = map[string][]string{
	"profile":   {string(config.Faithful), string(config.Lean), string(config.Wire)},
	"pod-watch": {string(config.Shared), string(config.PerNode)},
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
		choices = []string{"stop", "start", "reboot", "partition", "not-ready", "pressure", "shutdown", "device-failure", "crash", "oom", "unready", "hang", "heal"}
	} else if slices.Equal(args, []string{"pressure"}) {
		choices = []string{"memory", "disk", "pid"}
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
