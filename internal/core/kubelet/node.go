package kubelet

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
	"github.com/kubeletsim/kubeletsim/nodestatus"
)

// Node is one simulated machine. It always knows what the API server has, even
// while a fault keeps that from its kubelet.
type Node struct {
	group *Group
	now   simtime.Time
	// api is nil until the Node exists.
	api *nodespec.Node
	// claimed is true if the Node names this process.
	claimed bool
	// leaseOnly is true while a kubelet runs ahead of the claim. It does nothing but renew its Lease.
	leaseOnly bool
	// orphaned is true once the Node has been deleted.
	orphaned bool

	// kubelet is nil while none runs.
	kubelet *kubelet
	starts  uint64
	startAt simtime.Time
	// resumable is true until the kubelet that an earlier simulator ran has been taken up or has stopped.
	resumable bool
	faults    faults
	marks     marks
	podFaults podFaults
	publisher *publisher

	// pods is in the order of arrival.
	pods   []*pod
	byUID  map[types.UID]*pod
	timers timerq.Queue[*pod]
	// news holds the pods whose latest version the kubelet has not seen.
	news    []*pod
	listing listing

	inFlight [request.Lanes]flight

	// What a heartbeat does not read comes last: in a large group, each heartbeat fetches its node from memory.
	runtime      fakeruntime.Runtime
	name, bootID string
	key          draw.Key
	machine      nodespec.Machine
	// numbered and givenAddress are those of Options.
	numbered, givenAddress bool
}

// kubelet is all that is lost when a kubelet stops.
type kubelet struct {
	loops   profile.Loops
	resumed bool
	// hasAdmitted is true once admission has had the pods that the kubelet found.
	hasAdmitted bool
	// heard is the Node as the kubelet last saw it.
	heard   *nodespec.Node
	manager *nodestatus.Manager
	// podsAt is when it first sees its pods.
	podsAt        simtime.Time
	imagesVersion uint32

	admission admission
	eviction  eviction
	shutdown  *shutdown
	remount   *remount
	statuses  statusManager
	lookUps   timerq.FIFO[lookUp]
	events    eventSender
}

// Options describe a node that the group begins to run.
type Options struct {
	Name string
	// Existing is nil for a Node that is to be registered.
	Existing *nodespec.Node
	nodespec.Placement
	// Moved is true if Placement replaces an address of Existing that is not its own.
	Moved bool
	// GivenAddress is true if the address is one that a simulator gave, and not one that the Node came with.
	GivenAddress bool
	// Numbered is true if the name is one of the group's own, whoever made the Node.
	Numbered bool
	// StartAt is when its kubelet starts, or a new machine begins to boot.
	StartAt simtime.Time
}

// NewNode returns a node that knows of no pods yet; see PodsListed.
func NewNode(now simtime.Time, g *Group, o Options) *Node {
	n := &Node{
		group: g, name: o.Name, key: g.Seed.Of(o.Name), now: now, startAt: o.StartAt, numbered: o.Numbered,
		runtime: fakeruntime.Runtime{Shared: &g.Shared, NodeName: o.Name, NodeIP: o.InternalIP, Addresses: g.PodAddresses},
		byUID:   map[types.UID]*pod{},
		bootID:  nodespec.UUID(draw.Key(now).Of(o.Name).Of(g.Owner.ID)),
	}
	n.machine = nodespec.NewMachine(o.Name, &g.Shape, g.Model, o.Placement)
	n.machine.Moved = o.Moved
	n.runtime.Second.NodeIP = o.SecondIP
	n.givenAddress = o.GivenAddress
	n.ChooseAddressType(now)
	if o.Existing == nil || o.Existing.BootID == "" {
		n.startAt = n.startAt.Add(n.bootDelay())
	}
	if o.Existing != nil {
		n.bootID = cmp.Or(o.Existing.BootID, n.bootID)
		n.resumable = o.Existing.BootID != "" && o.Existing.Owner.Group != ""
		n.runtime.TakenOver, n.runtime.DiskLost = now, n.resumable
	}
	// The images of an adopted Node are part of its machine.
	if o.Existing != nil && o.Existing.Origin == nil {
		for _, name := range o.Existing.Images {
			n.runtime.Images.Add(new(podspec.ParseImage(name)))
		}
	}
	n.publisher = newPublisher(&g.Shape, o.Existing)
	n.initFaults(o.Existing)
	if o.Existing != nil {
		n.SetNode(now, o.Existing)
	}
	return n
}

// API returns the Node as the API server has it, or nil before it exists.
func (n *Node) API() *nodespec.Node { return n.api }

