// Command kubeletsim-cluster is kubeletsim with a real control plane and
// kubectl compiled in.
package main

import "github.com/kubeletsim/kubeletsim/internal/components"

func main() {
	components.Dispatch()
}
