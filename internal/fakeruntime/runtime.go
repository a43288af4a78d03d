// Package fakeruntime is a container runtime with nothing behind it:
// sandboxes, containers, images, addresses and files, on the simulated clock.
// It holds the truth about a node, and outlives the node's kubelet.
package fakeruntime

import (
	"net/netip"

	"github.com/kubeletsim/kubeletsim/internal/draw"
	"github.com/kubeletsim/kubeletsim/internal/ipam"
	"github.com/kubeletsim/kubeletsim/internal/podspec"
	"github.com/kubeletsim/kubeletsim/internal/profile"
	"github.com/kubeletsim/kubeletsim/internal/shell"
	"github.com/kubeletsim/kubeletsim/internal/weakcache"
)

// Shared is what the runtimes of one group have in common.
type Shared struct {
	Profile *profile.Profile
	Seed    draw.Key
	// tokens holds the service account volume of each namespace.
	tokens weakcache.Cache[string, shell.Volume]
}

// Runtime is one node's.
type Runtime struct {
	*Shared
	NodeName    string
	NodeIP      netip.Addr
	Allocatable []podspec.Amount
	// Addresses is where pods' addresses come from. It may be shared with other nodes.
	Addresses *ipam.Pool
	Images    Images

	hostPaths map[string]*shell.Volume
}
