package intercept

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// isolate has cmd start in a mount namespace of its own, by way of Enter. It
// tries that without the command first, since many systems forbid it.
func isolate(cmd *exec.Cmd, root string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A user namespace gives the right to mount, and the process keeps its IDs. Root may need none.
	ways := []syscall.SysProcAttr{{
		Cloneflags:  syscall.CLONE_NEWNS | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}}
	if os.Geteuid() == 0 {
		ways = append([]syscall.SysProcAttr{{Cloneflags: syscall.CLONE_NEWNS}}, ways...)
	}
	namespace, err := os.Readlink(ownNamespace)
	if err != nil {
		return err
	}
	enter := []string{self, EnterCommand, namespace, root}
	var output []byte
	for _, way := range ways {
		trial := exec.Command(self, enter[1:]...)
		trial.SysProcAttr = &way
		output, err = trial.CombinedOutput()
		if err == nil {
			cmd.Args = append(append(enter, cmd.Path), cmd.Args...)
			cmd.Path = self
			cmd.SysProcAttr = &way
			return nil
		}
	}
	return fmt.Errorf("this system gives it no mounts of its own (%s)", strings.TrimSpace(err.Error()+" "+string(output)))
}

const ownNamespace = "/proc/self/ns/mnt"

// Enter shows the pod's files at the fixed paths, and becomes the command. Its
// arguments are the parent's mount namespace and the volumes' root and then,
// unless it is a trial, the program and its argv.
func Enter(args []string) error {
	namespace, err := os.Readlink(ownNamespace)
	if err != nil {
		return err
	}
	if len(args) < 2 || !strings.HasPrefix(args[0], "mnt:[") || args[0] == namespace {
		return errors.New(`this is a step of "intercept", and no command of its own`)
	}
	root, command := args[1], args[2:]
	// From here on the host's mounts still arrive, and none of ours reaches the host.
	err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	if err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	for _, path := range pathsIn(root) {
		err = makeMountPoint(path)
		if err == nil {
			err = unix.Mount(root+path, path, "", unix.MS_BIND, "")
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", path, err)
		}
	}
	if len(command) == 0 {
		return nil
	}
	// The command gets no capability. They belong to the thread that becomes it.
	runtime.LockOSThread()
	err = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	if err != nil {
		return err
	}
	err = syscall.Exec(command[0], command[1:], os.Environ())
	return fmt.Errorf("cannot run %s: %w", command[0], err)
}

// makeMountPoint makes a folder in /tmp for real, since what the command writes
// to /tmp must last. Any other it makes only in this mount namespace.
func makeMountPoint(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err == nil && info.IsDir():
		return nil
	case err == nil:
		return errors.New("something else than a folder is there")
	case filepath.Dir(path) == "/tmp":
		return os.MkdirAll(path, 0o755)
	}
	for parent := filepath.Dir(path); parent != "/"; parent = filepath.Dir(parent) {
		_, err = os.Stat(parent)
		if err != nil {
			continue
		}
		err = mirror(parent)
		if err != nil {
			return err
		}
		return os.MkdirAll(path, 0o755)
	}
	return err
}

// mirror covers a folder with one in memory that shows the same entries, and to which more can be added.
func mirror(path string) error {
	covered, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = covered.Close() }()
	entries, err := covered.ReadDir(-1)
	if err != nil {
		return err
	}
	err = unix.Mount("tmpfs", path, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// The open folder still leads to what is now covered.
		source := fmt.Sprintf("/proc/self/fd/%d/%s", covered.Fd(), entry.Name())
		err = mirrorEntry(source, filepath.Join(path, entry.Name()), entry.Type())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func mirrorEntry(source, target string, kind fs.FileMode) (err error) {
	switch {
	case kind&fs.ModeSymlink != 0:
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	case kind.IsDir():
		err = os.Mkdir(target, 0o755)
	default:
		err = os.WriteFile(target, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
}
