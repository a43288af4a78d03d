package localcluster

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child/guardian"
)

// stopGrace is how long a component has between SIGTERM and SIGKILL.
const stopGrace = 10 * time.Second

// DeathError reports a component that ended without being asked to.
type DeathError struct {
	Component Component
	// How is the exit status or the signal, in words.
	How string
	// LogFile is the path of its log, and LogTail the last lines there.
	LogFile, LogTail string
}

func (e *DeathError) Error() string {
	return fmt.Sprintf("%s died (%s). %s", e.Component, e.How, describeLog(e.LogFile, e.LogTail))
}

type processSpec struct {
	component Component
	argv, env []string
	logFile   string
	lock      *os.File // held by the child for as long as it lives
	onDeath   func(error)
}

// process is one run of a component. It has a process group of its own, so a
// terminal's Ctrl-C reaches only the supervisor, which keeps the order.
type process struct {
	spec      processSpec
	cmd       *exec.Cmd
	group     *guardian.Group
	logOffset int64         // where this run's output begins
	done      chan struct{} // closed when the whole group is gone
	death     error         // set before done is closed; nil if it was asked to end

	mu     sync.Mutex
	asked  bool
	exited bool // from now on the group's ID may be someone else's
}

func startProcess(spec processSpec) (*process, error) {
	log, err := os.OpenFile(spec.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }() // The child has its own copy.
	p := &process{spec: spec, done: make(chan struct{})}
	if p.logOffset, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}
	p.cmd = exec.Command(spec.argv[0], spec.argv[1:]...)
	p.cmd.Env = spec.env
	p.cmd.Stdout, p.cmd.Stderr = log, log
	p.cmd.ExtraFiles = []*os.File{spec.lock}
	if p.group, err = guardian.Start(p.cmd); err != nil {
		return nil, err
	}
	go p.wait()
	return p, nil
}

func (p *process) wait() {
	_ = p.cmd.Wait() // ProcessState says the same.
	p.mu.Lock()
	p.exited = true
	asked := p.asked
	p.mu.Unlock()
	p.group.Release()
	if !asked {
		p.death = &DeathError{Component: p.spec.component, How: p.cmd.ProcessState.String(), LogFile: p.spec.logFile, LogTail: p.logTail()}
		p.spec.onDeath(p.death)
	}
	close(p.done)
}

// alive may be called on a nil process, which was never started.
func (p *process) alive() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// end returns once the process and its descendants are gone.
func (p *process) end(signal syscall.Signal) {
	if !p.alive() {
		return
	}
	p.ask(signal)
	p.ask(syscall.SIGCONT) // A frozen process could not act on SIGTERM.
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		p.ask(syscall.SIGKILL)
		_ = p.cmd.Process.Kill() // It may have left the group.
		<-p.done
	}
}

func (p *process) ask(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.exited {
		p.asked = true
		p.group.Signal(signal)
	}
}

func (p *process) logTail() string { return logTail(p.spec.logFile, p.logOffset) }
