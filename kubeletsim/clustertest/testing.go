package clustertest

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
)

// TB is the part of testing.TB, and of Ginkgo's GinkgoT(), that New uses.
type TB interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// New starts a cluster that lasts until the end of the test. It fails the test if the cluster
// does not start, or fails later. It leaves $KUBECONFIG alone, so parallel tests can each have one.
func New(t TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(context.Background(), options)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		err := c.Stop()
		if err != nil {
			t.Errorf("the cluster has failed: %v", err)
		}
	})
	return c
}

// shared is the cluster of Main.
var shared atomic.Pointer[Cluster]

// Main runs a package's tests beside one cluster, which $KUBECONFIG names and Shared returns. Its result is the exit code.
//
//	func TestMain(m *testing.M) { os.Exit(clustertest.Main(m, clustertest.Options{Nodes: 3})) }
func Main(m interface{ Run() int }, options Options) (code int) {
	fail := func(err error) {
		fmt.Fprintln(os.Stderr, "clustertest:", err)
		code = max(code, 1)
	}
	c, err := Start(context.Background(), options)
	if err != nil {
		fail(err)
		return code
	}
	defer func() {
		err := c.Stop()
		if err != nil {
			fail(err)
		}
	}()
	// Without this the tests would reach the developer's own cluster.
	err = os.Setenv("KUBECONFIG", c.Kubeconfig())
	if err != nil {
		fail(err)
		return code
	}
	shared.Store(c)
	return m.Run()
}

// Shared returns the cluster that Main has started. It panics if there is none.
func Shared() *Cluster {
	c := shared.Load()
	if c == nil {
		panic("clustertest: Shared needs a TestMain that calls Main")
	}
	return c
}
