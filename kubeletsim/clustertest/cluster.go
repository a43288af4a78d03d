// Package clustertest gives a test a whole Kubernetes cluster: the real API server,
// controller manager and scheduler, with simulated nodes on which pods run.
//
//	cluster := clustertest.New(t, clustertest.Options{Nodes: 3})
//	config, err := clientcmd.BuildConfigFromFlags("", cluster.Kubeconfig())
//
// It runs the program kubeletsim-cluster, and imports only the standard library, so it goes
// with any version of client-go. A cluster ends with the test's process, even if that is killed.
package clustertest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// Options describes a cluster. The zero value is one with a single node, sim-0, in a temporary folder.
type Options struct {
	// Nodes is how many nodes to make. The default is 1, or what Config, From or a resumed Dir says.
	Nodes int
	// Config is the path of a config file, with groups of nodes, rules and faults.
	Config string
	// From is the path of a snapshot to start from. See Cluster.Snapshot.
	From string
	// Dir is a folder in which the cluster and its logs stay after the test. A cluster that is there is resumed.
	Dir string
	// Args are further flags of "kubeletsim-cluster up", such as "--zones=a,b".
	Args []string
	// Binary is the path of kubeletsim-cluster. By default it is $KUBELETSIM_CLUSTER,
	// or else it is looked for in $PATH and where "go install" puts programs.
	Binary string
}

func (o Options) flags() []string {
	var flags []string
	_, err := os.Stat(filepath.Join(o.Dir, "kubeconfig"))
	resumes := o.Dir != "" && err == nil
	switch {
	case o.Nodes != 0:
		flags = append(flags, "--nodes="+strconv.Itoa(o.Nodes))
	case o.Config == "" && o.From == "" && !resumes:
		flags = append(flags, "--nodes=1")
	}
	flags = appendFlag(flags, "config", o.Config)
	flags = appendFlag(flags, "from", o.From)
	flags = appendFlag(flags, "dir", o.Dir)
	return append(flags, o.Args...)
}

// appendFlag leaves out a flag whose value is the zero one.
func appendFlag[T comparable](flags []string, name string, value T) []string {
	var zero T
	if value == zero {
		return flags
	}
	return append(flags, fmt.Sprintf("--%s=%v", name, value))
}

// Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	binary, kubeconfig string
	// stop is Stop.
	stop func() error
}

// holder is the command for whose length "up" runs the cluster. It names the kubeconfig, and waits for the end
// of its input, which comes however the test's process ends. It outlasts Ctrl-C, for tests that clean up after that.
const holder = `trap '' INT; printf '%s\000' "$KUBECONFIG"; read -r _; exit 0`

// Start returns when the nodes are Ready and pods can be made; ctx bounds only that wait. The caller must call Stop.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	binary, err := findBinary(options.Binary)
	if err != nil {
		return nil, err
	}
	args := append([]string{"up"}, options.flags()...)
	up := exec.Command(binary, append(args, "--", "/bin/sh", "-c", holder)...)
	var log bytes.Buffer
	up.Stderr = &log
	lifeline, err := up.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := up.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	err = up.Start()
	if err != nil {
		return nil, fmt.Errorf("starting a cluster: %w", err)
	}
	c := &Cluster{binary: binary}
	c.stop = sync.OnceValue(func() error {
		_ = lifeline.Close() // Wait says whether all went well.
		return describeEnd(binary, up.Wait(), &log)
	})

	stopWatching := context.AfterFunc(ctx, func() { _ = up.Process.Signal(syscall.SIGTERM) })
	kubeconfig, err := bufio.NewReader(output).ReadString(0)
	if !stopWatching() {
		return nil, fmt.Errorf("starting a cluster: %w", errors.Join(context.Cause(ctx), c.Stop()))
	}
	if err != nil {
		return nil, fmt.Errorf("starting a cluster: %w", cmp.Or(c.Stop(), io.ErrUnexpectedEOF))
	}
	c.kubeconfig = strings.TrimSuffix(kubeconfig, "\x00")
	return c, nil
}

// describeEnd adds what the program has said to its failure, if any.
func describeEnd(binary string, err error, log *bytes.Buffer) error {
	switch said := strings.TrimSpace(log.String()); {
	case err == nil:
		return nil
	case strings.Contains(said, `unknown command "/bin/sh"`):
		return fmt.Errorf("%s is too old for this package; %s", binary, howToInstall)
	default:
		return fmt.Errorf("%s: %w\n%s", binary, err, said)
	}
}

// Stop ends the cluster, and removes its folder unless that is Options.Dir.
// It returns an error if the cluster had failed before. Calling it again returns the same.
func (c *Cluster) Stop() error { return c.stop() }

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }

// Dir returns the cluster's folder, which has the components' logs in logs/.
func (c *Cluster) Dir() string { return filepath.Dir(c.kubeconfig) }
