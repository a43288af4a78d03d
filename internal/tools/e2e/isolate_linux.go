package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate runs this program again in a new network namespace. The suite dials the addresses of nodes and pods, and
// names on the internet; in there, all that leads nowhere.
func isolate(ctx context.Context, args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread() // Pdeathsig follows the thread.
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot make a network namespace: %w; %s", err, privilegeCure)
	}
	if err = cmd.Wait(); cmd.ProcessState.ExitCode() == 1 {
		return errReported
	}
	return err
}

const privilegeCure = "run this as root, or allow unprivileged user namespaces"

// enterIsolation makes sure that nothing leads out of this namespace, and brings up its loopback.
func enterIsolation() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this is no new network namespace, since %s is up; unset %s", i.Name, isolatedVariable)
		}
	}
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	if err := errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo), unix.Close(socket)); err != nil {
		return fmt.Errorf("cannot bring up loopback in the network namespace: %w; %s", err, privilegeCure)
	}
	return nil
}
