package testcluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// binVariable names a folder that holds both programs, already built.
const binVariable = "KUBELETSIM_BIN"

// Each of these returns the path of a program.
var (
	SimulatorBinary = sync.OnceValues(func() (string, error) { return find("kubeletsim") })
	ClusterBinary   = sync.OnceValues(func() (string, error) { return find("kubeletsim-cluster") })
)

func find(name string) (string, error) {
	dir := os.Getenv(binVariable)
	if dir == "" {
		return build(name)
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return "", fmt.Errorf("%w; run \"make build\", or unset %s", err, binVariable)
	}
	return path, nil
}

// build brings a program in the module's bin folder up to date.
func build(name string) (path string, err error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(out)))
	bin := filepath.Join(root, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return "", err
	}
	// The tests of several packages run at once; one of them builds.
	lock, err := os.OpenFile(filepath.Join(bin, "."+name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Name(), err)
	}

	// These are the Makefile's settings; others would build everything again.
	path = filepath.Join(bin, name)
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+name)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, out)
	}
	// Looking at the file makes go test's cached results depend on it.
	_, err = os.Stat(path)
	return path, err
}
