package clustercli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// guest is the command of "up -- COMMAND", for whose length the cluster runs.
type guest struct {
	cmd     *exec.Cmd
	signals <-chan os.Signal
	// endStart hands the signals over from the cluster's start to the command. It returns the one that cut the start short, or nil.
	endStart func() os.Signal
}

// checkGuestArgs allows nothing but a command after "--".
func checkGuestArgs(command *cobra.Command, args []string) error {
	switch dash := command.ArgsLenAtDash(); {
	case len(args) > 0 && dash != 0:
		return fmt.Errorf(`%s is no flag of "up"; to run a command beside the cluster, put it after "--", as in: up --nodes 3 -- make test`, usertext.Quote(args[0]))
	case len(args) == 0 && dash == 0:
		return errors.New(`there is no command after "--"; name one, or leave that out to run the cluster until Ctrl-C`)
	}
	return nil
}

// findCommand fails with the exit codes of a shell.
func findCommand(args []string) (*exec.Cmd, error) {
	_, err := exec.LookPath(args[0])
	if err == nil {
		return exec.Command(args[0], args[1:]...), nil
	}
	code := 126
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		code = 127
	}
	return nil, &cli.ExitCode{Code: code, Err: fmt.Errorf("cannot run %s: %w; name a program, or give a line for the shell as: -- sh -c 'LINE'", usertext.Quote(args[0]), errors.Unwrap(err))}
}

// runWithGuest is run for "up -- COMMAND". Its result holds the command's exit code.
func (u *up) runWithGuest(command *cobra.Command, args []string) error {
	cmd, err := findCommand(args)
	if err != nil {
		return err
	}
	signals, stop := child.NotifyEnd()
	defer stop()
	// Once the command runs, a signal is its affair, and it may need the cluster to clean up.
	ctx, cancel := context.WithCancel(context.WithoutCancel(command.Context()))
	defer cancel()
	u.guest = &guest{cmd: cmd, signals: signals, endStart: cancelOnSignal(signals, cancel)}

	if !command.Flags().Changed("dir") {
		dir, remove, err := child.TempDir("kubeletsim-cluster-")
		if err != nil {
			return err
		}
		u.dir = dir
		u.temporary = true
		defer func() {
			err := remove()
			if err != nil {
				command.PrintErrln("The cluster's folder is left behind:", err)
			}
		}()
	}
	// Standard output is the command's alone.
	err = u.runIn(ctx, command, command.ErrOrStderr())
	interrupt := u.guest.endStart()
	if interrupt != nil {
		return &cli.ExitCode{Code: child.SignalCode(interrupt)}
	}
	_, died := errors.AsType[*localcluster.DeathError](err)
	if died && u.temporary {
		return fmt.Errorf("%w\nThe temporary folder is removed; to keep the logs, give --dir", err)
	}
	return err
}

// cancelOnSignal calls cancel for a signal that comes before the first call of end, which returns that signal.
func cancelOnSignal(signals <-chan os.Signal, cancel func()) (end func() os.Signal) {
	var received os.Signal
	waiting, stopWaiting := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		select {
		case received = <-signals:
			cancel()
		case <-waiting.Done():
		}
	}()
	return func() os.Signal {
		stopWaiting()
		<-ended
		return received
	}
}

// run returns when the command has ended. If the cluster fails, it ends the command, and returns that failure.
func (g *guest) run(ctx context.Context, cluster *localcluster.Cluster) error {
	if g.endStart() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case death := <-cluster.Died():
			cancel(death)
		case <-ctx.Done():
		}
	}()
	g.cmd.Env = append(os.Environ(), clientcmd.RecommendedConfigPathEnvVar+"="+cluster.Kubeconfig())
	return runGuest(ctx, g.cmd, g.signals)
}

// runGuest runs a user's command. Its result holds the exit code, or the cause for which ctx has ended the command.
func runGuest(ctx context.Context, cmd *exec.Cmd, signals <-chan os.Signal) error {
	code, err := child.RunCommand(ctx, cmd, signals)
	switch {
	case err != nil:
		return &cli.ExitCode{Code: 126, Err: fmt.Errorf("cannot run the command: %w", err)}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code != 0:
		return &cli.ExitCode{Code: code}
	}
	return nil
}
