package testcluster

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/onsi/gomega/gbytes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
)

// Command prepares a run of SimulatorBinary or ClusterBinary, with an
// environment that leads to no cluster of the developer's.
func Command(t TB, binary func() (string, error), args ...string) *exec.Cmd {
	t.Helper()
	path, err := binary()
	if err != nil {
		t.Fatalf("%v", err)
	}
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "KUBERNETES_MASTER=", "KUBERNETES_SERVICE_HOST=", "KUBERNETES_SERVICE_PORT=")
	return cmd
}

// Kubeletsim starts "kubeletsim ARGS".
func Kubeletsim(t TB, args ...string) *Process {
	t.Helper()
	return Run(t, Command(t, SimulatorBinary, args...))
}

// Process is a running program whose output is captured. It is killed at the
// end of the test, or when the test binary dies.
type Process struct {
	*child.Process
	t              TB
	cmd            *exec.Cmd
	output, stdout *gbytes.Buffer
}

// Run starts cmd, in a process group of its own. If the test fails, the end of
// the output is logged.
func Run(t TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, output: gbytes.NewBuffer(), stdout: gbytes.NewBuffer()}
	cmd.Stdout = io.MultiWriter(p.stdout, p.output)
	var err error
	p.Process, err = child.Start(cmd, p.output)
	if err != nil {
		t.Fatalf("starting %s: %v", cmd, err)
	}
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			output := p.Output()
			t.Logf("output of %s:\n%s", cmd, output[max(0, len(output)-16<<10):])
		}
	})
	return p
}

// Done is closed when the process has ended and its output is complete.
func (p *Process) Done() <-chan struct{} { return p.Ended() }

// Output returns standard output and standard error so far, interleaved.
func (p *Process) Output() string { return string(p.output.Contents()) }

// Stdout returns standard output so far.
func (p *Process) Stdout() string { return string(p.stdout.Contents()) }

// Signal sends a signal, and fails the test if the process has ended.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("sending %v to %s: %v", signal, p.cmd, err)
	}
}

// Wait returns the exit code, or -1 after death by a signal. It fails the test
// if the process is still running after timeout.
func (p *Process) Wait(timeout time.Duration) int {
	p.t.Helper()
	select {
	case <-p.Ended():
	case <-time.After(timeout):
		p.t.Fatalf("%s is still running after %s", p.cmd, timeout)
	}
	return p.cmd.ProcessState.ExitCode()
}

// WaitForOutput fails the test unless the output holds text within timeout.
func (p *Process) WaitForOutput(text string, timeout time.Duration) {
	p.t.Helper()
	deadline := time.After(timeout)
	for ended := false; !strings.Contains(p.Output(), text); {
		if ended {
			p.t.Fatalf("%s ended (%s) without printing %q", p.cmd, p.cmd.ProcessState, text)
		}
		select {
		case <-p.Ended():
			ended = true
		case <-deadline:
			p.t.Fatalf("%s did not print %q within %s", p.cmd, text, timeout)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
