package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// actions holds what is said of a node or a pod once each is in force.
var actions = map[fault.Action]string{
	fault.Start:                        "started",
	fault.Heal:                         "healed",
	fault.Action(fault.Stop):           "stopped",
	fault.Action(fault.Reboot):         "rebooting",
	fault.Action(fault.Partition):      "partitioned",
	fault.Action(fault.NotReady):       "not ready",
	fault.Action(fault.MemoryPressure): "under memory pressure",
	fault.Action(fault.DiskPressure):   "under disk pressure",
	fault.Action(fault.PIDPressure):    "under PID pressure",
	fault.Action(fault.Shutdown):       "shutting down",
	fault.Action(fault.DeviceFailure):  "has unhealthy devices",

	fault.Action(fault.Crash):   "crashed",
	fault.Action(fault.OOM):     "OOM-killed",
	fault.Action(fault.Unready): "unready",
	fault.Action(fault.Hang):    "hung",
}

type faultCommand struct {
	cluster           clusterFlags
	targets           operate.Targets
	pod               podFlags
	all               bool
	seed              int64
	duration, timeout time.Duration
}

func newFault() *cobra.Command {
	var f faultCommand
	cmd := &cobra.Command{
		Use:   "fault ACTION [NODE... | pod/NAME...]",
		Short: "Make simulated nodes and their pods fail, or recover",
		Long: `Make simulated nodes and their pods fail, or recover. The command returns once that is in force.

For nodes:
  stop                      stop the kubelet; its containers go on
  start                     start it again, after stop or shutdown
  reboot                    restart the machine, and so all of its containers
  partition                 cut the kubelet off from the API server
  not-ready                 take the container runtime down; heartbeats go on
  pressure memory|disk|pid  set that condition, and evict one pod after another
  shutdown                  shut the node down gracefully; it stays off
  device-failure            make devices unhealthy: one of each kind, or as --devices and --of say

For one container of a pod:
  crash                     end it once, with --exit-code; its restart policy decides the rest
  oom                       the same, as OOMKilled
  unready                   fail its readiness probe
  hang                      let its probes time out, and have it ignore SIGTERM, until it is restarted

For both:
  heal                      end every fault`,
		Example: `  kubeletsim fault stop sim-0 sim-1
  kubeletsim fault pressure memory sim-2 --for 30s
  kubeletsim fault partition --selector topology.kubernetes.io/zone=a --percent 50
  kubeletsim fault device-failure sim-3 --devices 2 --of gpu.example.com
  kubeletsim fault crash pod/db-2 --exit-code 3
  kubeletsim fault unready -n shop --selector app=web --count 2 --for 20s
  kubeletsim fault heal --all`,
		ValidArgsFunction: completeAction,
		RunE:              f.run,
	}
	flags := cmd.Flags()
	f.cluster.addTo(flags)
	f.pod.addTo(flags)
	flags.StringVarP(&f.targets.Selector, "selector", "l", "", "the nodes or pods whose labels match this `selector`, in place of names")
	flags.BoolVar(&f.all, "all", false, "all simulated nodes, or all of their pods in the namespace, in place of names")
	flags.IntVar(&f.targets.Count, "count", 0, "only this many of those selected, or of all, picked at random")
	flags.Float64Var(&f.targets.Percent, "percent", 0, "only this share of those selected, or of all, rounded up and picked at random")
	flags.Int64Var(&f.seed, "seed", 0, "makes --count and --percent pick the same ones again")
	flags.IntVar(&f.targets.Devices.Count, "devices", 0, "for device-failure: how many of each node's devices fail (default 1)")
	flags.StringVar(&f.targets.Devices.Of, "of", "", "for device-failure: only those of the DRA driver or the resource with this `name`")
	flags.DurationVar(&f.duration, "for", 0, "end the fault after this time; a reboot keeps the machine down that long")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "how long to wait for the simulator's answer; 0 does not wait")
	return cmd
}

func (f *faultCommand) run(cmd *cobra.Command, args []string) error {
	action, names, err := parseAction(args)
	if err != nil {
		return err
	}
	given := cmd.Flags().Changed
	scope, err := scopeOf(action, names, given)
	if err != nil {
		return err
	}
	err = cmp.Or(f.check(action, scope, given), f.pod.check(action, scope, given))
	if err != nil {
		return err
	}
	if f.targets.Seed = draw.Key(f.seed); !cmd.Flags().Changed("seed") {
		f.targets.Seed = draw.Key(rand.Uint64())
	}
	cluster, err := f.cluster.connect()
	if err != nil {
		return err
	}
	defer cluster.Close()
	if scope.nodes {
		f.targets.Names = scope.nodeNames
		err = f.askNodes(cmd, cluster, action)
	}
	switch {
	case action == fault.Heal && errors.Is(err, operate.ErrNoNodeMatches):
		// The selector that gave pods a fault heals them too.
		podErr := f.askPods(cmd, cluster, action, nil)
		if podErr != nil {
			return fmt.Errorf("%w. As for pods, %w", err, podErr)
		}
		return nil
	case err != nil:
		return err
	case scope.pods:
		return f.askPods(cmd, cluster, action, scope.podNames)
	case action == fault.Heal && f.all && !given("selector") && !given("count") && !given("percent"):
		return f.healEveryPod(cmd, cluster)
	default:
		return nil
	}
}

func (f *faultCommand) askNodes(cmd *cobra.Command, cluster operate.Cluster, action fault.Action) error {
	asked, err := cluster.Ask(cmd.Context(), f.targets, action, f.duration)
	if err != nil {
		return err
	}
	if f.timeout > 0 {
		if err := f.wait(cmd, asked.Wait, "Node"); err != nil {
			return err
		}
	}
	if len(asked.Nodes) == 0 {
		cmd.PrintErrf("%s would change none of the nodes.\n", action)
	}
	var out bytes.Buffer
	for _, n := range asked.Nodes {
		fmt.Fprintf(&out, "node/%s %s\n", n.Name, f.describe(action, n))
	}
	_, err = out.WriteTo(cmd.OutOrStdout())
	return err
}

