package clustercli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/scale"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// scaleFlags are those of "scale TEST", and what they come to.
type scaleFlags struct {
	scale.Options
	outDir, template, kubeconfig, context string
	against                               string
	failIfWorse                           bool
	require, cores                        int
	precision, disturbed                  float64
	objectives                            map[scalereport.Measure]*time.Duration
	own                                   ownControllerFlags
	controlPlane                          controlPlaneFlags
	simulator                             *cli.SimulatorFlags
	// set has all the flags, and localOnly those that need a cluster of the test's own.
	set, localOnly *pflag.FlagSet

	// params describe the load, but for its size. controller is the user's own, if that is under test.
	params     testfile.Params
	controller *testfile.Controller
	// plan is the settings with which "run" makes the nodes.
	plan    *cli.Plan
	storage bool
	// podRoom is how many pods a node takes.
	podRoom int
	// skipped says what the run will not do.
	skipped []string
}

const (
	defaultRate = 5
	// The largest load of a search is smaller in an existing cluster, where it is made through the API and at others' expense.
	defaultMax, defaultMaxInExisting = 50_000, 5000
	leastNodes, mostNodes            = 100, 5000
	// A search needs to know only whether a step passes. A cost needs more rounds, and a small difference of two costs more still.
	searchWindow, curveWindow, comparisonWindow = 15 * time.Second, 40 * time.Second, 70 * time.Second
)

func (f *scaleFlags) addTo(flags *pflag.FlagSet) {
	f.set = flags
	flags.SortFlags = false
	f.localOnly = pflag.NewFlagSet("control plane", pflag.ContinueOnError)
	flags.StringVar(&f.outDir, "out", "", "`folder` for the reports (default scale-TEST-DATE-TIME)")
	flags.IntSliceVar(&f.Sizes, "sizes", nil, "measure just these `loads`, such as 500,2000,5000, and do not search for the limit")
	flags.IntVar(&f.Start, "start", 0, "the first `load` of the search (default a hundredth of --max, and at least 25)")
	flags.IntVar(&f.Max, "max", 0, fmt.Sprintf("the largest `load` to try (default %d, or %d with --kubeconfig)", defaultMax, defaultMaxInExisting))
	flags.Float64Var(&f.precision, "precision", 15, "narrow in until the limit is known to within this `percent`")
	flags.IntVar(&f.require, "require", 0, "exit with 1 unless at least this load passes")
	f.localOnly.StringVar(&f.against, "against", "", "compare the controller under test with the build at this `path`, at each of --sizes")
	f.localOnly.BoolVar(&f.failIfWorse, "fail-if-worse", false, "exit with 1 if that build is worse")
	f.localOnly.IntVar(&f.cores, "cores", 1, "the CPU budget of the controller under test; 0 is none")
	flags.IntVar(&f.params.Replicas, "replicas", 0, "the `number` of pods of each object; for node-failure those of each node (default the test's own, mostly 1)")
	flags.IntVar(&f.params.Namespaces, "namespaces", 1, "how many namespaces the objects are spread over")
	flags.StringVar(&f.template, "template", "", "a manifest `file` with one pod or workload, whose pod is used (default the test's own)")
	flags.Float64Var(&f.Rate, "rate", 0, fmt.Sprintf("the `number` of disturbances a second, at any load (default the test's own, mostly %d)", defaultRate))
	flags.Float64Var(&f.disturbed, "disturb", 0, "in place of a fixed rate, disturb this `percent` of the objects in each step")
	flags.DurationVar(&f.Window, "window", 0, fmt.Sprintf("for how long each step disturbs (default %.0fs in a search, %.0fs with --sizes, %.0fs with --against)",
		searchWindow.Seconds(), curveWindow.Seconds(), comparisonWindow.Seconds()))
	flags.DurationVar(&f.Stall, "stall-timeout", 2*time.Minute, "a step fails when nothing has moved for this long")
	objective := func(name string, most time.Duration, about string) *time.Duration {
		return flags.Duration("objective-"+name, most, "highest p99 of "+about+"; 0 is none")
	}
	f.objectives = map[scalereport.Measure]*time.Duration{
		scalereport.Reaction:     objective("reaction", 2*time.Second, "the time that the controller takes to act"),
		scalereport.Convergence:  objective("convergence", 0, "the time that a disturbed object takes to converge"),
		scalereport.PodStartup:   objective("pod-startup", 5*time.Second, "a pod's start-up, without pulls and init containers"),
		scalereport.MutatingCall: objective("mutating-call", time.Second, "a mutating API call"),
		scalereport.CatchUp:      objective("catch-up", time.Minute, "the time that a controller takes to catch up after its start"),
	}
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "test the existing cluster of this kubeconfig `file`, in place of a fresh one")
	flags.StringVar(&f.context, "context", "", "that kubeconfig's context (default the current one)")

	f.own.addTo(f.localOnly)
	f.controlPlane.addTo(f.localOnly)
	flags.AddFlagSet(f.localOnly)
	f.simulator = cli.NewSimulatorFlags(cli.LocalCluster)
	f.simulator.AddTo(flags)
	flags.Lookup("nodes").Usage = fmt.Sprintf("how many nodes to make (default enough for the largest load, from %d to %d)", leastNodes, mostNodes)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Hidden || strings.HasPrefix(flag.Name, "manage-") })
}

