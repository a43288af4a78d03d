package child

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// guardianScript says that it is ready, waits for the end of its input, and
// kills its own process group.
const guardianScript = `trap '' HUP INT TERM; echo; read -r _; kill -s KILL 0`

// guardian leads a child's process group, and reads a pipe whose other end only
// the parent holds. However the parent ends, the kernel closes the pipe, and the
// guardian kills the group. Unlike Linux's parent-death signal that works on
// macOS, and reaches the children of a wrapper script.
//
// It is a shell because one costs a megabyte, where a second copy of the parent
// would cost fifty.
type guardian struct {
	cmd      *exec.Cmd
	lifeline io.Closer
}

func startGuardian() (*guardian, error) {
	cmd := exec.Command("/bin/sh", "-c", guardianScript, "kubeletsim-guardian")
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
	g := &guardian{cmd: cmd, lifeline: lifeline}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		g.release()
		return nil, fmt.Errorf("the shell that guards against orphans did not start: %w", err)
	}
	return g, nil
}

// signal signals the whole group. It must not follow release: only an unreaped
// guardian reserves the group's ID.
func (g *guardian) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.cmd.Process.Pid, signal) // It fails only if nobody is left.
}

// release kills what is left of the group, the guardian included.
func (g *guardian) release() {
	g.signal(syscall.SIGKILL)
	_ = g.lifeline.Close()
	_ = g.cmd.Wait()
}
