package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/ipam"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// resizes holds the answer to each request that the engine has seen, by its ID, so that none is followed twice.
// The answer is nil for a request that is older than the process, whose configuration then has the last word.
type resizes map[string]*nodespec.Resize

func resizesBefore(list []*nodespec.Node) resizes {
	seen := resizes{}
	for _, api := range list {
		if api.Resize != nil {
			seen[api.Resize.ID] = nil
		}
	}
	return seen
}

// noteResize takes a version of any Node. Every shard follows a request, and the one that holds its Node answers.
func (e *Engine) noteResize(now simtime.Time, api *nodespec.Node) {
	if api.Resize == nil || api.Owner.Group != e.config.Shape.Group || e.err != nil || e.surplus.checking() {
		return
	}
	answer, seen := e.resizes[api.Resize.ID]
	if !seen {
		answer = new(*api.Resize)
		answer.Answered = true
		answer.Refusal = e.refuseSize(answer.Nodes)
		e.resizes[answer.ID] = answer
		if answer.Refusal == "" {
			e.resize(now, answer)
		}
	}
	if answer != nil && !api.Resize.Answered && e.config.holds(api.Name) {
		// If the Node has changed meanwhile, its next version leads here again.
		e.chores.addUrgent(&request.MarkNode{
			Name: api.Name, UID: api.UID, IfVersion: api.ResourceVersion, Annotations: map[string]string{nodespec.ResizeKey: answer.String()},
		})
	}
}

// refuseSize returns why the group cannot have so many Nodes, or "". All shards come to the same answer.
func (e *Engine) refuseSize(nodes int) string {
	shards := max(e.config.Shards, 1)
	addresses := e.config.NarrowestNodeRange(e.addresses.block)
	room := ipam.NewPool(addresses).Size() / shards * shards
	switch {
	case e.config.Nodes == 0:
		return "it was started to make no Nodes; start it again with --nodes"
	case nodes < shards:
		return fmt.Sprintf("each shard needs a node; give %d or more", shards)
	case nodes > room:
		return fmt.Sprintf("%s has room for %d nodes; start it again with a wider --node-cidr", addresses, room)
	}
	return ""
}

// resize leaves the group as a start with that number would, and the nodes that stay undisturbed.
func (e *Engine) resize(now simtime.Time, to *nodespec.Resize) {
	c := &e.config
	e.Warn(fmt.Sprintf("Resizing the group to %d nodes", to.Nodes))
	c.Nodes = to.Nodes
	c.RemoveNodesWithPods = to.RemoveNodesWithPods
	c.KeepSurplus = false
	clear(e.surplus.spared)

	// What an earlier request gave up, and is not gone yet, may be wanted again.
	for _, name := range slices.Sorted(maps.Keys(e.surplus.leaving)) {
		NodeChanged{e.surplus.leaving[name]}.apply(e, now)
	}
	for _, n := range e.sorted() {
		switch index, _ := c.Shape.Index(n.name); {
		case e.Node(n.name) == nil:
		case n.API() == nil && index >= c.Nodes:
			// If its registration is on its way, the watch will show a Node that is surplus.
			e.close(now, n)
		case n.API() != nil && !e.wants(n.API()):
			e.close(now, n)
			e.note(now, n.API(), false)
		}
	}
	e.openMissing(now)
}

// openMissing registers each of the group's numbered Nodes that does not exist, also one that was deleted.
func (e *Engine) openMissing(now simtime.Time) {
	var missing []string
	for index := range e.config.Nodes {
		name := e.config.Shape.Name(index)
		_, exists := e.addresses.ofNodes[name]
		if !exists && e.Node(name) == nil && e.config.holds(name) {
			missing = append(missing, name)
		}
	}
	every := min(startEvery, startWithin/time.Duration(max(len(missing), 1)))
	for i, name := range missing {
		if deleted := e.nodes[name]; deleted != nil {
			e.close(now, deleted)
		}
		e.open(now, name, nil, now.Add(time.Duration(i)*every))
	}
}
