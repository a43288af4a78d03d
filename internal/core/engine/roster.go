package engine

import (
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Presence is what a server that keeps watches for each node must know of one.
type Presence uint8

const (
	// Absent is a node that the engine does not run.
	Absent Presence = iota
	// Silent is one whose kubelet is not running, or cannot reach the API server.
	Silent
	// Connected is one whose kubelet can.
	Connected
)

// NodePods is all pods of one node, from a watch of its own.
type NodePods struct {
	Node string
	Pods []request.Pod
}

func (in NodePods) apply(e *Engine, now simtime.Time) {
	n := e.nodes[in.Node]
	if n == nil {
		return
	}
	n.BeginList()
	for _, pod := range in.Pods {
		n.SetPod(now, pod)
		e.lookForKindnetPod(now, pod.Pod)
	}
	if e.podsListed {
		n.PodsListed(now)
	}
	e.timers.Set(n, now)
	e.stopAwaiting(now, n.name)
}

// stopAwaiting lets all nodes begin once the last has been listed. They share
// their pods' addresses, so none may give one out before those in use are reserved.
func (e *Engine) stopAwaiting(now simtime.Time, name string) {
	delete(e.unlisted, name)
	if e.config.Roster == nil || e.podsListed || len(e.unlisted) > 0 {
		return
	}
	e.listPeers()
	if len(e.unlisted) == 0 {
		PodListEnds{}.apply(e, now)
	}
}

// peers are the Nodes of the group's other shards, as of the start. With a watch for each node, their pods are
// out of sight. That does no harm unless the number of shards has changed: they then have addresses of this one's share.
type peers struct {
	names []string
	// reshared is true if some Node of the group was last run with another number of shards.
	reshared bool
}

func (e *Engine) findPeers(list []*nodespec.Node) {
	for _, api := range list {
		if e.config.Roster == nil || api.Owner.Group != e.config.Shape.Group || e.isSurplus(api) {
			continue
		}
		e.peers.reshared = e.peers.reshared || api.PodRange.Shards != e.group.Shape.PodRange.Shards
		if !e.config.holds(api.Name) {
			e.peers.names = append(e.peers.names, api.Name)
		}
	}
}

// listPeers makes the start wait for one list of each peer's pods, if the number of shards has changed in their lifetime.
func (e *Engine) listPeers() {
	if len(e.peers.names) > 0 && (e.peers.reshared || e.hasPodsOfOtherShares()) {
		for _, name := range e.peers.names {
			e.unlisted[name] = true
			e.chores.add(&request.ListPods{Node: name})
		}
	}
	e.peers = peers{}
}

func (e *Engine) hasPodsOfOtherShares() bool {
	for _, n := range e.nodes {
		for _, ip := range n.PodAddresses() {
			if e.group.PodAddresses.OfOtherShare(ip) {
				return true
			}
		}
	}
	return false
}

func (e *Engine) peerListed(now simtime.Time, name string, result request.Result) {
	for _, pod := range result.Pods {
		e.addresses.notePod(pod)
	}
	e.stopAwaiting(now, name)
}

// announce tells the roster of a change in a node's presence.
func (e *Engine) announce(n *node) {
	if e.config.Roster == nil {
		return
	}
	presence := Silent
	if n.closed {
		presence = Absent
	} else if n.Connected() {
		presence = Connected
	}
	if presence != n.presence {
		n.presence = presence
		e.config.Roster(n.name, presence)
	}
}
