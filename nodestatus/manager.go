// Package nodestatus mirrors what a kubelet does for its Node, on a simulated
// clock: registration, conditions, and the schedules of its status reports and
// of its Lease.
//
// A kubelet looks at its Node every ten seconds and seldom finds anything to
// report. A Manager keeps the phase of that cycle but takes only the turns at
// which something has changed or a report is due.
//
// The package is part of kubeletsim's core. Its exported names are no promise,
// and may change in any release. Programs that want simulated nodes use package
// kubeletsim.
package nodestatus

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Host is what a Manager needs from its kubelet.
type Host interface {
	// Node returns the Node as the kubelet last saw it, or nil before it exists.
	Node() *nodespec.Node
	Facts() nodespec.Facts
	Images() []v1.ContainerImage
	// Record takes an event about the Node.
	Record(event.Event)
}

// Config is what a Manager starts from.
type Config struct {
	Host  Host
	Name  string
	Shape *nodespec.Shape
	// Machine is the Host's, which shows it each version of the Node.
	Machine *nodespec.Machine
	Owner   nodespec.Owner
	Profile *profile.Profile
	Wall    *simtime.Wall
	Key     draw.Key
	// Resumed is true if the simulator restarted but the kubelet, as far as the
	// cluster can tell, did not. Then only what differs is reported.
	Resumed bool
}

const (
	cyclePeriod  = 10 * time.Second
	cycleJitter  = 0.04
	reportPeriod = 5 * time.Minute
	imagePeriod  = 30 * time.Second
	triesInCycle = 5

	firstRetry, lastRetry = 200 * time.Millisecond, 7 * time.Second
)

// Manager looks after one Node for one run of its kubelet.
type Manager struct {
	config Config
	lease  schedule
	status schedule
	// cycle is the phase of the status cycle, and images that of the image list.
	cycle, images simtime.Ticker
	// reportAt is when a report is due even if nothing has changed.
	reportAt simtime.Time
	// imagesAt is when a new list of images is due.
	imagesAt     simtime.Time
	leaseVersion uint64
	leaseUID     types.UID
	// sharedLease is the Lease as it was last read, if others have put something on it.
	sharedLease *coordinationv1.Lease
	draws       uint64

	// introduced is true once the parts that never change have been reported.
	introduced    bool
	unschedulable bool
	// hasReported is true once this kubelet, or the one that it resumes, has had a report accepted.
	hasReported bool

	// changedSince is true if the Node or the facts may have changed since the last report was built.
	changedSince bool
	// urgent is true if such a change must not wait for the next cycle.
	urgent bool
	// sent is about the report in flight.
	sent sentReport
}

// sentReport is what is needed of a report when its answer comes.
type sentReport struct {
	// hadNews is false for a report that only renews the heartbeat times.
	hadNews bool
	// imagesAt is when its list of images fell due, so that a failure can make it due again.
	imagesAt simtime.Time
	// events tell of the changes that it makes.
	events []event.Event
}

// schedule is a request that comes round again and again.
type schedule struct {
	at simtime.Time
	// due is true from at until the request has its answer.
	due      bool
	failures int
}

func (s *schedule) deadline() simtime.Time {
	if s.due {
		return simtime.Never
	}
	return s.at
}

// New returns the Manager of a kubelet that starts now.
func New(now simtime.Time, c Config) *Manager {
	m := &Manager{config: c, imagesAt: simtime.Never, images: simtime.Ticker{Phase: now, Period: imagePeriod}}
	m.status.at = now.Add(c.Profile.Latency.Register)
	m.lease.at = simtime.Never
	m.restartCycle(m.status.at)
	if node := c.Host.Node(); node != nil {
		m.lease.at = now
		if c.Resumed {
			m.hasReported = true
			m.status.at = now
			m.reportAt = now.Add(m.draw().Between(0, reportPeriod))
			m.introduced = !c.Machine.RepairResources(node, true).Needed()
			m.unschedulable = node.Unschedulable
			return m
		}
	}
	c.Host.Record(event.Event{WithoutUID: true, Reason: "Starting", Message: "Starting kubelet."})
	builds := 1
	if c.Host.Node() == nil {
		builds += c.Profile.Drafts
	}
	for range builds {
		for i := range nodespec.Ready {
			c.Host.Record(m.transition(i, false))
		}
	}
	c.Host.Record(event.Event{WithoutUID: true, Reason: "NodeAllocatableEnforced", Message: "Updated Node Allocatable limit across pods"})
	return m
}

