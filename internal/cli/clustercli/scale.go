package clustercli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
)

// scaleCommand is one run of "scale TEST".
type scaleCommand struct {
	scaleFlags
	console
	report scalereport.Report
}

func newScale() *cobra.Command {
	s := &scaleCommand{}
	var names []string
	var list strings.Builder
	for _, test := range scale.Tests {
		names = append(names, test.Name)
		fmt.Fprintf(&list, "\n  %-13s %s", test.Name, test.About)
	}
	command := &cobra.Command{
		Use:   "scale TEST",
		Short: "Find how large a load kube-controller-manager can hold",
		Long: `Start a fresh local cluster, raise a load step by step until an objective fails,
narrow in on the limit, and say which component gave way. Ctrl-C still writes the reports.

The tests, and what grows in each:
` + list.String(),
		Example: `  kubeletsim-cluster scale statefulsets --out before
  kubeletsim-cluster scale statefulsets --out after --controller-manager ./kube-controller-manager
  kubeletsim-cluster scale compare before after`,
		ValidArgs: names,
		Args:      cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one test: %s", strings.Join(names, ", "))
			}
			for _, test := range scale.Tests {
				if test.Name == strings.ToLower(args[0]) {
					s.Test, s.console = test, console{command.OutOrStdout(), time.Now()}
					return s.run(command)
				}
			}
			return fmt.Errorf("%s is no test; %s", usertext.Quote(args[0]), usertext.Suggest(args[0], append(names, "compare")))
		},
	}
	s.addTo(command.Flags())
	command.AddCommand(newScaleCompare())
	return command
}

func (s *scaleCommand) run(command *cobra.Command) error {
	s.Progress = s.progress
	s.report = scalereport.Report{
		FormatVersion: scalereport.FormatVersion, Test: s.Test.Name, Unit: s.Test.Unit, Required: s.require, Began: s.began,
		Objectives: map[scalereport.Measure]float64{}, Steps: []scalereport.Step{}, Skipped: []string{}, Flags: map[string]string{},
		Versions: map[string]string{"kubeletsim": command.Root().Version}, Machine: cost.DescribeMachine(),
	}
	command.Flags().Visit(func(flag *pflag.Flag) { s.report.Flags[flag.Name] = flag.Value.String() })
	if err := s.resolve(s.skip, s.progress); err != nil {
		return err
	}
	s.report.Nodes, s.report.Seed = s.group.Nodes, s.Seed
	for measure, most := range s.Objectives {
		s.report.Objectives[measure] = most.Seconds()
	}
	claim, err := s.folder().Prepare()
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	defer claim.Release()
	if claim.Earlier != "" {
		s.printf("The files of an earlier run have moved to %s\n", quote(claim.Earlier))
	}

	err = s.inCluster(command.Context(), func(ctx context.Context, cluster *scale.Cluster) error {
		err := scale.Run(ctx, &s.Options, cluster, &s.report, s.folder())
		if command.Context().Err() != nil {
			err = nil
		}
		// Before the cleaning up, which a second Ctrl-C would cut short.
		return errors.Join(err, s.save())
	})
	if command.Context().Err() != nil && errors.Is(err, context.Canceled) {
		err = s.save()
	}
	if s.report.Verdict != "" && (err == nil || len(s.report.Steps) > 0) {
		s.printf("\n%sThe report is %s\n", s.report.Table(), quote(s.folder().Path(scalereport.HTMLFile)))
	}
	if err == nil && s.report.LargestPassing < s.require {
		return fmt.Errorf("--require asks for %d %s, and the largest load that passed is %d", s.require, s.Test.Unit, s.report.LargestPassing)
	}
	return err
}

func (s *scaleCommand) skip(format string, args ...any) {
	s.report.Skipped = append(s.report.Skipped, fmt.Sprintf(format, args...))
}

func (s *scaleCommand) folder() scalereport.Folder {
	return scalereport.Folder(cmp.Or(s.outDir, "scale-"+s.Test.Name+s.began.Format("-20060102-150405")))
}

func (s *scaleCommand) save() error {
	if _, err := os.Stat(s.folder().Path(scalereport.CPUProfileFile)); err != nil && s.kubeconfig == "" && len(s.report.Steps) > 0 {
		s.skip("the controller manager's profiles, which it did not serve")
	}
	s.report.Seconds = time.Since(s.began).Round(time.Millisecond).Seconds()
	s.report.Conclude()
	return s.folder().Write(&s.report)
}
