package child

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// chore returns a shell that is to run script with its arguments.
func chore(script string, args ...string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "kubeletsim-janitor"}, args...)...)
	cmd.Env = []string{}
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // What kills this process's group spares it.
	return cmd
}

// startJanitor has a shell run script, with its arguments, if this process ends before it has called dismiss.
// Like a guardian, the shell learns of that from the end of its input.
func startJanitor(script string, args ...string) (dismiss func(), _ error) {
	cmd := chore("read -r _; "+script, args...)
	_, err := cmd.StdinPipe() // cmd keeps the pipe open.
	if err != nil {
		return nil, err
	}
	err = cmd.Start()
	if err != nil {
		return nil, fmt.Errorf("a shell is needed to clean up after a kill: %w", err)
	}
	return func() {
		_ = cmd.Process.Kill() // It fails only if the shell is gone.
		_ = cmd.Wait()
	}, nil
}

// TempDir makes a private temporary folder, and returns its absolute path.
// The folder goes when remove is called, or else when this process ends, even by SIGKILL.
func TempDir(pattern string) (dir string, remove func() error, _ error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", nil, err
	}
	dir, err = os.MkdirTemp(parent, pattern)
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a temporary folder: %w; set TMPDIR to one that you can write to", err)
	}
	// The second try is for what the process's children wrote while their guardians killed them.
	dismiss, err := startJanitor(`command -p rm -rf "$1" || { command -p sleep 2; command -p rm -rf "$1"; }`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() error {
		defer dismiss()
		return os.RemoveAll(dir)
	}, nil
}