func (m *Manager) draw() draw.Key {
	m.draws++
	return m.config.Key.N(m.draws)
}

func (m *Manager) restartCycle(now simtime.Time) {
	m.cycle = simtime.Ticker{Phase: now, Period: m.draw().Jitter(cyclePeriod, cycleJitter)}
}

// Changed says that the Node or the facts may have changed. The next cycle looks at them.
func (m *Manager) Changed(now simtime.Time) { m.lookAt(m.cycle.After(now)) }

// ReportNow is Changed without the wait.
func (m *Manager) ReportNow(now simtime.Time) {
	m.urgent = m.status.due
	m.lookAt(now)
}

// ImagesChanged says that the node has a new image. The list is read every half minute.
func (m *Manager) ImagesChanged(now simtime.Time) {
	if m.config.Profile.ImageList {
		m.imagesAt = min(m.imagesAt, m.images.After(now))
		m.lookAt(m.cycle.AtOrAfter(m.imagesAt))
	}
}

func (m *Manager) lookAt(at simtime.Time) {
	switch {
	case m.status.due:
		m.changedSince = true
	case m.status.failures == 0:
		m.status.at = min(m.status.at, at)
	}
}

// Deadline returns when Step is next needed.
func (m *Manager) Deadline() simtime.Time { return min(m.lease.deadline(), m.status.deadline()) }

// Step does what is due at now.
// It mirrors tryUpdateNodeStatus in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) Step(now simtime.Time) {
	node := m.config.Host.Node()
	if node != nil && m.lease.at == simtime.Never {
		m.lease.at = now
	}
	m.lease.due = m.lease.at <= now || m.lease.due
	if m.status.deadline() > now {
		return
	}
	if node != nil && node.Unschedulable != m.unschedulable {
		m.recordSchedulable(node)
	}
	m.status.due = node == nil || !node.Disregarded && (m.reportAt <= now || m.hasNews(now, node))
	if !m.status.due {
		m.status.failures = 0
		m.rest(now)
	}
}

// recordSchedulable tells that the Node was cordoned or uncordoned.
// It mirrors recordNodeSchedulableEvent in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) recordSchedulable(node *nodespec.Node) {
	m.unschedulable = node.Unschedulable
	reason := "NodeSchedulable"
	if node.Unschedulable {
		reason = "NodeNotSchedulable"
	}
	m.config.Host.Record(m.statusEvent(reason))
}

// rest sets the next look to the first cycle that is known to have work.
func (m *Manager) rest(now simtime.Time) {
	m.status.at = max(m.cycle.After(now), m.cycle.AtOrAfter(min(m.reportAt, m.imagesAt)))
}

// Wants reports whether NextWrite has a request for a lane.
func (m *Manager) Wants(lane request.Lane) bool {
	return lane == request.Leases && m.lease.due || lane == request.Nodes && m.status.due
}

// NextWrite returns the request that Wants announced. Done must follow before the lane is asked again.
func (m *Manager) NextWrite(now simtime.Time, lane request.Lane) request.Request {
	node := m.config.Host.Node()
	switch {
	case lane == request.Leases:
		return &request.RenewLease{
			Node: node.Name, NodeUID: node.UID, Time: m.config.Wall.Stamp(now), Duration: m.config.Profile.LeaseDuration, Version: m.leaseVersion, Due: m.lease.at,
			UID: m.leaseUID, Shared: m.sharedLease,
		}
	case node == nil:
		return m.registration(now)
	default:
		return m.report(now, node)
	}
}

