// Package child runs a program that cannot outlive its parent.
package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Process is a running program. It has a process group of its own, so a
// terminal's Ctrl-C reaches only its parent, and what it has started ends with it.
// Its methods are safe for concurrent use.
type Process struct {
	cmd      *exec.Cmd
	guardian *guardian
	ended    chan struct{}

	mu     sync.Mutex
	asked  bool
	exited bool // From now on the group's ID may be someone else's.
}

// Start starts a program. Output for which cmd names no place goes to log.
func Start(cmd *exec.Cmd, log io.Writer) (*Process, error) {
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	cmd.WaitDelay = time.Second // A child of its own may hold the pipes open.
	// The guardian comes first, so there is no moment at which the program is unguarded.
	g, err := startGuardian()
	if err != nil {
		return nil, err
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pgid = g.cmd.Process.Pid
	err = cmd.Start()
	if err != nil {
		g.release()
		return nil, err
	}
	p := &Process{cmd: cmd, guardian: g, ended: make(chan struct{})}
	go p.wait()
	return p, nil
}

// StartLogged is Start with the output appended to a file.
func StartLogged(cmd *exec.Cmd, logFile string) (*Process, error) {
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own copy.
	return Start(cmd, log)
}

func (p *Process) wait() {
	_ = p.cmd.Wait() // ProcessState says the same.
	p.mu.Lock()
	p.exited = true
	p.mu.Unlock()
	p.guardian.release()
	close(p.ended)
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended is closed when the process is gone, and its output is complete.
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

// Died waits for the end of the process. It returns the exit status or the
// signal in words, and whether that came without a call of Stop or Kill.
func (p *Process) Died() (how string, unasked bool) {
	<-p.ended
	return p.cmd.ProcessState.String(), !p.asked
}

// Stop sends SIGTERM to the group, and kills it after grace. It returns when the process is gone.
func (p *Process) Stop(grace time.Duration) {
	p.ask(syscall.SIGTERM)
	p.ask(syscall.SIGCONT) // A frozen process could not act on SIGTERM.
	select {
	case <-p.ended:
	case <-time.After(grace):
		p.Kill()
	}
}

// Kill sends SIGKILL to the group, and returns when the process is gone.
func (p *Process) Kill() {
	p.ask(syscall.SIGKILL)
	_ = p.cmd.Process.Kill() // It may have left the group, or be gone already.
	<-p.ended
}

func (p *Process) ask(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.exited {
		p.asked = true
		p.guardian.signal(signal)
	}
}
