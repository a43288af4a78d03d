package peers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	// nodeInterface carries nodeAddress, the one address besides loopback in an isolated namespace. It leads nowhere.
	nodeInterface = "kubemark0"
	nodeAddress   = "10.200.0.1"
)

// Isolate prepares another run of this program, in a network namespace made for it. kubemark listens on every address,
// so it may run only in there, and with it the cluster and whatever talks to that.
// It needs Linux, unshare and ip, but not root.
func Isolate(ctx context.Context, args ...string) (*exec.Cmd, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("kubemark runs only in a network namespace, and those need Linux")
	}
	// The control plane is built first, because the namespace has no network to download from.
	cluster, clusterErr := testcluster.ClusterBinary()
	self, selfErr := os.Executable()
	if err := errors.Join(clusterErr, selfErr); err != nil {
		return nil, err
	}
	const setUp = `PATH=$PATH:/usr/sbin:/sbin && ip link set lo up && ip link add ` + nodeInterface + ` type bridge &&
		ip addr add ` + nodeAddress + `/24 dev ` + nodeInterface + ` && ip link set ` + nodeInterface + ` up && exec "$@"`
	args = append([]string{"--net", "sh", "-c", setUp, "sh", self}, args...)
	if os.Geteuid() != 0 {
		// Only one user exists in there, so kubemark cannot give a pod's volumes to another.
		args = append([]string{"--map-root-user"}, args...)
	}
	cmd := exec.CommandContext(ctx, "unshare", args...)
	cmd.Env = append(os.Environ(), "KUBELETSIM_BIN="+filepath.Dir(cluster))
	cmd.Stderr = os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd, nil
}

// HollowNode prepares one of a cluster's nodes, from what [BuildKubemark] returned. The port is that of the kubelet's
// API, and must differ from node to node. It fails unless the calling process was started through [Isolate].
func HollowNode(c *testcluster.Cluster, binary, name string, port int) (*exec.Cmd, error) {
	if err := CheckIsolated(); err != nil {
		return nil, err
	}
	hosts := filepath.Join(c.Dir(), name+".hosts")
	if err := os.WriteFile(hosts, []byte(nodeAddress+" "+name+"\n"), 0o644); err != nil {
		return nil, err
	}
	// A hollow node takes its address from a look-up of its own name, and leaves files in /tmp and /var/log. Private
	// mounts keep all that off the host. The program and its kubeconfig may be under /tmp, so they move to /run first.
	const setUp = `mount --bind "$1" /etc/hosts && mount -t tmpfs none /run && touch /run/kubemark /run/kubeconfig &&
		mount --bind "$2" /run/kubemark && mount --bind "$3" /run/kubeconfig && shift 3 &&
		mount -t tmpfs none /tmp && mount -t tmpfs none /var/log && exec /run/kubemark --kubeconfig /run/kubeconfig "$@"`
	return exec.Command("unshare", "--mount", "sh", "-c", setUp, "sh", hosts, binary, c.Kubeconfig(),
		"--morph", "kubelet", "--name", name, "--kubelet-port", strconv.Itoa(port), "--kubelet-read-only-port", "0",
		"--use-host-image-service=false"), nil
}

// CheckIsolated fails unless the calling process was started through [Isolate].
func CheckIsolated() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	return checkIsolated(interfaces)
}

func checkIsolated(interfaces []net.Interface) error {
	ours := false
	for _, i := range interfaces {
		if i.Name == nodeInterface {
			ours = true
		} else if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("a node would reach %s: start this program through peers.Isolate", i.Name)
		}
	}
	if !ours {
		return errors.New("this network namespace was not made for a node: start this program through peers.Isolate")
	}
	return nil
}
