package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cli/explain"
	"github.com/kubeletsim/kubeletsim/internal/config/manifest"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

func newExplain() *cobra.Command {
	flags := NewSimulatorFlags(AnyCluster)
	var follow time.Duration
	cmd := &cobra.Command{
		Use:   "explain FILE",
		Short: "Show what a manifest's pods would do, and why",
		Long: "Show, for each pod or pod template in a manifest, also in a custom resource, where its containers'\n" +
			"behaviour comes from, what was not understood, and the timeline that follows.\nIt needs no cluster. With - as FILE it reads standard input.\n\n" +
			"The pod is taken to be on a node that fits it. Objects that it refers to, and that are not in the file,\n" +
			"are taken to exist.",
		Example: "  kubeletsim explain deployment.yaml\n  helm template ./chart | kubeletsim explain --config sim.yaml -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one manifest, as in 'kubeletsim explain pod.yaml', or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.explainOptions(follow)
			if err != nil {
				return err
			}
			return explainFile(cmd, args[0], options)
		},
	}
	for _, name := range []string{"config", "group", "profile", "seed", "run-time", "max-crash-backoff"} {
		cmd.Flags().AddFlag(flags.set.Lookup(name))
	}
	cmd.Flags().DurationVar(&follow, "for", 10*time.Minute, "how long to follow each pod, in simulated time")
	return cmd
}

// explainOptions takes the settings of the group that --group names, or else of the first.
func (f *SimulatorFlags) explainOptions(follow time.Duration) (explain.Options, error) {
	if follow <= 0 || follow > 24*time.Hour {
		return explain.Options{}, fmt.Errorf("--for cannot be %v; give a duration of up to 24h", follow)
	}
	plan, err := f.Plan()
	if err != nil {
		return explain.Options{}, err
	}
	// A group with no nodes would be left out.
	plan.SetNodes(1)
	resolved, err := plan.Resolve()
	if err != nil {
		return explain.Options{}, err
	}
	return explain.Options{Profile: resolved.Groups[0].Profile, Seed: plan.Config.Seed, Rules: resolved.Rules, For: follow}, nil
}

func explainFile(cmd *cobra.Command, path string, options explain.Options) error {
	file, unread := manifest.ReadAll(path)
	for _, note := range file.Notes {
		cmd.PrintErrln(note)
	}
	if len(file.Workloads) == 0 && unread == nil {
		return fmt.Errorf("%s has no pod; give a file with a Pod, or with a workload such as a Deployment or a Job", path)
	}
	refused := []error{unread}
	for _, w := range file.Workloads {
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		title := fmt.Sprintf("%s %s (line %d)", w.Kind, usertext.Quote(w.Name), w.Line)
		if w.Embedding != nil {
			title += ", " + usertext.Excerpt(w.Embedding.Path, 300)
		}
		title = usertext.Printable(title) // A custom resource's kind is the user's text.
		report, err := explain.Workload(file, w, options)
		if err != nil && w.Embedding != nil && !w.Embedding.Named {
			cmd.PrintErrf("%s: %s: skipped, since it may be no pod: %v\n", path, title, err)
			continue
		}
		if err != nil {
			refused = append(refused, fmt.Errorf("%s: %s: %w", path, title, err))
			continue
		}
		if _, err := fmt.Fprintf(cmd.OutOrStdout(), "%s\n%s\n", title, report); err != nil {
			return err
		}
	}
	return errors.Join(refused...)
}