// resolve checks the flags and the files that they name. It needs no cluster.
func (f *scaleFlags) resolve(note func(format string, args ...any)) error {
	f.params.RunID = "scale-" + strings.ToLower(rand.Text()[:6])
	f.Precision = f.precision / 100
	f.Disturbed = f.disturbed / 100
	f.fillInDefaults()
	steps := []func() error{f.checkCombinations, f.checkNumbers, f.resolveController, func() error { return f.readTemplate(note) }, f.resolveNodes, f.fitLoads}
	for _, step := range steps {
		err := step()
		if err != nil {
			return err
		}
	}
	if f.kubeconfig == "" {
		f.Budget = cost.NewBudget(f.cores)
	}
	if f.Budget.Cores > 0 && !f.Budget.Apart() {
		f.skipped = append(f.skipped, "keeping the controller's cores apart, which takes Linux and a core for the rest; only GOMAXPROCS holds it to its budget")
	}
	return nil
}

// fillInDefaults sets those that depend on the test, or on other flags.
func (f *scaleFlags) fillInDefaults() {
	slices.Sort(f.Sizes)
	f.Sizes = slices.Compact(f.Sizes)
	switch {
	case f.set.Changed("max"):
	case len(f.Sizes) > 0:
		f.Max = slices.Max(f.Sizes)
	case f.Test.FailsNodes:
		f.Max = max(100, f.Start, f.require)
	case f.kubeconfig != "":
		f.Max = max(defaultMaxInExisting, f.Start, f.require)
	default:
		f.Max = max(defaultMax, f.Start, f.require)
	}
	if !f.set.Changed("start") {
		f.Start = max(25, f.Max/100)
	}
	if !f.set.Changed("replicas") {
		f.params.Replicas = cmp.Or(f.Test.Replicas, 1)
	}
	if !f.set.Changed("rate") {
		f.Rate = cmp.Or(f.Test.Rate, defaultRate)
	}
	switch {
	case f.set.Changed("window"):
	case len(f.Sizes) == 0, f.Test.FailsNodes:
		f.Window = searchWindow
	case f.against == "":
		f.Window = curveWindow
	default:
		f.Window = comparisonWindow
	}
}

