package clustercli_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// newGuestUser returns a user with a folder of their own for temporary files, and a function that lists it.
func newGuestUser(t *testing.T) (user, func() ([]os.DirEntry, error)) {
	binary, err := testcluster.ClusterBinary()
	newGomega(t).Expect(err).NotTo(HaveOccurred())
	temporary := t.TempDir()
	u := user{home: t.TempDir(), env: []string{"TMPDIR=" + temporary, "CLUSTER=" + binary}}
	return u, func() ([]os.DirEntry, error) { return os.ReadDir(temporary) }
}

func TestCommandHasTheClusterUntilItEnds(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u, leftovers := newGuestUser(t)
	const script = `trap '"$CLUSTER" kubectl get nodes -o name; exit 7' TERM; (trap "" TERM; exec sleep 1000) & echo waiting; wait`
	p := u.start(t, "up", "--nodes=2", "--", "sh", "-c", script)
	p.WaitForOutput("waiting\n", patience)
	g.Eventually(func() family { return familyOf(t, p.PID()) }).Should(ContainElement(HavePrefix("sleep 1000")))
	children := familyOf(t, p.PID())
	p.Signal(syscall.SIGTERM)
	g.Expect(p.Wait(patience)).To(Equal(7))
	g.Expect(p.Stdout()).To(Equal("waiting\nnode/sim-0\nnode/sim-1\n"))
	g.Expect(leftovers()).To(BeEmpty())
	g.Expect(u.defaultDir()).NotTo(BeAnExistingFile())
	g.Eventually(func() []string { return children.survivors(t) }).Should(BeEmpty())
}

func TestCommandEndsWithTheCluster(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u, _ := newGuestUser(t)
	p := u.start(t, "up", "--dir=kept", "--", "sh", "-c", "echo waiting; exec sleep 1000")
	p.WaitForOutput("waiting\n", patience)
	g.Expect(syscall.Kill(familyOf(t, p.PID()).find(t, "cluster kube-scheduler "), syscall.SIGKILL)).To(Succeed())
	g.Expect(p.Wait(patience)).To(Equal(1))
	g.Expect(p.Output()).To(ContainSubstring("kube-scheduler died"))
	g.Expect(filepath.Join(u.home, "kept", "kubeconfig")).To(BeARegularFile())
}

func TestCommandThatNeverStarts(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u, leftovers := newGuestUser(t)
	g.Expect(u.run(t, 127, "up", "--", "no such program")).To(ContainSubstring("sh -c"))
	g.Expect(u.run(t, 126, "up", "--", u.home)).To(ContainSubstring("is a directory"))
	g.Expect(u.run(t, 1, "up", "true")).To(ContainSubstring(`put it after "--"`))
	g.Expect(u.run(t, 1, "up", "--")).To(ContainSubstring("no command"))
	g.Expect(u.run(t, 1, "up", "--dir=", "--", "true")).To(ContainSubstring("--dir is empty"))
	g.Expect(u.run(t, 1, "up", "--nodes=-1", "--", "true")).To(ContainSubstring("--nodes"))
	g.Expect(leftovers()).To(BeEmpty())

	write(t, filepath.Join(u.home, "stuck"), "#!/bin/sh\nexec sleep 1000\n")
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		p := u.start(t, "up", "--etcd=./stuck", "--", "echo", "ran")
		g.Eventually(func() family { return familyOf(t, p.PID()) }).Should(ContainElement(HavePrefix("sleep 1000")))
		g.Expect(leftovers()).NotTo(BeEmpty())
		p.Signal(signal)
		g.Expect(p.Wait(patience)).To(Equal(code))
		g.Expect(p.Stdout()).To(BeEmpty())
		g.Eventually(leftovers).Should(BeEmpty())
	}
}
