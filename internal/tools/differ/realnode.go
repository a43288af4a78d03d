package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeletsim/kubeletsim/internal/cluster/child"
	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

//go:embed node.sh
var nodeScript []byte

// realNode is a kubelet with containerd and runc. One goroutine at a time may use it.
type realNode struct {
	number                int
	folder, programs, log string
	process               *child.Process
}

// name is the one that node.sh gives the kubelet.
func (n *realNode) name() string { return fmt.Sprint("real-", n.number) }

func (n *realNode) install(kubeconfig string) error {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	// The node sees no other temporary files than its own.
	if err := api.FlattenConfig(config); err != nil {
		return err
	}
	if err := clientcmd.WriteToFile(*config, filepath.Join(n.folder, "kubeconfig")); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(n.folder, "node.sh"), nodeScript, 0o600), os.RemoveAll(n.log))
}

func (n *realNode) command(verb string, namespaces ...string) *exec.Cmd {
	cgroup := filepath.Base(filepath.Dir(n.folder)) + "-" + n.name()
	return exec.Command("unshare", append(namespaces, "bash", filepath.Join(n.folder, "node.sh"), verb, n.folder, cgroup, strconv.Itoa(n.number), n.programs)...)
}

func (n *realNode) boot() error {
	process, err := child.StartLogged(n.command("boot", "--mount", "--pid", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc"), n.log)
	if err == nil {
		n.process = process
	}
	return err
}

func (n *realNode) control(_ context.Context, action scenario.NodeAction) error {
	stopped := filepath.Join(n.folder, "stopped")
	switch action {
	case scenario.Stop:
		return os.WriteFile(stopped, nil, 0o600)
	case scenario.Start:
		return os.RemoveAll(stopped)
	case scenario.Reboot:
		n.process.Kill()
		// The kernel ends the node's other processes after its first.
		time.Sleep(time.Second)
		return n.boot()
	}
	return fmt.Errorf("a real node here has no devices, and so no action %s", action)
}

// remove ends the node, and removes its cgroups as soon as they are empty.
func (n *realNode) remove() error {
	if n.process == nil {
		return nil
	}
	n.process.Kill()
	for attempt := 1; ; attempt++ {
		output, err := n.command("clean", "--mount").CombinedOutput()
		if err == nil {
			return nil
		}
		if attempt == 30 {
			return fmt.Errorf("removing the cgroups of %s: %w\n%s", n.name(), err, output)
		}
		time.Sleep(time.Second)
	}
}

// checkHost says what keeps this machine from running a real node.
func checkHost() error {
	if os.Geteuid() != 0 {
		return errors.New("a real kubelet needs root: run this as root, or judge earlier recordings with -offline")
	}
	if _, err := os.Stat("/sys/fs/cgroup/memory/tasks"); err != nil {
		return errors.New("the real nodes need Linux with cgroup v1: use a virtual machine that boots with systemd.unified_cgroup_hierarchy=0")
	}
	return nil
}
