// Command differ plays random scenarios on real kubelets and on kubeletsim, and prints each disagreement as a small
// scenario. "make differ" runs it, in the project's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

const isolatedFlag = "isolated"

// errReported ends the program after the reason has been printed.
var errReported = errors.New("reported")

type options struct {
	seed                                      uint64
	first, count, runs, retries, nodes, small int
	stagger                                   time.Duration
	dir, programs                             string
	offline, isolated                         bool
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "the seed of the scenarios")
	flag.IntVar(&o.first, "first", 0, "the number of the first scenario")
	flag.IntVar(&o.count, "count", 100, "how many scenarios to play")
	flag.IntVar(&o.runs, "runs", 3, "how many runs of the real kubelet each is judged by")
	flag.IntVar(&o.retries, "retries", 2, "how often a run that the machine held up is played again")
	flag.IntVar(&o.nodes, "nodes", 4, "how many further nodes take the scenarios that stop or reboot one")
	flag.IntVar(&o.small, "shrink", 5, "how many disagreements to make smaller, which takes a few minutes for each")
	flag.DurationVar(&o.stagger, "stagger", 2*time.Second, "the time between the starts of two runs on a real node")
	flag.StringVar(&o.dir, "dir", "bin/differ", "the `folder` for programs, recordings and logs")
	flag.StringVar(&o.programs, "programs", "", "a `folder` that holds the real node's programs; without it they are built")
	flag.BoolVar(&o.offline, "offline", false, "start nothing, and judge the core on the simulated clock by earlier recordings")
	flag.BoolVar(&o.isolated, isolatedFlag, false, "this is how the command calls itself inside a network namespace")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	if err == nil {
		return
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "differ:", err)
	}
	os.Exit(1)
}

func (o options) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: there are only flags, which -help lists", flag.Arg(0))
	case o.runs < 2:
		return errors.New("-runs must be at least 2, since each real run is judged by the others")
	case o.count < 1 || o.nodes < 1 || o.nodes > 100:
		return errors.New("-count must be at least 1, and -nodes from 1 to 100")
	case o.first < 0 || o.retries < 0 || o.small < 0 || o.stagger < 0:
		return errors.New("-first, -retries, -shrink and -stagger cannot be negative")
	}
	return nil
}

func run(ctx context.Context, o options) (err error) {
	if err := o.check(); err != nil {
		return err
	}
	if o.dir, err = filepath.Abs(o.dir); err != nil {
		return err
	}
	if o.offline {
		return compare(os.Stdout, o, recordNothing)
	}
	if err := checkHost(); err != nil {
		return err
	}
	if err := os.MkdirAll(o.recordings(), 0o755); err != nil {
		return err
	}
	if !o.isolated {
		return isolate(ctx, o)
	}
	if err := peers.CheckIsolated(); err != nil {
		return err
	}
	l := &lab{options: o}
	defer func() { err = errors.Join(err, l.close()) }()
	fmt.Printf("Starting a cluster. Its nodes' logs are in %s.\n", o.dir)
	if err := l.open(ctx); err != nil {
		return err
	}
	return compare(os.Stdout, o, func(all []*recording, runs int, live bool) error { return l.record(ctx, all, runs, live) })
}

func (o options) recordings() string { return filepath.Join(o.dir, "recordings") }

// isolate builds what is missing, and then runs this program again where there is no network to download from.
func isolate(ctx context.Context, o options) error {
	if o.programs == "" {
		o.programs = filepath.Join(o.dir, "programs")
		if err := peers.RealNode(o.programs).Build(ctx); err != nil {
			return err
		}
	}
	programs, err := filepath.Abs(o.programs)
	if err != nil {
		return err
	}
	if err := peers.RealNode(programs).Check(); err != nil {
		return fmt.Errorf("%w; leave out -programs to have them built", err)
	}
	cmd, err := peers.Isolate(ctx, append(os.Args[1:], "-"+isolatedFlag, "-programs", programs)...)
	if err != nil {
		return err
	}
	cmd.Stdout = os.Stdout
	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.ExitCode() == 1 {
		return errReported
	}
	return err
}
