package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

func newDelete() *cobra.Command {
	var flags clusterFlags
	var group string
	cmd := &cobra.Command{
		Use:   "delete --group NAME",
		Short: "Remove a group of nodes from the cluster",
		Long: `Remove a group of nodes from the cluster. Its simulator, if one runs, ends.

The Nodes that the group made are deleted, with their pods and Leases. Those that
it adopted stay, for any group to adopt; their terminating pods are finished.`,
		Example: "  kubeletsim delete --group sim",
		RunE: func(cmd *cobra.Command, args []string) error {
			if group == "" || len(args) > 0 {
				return errors.New("name the group with --group, as in 'delete --group sim'; 'status' lists the groups. " +
					"To delete one Node, use kubectl")
			}
			cluster, err := flags.connect()
			if err != nil {
				return err
			}
			defer cluster.Close()
			done, err := cluster.Delete(cmd.Context(), group)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Deleted group %s: removed %s", cell(group), operate.Count(done.Removed, "node"))
			if done.Released > 0 {
				text += ", and released " + operate.Count(done.Released, "adopted node")
			}
			if done.PodsLeft > 0 {
				text += fmt.Sprintf(".\nThe released nodes keep %s that no kubelet runs now. Delete those Nodes, or adopt them again", operate.Count(done.PodsLeft, "pod"))
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text+".")
			return err
		},
	}
	flags.addTo(cmd.Flags())
	cmd.Flags().StringVar(&group, "group", "", "the group's `name`")
	return cmd
}
