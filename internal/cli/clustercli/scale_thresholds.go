package clustercli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

const thresholdsFile = "thresholds.md"

// thresholds is one run of "scale thresholds".
type thresholds struct {
	out        string
	tests      []string
	namespaces []int
	// more are flags for each run of "scale TEST".
	more []string
}

func newScaleThresholds() *cobra.Command {
	t := &thresholds{}
	command := &cobra.Command{
		Use:   "thresholds [-- FLAGS]",
		Short: "Search for the limit of each kind of object, and make a table of them",
		Long: `Run "scale TEST" for each test, in one namespace and across many, and write the limits
as a table in Markdown. It takes hours. Run it again with the same --out, and it goes on
with the cells that are missing. FLAGS go to each "scale TEST".`,
		Example: `  kubeletsim-cluster scale thresholds
  kubeletsim-cluster scale thresholds --tests budgets --namespaces 1 -- --cores 2 --rate 20`,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) > 0 && command.ArgsLenAtDash() != 0 {
				return errors.New("name the tests with --tests, and put flags for their runs after --")
			}
			t.more = args
			return t.run(command)
		},
	}
	command.Flags().StringVar(&t.out, "out", "scale-thresholds", "`folder` for the table, and for each cell's reports")
	command.Flags().StringSliceVar(&t.tests, "tests", []string{"statefulsets", "deployments", "jobs", "daemonsets", "endpoints", "claims", "budgets"}, "the `tests` that are its rows")
	command.Flags().IntSliceVar(&t.namespaces, "namespaces", []int{1, 100}, "the `numbers` of namespaces that are its columns")
	return command
}

func (t *thresholds) run(command *cobra.Command) error {
	var tests []*testfile.Test
	for _, name := range t.tests {
		test, err := testfile.Load(name)
		if err != nil {
			return err
		}
		tests = append(tests, test)
	}
	for i, test := range tests {
		for _, namespaces := range t.namespaces {
			if command.Context().Err() != nil {
				break
			}
			err := t.measure(command, t.tests[i], test, namespaces)
			if err != nil {
				return err
			}
		}
	}
	table := t.table(tests)
	path := filepath.Join(t.out, thresholdsFile)
	_, err := fmt.Fprintf(command.OutOrStdout(), "\n%s\nThe table is %s\n", table, quote(path))
	return errors.Join(err, os.WriteFile(path, []byte(table), 0o644))
}

func (t *thresholds) cellFolder(test *testfile.Test, namespaces int) string {
	return filepath.Join(t.out, fmt.Sprint(test.Name, "-", namespaces))
}

// measure fills one cell, unless an earlier run with the same flags has done so.
func (t *thresholds) measure(parent *cobra.Command, name string, test *testfile.Test, namespaces int) error {
	folder := t.cellFolder(test, namespaces)
	run := newScale()
	args := slices.Concat([]string{"--out=" + folder, fmt.Sprint("--namespaces=", namespaces), "--precision=25"}, t.more)
	err := run.ParseFlags(args)
	if err == nil && !run.Flags().Changed("start") && !run.Flags().Changed("max") {
		// Three doublings lead from there to 50,000.
		err = run.Flags().Set("start", "6250")
	}
	if err != nil {
		return err
	}
	earlier, err := scalereport.Load(folder)
	if err == nil && earlier.Complete && maps.Equal(earlier.Flags, givenFlags(run.Flags())) {
		return nil
	}
	run.Version = parent.Root().Version
	run.SetOut(parent.OutOrStdout())
	run.SetContext(parent.Context())
	return run.RunE(run, []string{name})
}

// table has a row for each cell that has a report.
func (t *thresholds) table(tests []*testfile.Test) string {
	var text strings.Builder
	text.WriteString("| Objects | Namespaces | Holds | Fails | Cores | Rate | What gave way |\n|---|--:|--:|--:|--:|--:|---|\n")
	for _, test := range tests {
		for _, namespaces := range t.namespaces {
			report, err := scalereport.Load(t.cellFolder(test, namespaces))
			if err != nil || len(report.Steps) == 0 {
				fmt.Fprintf(&text, "| %s | %d | Not measured | | | | |\n", test.Unit, namespaces)
				continue
			}
			fails := ""
			gaveWay := "Nothing"
			for _, step := range report.Steps {
				if step.Load == report.SmallestFailing {
					fails = fmt.Sprint(step.Load)
					gaveWay = fmt.Sprintf("`%s`: %s", step.Blame, strings.Join(slices.Compact(append(step.Missed, step.Evidence)), "; "))
				}
			}
			if !report.Complete {
				gaveWay += ". The search was cut short"
			}
			fmt.Fprintf(&text, "| %s | %d | %s | %s | %d | %s | %s |\n", test.Unit, namespaces, report.Limit(), fails, report.Cores,
				cmp.Or(report.Settings["rate"], report.Settings["disturb"]+"%"), strings.ReplaceAll(usertext.Printable(gaveWay), "|", `\|`))
		}
	}
	return text.String()
}