// Runtime returns the truth about a pod, or nil if the node does not know it.
func (n *Node) Runtime(uid types.UID) *fakeruntime.Pod {
	if p := n.byUID[uid]; p != nil {
		return &p.runtime
	}
	return nil
}

// Serving reports whether the Node is ours and Ready, and its pods are being run.
func (n *Node) Serving() bool {
	return n.claimed && n.api.IsReady() && n.listing.done && n.kubelet != nil
}

// SetNode takes a new version of the Node.
func (n *Node) SetNode(now simtime.Time, node *nodespec.Node) {
	if n.api != nil && node.ResourceVersion <= n.api.ResourceVersion {
		return
	}
	n.now = now
	if n.api == nil || n.api.PodCIDR != node.PodCIDR {
		n.runtime.Addresses, n.runtime.Second.Addresses = n.group.PodPools(node, n.machine.Placement)
	}
	n.api = node
	n.claimed = node.Owner == n.group.Owner
	n.leaseOnly = n.leaseOnly && !n.claimed
	n.marks.retryAt = 0
	n.machine.Learn(node)
	n.followHostAddresses()
	n.runtime.Images.Given = n.machine.Images
	n.runtime.Windows = n.machine.OS == nodespec.Windows
	n.runtime.UserNamespaces = n.machine.UserNamespaces
	n.runtime.Allocatable = n.allocatable(node)
	n.runtime.MemoryCapacity, _ = podspec.Find(n.machine.Capacity, v1.ResourceMemory)
	// A running container must not change its purpose, whatever becomes of the Node's marks.
	n.runtime.FromKWOK = n.runtime.FromKWOK || node.FromKWOK
	n.readFaults()
	n.readChaos()
	n.hearNode()
}

// allocatable is what the Node offers, or will once our first report has filled in what it lacks.
func (n *Node) allocatable(node *nodespec.Node) []podspec.Amount {
	amounts := slices.Clip(node.Allocatable)
	for _, a := range n.machine.Allocatable {
		if _, listed := podspec.Find(amounts, a.Name); !listed && !nodespec.IsExtended(a.Name) {
			amounts = append(amounts, a)
		}
	}
	return amounts
}

func (n *Node) hearNode() {
	k := n.kubelet
	if k == nil || n.faults.partitioned || k.heard == n.api {
		return
	}
	old := k.heard
	k.heard = n.api
	k.manager.Changed(n.now)
	if old != nil && (!slices.Equal(old.InUse, k.heard.InUse) || !slices.Equal(old.Attached, k.heard.Attached)) {
		n.wakePods()
	}
	if old != nil && len(old.Taints) != len(k.heard.Taints) {
		k.admission.review()
	}
}

// Deadline returns when Step is next needed.
func (n *Node) Deadline() simtime.Time {
	next := min(n.timers.Deadline(), n.faults.deadline(), n.marks.deadline(n.now), n.publisher.deadline(n.now), n.listing.deadline(n.now), n.podFaults.deadline(n.now))
	if n.startAt > n.now {
		next = min(next, n.startAt)
	}
	k := n.kubelet
	if k == nil {
		return next
	}
	if !n.orphaned {
		next = min(next, k.manager.Deadline())
	}
	next = min(next, k.statuses.deadline(n.now), k.events.deadline(n.now), k.shutdown.deadline())
	if k.podsAt > n.now {
		return min(next, k.podsAt)
	}
	if n.syncing() {
		next = min(next, k.admission.deadline(), k.eviction.deadline(), k.remount.deadline())
	}
	return next
}

// Step does all that is due at now.
func (n *Node) Step(now simtime.Time) {
	n.now = now
	for again := true; again; {
		n.applyFaults()
		n.churnPods()
		if n.syncing() {
			n.hearPods()
			n.kubelet.admission.step()
			n.kubelet.hasAdmitted = true
			n.kubelet.eviction.step()
		}
		again = n.stepPods()
		again = n.stepKubelet() || again
	}
}

// stepKubelet steps the Node's status, the status manager and a shutdown. It reports whether that gave the pods more to do.
func (n *Node) stepKubelet() bool {
	k := n.kubelet
	if k == nil {
		return false
	}
	if version := n.runtime.Images.Version; version != k.imagesVersion {
		k.imagesVersion = version
		k.manager.ImagesChanged(n.now)
	}
	if !n.orphaned {
		k.manager.Step(n.now)
	}
	n.reconcileStatuses()
	n.stepRemount()
	return n.failLookUps() || n.stepShutdown()
}

// syncing reports whether the kubelet's sync loop runs. Pods can be bound before there is a Node, but admission needs one.
func (n *Node) syncing() bool {
	k := n.kubelet
	return k != nil && k.heard != nil && !n.leaseOnly && n.listing.done && k.podsAt <= n.now && !n.faults.runtimeDown
}

