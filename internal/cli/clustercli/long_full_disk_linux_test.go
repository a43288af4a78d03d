//go:build long

package clustercli_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// smallDisk mounts a tmpfs that only this goroutine and the processes that it starts can see.
func smallDisk(t *testing.T) string {
	g := newGomega(t)
	disk := t.TempDir()
	runtime.LockOSThread() // The namespace is this thread's, which ends with the test.
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err != nil {
		t.Skipf("a mount namespace needs root: %v", err)
	}
	g.Expect(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")).To(Succeed())
	g.Expect(unix.Mount("tmpfs", disk, "tmpfs", 0, "size=768m")).To(Succeed())
	t.Cleanup(func() { g.Expect(unix.Unmount(disk, unix.MNT_DETACH)).To(Succeed()) })
	return disk
}

// fillDisk writes a file until no byte is left.
func fillDisk(t *testing.T, path string) {
	g := newGomega(t)
	file, err := os.Create(path)
	g.Expect(err).NotTo(HaveOccurred())
	block := make([]byte, 1<<20)
	for err == nil {
		_, err = file.Write(block)
	}
	g.Expect(err).To(MatchError(syscall.ENOSPC))
	g.Expect(file.Close()).To(Succeed())
}

// upHalfWay freezes an "up" that has written some of its objects to etcd, and not all.
func (u user) upHalfWay(t *testing.T, dir string, args ...string) *testcluster.Process {
	g := newGomega(t)
	up := u.start(t, append([]string{"up", "--dir", dir}, args...)...)
	g.Eventually(func() (int64, error) {
		g.Expect(up.Err()).To(Succeed())
		database, err := os.Stat(filepath.Join(dir, "etcd", "member", "snap", "db"))
		if err != nil {
			return 0, err
		}
		return database.Size(), nil
	}).WithPolling(2 * time.Millisecond).Should(BeNumerically(">", 1<<20))
	up.Signal(syscall.SIGSTOP)
	g.Expect(filepath.Join(dir, "logs", "kube-apiserver.log")).NotTo(BeAnExistingFile(), "the writing is over already")
	return up
}

func TestTheDiskFillsWhileAClusterIsWritten(t *testing.T) {
	const copies = 120
	g := newGomega(t)
	u := user{home: t.TempDir()}
	disk := smallDisk(t)
	dir := filepath.Join(disk, "cluster")
	ballast := filepath.Join(disk, "ballast")
	write(t, filepath.Join(u.home, "large.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: large}, data: {key: "+strings.Repeat("x", 500_000)+"}}")
	expectNoCluster := func(up *testcluster.Process, message string) {
		up.Signal(syscall.SIGCONT)
		g.Expect(up.Wait(patience)).To(Equal(1))
		g.Expect(up.Output()).To(MatchRegexp(message))
		g.Expect(filepath.Join(dir, "kubeconfig")).NotTo(BeAnExistingFile())
		g.Expect(filepath.Join(dir, "etcd")).NotTo(BeAnExistingFile())
		g.Expect(u.run(t, 1, "snapshot", "save", "half", "--dir", dir)).To(ContainSubstring("there is no cluster"))
	}
	failOnAFullDisk := func(args ...string) {
		up := u.upHalfWay(t, dir, args...)
		fillDisk(t, ballast)
		expectNoCluster(up, `the disk that holds ".*" is full: .* No cluster was made; free some space`)
		g.Expect(os.Remove(ballast)).To(Succeed())
	}
	countCopies := func() int {
		list, err := connect(t, dir).CoreV1().ConfigMaps("").List(t.Context(), metav1.ListOptions{LabelSelector: "kubeletsim.dev/copy"})
		g.Expect(err).NotTo(HaveOccurred())
		return len(list.Items)
	}

	preload := []string{"--nodes=2", "--preload=large.yaml", "--copies", strconv.Itoa(copies)}
	failOnAFullDisk(preload...)
	whole := u.up(t, append(preload, "--dir", dir)...)
	g.Expect(countCopies()).To(Equal(copies), "the same command starts over")
	u.run(t, 0, "snapshot", "save", "saved", "--dir", dir)
	stop(t, whole)
	g.Expect(os.RemoveAll(dir)).To(Succeed())

	// A full disk may kill etcd first. The writer then knows only of a lost connection, which is no help to a user.
	up := u.upHalfWay(t, dir, "--from=saved")
	g.Expect(syscall.Kill(familyOf(t, up.PID()).find(t, "--data-dir"), syscall.SIGKILL)).To(Succeed())
	expectNoCluster(up, "etcd died")

	failOnAFullDisk("--from=saved")
	g.Expect(u.up(t, "--dir", dir).Output()).To(ContainSubstring("so this cluster starts empty"))
	g.Expect(countCopies()).To(BeZero())
}
