package engine

import (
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
	if delete(e.unlisted, name); e.config.Roster != nil && !e.podsListed && len(e.unlisted) == 0 {
		PodListEnds{}.apply(e, now)
	}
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
