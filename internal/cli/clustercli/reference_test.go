package clustercli_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cli/clustercli"
)

var update = flag.Bool("update", false, "rewrite docs/cli.md")

func describe(page *strings.Builder, cmd *cobra.Command) {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), about)
	if cmd.Example != "" {
		fmt.Fprintf(page, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasAvailableFlags() {
		fmt.Fprintf(page, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(160))
	}
	page.WriteString("```\n")
	for _, child := range cmd.Commands() {
		describe(page, child)
	}
}

func TestTheCommandReferenceIsFresh(t *testing.T) {
	const path = "../../../docs/cli.md"
	var page strings.Builder
	page.WriteString("# Command reference\n\n<!-- Written by \"make docs\". -->\n\n" +
		"`kubeletsim-cluster` has all commands of `kubeletsim` too, and aims them at the [local cluster](local-cluster.md).\n" +
		"`completion bash`, `zsh`, `fish` or `powershell` prints a script for that shell, as in `source <(kubeletsim completion bash)`.\n")
	shared := map[string]bool{}
	for _, root := range []*cobra.Command{cli.NewRoot("kubeletsim", ""), clustercli.NewRoot()} {
		for _, cmd := range root.Commands() {
			if !shared[cmd.Name()] && !cmd.Hidden {
				shared[cmd.Name()] = true
				describe(&page, cmd)
			}
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if diff := cmp.Diff(string(written), page.String()); diff != "" {
		t.Errorf("%s is stale (%v); run \"make docs\":\n%s", path, err, diff)
	}
}
