package prober

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	remote "k8s.io/cri-client/pkg"
	"k8s.io/kubernetes/pkg/probe"
	execprobe "k8s.io/kubernetes/pkg/probe/exec"
	utilexec "k8s.io/utils/exec"

	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// execAttempt is a command that runs in a container.
type execAttempt struct {
	exec    *fakeruntime.Exec
	command []string
	timeout time.Duration
	expiry  podTimer
	judge   func(output string, err error) Outcome
	// ended is set once the command has.
	ended *known
}

var errNotRunning = errors.New("rpc error: code = Unknown desc = failed to exec in container: container is in CONTAINER_EXITED state")

// startExec runs a command once the runtime has entered the container, which is nearly all of the runtime's own time.
func startExec(now simtime.Time, pod *fakeruntime.Pod, c *fakeruntime.Container, source podspec.Command,
	command []string, timeout time.Duration, judge func(string, error) Outcome,
) Attempt {
	start := func(now simtime.Time) Attempt {
		program, work := source.Program()
		pod.Charge(work)
		exec := c.Exec(now, program)
		if exec == nil {
			return &known{judge("", errNotRunning), now}
		}
		return &execAttempt{exec: exec, command: command, timeout: timeout, expiry: newPodTimer(now, pod, timeout), judge: judge}
	}
	latency := pod.Runtime().Profile.Latency.Exec
	if latency == 0 || c.Exit != nil {
		return start(now)
	}
	return &delayed{timer: newPodTimer(now, pod, latency), start: start}
}

func (a *execAttempt) Poll(now simtime.Time) (Outcome, bool) {
	if a.ended == nil {
		result, done := a.exec.Result()
		var err error
		switch {
		case !done && now < a.expiry.deadline():
			return Outcome{}, false
		case !done && a.exec.Waiting():
			a.expiry = newPodTimer(now, a.expiry.pod, a.timeout)
			return Outcome{}, false
		case !done:
			a.exec.Kill(now)
			err = timedOut(a.command, a.timeout)
		case result.StartError != "":
			err = fmt.Errorf("rpc error: code = Unknown desc = failed to exec in container: failed to start exec %q: "+
				"OCI runtime exec failed: exec failed: unable to start container process: %s", a.expiry.pod.ExecID(now), result.StartError)
		case result.Code != 0:
			err = utilexec.CodeExitError{
				Code: int(result.Code),
				Err:  fmt.Errorf("command '%s' exited with %d: %s", strings.Join(a.command, " "), result.Code, result.Stderr),
			}
		}
		a.ended = &known{a.judge(result.Stdout+result.Stderr, err), now}
		if result.Steady {
			a.ended.Until = simtime.Never
		}
	}
	return a.ended.Poll(now)
}

func timedOut(command []string, timeout time.Duration) error {
	return fmt.Errorf("%w: %q timed out after %s", remote.ErrCommandTimedOut, strings.Join(command, " "), timeout)
}

func (a *execAttempt) Deadline() simtime.Time {
	if a.ended != nil {
		return a.ended.at
	}
	return a.expiry.deadline()
}

func (a *execAttempt) Abandon(now simtime.Time) {
	if a.ended == nil {
		a.exec.Kill(now)
	}
}

func scriptedExec(at simtime.Time, pass bool, until simtime.Time) Attempt {
	var err error
	if !pass {
		err = utilexec.CodeExitError{Code: 1, Err: errors.New("exit status 1")}
	}
	outcome := judgeProbe("", err)
	outcome.Until = until
	return &known{outcome, at}
}

func judgeProbe(output string, err error) Outcome {
	result, text, err := execprobe.New().Probe(&finishedCommand{output: output, err: err})
	return Outcome{Result: result, Output: text, Err: err}
}

func judgeHook(output string, err error) Outcome {
	return Outcome{Result: probe.Success, Output: output, Err: err}
}

// finishedCommand plays a command that has ended back to the exec prober,
// which calls only the four methods below.
type finishedCommand struct {
	utilexec.Cmd
	output string
	err    error
	stdout io.Writer
}

func (c *finishedCommand) SetStdout(w io.Writer) { c.stdout = w }
func (c *finishedCommand) SetStderr(io.Writer)   {}
func (c *finishedCommand) Wait() error           { return c.err }

func (c *finishedCommand) Start() error {
	// The prober's writer cuts long output short, which is no failure.
	_, _ = io.WriteString(c.stdout, c.output)
	return nil
}