const housekeepingPeriod = 2 * time.Second

// phaseGrid makes the loops of different nodes tick together, so that the process wakes less often.
const phaseGrid = 50 * time.Millisecond

// ticker returns one of the kubelet's loops, in a phase of its own.
func (n *Node) ticker(name string, period time.Duration) simtime.Ticker {
	phase := n.key.Of(name).N(n.starts).Between(0, period).Truncate(phaseGrid)
	return simtime.Ticker{Phase: simtime.Time(phase), Period: period}
}

// newLoops returns the timing of a kubelet that starts now. The first one of a node stands for a kubelet of
// any age, whose loops have drifted apart. A later one starts them all at once.
// It mirrors workerLoopIteration in pkg/kubelet/pleg/generic.go.
func (n *Node) newLoops() profile.Loops {
	latency := &n.group.Profile.Latency
	loop := n.ticker
	if n.starts > 1 {
		loop = func(_ string, period time.Duration) simtime.Ticker {
			return simtime.Ticker{Phase: n.now.Add(latency.StartLoops), Period: period}
		}
	}
	return profile.Loops{
		Started:      n.now,
		Relist:       loop("relist", latency.Relist+latency.Listing),
		Queue:        loop("queue", latency.Relist),
		Housekeeping: loop("housekeeping", housekeepingPeriod),
	}
}

// startKubelet starts a kubelet that knows nothing yet, unless it resumes that of an earlier simulator.
// It mirrors Run in pkg/kubelet/kubelet.go.
func (n *Node) startKubelet() {
	g := n.group
	n.starts++
	latency := &g.Profile.Latency
	k := &kubelet{
		loops: n.newLoops(), resumed: n.resumable, heard: n.api, podsAt: n.now.Add(latency.FirstPodList), imagesVersion: n.runtime.Images.Version,
	}
	if k.resumed {
		k.loops.Started = 0
		k.podsAt = n.now
		if n.api.IsReady() {
			// Pods' statuses may have lagged behind that heartbeat.
			k.loops.LastAlive = g.Wall.Time(n.api.Heartbeat).Add(-10 * time.Second)
		}
	}
	if !k.resumed && g.Profile.LookUps && len(n.pods) > 0 {
		k.remount = &remount{at: k.podsAt.Add(latency.VolumeLoop)}
	}
	k.statuses.passAt = simtime.Never
	k.admission = newAdmission(n)
	k.eviction = newEviction(n)
	n.kubelet = k
	n.resumable = false
	n.leaseOnly = n.api != nil && !n.claimed
	k.manager = nodestatus.New(n.now, nodestatus.Config{
		Host: (*nodeHost)(n), Name: n.name, Shape: &g.Shape, Machine: &n.machine, Owner: g.Owner, Profile: g.Profile, Wall: &g.Wall,
		Key: n.key.Of("status").N(n.starts), Resumed: k.resumed,
	})
	for _, p := range n.pods {
		p.announce()
	}
}

func (n *Node) stopKubelet() {
	k := n.kubelet
	n.resumable = false
	if k == nil {
		return
	}
	n.group.Counts.QueuedEvents -= k.events.queue.Len()
	n.group.Counts.QueuedStatuses -= k.statuses.queue.Len()
	n.runtime.Images.Abandon()
	n.runtime.Starts = nil
	n.kubelet = nil
	for _, p := range slices.Clone(n.pods) {
		p.abandon()
	}
}

// Close ends the node, and frees its pods' addresses. It reports whether it had pods.
func (n *Node) Close(now simtime.Time) bool {
	n.now = now
	had := len(n.pods) > 0
	n.stopKubelet()
	for len(n.pods) > 0 {
		n.pods[len(n.pods)-1].drop()
	}
	n.runtime.Close()
	return had
}

// nodeHost is a Node as its nodestatus.Manager sees it.
type nodeHost Node

func (h *nodeHost) Node() *nodespec.Node        { return h.kubelet.heard }
func (h *nodeHost) Images() []v1.ContainerImage { return h.runtime.Images.List() }
func (h *nodeHost) Record(e event.Event)        { (*Node)(h).recordNode(e) }

func (h *nodeHost) Facts() nodespec.Facts {
	facts := nodespec.Facts{Pressure: h.faults.pressure, BootID: h.bootID, InUse: (*Node)(h).volumesInUse()}
	switch {
	case h.kubelet.shutdown != nil:
		facts.NotReady = shuttingDown
	case h.faults.runtimeDown:
		facts.NotReady = runtimeDown
	}
	return facts
}
