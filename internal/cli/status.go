package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

func newStatus() *cobra.Command {
	var flags clusterFlags
	var output, group string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the groups, their nodes and pods, and the faults in force",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if output != "table" && output != "json" {
				return fmt.Errorf("--output cannot be %s; use table or json", usertext.Quote(output))
			}
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			defer cluster.Close()
			status, err := cluster.Status(cmd.Context(), group)
			if err != nil {
				return err
			}
			if output == "json" {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(status)
			}
			_, err = cmd.OutOrStdout().Write(statusTable(status, time.Now()))
			return err
		},
	}
	flags.addTo(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "table", "table or json")
	cmd.Flags().StringVar(&group, "group", "", "show only the group with this `name`")
	return cmd
}

// mostFaults is how many of the nodes' faults the table lists, and how many of the pods'.
const mostFaults = 50

func statusTable(s *operate.Status, now time.Time) []byte {
	if len(s.Groups) == 0 {
		return []byte("This cluster has no simulated nodes. Start some with 'kubeletsim run --nodes N'.\n")
	}
	var out, notes bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	row := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) } // A buffer takes every write.

	row("GROUP\tNODES READY\tADOPTED\tFAULTY\tPODS READY\tPENDING\tRUNNING\tSUCCEEDED\tFAILED\tTERMINATING\tHEARTBEAT")
	for _, g := range s.Groups {
		n, p, heartbeat := g.Nodes, g.Pods, "-"
		if age := max(0, now.Sub(g.LastHeartbeat)); !g.LastHeartbeat.IsZero() {
			heartbeat = duration.HumanDuration(age) + " ago"
			if age > time.Duration(g.LeaseDurationSeconds)*time.Second && n.Faulty < n.Total {
				fmt.Fprintf(&notes, "\nGroup %s is silent. If its simulator is not running, start it with 'kubeletsim run'.", cell(g.Name))
			}
		}
		row("%s\t%d/%d\t%d\t%d\t%d/%d\t%d\t%d\t%d\t%d\t%d\t%s", cell(g.Name), n.Ready, n.Total, n.Adopted, n.Faulty,
			p.Ready, p.Total, p.Pending, p.Running, p.Succeeded, p.Failed, p.Terminating, heartbeat)
	}
	if len(s.Faults)+len(s.PodFaults) == 0 {
		row("\nNo fault is in force.")
	}
	listFaults(row, "NODE\tGROUP", s.Faults, func(f operate.FaultStatus) string {
		return f.Node + "\t" + cell(f.Group) + "\t" + faultCells(f, now)
	})
	listFaults(row, "NAMESPACE\tPOD\tCONTAINER", s.PodFaults, func(f operate.PodFaultStatus) string {
		return f.Namespace + "\t" + f.Pod + "\t" + cmp.Or(f.Container, "-") + "\t" + faultCells(f.FaultStatus, now)
	})
	if notes.Len() > 0 {
		row("%s", &notes)
	}
	_ = table.Flush()
	return out.Bytes()
}

func listFaults[F any](row func(string, ...any), firstColumns string, faults []F, cells func(F) string) {
	if len(faults) > 0 {
		row("\n%s\tFAULT\tENDS\tSTATE", firstColumns)
	}
	for _, f := range faults[:min(len(faults), mostFaults)] {
		row("%s", cells(f))
	}
	if more := len(faults) - mostFaults; more > 0 {
		row("and %d more; -o json lists them all", more)
	}
}

func faultCells(f operate.FaultStatus, now time.Time) string {
	ends, state := "-", string(f.State)
	if !f.Until.IsZero() {
		ends = "in " + duration.HumanDuration(max(0, f.Until.Sub(now)))
	}
	if f.Problem != "" {
		state += ": " + f.Problem
	}
	kind := string(cmp.Or(f.Kind, "-"))
	if f.Devices > 0 {
		kind += fmt.Sprintf(" (%s)", fault.Devices{Count: f.Devices, Of: f.Of})
	}
	return fmt.Sprintf("%s\t%s\t%s", kind, ends, state)
}

// cell keeps what somebody wrote in an annotation from breaking the table or the terminal.
func cell(text string) string {
	if len(text) > 63 || strings.Contains(text, " ") || usertext.Printable(text) != text {
		return usertext.Quote(text)
	}
	return text
}