// Done takes the answer to a request. If it holds a Node, the Host must have seen that first.
func (m *Manager) Done(now simtime.Time, r request.Request, result request.Result) {
	switch r := r.(type) {
	case *request.RenewLease:
		m.renewed(now, result)
	case *request.Register:
		m.registered(now, result)
	case *request.NodeStatus:
		if result.Node != nil {
			m.config.Machine.Reported(&r.Status, result.Node)
		}
		m.reported(now, result)
	}
}

// registered tries again until the Node exists. Ready then follows without waiting for the first cycle.
// It mirrors registerWithAPIServer in pkg/kubelet/kubelet_node_status.go.
// It mirrors fastStatusUpdateOnce in pkg/kubelet/kubelet.go.
func (m *Manager) registered(now simtime.Time, result request.Result) {
	m.status.due = false
	if result.Outcome != request.OK {
		m.retry(now, &m.status, result)
		return
	}
	m.introduced = true
	m.status = schedule{at: now.Add(m.config.Profile.Latency.NodeReady)}
}

// leaseGrid lets the renewals of many nodes share one wake-up of the process,
// which costs more than a renewal does. It takes up half of the kubelet's jitter.
var leaseGrid = simtime.Ticker{Period: 200 * time.Millisecond}

func (m *Manager) renewed(now simtime.Time, result request.Result) {
	m.lease.due = false
	m.leaseVersion = result.Version
	m.leaseUID = result.LeaseUID
	m.sharedLease = result.SharedLease
	if result.Outcome != request.OK {
		m.retry(now, &m.lease, result)
		return
	}
	m.lease = schedule{at: leaseGrid.AtOrAfter(now.Add(m.draw().Jitter(m.config.Profile.LeaseDuration/4, cycleJitter/2)))}
}

// retry backs off. The jitter keeps thousands of nodes from coming back all at once.
func (m *Manager) retry(now simtime.Time, s *schedule, result request.Result) {
	wait := max(min(firstRetry<<min(s.failures, 10), lastRetry), result.RetryAfter)
	s.failures++
	s.at = now.Add(m.draw().Jitter(wait, 0.4))
}

// reported takes the answer to a report, and plans the next.
// It mirrors updateNodeStatus in pkg/kubelet/kubelet_node_status.go.
// It mirrors calculateDelay in pkg/kubelet/kubelet_node_status.go.
func (m *Manager) reported(now simtime.Time, result request.Result) {
	// A kubelet tells of a change at a cycle's first try. That matters when a
	// report takes effect but its answer is lost: no later one has the change.
	if result.Outcome == request.OK || m.status.failures == 0 {
		for _, e := range m.sent.events {
			m.config.Host.Record(e)
		}
	}
	m.status.due = false
	m.sent.events = nil
	m.restartCycle(now)
	if result.Outcome != request.OK {
		m.imagesAt = min(m.imagesAt, m.sent.imagesAt)
		m.retry(now, &m.status, result)
		if m.status.failures >= triesInCycle {
			m.status.at = max(m.status.at, m.cycle.After(now))
		}
		return
	}
	m.reportAt = now.Add(reportPeriod)
	if m.sent.hadNews {
		// This keeps nodes that started together from reporting together for ever.
		m.reportAt = now.Add(m.draw().Between(reportPeriod/2, reportPeriod*3/2))
	}
	m.introduced = true
	m.hasReported = true
	m.status.failures = 0
	m.rest(now)
	switch node := m.config.Host.Node(); {
	case m.urgent:
		m.lookAt(now)
	case m.changedSince && (node.Unschedulable != m.unschedulable || m.hasNews(now, node)):
		m.Changed(now)
	}
}
