package clustercli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/analysis"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// scaleCommand is one run of "scale TEST".
type scaleCommand struct {
	scaleFlags
	console
	// version is that of this program.
	version string
	// given holds the flags as the user gave them, before any default is set among them.
	given map[string]string
}

func newScale() *cobra.Command {
	s := &scaleCommand{}
	var names []string
	var list strings.Builder
	for _, test := range testfile.Builtin() {
		names = append(names, test.Name)
		fmt.Fprintf(&list, "\n  %-15s %s", test.Name, test.About)
	}
	command := &cobra.Command{
		Use:   "scale TEST",
		Short: "Measure what a controller costs as its load grows, and find its limit",
		Long: `Preload a fresh local cluster for each load, disturb it at a fixed rate, and measure
the controller. Without --sizes the load rises until an objective fails. Ctrl-C still
writes the reports.

TEST is a file, or one of these:
` + list.String(),
		Example: `  kubeletsim-cluster scale deployments --sizes 500,2000,5000
  kubeletsim-cluster scale statefulsets --sizes 3000 --against ./kube-controller-manager
  kubeletsim-cluster scale budgets
  kubeletsim-cluster scale show deployments > mine.yaml`,
		ValidArgs: names,
		Args:      cobra.ArbitraryArgs,
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) != 1 {
				return fmt.Errorf("name one test: a file, or %s", strings.Join(names, ", "))
			}
			s.Test, err = testfile.Load(args[0])
			if err != nil {
				return err
			}
			s.console = console{command.OutOrStdout(), time.Now()}
			s.version = command.Root().Version
			return s.run(command.Context())
		},
	}
	s.addTo(command.Flags())
	command.AddCommand(newScaleCompare(), newScaleShow(names), newScaleThresholds())
	return command
}

func newScaleShow(names []string) *cobra.Command {
	return &cobra.Command{
		Use:       "show TEST",
		Short:     "Print a built-in test's file, as a start for one of your own",
		Example:   "  kubeletsim-cluster scale show deployments > mine.yaml",
		ValidArgs: names,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("name one test: %s", strings.Join(names, ", "))
			}
			test, err := testfile.Load(args[0])
			if err == nil {
				_, err = command.OutOrStdout().Write(test.Source)
			}
			return err
		},
	}
}

func (s *scaleCommand) run(ctx context.Context) error {
	s.Progress = s.progress
	s.given = givenFlags(s.set)
	err := s.resolve(s.progress)
	if err != nil {
		return err
	}
	sides, err := s.sides()
	if err != nil {
		return err
	}
	release, err := s.claimFolders(sides)
	defer release()
	if err != nil {
		return fmt.Errorf("--out: %w", err)
	}

	measure := func() error {
		err := scale.Run(ctx, &s.Options, sides...)
		if ctx.Err() != nil {
			err = nil
		}
		for _, side := range sides {
			err = errors.Join(err, side.Save())
		}
		return err
	}
	if s.kubeconfig != "" {
		err = s.inExisting(ctx, sides[0], measure)
	} else {
		s.printf("Each step starts a cluster with %d nodes, for up to %d %s\n", s.params.Nodes, s.Max, s.Test.Unit)
		err = measure()
	}
	for _, side := range sides {
		if side.Report.Verdict != "" && (err == nil || len(side.Report.Steps) > 0) {
			s.printf("\n%sThe report is %s\n", side.Report.Table(), quote(side.Out.Path(scalereport.HTMLFile)))
		}
	}
	if err == nil && len(sides) == 2 {
		err = s.compare(sides[0].Report, sides[1].Report)
	}
	if passed := sides[len(sides)-1].Report.LargestPassing; err == nil && passed < s.require {
		return fmt.Errorf("--require asks for %d %s, and the largest load that passed is %d", s.require, s.Test.Unit, passed)
	}
	return err
}

func (s *scaleCommand) folder() scalereport.Folder {
	return scalereport.Folder(cmp.Or(s.outDir, "scale-"+s.Test.Name+s.began.Format("-20060102-150405")))
}

// claimFolders returns the function that lets other runs have them, also with an error.
func (s *scaleCommand) claimFolders(sides []*scale.Side) (release func(), err error) {
	var claims []*scalereport.Claim
	release = func() {
		for _, claim := range claims {
			claim.Release()
		}
	}
	folders := []scalereport.Folder{s.folder()}
	if len(sides) == 2 {
		folders = append(folders, sides[0].Out, sides[1].Out)
	}
	for _, folder := range folders {
		claim, err := folder.Prepare()
		if err != nil {
			return release, err
		}
		claims = append(claims, claim)
		if claim.Earlier != "" {
			s.printf("The files of an earlier run have moved to %s\n", quote(claim.Earlier))
		}
	}
	return release, nil
}

func (s *scaleCommand) newReport() *scalereport.Report {
	report := &scalereport.Report{
		FormatVersion: scalereport.FormatVersion, Test: s.Test.Name, Unit: s.Test.Unit, Required: s.require, Began: s.began,
		Objectives: map[scalereport.Measure]float64{}, Steps: []scalereport.Step{}, Skipped: append([]string{}, s.skipped...),
		Flags: s.given, Versions: map[string]string{"kubeletsim": s.version}, Machine: cost.DescribeMachine(),
		Nodes: s.params.Nodes, Seed: s.Seed, Settings: s.settings(), Cores: s.Budget.Cores, Searched: len(s.Sizes) == 0,
		OwnController: s.controller != nil,
	}
	for measure, most := range s.Objectives {
		report.Objectives[measure] = most.Seconds()
	}
	return report
}

func givenFlags(flags *pflag.FlagSet) map[string]string {
	given := map[string]string{}
	flags.Visit(func(flag *pflag.Flag) { given[flag.Name] = flag.Value.String() })
	return given
}

// compare judges the second side against the first.
func (s *scaleCommand) compare(a, b *scalereport.Report) error {
	if len(a.Steps) == 0 && !s.failIfWorse {
		return nil
	}
	comparison, err := analysis.Compare(a, b)
	if err == nil {
		err = s.folder().WriteComparison(comparison)
	}
	if err != nil {
		return err
	}
	s.printf("\n%sThe comparison is in %s\n", comparison.Text(), quote(s.folder().Path()))
	if s.failIfWorse {
		return failIfSecondIsWorse(comparison)
	}
	return nil
}
