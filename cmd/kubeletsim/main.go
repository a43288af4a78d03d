// Command kubeletsim runs simulated kubelets against any cluster.
package main

import (
	"os"

	"github.com/kubeletsim/kubeletsim/internal/cli"
)

func main() {
	os.Exit(cli.Execute(cli.NewRoot("kubeletsim", "Simulate kubelets against a real API server")))
}
