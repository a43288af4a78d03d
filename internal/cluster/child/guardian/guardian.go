// Package guardian starts processes that cannot outlive their parent.
//
// A guardian leads a child's process group, and reads a pipe whose other end
// only the parent holds. However the parent ends, the kernel closes the pipe,
// and the guardian kills the group. Unlike Linux's parent-death signal that
// works on macOS, and reaches the children of a wrapper script.
//
// The guardian is a shell because one costs a megabyte, where a second copy of
// the parent would cost fifty.
package guardian

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// script says that it is ready, waits for the end of its input, and
// kills its own process group.
const script = `trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0`

// Group is the process group of a guarded child.
type Group struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

// Start starts child in a new process group, under a guardian. The
// guardian comes first, so there is no moment at which the child is unguarded.
func Start(child *exec.Cmd) (*Group, error) {
	cmd := exec.Command("/bin/sh", "-c", script, "kubeletsim-guardian")
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("a shell is needed to guard against orphans: %w", err)
	}
	g := &Group{cmd: cmd, lifeline: lifeline}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		g.Release()
		return nil, fmt.Errorf("the shell that guards against orphans did not start: %w", err)
	}
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if err := child.Start(); err != nil {
		g.Release()
		return nil, err
	}
	return g, nil
}

// Signal signals the whole group. It must not follow Release: only an unreaped
// guardian reserves the group's ID.
func (g *Group) Signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.cmd.Process.Pid, signal) // It fails only if nobody is left.
}

// Release kills what is left of the group, the guardian included.
func (g *Group) Release() {
	g.Signal(syscall.SIGKILL)
	_ = g.lifeline.Close()
	_ = g.cmd.Wait()
}
