// Command e2e runs Kubernetes' own end-to-end suite on the local cluster, inside a network namespace with no way out,
// and prints the score. "make e2e" runs it, in the project's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubeletsim/kubeletsim/internal/tools/peers"
)

const (
	specsFile  = "conformance/upstream.tsv"
	configFile = "conformance/upstream.yaml"
	// isolatedVariable is set in the copy of this process that runs inside the namespace.
	isolatedVariable = "KUBELETSIM_E2E_ISOLATED"
)

type options struct {
	tiers, focus        string
	procs, serial       int
	timeout             time.Duration
	suite, cluster, out string
	buildOnly           bool
}

func main() {
	var o options
	flag.StringVar(&o.tiers, "tiers", "ABCF", "the `letters` of the tiers to run, from "+specsFile)
	flag.StringVar(&o.focus, "focus", "", "run only those of their specs whose names match this `regexp`")
	flag.IntVar(&o.procs, "procs", 12, "how many processes share the parallel specs; each spec that takes minutes has one more")
	flag.IntVar(&o.serial, "serial-clusters", 2, "how many clusters share the [Serial] specs")
	flag.DurationVar(&o.timeout, "timeout", time.Hour, "when to give up on the specs that are left")
	flag.StringVar(&o.suite, "suite", "", "a `folder` with e2e.test and ginkgo, built already (default: they are built once, under bin/upstream)")
	flag.StringVar(&o.cluster, "cluster", "bin/kubeletsim-cluster", "the `path` of kubeletsim-cluster")
	flag.StringVar(&o.out, "out", "", "a new or empty `folder` for the results and logs (default: a new one under bin/upstream)")
	flag.BoolVar(&o.buildOnly, "build-only", false, "build the suite, and run nothing")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.run(ctx)
	stop()
	if err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "e2e:", err)
		}
		os.Exit(1)
	}
}

// errReported is a failure that has been printed already.
var errReported = errors.New("the run failed")

func (o options) run(ctx context.Context) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("%q is no flag; choose specs with -tiers and -focus", flag.Arg(0))
	case o.procs < 1 || o.serial < 1 || o.timeout <= 0:
		return errors.New("-procs, -serial-clusters and -timeout must be above 0")
	}
	list, err := os.ReadFile(specsFile)
	if err != nil {
		return fmt.Errorf("%w; run this in the project's root", err)
	}
	specs, err := parseSpecs(string(list))
	if err != nil {
		return fmt.Errorf("%s: %w", specsFile, err)
	}
	if specs, err = choose(specs, o.tiers, o.focus); err != nil {
		return err
	}
	if os.Getenv(isolatedVariable) != "" {
		if err := enterIsolation(); err != nil {
			return err
		}
		return o.judge(ctx, specs)
	}
	if err := o.prepareSuite(ctx); err != nil || o.buildOnly {
		return err
	}
	if _, err := os.Stat(o.cluster); err != nil {
		return fmt.Errorf(`%w; run "make build", or name the program with -cluster`, err)
	}
	if err := o.prepareOut(); err != nil {
		return err
	}
	return isolate(ctx, append(os.Args[1:], "-suite", o.suite, "-out", o.out))
}

func (o *options) prepareSuite(ctx context.Context) error {
	if o.suite != "" {
		if err := peers.Suite(o.suite).Check(); err != nil {
			return fmt.Errorf("%w; leave -suite out to have it built", err)
		}
		return nil
	}
	version, err := peers.KubernetesVersion(ctx)
	if err != nil {
		return err
	}
	if o.suite, err = filepath.Abs(filepath.Join("bin", "upstream", version)); err != nil || peers.Suite(o.suite).Check() == nil {
		return err
	}
	fmt.Printf("Building the suite of Kubernetes %s, which takes a few minutes once.\n", version)
	return peers.Suite(o.suite).Build(ctx)
}

func (o *options) prepareOut() (err error) {
	if o.out == "" {
		parent := filepath.Join("bin", "upstream")
		if err := os.MkdirAll(parent, 0o755); err != nil {
			return err
		}
		o.out, err = os.MkdirTemp(parent, time.Now().Format("run-20060102-150405-"))
		return err
	}
	switch entries, err := os.ReadDir(o.out); {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty; remove it, or give -out another folder", o.out)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return os.MkdirAll(o.out, 0o755)
}

// judge runs inside the namespace.
func (o options) judge(ctx context.Context, specs []spec) (err error) {
	// Ginkgo changes the working directory.
	for _, path := range []*string{&o.suite, &o.cluster, &o.out} {
		if *path, err = filepath.Abs(*path); err != nil {
			return err
		}
	}
	began, batches := time.Now(), split(specs, o.procs, o.serial)
	fmt.Printf("Running %d specs on %d clusters. The logs are %s.\n", len(specs), len(batches), filepath.Join(o.out, "*", suiteLog))
	outcomes := make([][]result, len(batches))
	var running errgroup.Group
	for i, b := range batches {
		running.Go(func() (err error) {
			if outcomes[i], err = o.runBatch(ctx, b); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
			fmt.Printf("%s: %d of %d passed, after %s\n", b.name, passes(outcomes[i]), len(b.specs), time.Since(began).Round(time.Second))
			return nil
		})
	}
	trouble := running.Wait()
	results := complete(specs, outcomes)
	fmt.Print(score(results))
	if err := errors.Join(trouble, os.WriteFile(filepath.Join(o.out, "results.tsv"), []byte(listing(results)), 0o644)); err != nil {
		return err
	}
	if passes(results) < len(results) {
		return errReported
	}
	return nil
}
