package kubelet

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// listing is how far the node's knowledge of its pods is complete. Until it
// first is, no pod is synced: no address may be given out before those in use
// are reserved.
type listing struct {
	// number counts the shared lists, and shared is true once one has ended.
	number uint16
	shared bool
	// relisting is true during one. No pod is admitted then: those that it would
	// have to share the node with may turn out to be gone.
	relisting bool
	// wanted is true while the node needs a list of its own; deleted holds the
	// pods that went meanwhile, which that list may still show.
	wanted  bool
	deleted []types.UID
	retryAt simtime.Time
	done    bool
}

func (l *listing) deadline(now simtime.Time) simtime.Time { return future(l.retryAt, now) }

// future turns a time before which something must wait into a deadline.
func future(at, now simtime.Time) simtime.Time {
	if at <= now {
		return simtime.Never
	}
	return at
}

// NeedsOwnList says that the shared watch has already passed some of the node's pods.
func (n *Node) NeedsOwnList() { n.listing.wanted = true }

// BeginList says that a list of all pods follows.
func (n *Node) BeginList() {
	n.listing.number++
	n.listing.relisting = true
}

// PodsListed ends that list. The pods that it did not have are gone.
func (n *Node) PodsListed(now simtime.Time) {
	for _, p := range slices.Clone(n.pods) {
		if p.listing != n.listing.number {
			n.RemovePod(now, p.api.UID)
		}
	}
	n.now = now
	n.listing.shared = true
	n.listing.relisting = false
	n.checkListed()
}

func (n *Node) ownListDone(result request.Result) {
	if result.Outcome != request.OK {
		n.listing.retryAt = n.now.Add(n.key.N(uint64(n.now)).Jitter(max(time.Second, result.RetryAfter), 1))
		return
	}
	for _, p := range result.Pods {
		n.SetPod(n.now, p)
	}
	n.listing.wanted = false
	n.listing.deleted = nil
	n.checkListed()
}

func (n *Node) checkListed() {
	if l := &n.listing; !l.done && l.shared && !l.wanted {
		l.done = true
		if n.kubelet != nil {
			n.kubelet.manager.Changed(n.now) // volumesInUse is now known
		}
	}
}
