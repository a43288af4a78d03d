package kubelet

import (
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// publisher is the part of a node's DRA drivers that keeps their ResourceSlices. It needs
// the machine and the network, but no kubelet. It is nil on a node that has nothing to do with DRA.
//
// Its request goes before the others of its lane. So the slices are there when the Node
// turns Ready, and have changed when a fault is acknowledged, unless the API server has failed it.
type publisher struct {
	// stale is true if the API server may have other slices than it should.
	stale    bool
	retryAt  simtime.Time
	failures int
}

// newPublisher also returns one for a Node that has had drivers and has none now, to remove their slices.
func newPublisher(shape *nodespec.Shape, existing *nodespec.Node) *publisher {
	if len(shape.Devices.Sets) == 0 && (existing == nil || len(existing.Drivers()) == 0) {
		return nil
	}
	return &publisher{stale: true}
}

func (p *publisher) deadline(now simtime.Time) simtime.Time {
	if p == nil {
		return simtime.Never
	}
	return future(p.retryAt, now)
}

// SlicesChanged says that the node's ResourceSlices may no longer be as they should.
func (n *Node) SlicesChanged() {
	if n.publisher != nil {
		n.publisher.stale = true
	}
}

func (n *Node) wantsToPublish() bool {
	p := n.publisher
	return p != nil && p.stale && n.claimed && max(p.retryAt, n.startAt) <= n.now && !n.faults.partitioned && !n.faults.off
}

func (n *Node) nextPublication() *request.PublishSlices {
	n.publisher.stale = false
	return &request.PublishSlices{Node: n.name, NodeUID: n.api.UID, Faults: n.faults.inForce}
}

func (n *Node) publicationDone(result request.Result) {
	p := n.publisher
	if result.Outcome == request.OK {
		p.failures = 0
		return
	}
	p.stale = true
	p.retryAt = n.retryAt(p.failures, publicationDoublings, result)
	p.failures++
}
