// Command racecluster stands for kubeletsim-cluster in "make test-race". It is the same commands without the
// control plane, which would take too long to compile for the race detector. It hands that to the real binary.
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cli/clustercli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
)

var components = []localcluster.Component{localcluster.Etcd, localcluster.APIServer, localcluster.ControllerManager, localcluster.Scheduler, "kubectl"}

func main() {
	if len(os.Args) > 1 && slices.Contains(components, localcluster.Component(os.Args[1])) {
		fmt.Fprintln(os.Stderr, "racecluster:", becomeTheRealBinary())
		os.Exit(1)
	}
	clustercli.AimAtDefaultCluster()
	localcluster.AwaitRelease()
	os.Exit(cli.Execute(clustercli.NewRoot()))
}

// becomeTheRealBinary finds that in the folder above its own. It returns only if it fails.
func becomeTheRealBinary() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(filepath.Join(filepath.Dir(self), "..", "kubeletsim-cluster"), os.Args, os.Environ())
}
