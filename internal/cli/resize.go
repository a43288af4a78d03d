package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// mostNodes is more than any cluster holds. It keeps a slip of the finger from filling the memory with names.
const mostNodes = 1_000_000

type resizeCommand struct {
	cluster clusterFlags
	group   string
	to      nodespec.Resize
	timeout time.Duration
}

func newResize() *cobra.Command {
	var r resizeCommand
	cmd := &cobra.Command{
		Use:   "resize --nodes N",
		Short: "Grow or shrink a running group of nodes",
		Long: `Grow or shrink a running group of nodes. The command returns once the new nodes are
Ready, or those with the highest numbers are gone. The others are not disturbed.

The local cluster remembers the size. A later 'run' goes by its own --nodes.`,
		Example: "  kubeletsim resize --nodes 100\n  kubeletsim resize --group gpu --nodes 2 --remove-nodes-with-pods",
		RunE:    r.run,
	}
	flags := cmd.Flags()
	r.cluster.addTo(flags)
	flags.StringVar(&r.group, "group", config.DefaultGroup, "the group's `name`")
	flags.IntVar(&r.to.Nodes, "nodes", 0, "how many nodes it is to have, beside those that it adopts")
	flags.BoolVar(&r.to.RemoveNodesWithPods, RemoveNodesWithPodsFlag, false, "remove nodes even if they hold pods, which are deleted with them")
	flags.DurationVar(&r.timeout, "timeout", 30*time.Second, "give up when nothing has happened for so long")
	return cmd
}

func (r *resizeCommand) run(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 0 || !cmd.Flags().Changed("nodes"):
		return errors.New("give the size with --nodes, as in 'resize --group sim --nodes 10'; 'status' lists the groups")
	case r.to.Nodes < 1 || r.to.Nodes > mostNodes:
		return fmt.Errorf("--nodes cannot be %d; give 1 to %d, or remove the group with 'delete --group NAME'", r.to.Nodes, mostNodes)
	case r.timeout <= 0:
		return fmt.Errorf("--timeout cannot be %v; give a duration such as 30s", r.timeout)
	}
	cluster, err := r.cluster.connect()
	if err != nil {
		return err
	}
	defer cluster.Close()
	done, err := cluster.Resize(cmd.Context(), r.group, r.to, r.timeout)
	if err != nil {
		return err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "Group %s has %s", r.group, operate.Count(r.to.Nodes-len(done.Foreign), "node"))
	tell := func(what string, names []string) {
		if len(names) > 0 {
			fmt.Fprintf(&out, "; %s %s", what, operate.Some(names))
		}
	}
	tell("added", done.Added)
	tell("removed", done.Removed)
	tell("others have the names", done.Foreign)
	_, err = fmt.Fprintln(cmd.OutOrStdout(), out.String()+".")
	return err
}
