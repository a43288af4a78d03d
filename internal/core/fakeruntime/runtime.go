// Package fakeruntime is a container runtime with nothing behind it:
// sandboxes, containers, images, addresses and files, on the simulated clock.
// It holds the truth about a node, and outlives the node's kubelet.
package fakeruntime

import (
	"crypto/sha256"
	"net/netip"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
	"github.com/kubeletsim/kubeletsim/internal/core/weakcache"
)

// Shared is what the runtimes of one group have in common.
type Shared struct {
	Profile *profile.Profile
	Seed    draw.Key
	// Narrate, if set, is told each reading that a container takes of what is unknown.
	Narrate func(container, reading string)
	Budget  budget.Group
	// Wake, if set, asks for a step of a pod that another has had an effect on. It must not take the step itself.
	Wake func(now simtime.Time, node string, pod types.UID)
	// servers holds the pods in which a known program has listened, by their addresses.
	servers map[netip.Addr]*Pod
	// trialsOwedUntil is when the work of the trial runs so far will have been earned.
	trialsOwedUntil simtime.Time
	// largeContents holds the claims that draw on the budget.
	largeContents map[*podspec.Content]bool
	// tokenVolumes holds the service account volumes by a digest of their content, which leaves out the token.
	tokenVolumes weakcache.Cache[[sha256.Size]byte, shell.Volume]
}

// Runtime is one node's.
type Runtime struct {
	*Shared
	NodeName    string
	NodeIP      netip.Addr
	Allocatable []podspec.Amount
	// MemoryCapacity is the machine's, in bytes.
	MemoryCapacity int64
	// Addresses is where pods' addresses come from. It may be shared with other nodes.
	Addresses *ipam.Pool
	Second    SecondFamily
	Images    Images
	// FromKWOK is set on a Node that was KWOK's.
	FromKWOK bool
	// Windows and UserNamespaces are those of the machine.
	Windows, UserNamespaces bool
	// TakenOver is when this process began to run a Node that existed, or 0.
	// DiskLost is set if an earlier process ran it, whose pods may have written to hostPaths.
	TakenOver simtime.Time
	DiskLost  bool

	// Starts is nil until the present kubelet has started a pod.
	Starts *usage.Starts

	// scratch is nil until a pod mounts a temporary directory of the node.
	scratch *scratch
	// disk is nil until a process looks at a hostPath.
	disk *disk
	// ledger is nil until somebody reads the node's usage.
	ledger *ledger
	// disturbed is nil until a pod has a fault, or a running container new settings.
	disturbed map[*Pod]*disturbance
}
