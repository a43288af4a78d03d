package clustercli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/scale/analysis"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

func newScaleCompare() *cobra.Command {
	var markdown, failIfWorse bool
	command := &cobra.Command{
		Use:     "compare A B",
		Short:   "Say whether the second of two reports is better, worse or the same, by their measured spread",
		Example: "  kubeletsim-cluster scale compare before after/report.json",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("name two reports, each as its folder or its report.json")
			}
			a, errA := scalereport.Load(args[0])
			b, errB := scalereport.Load(args[1])
			if err := cmp.Or(errA, errB); err != nil {
				return err
			}
			comparison, err := analysis.Compare(a, b)
			if err != nil {
				return err
			}
			text := comparison.Text()
			if markdown {
				text = comparison.Markdown()
			}
			_, err = fmt.Fprint(command.OutOrStdout(), text)
			if err != nil || !failIfWorse {
				return err
			}
			return failIfSecondIsWorse(comparison)
		},
	}
	command.Flags().BoolVar(&markdown, "markdown", false, "print Markdown, for a pull request")
	command.Flags().BoolVar(&failIfWorse, "fail-if-worse", false, "exit with 1 if B is worse, or if the runs cannot be judged")
	return command
}

// failIfSecondIsWorse also fails runs that cannot be judged, so that a gate does not pass by default.
func failIfSecondIsWorse(comparison *scalereport.Comparison) error {
	switch {
	case len(comparison.Differences) > 0 || len(comparison.Steps) == 0 && comparison.Verdict == scalereport.Undecided:
		return errors.New("--fail-if-worse is set, and the runs cannot be judged")
	case comparison.Verdict == scalereport.Worse:
		return errors.New("the second is worse, and --fail-if-worse is set")
	}
	return nil
}
