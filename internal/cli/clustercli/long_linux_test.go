//go:build long

package clustercli_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// TestOnlyLoopback runs the cluster in a network namespace, where lo is the
// only interface and every socket is the cluster's.
func TestOnlyLoopback(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	cmd := u.command(t, "up", "--nodes=100")

	// The namespace is this thread's, and its children's. It ends with the test.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skipf("a network namespace needs root: %v", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	g.Expect(err).NotTo(HaveOccurred())
	lo, err := unix.NewIfreq("lo")
	g.Expect(err).NotTo(HaveOccurred())
	lo.SetUint16(unix.IFF_UP)
	g.Expect(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, lo)).To(Succeed())
	g.Expect(unix.Close(socket)).To(Succeed())

	p := testcluster.Run(t, cmd)
	p.WaitForOutput(readyText, patience)
	g.Expect(p.Stdout()).To(ContainSubstring("100 of 100 nodes are Ready"))

	var listeners []string
	for _, table := range []string{"tcp", "tcp6"} {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", p.PID(), table))
		g.Expect(err == nil || os.IsNotExist(err)).To(BeTrue())
		for line := range strings.Lines(string(content)) {
			const listening = "0A"
			if fields := strings.Fields(line); fields[3] == listening {
				listeners = append(listeners, fields[1])
			}
		}
	}
	g.Expect(listeners).To(HaveEach(HavePrefix("0100007F:")))
	p.Signal(syscall.SIGTERM)
	g.Expect(p.Wait(patience)).To(BeZero())
}

// TestKilledAtAnyMomentOfTheFirstStart begins the next run at once each time.
func TestKilledAtAnyMomentOfTheFirstStart(t *testing.T) {
	u := user{home: t.TempDir()}
	for delay := 50 * time.Millisecond; delay < 5*time.Second; delay = delay * 3 / 2 {
		dir := filepath.Join(u.home, delay.String())
		first := u.start(t, "up", "--nodes=2", "--dir", dir)
		time.Sleep(delay)
		first.Kill()
		second := u.up(t, "--nodes=2", "--dir", dir)
		g := newGomega(t)
		g.Expect(second.Stdout()).To(ContainSubstring("2 of 2 nodes are Ready"))
		second.Signal(syscall.SIGTERM)
		g.Expect(second.Wait(patience)).To(BeZero())
		g.Expect(slices.Collect(maps.Values(processes(t)))).NotTo(ContainElement(Satisfy(func(p process) bool { return strings.Contains(p.command, dir) })))
	}
}