func parseAction(args []string) (fault.Action, []string, error) {
	const choices = "stop, start, reboot, partition, not-ready, pressure, shutdown, device-failure or heal, and for pods crash, oom, unready or hang"
	if len(args) == 0 {
		return "", nil, errors.New("name an action and a node or pod, as in 'fault stop sim-0' or 'fault crash pod/web-0'. The actions are " + choices)
	}
	word, rest := strings.ToLower(args[0]), args[1:]
	if word == "pressure" {
		if len(rest) == 0 || actions[fault.Action(strings.ToLower(rest[0])+"-pressure")] == "" {
			return "", nil, errors.New("pressure needs memory, disk or pid before the nodes, as in 'fault pressure memory sim-0'")
		}
		word, rest = strings.ToLower(rest[0])+"-pressure", rest[1:]
	}
	if actions[fault.Action(word)] != "" {
		return fault.Action(word), rest, nil
	}
	known := []string{"pressure"}
	for _, action := range slices.Sorted(maps.Keys(actions)) {
		known = append(known, string(action))
	}
	cure := "use " + choices
	if like, ok := usertext.Resembles(word, known); ok {
		cure = "did you mean " + usertext.Quote(like) + "?"
	}
	if slices.ContainsFunc(rest, func(arg string) bool { return slices.Contains(known, arg) }) {
		cure = "the action comes first, as in 'fault stop sim-0' or 'fault pressure memory sim-0'"
	}
	return "", nil, fmt.Errorf("%s is no action; %s", usertext.Quote(args[0]), cure)
}

func (f *faultCommand) check(action fault.Action, s faultScope, given func(flag string) bool) error {
	t := &f.targets
	picks := given("count") || given("percent")
	_, badSelector := labels.Parse(t.Selector)
	noun := "nodes"
	if s.pods {
		noun = "pods"
	}
	switch byName := len(s.nodeNames)+len(s.podNames) > 0; {
	case byName && (given("selector") || f.all || picks):
		return fmt.Errorf("give the %s' names, or --selector, --all, --count or --percent, but not both", noun)
	case !byName && !given("selector") && !f.all && !picks:
		return fmt.Errorf("name the %s, or select them with --selector, --all, --count or --percent", noun)
	case given("selector") && strings.TrimSpace(t.Selector) == "":
		return fmt.Errorf("--selector is empty; for all simulated %s use --all", noun)
	case badSelector != nil:
		return fmt.Errorf("--selector is not valid: %w; write it like kubeletsim.dev/group=sim,zone!=b", badSelector)
	case given("count") && given("percent"):
		return errors.New("give --count or --percent, but not both")
	case given("count") && t.Count < 1:
		return fmt.Errorf("--count cannot be %d; give 1 or more", t.Count)
	case given("percent") && !(t.Percent > 0 && t.Percent <= 100):
		return fmt.Errorf("--percent cannot be %v; give more than 0 and at most 100", t.Percent)
	case given("for") && (action == fault.Start || action == fault.Heal):
		return fmt.Errorf("--for says how long a fault lasts, and %s ends faults; leave it out", action)
	case given("for") && f.duration <= 0:
		return fmt.Errorf("--for cannot be %v; give a duration such as 30s", f.duration)
	case (given("devices") || given("of")) && action != fault.Action(fault.DeviceFailure):
		return fmt.Errorf("--devices and --of go only with %s; leave them out", fault.DeviceFailure)
	case given("devices") && t.Devices.Count < 1:
		return fmt.Errorf("--devices cannot be %d; give 1 or more, or end the fault with heal", t.Devices.Count)
	case f.timeout < 0:
		return fmt.Errorf("--timeout cannot be %v; give a duration such as 30s, or 0 not to wait", f.timeout)
	default:
		return t.Devices.Check()
	}
}

// wait speaks up early, since the likeliest cause of a delay is that no simulator runs.
func (f *faultCommand) wait(cmd *cobra.Command, answered func(context.Context) error, kind string) error {
	const patience = 3 * time.Second
	within := func(d time.Duration) error {
		ctx, cancel := context.WithTimeout(cmd.Context(), d)
		defer cancel()
		return answered(ctx)
	}
	err := within(min(f.timeout, patience))
	if err != nil && f.timeout > patience && cmd.Context().Err() == nil {
		cmd.PrintErrf("Waiting up to %v: %v\n", f.timeout, err)
		err = within(f.timeout - patience)
	}
	if _, ok := errors.AsType[*operate.Unanswered](err); ok {
		return fmt.Errorf("%w. Start the group's simulator with 'kubeletsim run', or give a longer --timeout if it is busy. "+
			"The request stays on the %s and takes effect when the simulator sees it; 'fault heal' withdraws it", err, kind)
	}
	return err
}

// outcome is what is said of one node or pod.
func (f *faultCommand) outcome(action fault.Action, changed bool) string {
	text := actions[action]
	switch {
	case !changed:
		text = "unchanged"
	case f.timeout == 0:
		text = string(action) + " requested"
	}
	if f.duration > 0 {
		text += " for " + f.duration.String()
	}
	return text
}

func (f *faultCommand) describe(action fault.Action, n operate.AskedNode) string {
	text := f.outcome(action, n.Changed)
	var others []string
	for _, other := range n.Faults.Without(fault.Kind(action)) {
		others = append(others, string(other.Kind))
	}
	if others != nil {
		text += "; still in force: " + strings.Join(others, ", ")
	}
	return text
}
