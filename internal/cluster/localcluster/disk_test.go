package localcluster

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestFullDiskIsNamed(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	full := BeAssignableToTypeOf(&DiskFullError{})
	g.Expect(checkDisk(dir, 1)).To(Succeed())
	g.Expect(checkDisk(dir, math.MaxInt64)).To(full)
	g.Expect(blameDisk(dir, &fs.PathError{Op: "write", Path: "a", Err: syscall.EDQUOT})).To(full)
	g.Expect(blameDisk(dir, &DeathError{Component: Etcd, LogTail: "panic: no space left on device"})).To(full)
	g.Expect(blameDisk(dir, &DeathError{Component: Etcd, LogTail: "unknown flag"})).NotTo(full)
	blamed := blameDisk(dir, syscall.ENOSPC)
	g.Expect(blameDisk(dir, blamed)).To(BeIdenticalTo(blamed))
	g.Expect(blameDisk(dir, errors.New("no free port"))).NotTo(full)
}

func TestLogStartsAgainAtItsLimit(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "etcd.log")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	g.Expect(err).NotTo(HaveOccurred())
	for _, line := range []string{"one\n", "two\n", "three\n", "four\n", "five\n"} {
		g.Expect(log.WriteString(line)).To(Equal(len(line)))
		g.Expect(limitLog(path, 8)).To(Succeed())
	}
	g.Expect(log.Close()).To(Succeed())
	g.Expect(os.ReadFile(path + olderSuffix)).To(BeEquivalentTo("three\nfour\n"))
	g.Expect(logTail(path, 7)).To(Equal("five"))
}

func TestLogTailShowsTheCauseOfACrash(t *testing.T) {
	g, path := NewWithT(t), filepath.Join(t.TempDir(), "etcd.log")
	const earlierRun = "panic: long ago\n\n"
	stack := strings.Repeat("goroutine 1 [running]:\nmain.main()\n\tmain.go:1\n\n", 5000)
	g.Expect(os.WriteFile(path, []byte(earlierRun+"opening\x1b[2J\npanic: the cause\n\n"+stack), 0o600)).To(Succeed())
	g.Expect(logTail(path, int64(len(earlierRun)))).To(Equal("opening\\x1b[2J\npanic: the cause"))
}
