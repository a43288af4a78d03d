// Command compare runs the pod scenarios of the conformance suite on kubeletsim, KWOK and kubemark, each on a control
// plane of its own, and rewrites the table in docs/fidelity.md. "make compare" runs it, in the project's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
	"github.com/kubeletsim/kubeletsim/internal/tools/docpage"
)

func main() {
	page := flag.String("page", "docs/fidelity.md", "the `file` whose table is rewritten")
	dir := flag.String("dir", "bin/peers", "the `folder` for programs, scores and logs")
	isolated := flag.Bool(isolatedFlag, false, "only judge kubemark; this is how the command calls itself inside a network namespace")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	abs, err := filepath.Abs(*dir)
	if b := (bench{abs}); err == nil && *isolated {
		err = b.judgeIsolatedKubemark(ctx)
	} else if err == nil {
		err = compare(ctx, b, *page, flag.Args())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

// compare judges the named contenders, or else all of them.
func compare(ctx context.Context, b bench, page string, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	section := docpage.Section{Page: page, Name: "compare"}
	if err := section.Check(); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-o", b.suite(), "./conformance")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the suite: %w\n%s", err, out)
	}
	var rows []row
	for _, c := range chosen {
		fmt.Printf("Judging %s, which takes a few minutes. The log is %s.\n", c.name, b.log(c.name))
		if err := os.RemoveAll(b.score(c.name)); err != nil {
			return err
		}
		title, err := c.judge(ctx, b, c.name)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		score, err := scenario.LoadScore(b.score(c.name))
		if err != nil {
			return err
		}
		rows = append(rows, row{title, score})
	}
	fmt.Print(table(rows))
	return section.Write(table(rows))
}
