// Command kubeletsim-cluster is kubeletsim with a real control plane and
// kubectl compiled in.
package main

import (
	"os"

	"github.com/kubeletsim/kubeletsim/internal/cli"
	"github.com/kubeletsim/kubeletsim/internal/clustercli"
	"github.com/kubeletsim/kubeletsim/internal/components"
)

func main() {
	clustercli.AimAtDefaultCluster()
	components.Dispatch()
	os.Exit(cli.Execute(clustercli.NewRoot()))
}
