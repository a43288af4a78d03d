package clustercli_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// patience bounds every wait. It judges no speed, so it suits a busy machine.
const patience = 3 * time.Minute

const readyText = "The cluster is ready"

// user runs kubeletsim-cluster with a home folder of their own.
type user struct {
	home string
	env  []string
}

func (u user) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := testcluster.Command(t, testcluster.ClusterBinary, args...)
	cmd.Env = append(append(cmd.Env, "HOME="+u.home, "KUBECONFIG="), u.env...)
	cmd.Dir = u.home
	return cmd
}

func (u user) start(t *testing.T, args ...string) *testcluster.Process {
	t.Helper()
	return testcluster.Run(t, u.command(t, args...))
}

func (u user) up(t *testing.T, args ...string) *testcluster.Process {
	t.Helper()
	p := u.start(t, append([]string{"up"}, args...)...)
	p.WaitForOutput(readyText, patience)
	return p
}

// run returns the output of a command that must end with the given code.
func (u user) run(t *testing.T, code int, args ...string) string {
	t.Helper()
	p := u.start(t, args...)
	if got := p.Wait(patience); got != code {
		t.Fatalf("%q ended with %d, want %d", args, got, code)
	}
	return p.Output()
}

func (u user) defaultDir() string { return filepath.Join(u.home, ".kubeletsim", "cluster") }

func newGomega(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(patience)
	g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	return g
}

func connect(t *testing.T, dir string) kubernetes.Interface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(dir, "kubeconfig"))
	if err != nil {
		t.Fatal(err)
	}
	config.QPS = -1
	return kubernetes.NewForConfigOrDie(config)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
}

type process struct {
	parent  int
	command string
}

// processes lists those that are alive, in a way that Linux and macOS share.
func processes(t *testing.T) map[int]process {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args=").Output()
	if errors.Is(err, exec.ErrNotFound) {
		return processesFromProc()
	} else if err != nil {
		t.Fatalf("ps: %v", err)
	}
	all := map[int]process{}
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); len(fields) > 3 && !strings.HasPrefix(fields[2], "Z") {
			all[number(fields[0])] = process{number(fields[1]), strings.Join(fields[3:], " ")}
		}
	}
	return all
}

// processesFromProc serves a Linux that has no ps.
func processesFromProc() map[int]process {
	all := map[int]process{}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		stat, _ := os.ReadFile(dir + "/stat") // It may have ended.
		command, _ := os.ReadFile(dir + "/cmdline")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[0] != "Z" {
			all[number(filepath.Base(dir))] = process{number(fields[1]), strings.ReplaceAll(string(command), "\x00", " ")}
		}
	}
	return all
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// family is the descendants of a process at one moment, by ID.
type family map[int]string

func familyOf(t *testing.T, root int) family {
	t.Helper()
	all, f := processes(t), family{}
	for pid, p := range all {
		for ancestor := p.parent; ancestor > 1; ancestor = all[ancestor].parent {
			if ancestor == root {
				f[pid] = p.command
			}
		}
	}
	return f
}

func (f family) find(t *testing.T, text string) int {
	t.Helper()
	for pid, command := range f {
		if strings.Contains(command, text) {
			return pid
		}
	}
	t.Fatalf("no %q among %v", text, f)
	return 0
}

func (f family) survivors(t *testing.T) (commands []string) {
	t.Helper()
	for pid, p := range processes(t) {
		if f[pid] == p.command {
			commands = append(commands, p.command)
		}
	}
	return commands
}
