// Command kubeletsim-cluster is kubeletsim with a real control plane and
// kubectl compiled in.
package main

import (
	"os"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/cli/clustercli"
	"github.com/kubeletsim/kubeletsim/internal/cluster/components"
)

func main() {
	clustercli.AimAtDefaultCluster()
	components.Dispatch()
	os.Exit(cli.Execute(clustercli.NewRoot()))
}
