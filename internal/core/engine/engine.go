// Package engine is one group of nodes. An Engine decides which Nodes are the
// group's, routes inputs to them, and keeps their timers and their turns in the lanes.
package engine

import (
	"iter"
	"net/netip"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/budget"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// Config describes a group.
type Config struct {
	Shape nodespec.Shape
	// Nodes is how many Nodes the group makes. If it is 0, those that it made before are left alone.
	Nodes int
	// The surplus is the Nodes that the group made before, and that lie beyond Nodes. It is removed,
	// but if any of it holds pods other than DaemonSets', the engine ends before its first write.
	// RemoveNodesWithPods removes it all the same. KeepSurplus runs it, and removes nothing.
	RemoveNodesWithPods, KeepSurplus bool
	// KeepTaint is true if the user has not said whether the Nodes are to have the taint
	// nodespec.TaintKey. Shape.Taints then decides that only for a group that has no Nodes yet.
	KeepTaint bool
	// If Shards is above one, so many processes split the group's nodes, and this one is number Shard.
	Shard, Shards int
	// Groups is the number of groups in the process, each of which has an equal part of its budgets. 0 is 1.
	Groups int
	// ProcessID tells this process from others of the group.
	ProcessID string
	Profile   profile.Profile
	Seed      draw.Key
	Churn     []kubelet.Churn
	PodChurn  []kubelet.PodChurn
	// NodeRange and PodRange, if they are not valid, come from the group's block of addresses.
	NodeRange, PodRange netip.Prefix
	// DualStack gives nodes and pods an address of each family. The second ranges are then those of the other family, with the same defaults.
	DualStack                       bool
	SecondNodeRange, SecondPodRange netip.Prefix
	// PodRangeOverflows lets that block serve when PodRange is used up.
	PodRangeOverflows bool
	// Roster, if set, is told of each node as it comes and goes. The node's pods
	// then come from a watch of its own, which begins with NodePods.
	Roster func(node string, presence Presence)
	// Warn is told what the user should know.
	Warn func(message string)
	// Narrate, if set, is told each reading that a container takes of what is unknown. No container is then dormant.
	Narrate func(container, reading string)
}

// Input is something that the API server's lists and watches have shown.
type Input interface{ apply(*Engine, simtime.Time) }

type (
	// NodeList is all Nodes, as of a resource version. It must be the first input.
	NodeList struct {
		Nodes   []*nodespec.Node
		Version uint64
	}
	// NodeChanged is a new Node, or a new version of one.
	NodeChanged struct{ *nodespec.Node }
	// NodeDeleted is a Node that is gone.
	NodeDeleted struct{ *nodespec.Node }

	// PodListBegins is followed by a PodChanged for each bound pod, and then by PodListEnds.
	PodListBegins struct{}
	// PodListEnds says that the pods that the list did not have are gone.
	PodListEnds struct{}
	// PodChanged is a new pod, or a new version of one.
	PodChanged struct{ request.Pod }
	// PodDeleted is a pod that is gone.
	PodDeleted struct {
		Node string
		UID  types.UID
	}
)

// Engine is one group. It is not safe for concurrent use.
type Engine struct {
	config    Config
	group     kubelet.Group
	addresses addresses
	surplus   surplus
	resizes   resizes
	peers     peers
	nodes     map[string]*node
	timers    timerq.Queue[*node]
	lanes     [request.Lanes]timerq.FIFO[*node]
	chores    chores

	ownership
	podsListed bool
	// unlisted holds the nodes whose NodePods the start waits for.
	unlisted map[string]bool
	// passed remembers, roughly, the names of the Nodes whose pods the watch has
	// shown while they were not ours. A false yes costs one list.
	passed [1 << 10]uint64
	err    error
}

type node struct {
	timerq.Timer
	*kubelet.Node
	name string
	// waiting is when the node joined each lane's queue, or 0.
	waiting [request.Lanes]simtime.Time
	closed  bool
	// pooled and secondPooled are true if that address was taken from a pool.
	pooled, secondPooled bool
	// presence is what the roster was last told.
	presence Presence
}

// New returns an engine that waits for its NodeList.
func New(c Config) *Engine {
	e := &Engine{config: c, nodes: map[string]*node{}, unlisted: map[string]bool{}, addresses: newAddresses()}
	e.surplus = surplus{leaving: map[string]*nodespec.Node{}, spared: map[string]types.UID{}}
	e.group = kubelet.Group{
		Shared: fakeruntime.Shared{Profile: &e.config.Profile, Seed: c.Seed, Narrate: c.Narrate},
		Shape:  c.Shape, Churn: c.Churn, PodChurn: c.PodChurn, Warn: c.Warn, KeepTaint: c.KeepTaint, RealNodes: nodespec.RealNodes{},
	}
	e.group.Model = c.Shape.Model()
	e.group.Budget.Parts = c.Groups
	e.group.Wake = e.wakePod
	e.refused = map[string]types.UID{}
	return e
}

// Wall returns the group's wall clock.
func (e *Engine) Wall() *simtime.Wall { return &e.group.Wall }

// Node returns one of the nodes that the engine runs, or nil. It is for looking at.
func (e *Engine) Node(name string) *kubelet.Node {
	if n := e.nodes[name]; n != nil && !n.Orphaned() {
		return n.Node
	}
	return nil
}

// Touch asks for a step of a node that a Call has changed.
func (e *Engine) Touch(now simtime.Time, name string) {
	if n := e.nodes[name]; n != nil {
		e.timers.Set(n, min(now, n.Deadline()))
	}
}

func (e *Engine) wakePod(now simtime.Time, node string, pod types.UID) {
	if n := e.nodes[node]; n != nil {
		n.WakePod(now, pod)
		e.Touch(now, node)
	}
}

// Budget returns the group's part of the process's budgets. It is for looking at.
func (e *Engine) Budget() *budget.Group { return &e.group.Budget }

// Nodes yields the nodes that the engine runs, in no order. They are for looking at.
func (e *Engine) Nodes() iter.Seq2[string, *kubelet.Node] {
	return func(yield func(string, *kubelet.Node) bool) {
		for name, n := range e.nodes {
			if !n.Orphaned() && !yield(name, n.Node) {
				return
			}
		}
	}
}

// Warn tells the user something.
func (e *Engine) Warn(message string) { e.config.Warn(message) }

// Counts returns the group's running totals.
func (e *Engine) Counts() kubelet.Counts { return e.group.Counts }

// Err returns why the engine cannot go on, or nil.
func (e *Engine) Err() error { return e.err }

// Apply takes an input. Advance must follow.
func (e *Engine) Apply(now simtime.Time, in Input) { in.apply(e, now) }

func (PodListBegins) apply(e *Engine, _ simtime.Time) {
	e.addresses.podList++
	for _, n := range e.nodes {
		n.BeginList()
	}
}

func (PodListEnds) apply(e *Engine, now simtime.Time) {
	first := !e.podsListed
	e.podsListed = true
	e.addresses.forgetUnlistedPods()
	for _, n := range e.sorted() {
		n.PodsListed(now)
		e.timers.Set(n, now)
	}
	if first {
		e.moveOffPods(now)
	}
}

func (in PodChanged) apply(e *Engine, now simtime.Time) {
	if n := e.nodes[in.Node]; n != nil {
		n.SetPod(now, in.Pod)
		e.lookForKindnetPod(now, in.Pod.Pod)
		e.addresses.forgetPod(in.UID)
		e.timers.Set(n, min(now, n.Deadline()))
	} else {
		e.addresses.notePod(in.Pod)
		word, bit := e.passedBit(in.Node)
		*word |= bit
	}
}

func (in PodDeleted) apply(e *Engine, now simtime.Time) {
	e.addresses.forgetPod(in.UID)
	if n := e.nodes[in.Node]; n != nil {
		n.RemovePod(now, in.UID)
		e.timers.Set(n, min(now, n.Deadline()))
	}
}

func (e *Engine) passedBit(name string) (*uint64, uint64) {
	h := draw.Key(0).Of(name).Uint64()
	return &e.passed[h>>6%uint64(len(e.passed))], 1 << (h & 63)
}

// Deadline returns when Advance is next needed.
func (e *Engine) Deadline() simtime.Time {
	if e.surplus.checking() {
		return e.chores.deadline()
	}
	return min(e.timers.Deadline(), e.chores.deadline())
}

// Advance steps up to limit of the nodes that are due, earliest first.
func (e *Engine) Advance(now simtime.Time, limit int) {
	e.chores.advance(now)
	// A node that takes no step writes nothing, so the group is not taken over yet.
	if e.surplus.checking() {
		return
	}
	for range limit {
		n, due := e.timers.Due(now)
		if !due {
			return
		}
		e.step(now, n)
	}
}

func (e *Engine) step(now simtime.Time, n *node) {
	n.Step(now)
	e.settle(now, n)
}

// settle sets the node's timer, and queues it in the lanes that it has requests for. One whose Node is deleted ends with its last pod.
func (e *Engine) settle(now simtime.Time, n *node) {
	if n.Orphaned() && !n.RunsPods() {
		e.close(now, n)
		return
	}
	e.timers.Set(n, n.Deadline())
	e.announce(n)
	for lane := range request.Lanes {
		if n.waiting[lane] == 0 && n.Wants(lane) {
			n.waiting[lane] = now
			e.lanes[lane].Push(n)
		}
	}
}

// Job is a request on its way to the API server.
type Job struct {
	request.Request
	// Queued is when it began to wait for its lane.
	Queued simtime.Time
	node   *node
	// chore is true if the request is the engine's own.
	chore bool
}

// Lane returns the one that the job was taken from. All chores share one, whatever their requests.
func (j Job) Lane() request.Lane {
	if j.chore {
		return request.LookUps
	}
	return j.Request.Lane()
}

// From returns the name of the node that the request is from. It is empty for tidying up after one.
func (j Job) From() string {
	if j.node == nil {
		return ""
	}
	return j.node.name
}

// Next returns the next request in a lane. Nodes take turns.
func (e *Engine) Next(now simtime.Time, lane request.Lane) (Job, bool) {
	if lane == request.LookUps && e.err == nil && e.chores.urgent.Len() > 0 {
		return e.chores.next(now)
	}
	for queue := &e.lanes[lane]; queue.Len() > 0 && e.err == nil; {
		n := queue.Pop()
		queued := n.waiting[lane]
		n.waiting[lane] = 0
		if n.closed {
			continue
		}
		// An input may have come since the node's last step, such as a fault that silences it.
		if _, due := e.timers.Due(now); due {
			n.Step(now)
		}
		r := n.NextWrite(now, lane)
		if r == nil {
			n.Step(now) // a shutdown may have been waiting for this lane
		}
		e.settle(now, n)
		if r != nil {
			return Job{Request: r, Queued: queued, node: n}, true
		}
	}
	if lane == request.LookUps && e.err == nil {
		return e.chores.next(now)
	}
	return Job{}, false
}

// Done takes the answer to a Job.
func (e *Engine) Done(now simtime.Time, job Job, result request.Result) {
	n := job.node
	switch {
	case n == nil:
		e.choreDone(now, job.Request, result)
	case n.closed:
		e.tidyUpAfter(job.Request)
	default:
		if result.Node != nil {
			// It may show that the Node is no longer ours.
			e.judge(now, result.Node)
			if n.closed {
				return
			}
		}
		if n.Orphaned() {
			e.tidyUpAfter(job.Request)
		}
		e.noteResult(job.Request, result)
		n.Done(now, job.Lane(), result)
		e.step(now, n)
	}
}

// tidyUpAfter removes a Lease that may have been made after its Node's deletion had been tidied up.
func (e *Engine) tidyUpAfter(sent request.Request) {
	if r, renewal := sent.(*request.RenewLease); renewal && e.Node(r.Node) == nil && e.refused[r.Node] != r.NodeUID {
		e.chores.add(&request.RemoveLease{Node: r.Node, NodeUID: r.NodeUID})
	}
}

// Census is the state of a group at one moment.
type Census struct {
	kubelet.Counts
	// Listed is true once all Nodes and pods have been seen.
	Listed bool
	// Serving counts the Nodes that are Ready with their pods being run, and Faulty those with a fault in force.
	Nodes, Serving, Faulty int
	// Settling counts the Nodes that are neither.
	Settling int
	// Backlog counts the nodes that wait for each lane.
	Backlog [request.Lanes]int
}

// Census counts.
func (e *Engine) Census() Census {
	c := Census{Counts: e.group.Counts, Listed: e.podsListed && !e.surplus.checking()}
	for _, n := range e.Nodes() {
		c.Nodes++
		faulty, serving := len(n.Faults()) > 0, n.Serving()
		if faulty {
			c.Faulty++
		}
		if serving {
			c.Serving++
		} else if !faulty && (n.API() == nil || !n.API().Disregarded) {
			c.Settling++
		}
	}
	for lane := range request.Lanes {
		c.Backlog[lane] = e.lanes[lane].Len()
	}
	return c
}
