// Package testcluster gives tests a real local cluster, and the project's
// programs as processes. It links no part of the control plane.
//
// The programs come from the folder that KUBELETSIM_BIN names, which the
// Makefile sets. Without it each is built into bin/ when it is first needed.
package testcluster

import (
	"context"
	"errors"
	"os"

	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

// TB is the part of testing.TB, and of Ginkgo's GinkgoT(), that is used here.
type TB interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
}

// Options describes a cluster. The zero value is a whole control plane with no
// nodes.
type Options struct {
	// APIServerOnly leaves out the controller manager and the scheduler. Then
	// nothing makes ServiceAccounts, so pods are admitted without one.
	APIServerOnly bool
	// SilentNodes keeps the node controller from giving up on Nodes that a test makes, and for which nothing sends heartbeats.
	SilentNodes bool
	// APIServer is the path of another build of kube-apiserver.
	APIServer string
	// FeatureGates goes to each Kubernetes component.
	FeatureGates string
	// Env adds NAME=value pairs to the components' environment.
	Env []string
	// Args holds further arguments for components.
	Args map[localcluster.Component][]string
}

// Cluster is a local cluster in a temporary folder. The embedded cluster gives
// RESTConfig, Kubeconfig and control over each component.
type Cluster struct {
	*localcluster.Cluster
	// Client acts as the administrator, with no rate limit.
	Client kubernetes.Interface
}

// New starts a cluster that several tests can share. The caller must Close it;
// its processes end with the test binary in any case.
func New(ctx context.Context, options Options) (*Cluster, error) {
	binary, err := ClusterBinary()
	if err != nil {
		return nil, err
	}
	overrides := map[localcluster.Component]localcluster.Override{}
	for component, args := range options.Args {
		overrides[component] = localcluster.Override{Args: args}
	}
	if options.SilentNodes {
		args := append([]string{"--node-monitor-grace-period=1h"}, options.Args[localcluster.ControllerManager]...)
		overrides[localcluster.ControllerManager] = localcluster.Override{Args: args}
	}
	server := localcluster.Override{Binary: options.APIServer, Args: options.Args[localcluster.APIServer]}
	if options.APIServerOnly {
		server.Args = append([]string{"--disable-admission-plugins=ServiceAccount"}, server.Args...)
	}
	overrides[localcluster.APIServer] = server
	dir, err := os.MkdirTemp("", "kubeletsim-test-")
	if err != nil {
		return nil, err
	}
	local, err := localcluster.Start(ctx, localcluster.Config{
		Dir:           dir,
		Binary:        binary,
		APIServerOnly: options.APIServerOnly,
		FeatureGates:  options.FeatureGates,
		Env:           options.Env,
		Overrides:     overrides,
	})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	c := &Cluster{Cluster: local}
	if c.Client, err = kubernetes.NewForConfig(local.RESTConfig()); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Start starts a cluster that lasts until the end of the test.
func Start(t TB, options Options) *Cluster {
	t.Helper()
	c, err := New(context.Background(), options)
	if err != nil {
		t.Fatalf("starting a cluster: %v", err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Fatalf("closing the cluster: %v", err)
		}
	})
	return c
}

// Close ends the cluster and removes its folder. It also reports a component
// that died unasked, unless the test has taken that from Died.
func (c *Cluster) Close() error {
	var death error
	select {
	case death = <-c.Died():
	default:
	}
	c.Discard()
	return errors.Join(death, os.RemoveAll(c.Dir()))
}

// Kubeletsim starts "kubeletsim ARGS" with this cluster in $KUBECONFIG.
func (c *Cluster) Kubeletsim(t TB, args ...string) *Process {
	t.Helper()
	cmd := Command(t, SimulatorBinary, args...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+c.Kubeconfig())
	return Run(t, cmd)
}
