package components

import (
	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/component-base/version/verflag"
)

// Upstream's commands hide the options that they parse. These are the steps that they
// all take, for the components that have to be changed between their set-up and their start.

// newCommand returns a command with a component's flags, and with nothing to run yet.
func newCommand(name string, sets *cliflag.NamedFlagSets, registry basecompatibility.ComponentGlobalsRegistry) *cobra.Command {
	verflag.AddFlags(sets.FlagSet("global"))
	globalflag.AddGlobalFlags(sets.FlagSet("global"), name, logs.SkipLoggingConfigurationFlags())
	command := &cobra.Command{
		Use: name, Args: cobra.NoArgs, SilenceUsage: true,
		PersistentPreRunE: func(*cobra.Command, []string) error { return registry.Set() },
	}
	for _, set := range sets.FlagSets {
		command.Flags().AddFlagSet(set)
	}
	cliflag.SetUsageAndHelpFunc(command, *sets, 0)
	return command
}

// beginCommand answers --version, and else starts the log.
func beginCommand(command *cobra.Command, logging *logs.Options, registry basecompatibility.ComponentGlobalsRegistry) error {
	verflag.PrintAndExitIfRequested()
	err := logsapi.ValidateAndApply(logging, registry.FeatureGateFor(basecompatibility.DefaultKubeComponent))
	if err != nil {
		return err
	}
	cliflag.PrintFlags(command.Flags())
	return nil
}

func addGateMetrics(registry basecompatibility.ComponentGlobalsRegistry) {
	registry.FeatureGateFor(basecompatibility.DefaultKubeComponent).(featuregate.MutableFeatureGate).AddMetrics()
	registry.AddMetrics()
}