func (f *scaleFlags) checkCombinations() (err error) {
	f.localOnly.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && f.kubeconfig != "" {
			err = fmt.Errorf("--%s is for a fresh local cluster, and --kubeconfig names an existing one; leave one of them out", flag.Name)
		}
	})
	for _, name := range []string{"out", "template", "kubeconfig", "against", "controller"} {
		if flag := f.set.Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give a path, or leave the flag out", name)
		}
	}
	for _, name := range []string{"start", "max", "precision"} {
		if f.set.Changed(name) && f.set.Changed("sizes") {
			return fmt.Errorf("--%s is for a search, and --sizes names the loads; leave one of them out", name)
		}
	}
	switch {
	case err != nil:
		return err
	case f.set.Changed("rate") && f.set.Changed("disturb"):
		return errors.New("--rate and --disturb both say how much is disturbed; leave one of them out")
	case f.against != "" && len(f.Sizes) == 0:
		return errors.New("--against needs the load at which to compare; add one such as --sizes 3000")
	case f.failIfWorse && f.against == "":
		return errors.New("--fail-if-worse needs a build to judge; add --against PATH")
	case f.context != "" && f.kubeconfig == "":
		return errors.New("--context needs --kubeconfig; without that the test starts a cluster of its own")
	}
	return nil
}

func (f *scaleFlags) checkNumbers() error {
	f.Objectives = map[scalereport.Measure]time.Duration{}
	for measure, most := range f.objectives {
		if *most < 0 {
			return fmt.Errorf("the objective for %s cannot be %v; give a duration such as 2s, or 0 for none", measure.Title(), *most)
		} else if *most > 0 {
			f.Objectives[measure] = *most
		}
	}
	type number struct {
		flag        string
		value, most int
	}
	var numbers []number
	for _, size := range f.Sizes {
		numbers = append(numbers, number{"sizes", size, 1e7})
	}
	numbers = append(numbers, number{"start", f.Start, 1e7}, number{"max", f.Max, 1e7}, number{"replicas", f.params.Replicas, 1e6}, number{"namespaces", f.params.Namespaces, 1e5})
	for _, n := range numbers {
		if n.value < 1 || n.value > n.most {
			return fmt.Errorf("--%s cannot be %d; give a number from 1 to %d", n.flag, n.value, n.most)
		}
	}
	cores := cost.DescribeMachine().Cores
	switch {
	case f.Test.FailsNodes && f.Max > 100:
		return fmt.Errorf("the load of %s is a percentage of the nodes; give --sizes, --max, --start and --require of at most 100", f.Test.Name)
	case f.set.Changed("start") && f.Start > f.Max:
		return fmt.Errorf("--start %d is above --max %d; give a smaller one", f.Start, f.Max)
	case f.require < 0 || f.require > f.Max:
		return fmt.Errorf("--require cannot be %d; give a load from 0 up to the largest, which is %d", f.require, f.Max)
	case f.set.Changed("disturb") && !(f.disturbed > 0 && f.disturbed <= 100):
		return fmt.Errorf("--disturb cannot be %v; give more than 0 and at most 100", f.disturbed)
	case !(f.Rate >= 0.01 && f.Rate <= 10_000):
		return fmt.Errorf("--rate cannot be %v; give from 0.01 to 10000 disturbances a second", f.Rate)
	case f.cores < 0 || f.cores > cores:
		return fmt.Errorf("--cores cannot be %d; give from 1 to this machine's %d, or 0 for no budget", f.cores, cores)
	case !(f.precision >= 0 && f.precision <= 100):
		return fmt.Errorf("--precision cannot be %v; give a percentage such as 15", f.precision)
	case f.Window < time.Second || f.Stall < time.Second:
		return errors.New("--window and --stall-timeout must be at least 1s; give a duration such as 30s")
	}
	return nil
}

func (f *scaleFlags) readTemplate(note func(format string, args ...any)) error {
	if f.template == "" {
		return nil
	}
	template, notes, err := testfile.ReadTemplate(f.template)
	if err != nil {
		return fmt.Errorf("--template: %w", err)
	}
	for _, text := range notes {
		note("%s", text)
	}
	f.params.Template = template
	return nil
}
