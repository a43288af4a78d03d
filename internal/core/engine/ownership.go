package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// ErrSuperseded is the end of a process that has seen a newer one of its group.
var ErrSuperseded = errors.New("a newer process has taken over this group")

// ErrDeleted is the end of a process whose group is being deleted.
var ErrDeleted = errors.New("the group has been deleted")

// ownership is what the engine knows of who runs which Node.
type ownership struct {
	started bool
	// refused holds the Nodes that were asked for and are not ours to run, so that each is named once.
	refused map[string]types.UID
	// lost holds the names of the group's own Nodes that were deleted. Like a
	// kubelet, it does not register them again, but it runs them if they come back.
	lost map[string]bool
	// registered is true once the API server has taken one of our Nodes, or their labels.
	registered bool
}

// startEvery spaces the kubelets' starts, up to one lease period in all, and so spreads their heartbeats for good.
const startEvery, startWithin = 2 * time.Millisecond, 10 * time.Second

func (e *Engine) sorted() []*node {
	return slices.SortedFunc(maps.Values(e.nodes), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}

func (list NodeList) apply(e *Engine, now simtime.Time) {
	if !e.started {
		e.start(now, list.Nodes)
		return
	}
	listed := map[string]bool{}
	for _, api := range list.Nodes {
		listed[api.Name] = true
		NodeChanged{api}.apply(e, now)
	}
	for _, n := range e.sorted() {
		if api := n.API(); api != nil && !listed[n.name] && api.ResourceVersion <= list.Version {
			NodeDeleted{api}.apply(e, now)
		}
	}
	for name := range e.addresses.ofNodes {
		if !listed[name] && e.nodes[name] == nil {
			e.forget(name)
		}
	}
	maps.DeleteFunc(e.refused, func(name string, _ types.UID) bool { return !listed[name] })
}

// note takes what the engine must know of every Node, whether it runs it or not.
func (e *Engine) note(now simtime.Time, api *nodespec.Node, run bool) {
	e.lookForKindnetNode(now, api)
	e.noteAddresses(api, run)
	e.noteSurplus(api)
	if api.Real {
		e.group.RealNodes[api.Name] = api.Labels
	} else {
		delete(e.group.RealNodes, api.Name)
	}
}

// forget undoes note.
func (e *Engine) forget(name string) {
	e.addresses.forgetNode(name)
	delete(e.surplus.leaving, name)
	delete(e.group.RealNodes, name)
}

func (in NodeChanged) apply(e *Engine, now simtime.Time) {
	if n := e.judge(now, in.Node); n != nil {
		n.SetNode(now, in.Node)
		e.timers.Set(n, min(now, n.Deadline()))
	}
	e.noteResize(now, in.Node)
}

func (in NodeDeleted) apply(e *Engine, now simtime.Time) {
	if e.refused[in.Name] == in.UID {
		delete(e.refused, in.Name)
	}
	if n := e.Node(in.Name); n != nil && (n.API() == nil && in.Owner == e.group.Owner || n.API() != nil && n.API().UID == in.UID) {
		e.orphan(now, e.nodes[in.Name])
		e.chores.add(&request.RemoveLease{Node: in.Name, NodeUID: in.UID})
	}
	if e.Node(in.Name) == nil {
		e.forget(in.Name)
	}
}

// orphan keeps the node of a deleted Node for as long as it has pods to run.
func (e *Engine) orphan(now simtime.Time, n *node) {
	n.Orphan()
	e.releaseAddresses(n)
	e.settle(now, n)
}

func (e *Engine) start(now simtime.Time, list []*nodespec.Node) {
	c := &e.config
	e.started = true
	e.lost = map[string]bool{}
	e.group.Owner = nodespec.Owner{Group: c.Shape.Group, Epoch: 1, ID: c.ProcessID}
	existing := map[string]bool{}
	for _, api := range list {
		existing[api.Name] = true
		if api.Owner.Group == c.Shape.Group {
			e.group.Owner.Epoch = max(e.group.Owner.Epoch, api.Owner.EpochAfter(c.ProcessID))
		}
	}
	e.chooseRanges(list)
	e.chooseTaint(list)
	e.checkSurplus(list)
	e.findPeers(list)
	e.resizes = resizesBefore(list)

	var wanted []*nodespec.Node
	for _, api := range list {
		run := e.wants(api)
		e.note(now, api, run)
		if run {
			wanted = append(wanted, api)
		}
	}
	every := min(startEvery, startWithin/time.Duration(max(len(wanted), c.Nodes/max(c.Shards, 1), 1)))
	started := 0
	open := func(name string, api *nodespec.Node) {
		e.open(now, name, api, now.Add(time.Duration(started)*every))
		started++
	}
	for _, api := range wanted {
		open(api.Name, api)
	}
	for i := range c.Nodes {
		if name := c.Shape.Name(i); !existing[name] && c.holds(name) {
			open(name, nil)
		}
	}
	if len(e.nodes) == 0 && c.Nodes > 0 {
		e.err = fmt.Errorf("every Node from %s to %s exists and is not this group's to run; choose another group name",
			c.Shape.Name(0), c.Shape.Name(c.Nodes-1))
	}
	e.stopAwaiting(now, "")
}

// holds reports whether a Node of the group falls to this shard.
func (c *Config) holds(name string) bool {
	if c.Shards <= 1 {
		return true
	}
	index, numbered := c.Shape.Index(name)
	if !numbered {
		index = draw.Key(0).Of(name).Below(c.Shards)
	}
	return index%c.Shards == c.Shard
}

// chooseTaint makes new Nodes follow those that the group has, unless the user has said otherwise. One tainted Node is enough.
func (e *Engine) chooseTaint(list []*nodespec.Node) {
	shape := &e.group.Shape
	own := slices.DeleteFunc(slices.Clone(list), func(api *nodespec.Node) bool { return api.Owner.Group != shape.Group || api.Made == "" })
	if e.config.KeepTaint && len(own) > 0 {
		tainted := slices.ContainsFunc(own, func(api *nodespec.Node) bool { return slices.ContainsFunc(api.Taints, nodespec.IsSimulatedTaint) })
		shape.Taints = nodespec.WithSimulatedTaint(shape.Taints, tainted)
	}
}

// wants decides whether a Node is this process's to run.
func (e *Engine) wants(api *nodespec.Node) bool {
	shape := &e.config.Shape
	ours := api.Owner.Group == shape.Group
	var why string
	switch {
	case !e.config.holds(api.Name), e.isSurplus(api), !e.numbered(api) && !api.Selected:
		return false
	case api.Real:
		why = "a real kubelet has reported on it"
	case !ours && api.Owner.Group != "":
		why = fmt.Sprintf("it belongs to group %.63q", api.Owner.Group)
	case !ours && api.Disregarded:
		why = "it is marked as having a custom status"
	case !ours && !api.Selected && !e.lost[api.Name] && (api.Copied || api.Labels[nodespec.GroupLabel] != shape.Group):
		why = "somebody else made it"
	default:
		return true
	}
	if e.refused[api.Name] != api.UID {
		e.refused[api.Name] = api.UID
		e.config.Warn(fmt.Sprintf("Leaving Node %s and its pods alone: %s", api.Name, why))
	}
	return false
}

// judge opens or closes a node, as a version of its Node calls for. It returns the node if it is ours.
func (e *Engine) judge(now simtime.Time, api *nodespec.Node) *node {
	n := e.nodes[api.Name]
	if n != nil && n.API() != nil && api.UID == n.API().UID && api.ResourceVersion <= n.API().ResourceVersion {
		return n
	}
	if n != nil && n.Orphaned() && n.API().UID == api.UID {
		// It is an answer that the news of the deletion has overtaken.
		return nil
	}
	// Each shard has epochs of its own, but a deletion is for all.
	if api.Owner.Supersedes(e.group.Owner) && (e.config.holds(api.Name) || api.Owner.ID == nodespec.Deleter) {
		e.err = fmt.Errorf("%w: Node %s names %.100q, and this process is %q", ErrSuperseded, api.Name, api.Owner, e.group.Owner)
		if api.Owner.ID == nodespec.Deleter {
			e.err = ErrDeleted
		}
		return nil
	}
	if n != nil && n.API() != nil && n.API().UID != api.UID {
		e.close(now, n)
		n = nil
	}
	wanted := e.wants(api)
	e.note(now, api, wanted)
	switch {
	case wanted && n == nil:
		return e.open(now, api.Name, api, now)
	case !wanted && n != nil:
		e.close(now, n)
		return nil
	default:
		return n
	}
}

func (e *Engine) open(now simtime.Time, name string, api *nodespec.Node, startAt simtime.Time) *node {
	o := kubelet.Options{Name: name, Existing: api, StartAt: startAt}
	o.Numbered = api == nil || e.numbered(api)
	n := &node{name: name}
	placed := e.place(n, &o)
	if !placed {
		e.config.Warn(fmt.Sprintf("Leaving Node %s alone: no address is left in %s; give the group a wider node range", name, e.addresses.nodePools.first.Prefix()))
		return nil
	}
	n.Node = kubelet.NewNode(now, &e.group, o)
	if word, bit := e.passedBit(name); *word&bit != 0 && e.config.Roster == nil {
		n.NeedsOwnList()
	}
	switch ownWatch := e.config.Roster != nil; {
	case ownWatch && !e.podsListed:
		e.unlisted[name] = true
	case !ownWatch && e.podsListed:
		n.PodsListed(now)
	}
	e.nodes[name] = n
	e.announce(n)
	delete(e.lost, name)
	delete(e.refused, name)
	e.timers.Set(n, now)
	return n
}

func (e *Engine) close(now simtime.Time, n *node) {
	e.keepPodAddresses(now, n)
	hadPods := n.Close(now)
	if hadPods {
		word, bit := e.passedBit(n.name)
		*word |= bit
	}
	if index, named := e.config.Shape.Index(n.name); named && index < e.config.Nodes && n.API() != nil {
		e.lost[n.name] = true
	}
	e.releaseAddresses(n)
	e.timers.Set(n, simtime.Never)
	delete(e.nodes, n.name)
	n.closed = true
	e.announce(n)
	e.stopAwaiting(now, n.name)
}

// noteResult ends a start at which the API server refuses the group's Nodes as such.
func (e *Engine) noteResult(r request.Request, result request.Result) {
	_, registration := r.(*request.Register)
	mark, _ := r.(*request.MarkNode)
	reshaping := mark != nil && mark.Annotations[nodespec.MadeAnnotation] != ""
	if e.registered || !registration && !reshaping {
		return
	}
	const cure = "Change the labels or taints that it names, or use credentials that may set them"
	e.registered = result.Outcome == request.OK
	switch {
	case result.Outcome != request.Refused:
	case reshaping:
		e.err = fmt.Errorf("the API server refuses to change the Nodes: %w. %s", result.Err, cure)
	case !e.running():
		e.err = fmt.Errorf("the API server refuses to create the Nodes: %w. %s", result.Err, cure)
	}
}

func (e *Engine) running() bool {
	for _, n := range e.nodes {
		if n.API() != nil {
			return true
		}
	}
	return false
}
