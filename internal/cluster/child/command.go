package child

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// commandGrace is how long a command that has to end has between SIGTERM and SIGKILL.
const commandGrace = 10 * time.Second

// NotifyEnd returns the signals that ask this process to end, which no longer do that until stop is called.
func NotifyEnd() (signals <-chan os.Signal, stop func()) {
	received := make(chan os.Signal, 4)
	signal.Notify(received, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	// Under nohup the command must inherit that it is ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(received, syscall.SIGHUP)
	}
	return received, func() { signal.Stop(received) }
}

// SignalCode returns the exit code that a shell gives for an end by a signal.
func SignalCode(s os.Signal) int { return 128 + int(s.(syscall.Signal)) }

// RunCommand runs a user's command with this process's standard streams, and returns its exit code as a shell would.
// It passes on the signals, which come from NotifyEnd, and leaves it to the command what they mean. When ctx ends,
// the command gets SIGTERM, and later SIGKILL; so ctx must be one that no signal ends. The command cannot outlive this process.
func RunCommand(ctx context.Context, cmd *exec.Cmd, signals <-chan os.Signal) (code int, _ error) {
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	start := startInOwnGroup
	if inForeground() {
		start = startAtTerminal
	}
	running, err := start(cmd)
	if err != nil {
		return 0, err
	}
	cancelled := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case received := <-signals:
			running.signal(received.(syscall.Signal))
		case <-cancelled:
			running.signal(syscall.SIGTERM)
			cancelled = nil
			overdue = time.After(commandGrace)
		case <-overdue:
			running.signal(syscall.SIGKILL)
			_ = cmd.Process.Kill() // It may have left the group, or have just ended.
		case <-running.ended:
			status := cmd.ProcessState.Sys().(syscall.WaitStatus)
			if status.Signaled() {
				return SignalCode(status.Signal()), nil
			}
			return status.ExitStatus(), nil
		}
	}
}

// command is a user's command that has started.
type command struct {
	signal func(syscall.Signal)
	ended  <-chan struct{}
}

// startInOwnGroup lets signals reach all that the command has started, and ends that with it.
func startInOwnGroup(cmd *exec.Cmd) (command, error) {
	p, err := Start(cmd, nil)
	if err != nil {
		return command{}, err
	}
	return command{signal: p.ask, ended: p.ended}, nil
}

// signalFamily is a script that sends the signal $3 to the process $1, and to those of its descendants that are in the
// process group $2. The group as a whole may also hold the rest of a pipeline, or the user's script. Without pgrep it reaches only $1.
const signalFamily = `family() { echo "$1"; for child in $(command -p pgrep -P "$1" -g "$2"); do family "$child" "$2"; done; }; kill -"$3" $(family "$1" "$2")`

// startAtTerminal leaves the command in this process's group, since only that may read the terminal, and Ctrl-Z must stop both.
func startAtTerminal(cmd *exec.Cmd) (command, error) {
	err := cmd.Start()
	if err != nil {
		return command{}, err
	}
	familyAnd := func(s syscall.Signal) []string {
		return []string{strconv.Itoa(cmd.Process.Pid), strconv.Itoa(syscall.Getpgrp()), strconv.Itoa(int(s))}
	}
	dismiss, err := startJanitor(signalFamily, familyAnd(syscall.SIGKILL)...)
	if err != nil {
		_ = cmd.Process.Kill() // The first error is the one that matters.
		_ = cmd.Wait()
		return command{}, err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState says the same.
		dismiss()
		close(ended)
	}()
	return command{ended: ended, signal: func(s syscall.Signal) {
		// The terminal has sent these to the whole group, and many programs take a second one as an order to skip their clean-up.
		typed := (s == syscall.SIGINT || s == syscall.SIGQUIT) && inForeground()
		// Once the command has been reaped, its ID may be someone else's.
		if !typed && cmd.Process.Signal(syscall.Signal(0)) == nil {
			_ = chore(signalFamily, familyAnd(s)...).Run() // Some of them may have just ended.
		}
	}}, nil
}

// inForeground reports whether this process has a terminal, and gets what is typed there.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
