// Package child runs a program that cannot outlive its parent.
package child

import (
	"fmt"
	"io"
	"os/exec"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child/guardian"
)

// Process is a running program. It ends with this process at the latest.
type Process struct {
	cmd     *exec.Cmd
	release func()
	ended   chan struct{}
}

// Start starts a program, with its output in log.
func Start(cmd *exec.Cmd, log io.Writer) (*Process, error) {
	cmd.Stdout, cmd.Stderr = log, log
	group, err := guardian.Start(cmd)
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, release: group.Release, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // The log says why.
		close(p.ended)
	}()
	return p, nil
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended is closed when the process is gone.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Err is nil while the process runs.
func (p *Process) Err() error {
	select {
	case <-p.ended:
		return fmt.Errorf("it ended early (%s)", p.cmd.ProcessState)
	default:
		return nil
	}
}

// Kill returns when the process is gone.
func (p *Process) Kill() {
	p.release()
	<-p.ended
}
