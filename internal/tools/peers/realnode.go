package peers

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// containerdVersion is the release that the recordings in conformance/ were made with.
const containerdVersion = "v2.4.2"

//go:embed realnode.sh
var debianScript string

// RealNode is a folder that holds the programs of a real node, and those of its images.
type RealNode string

var (
	containerdPrograms = []string{"containerd", "containerd-shim-runc-v2"}
	debianPrograms     = []string{"busybox", "pause", "runc", "cni/bridge", "cni/host-local", "cni/loopback"}
)

// Check fails unless all programs are there.
func (n RealNode) Check() error {
	return n.check(slices.Concat([]string{"kubelet", "agnhost"}, containerdPrograms, debianPrograms))
}

func (n RealNode) check(programs []string) error {
	for _, name := range programs {
		if _, err := os.Stat(filepath.Join(string(n), name)); err != nil {
			return err
		}
	}
	return nil
}

// Build brings the programs up to date. The folder's path must be absolute, and the working directory inside this project.
func (n RealNode) Build(ctx context.Context) error {
	dir := string(n)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if n.check(debianPrograms) != nil {
		cmd := exec.CommandContext(ctx, "bash", "-c", debianScript)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("fetching the node's packages, which needs Debian, gcc and an \"apt-get update\": %w\n%s", err, output)
		}
	}
	for _, pkg := range []string{"cmd/kubelet", "test/images/agnhost"} {
		if err := buildUpstream(ctx, filepath.Join(dir, filepath.Base(pkg)), "k8s.io/kubernetes/"+pkg, "build"); err != nil {
			return err
		}
	}
	install := []string{"install", "-ldflags=-s -w", "-tags=no_btrfs,no_devmapper,no_zfs"}
	for _, name := range containerdPrograms {
		install = append(install, "github.com/containerd/containerd/v2/cmd/"+name+"@"+containerdVersion)
	}
	_, err := goTool(ctx, dir, install...)
	return err
}
