package clustertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// Run runs a command of kubeletsim-cluster with the cluster in $KUBECONFIG, and returns its
// standard output. It is for what has no method here, such as "doctor" or a fault by selector.
func (c *Cluster) Run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, c.binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	var log bytes.Buffer
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		return string(output), describeEnd(binaryName+" "+strings.Join(args, " "), errors.Join(err, context.Cause(ctx)), &log)
	}
	return string(output), nil
}

// do is Run for a command whose output is of no use.
func (c *Cluster) do(ctx context.Context, args ...string) error {
	_, err := c.Run(ctx, args...)
	return err
}

// Kubectl runs the real kubectl against the cluster, and returns its standard output.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) (string, error) {
	// The default cache is in the home folder, and would get an entry for each cluster's port.
	return c.Run(ctx, append([]string{"kubectl", fmt.Sprintf("--cache-dir=%s/run/kubectl", c.Dir())}, args...)...)
}

// Snapshot saves all the cluster's objects, as they are at one moment, in a file for Options.From.
func (c *Cluster) Snapshot(ctx context.Context, file string) error {
	return c.do(ctx, "snapshot", "save", "--dir="+c.Dir(), "--", file)
}

// Resize grows or shrinks a group of nodes, and returns when that is done. The group
// of Options.Nodes is "sim". It refuses to remove nodes that hold pods.
func (c *Cluster) Resize(ctx context.Context, group string, nodes int) error {
	return c.do(ctx, "resize", "--group="+group, "--nodes="+strconv.Itoa(nodes))
}
