package cli

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cli/doctor"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

func newDoctor() *cobra.Command {
	var flags clusterFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say why nodes or pods are not Ready, and what to type",
		Long:  "Say why simulated nodes or their pods are not Ready, or why webhooks, claims or LoadBalancers get no answer,\nand what to type. It changes nothing.\n\nThe exit code is 1 if it finds a problem. A note is none.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			defer cluster.Close()
			report, err := doctor.Examine(cmd.Context(), cluster.Client)
			if err != nil {
				return err
			}
			var out bytes.Buffer
			problems := 0
			for _, f := range report.Findings {
				title := "Note"
				if f.Problem {
					title, problems = "Problem", problems+1
				}
				fmt.Fprintf(&out, "%s: %s\n  %s\n\n", title, f.What, f.Cure)
			}
			seen := fmt.Sprintf("%s and %s on them", operate.Count(report.Nodes, "simulated node"), operate.Count(report.Pods, "pod"))
			if problems == 0 {
				fmt.Fprintf(&out, "Found no problem, with %s.\n", seen)
			}
			if _, err := cmd.OutOrStdout().Write(out.Bytes()); err != nil || problems == 0 {
				return err
			}
			return fmt.Errorf("found %s, with %s", operate.Count(problems, "problem"), seen)
		},
	}
	flags.addTo(cmd.Flags())
	return cmd
}
