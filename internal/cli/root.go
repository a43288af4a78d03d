// Package cli holds the commands that kubeletsim and kubeletsim-cluster share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/component-base/logs"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
)

// NewRoot returns a root command with the simulator's commands.
func NewRoot(use, short string) *cobra.Command {
	root := &cobra.Command{Use: use, Short: short, Version: version(), SilenceUsage: true, SilenceErrors: true}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help' for the flags", err, cmd.CommandPath())
	})
	root.AddCommand(newFault(), newStatus(), newResize(), newDelete(), newExplain(), newManifests(), newDoctor())
	root.AddCommand(newRun(), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), use, version())
			return err
		},
	})
	return root
}

func version() string {
	own := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		own = info.Main.Version
	}
	return fmt.Sprintf("%s, for Kubernetes %s, %s %s/%s", own, nodespec.KubeletVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// Execute runs a command line, and returns the exit code. The first SIGINT or
// SIGTERM ends the command's context, and a second one the process.
func Execute(root *cobra.Command) int {
	addCompletions(root)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	err := root.ExecuteContext(ctx)
	logs.FlushLogs()
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitCode](err)
	if !ok {
		exit = &ExitCode{Code: 1, Err: err}
	}
	if exit.Err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
	}
	return exit.Code
}

// ExitCode is the error of a command that ends with a code of its own.
type ExitCode struct {
	Code int
	// Err is nil if there is nothing to print, since a user's program has had its say.
	Err error
}

func (e *ExitCode) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return e.Err.Error()
}
