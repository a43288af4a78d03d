package loop

import (
	"fmt"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Stats says how a group is doing, and whose fault it is if that is slowly.
type Stats struct {
	engine.Census
	Lanes [request.Lanes]LaneStats
	// Busy is the time that the loop has worked.
	Busy time.Duration
	// LoopLag and LeaseLateness are the worst of the last ten to twenty seconds:
	// of a timer that the loop came to late, which is the simulator's own delay,
	// and of a Lease's renewal from when it was due until it was done.
	LoopLag, LeaseLateness time.Duration
}

// LaneStats are the totals of one lane.
type LaneStats struct {
	Requests, Failures uint64
	// Queued is the time that requests waited for room in the lane, and Server the time that they were in flight.
	Queued, Server time.Duration
	// InFlight counts the requests that are with the server, and Backlog the nodes that wait for their turn.
	InFlight, Window, Backlog int
}

// meter keeps the totals, and the worst delays of this period and the last.
type meter struct {
	lanes       [request.Lanes]LaneStats
	busy        time.Duration
	worst, last delays
	reviewedAt  simtime.Time
	warnedAt    simtime.Time
	dropped     uint64
}

type delays struct {
	loop, lease, leaseServer, status time.Duration
	// A request takes up room in its lane while it is with the server, and while
	// it or its answer waits for this process. These are the sums of each.
	server, own time.Duration
	// login is the longest wait for a credential plugin.
	login time.Duration
}

// starved reports whether the process is short of CPU, even if no timer is very late.
// The transport's goroutines wait for a CPU too, and that counts as the server's time;
// so the share that we can see is smaller than the true one.
func (d delays) starved() bool { return d.own > d.server/3 }

const (
	reviewEvery = 10 * time.Second
	warnEvery   = time.Minute

	noticeableLag      = time.Second
	noticeableLateness = 5 * time.Second
	noticeableBacklog  = 10 * time.Second
)

func (m *meter) lag(now, deadline simtime.Time) {
	if deadline < now && deadline != 0 {
		m.worst.loop = max(m.worst.loop, now.Sub(deadline))
	}
}

func (m *meter) sent(now simtime.Time, job engine.Job) {
	m.lanes[job.Lane()].Queued += now.Sub(job.Queued)
	if job.Lane() == request.Statuses {
		m.worst.status = max(m.worst.status, now.Sub(job.Queued))
	}
}

func (m *meter) answered(now simtime.Time, a answer) {
	lane := &m.lanes[a.Lane()]
	lane.Requests++
	m.worst.server += a.took
	m.worst.own += max(0, now.Sub(a.sentAt)-a.took-a.Login)
	m.worst.login = max(m.worst.login, a.Login)
	if lane.Server += a.took; a.Outcome == request.Unavailable || a.Outcome == request.Refused {
		lane.Failures++
	}
	if renewal, ok := a.Request.(*request.RenewLease); ok {
		m.worst.lease, m.worst.leaseServer = max(m.worst.lease, now.Sub(renewal.Due)), max(m.worst.leaseServer, a.took)
	}
}

// review says, now and then, what is slow. A scale test that blames the wrong side is worthless.
func (l *Loop) review(now simtime.Time) {
	m := &l.meter
	if now.Sub(m.reviewedAt) < reviewEvery {
		return
	}
	worst, dropped := m.worst, l.engine.Counts().DroppedEvents-m.dropped
	m.last, m.worst, m.reviewedAt = worst, delays{}, now
	for i := range l.lanes {
		l.lanes[i].retire()
	}
	const cure = "Give it more CPU, use --profile lean, or split the nodes among more processes."
	round := func(d time.Duration) time.Duration { return d.Round(100 * time.Millisecond) }
	var message string
	switch {
	case now.Sub(m.warnedAt) < warnEvery:
		return
	case worst.loop > noticeableLag:
		message = fmt.Sprintf("The simulator is the bottleneck: its loop ran %v late. %s", round(worst.loop), cure)
	case worst.login > noticeableLateness:
		message = fmt.Sprintf("The kubeconfig's credential plugin is the bottleneck: requests waited up to %v for it. Use credentials that last longer.", round(worst.login))
	case worst.starved() && (worst.lease > noticeableLateness || worst.status > noticeableBacklog):
		message = fmt.Sprintf("The simulator is the bottleneck: requests were up to %v late, and spent %.0f%% of their time waiting for it. %s",
			round(max(worst.lease, worst.status)), 100*worst.own.Seconds()/(worst.own+worst.server).Seconds(), cure)
	case worst.lease > noticeableLateness:
		message = fmt.Sprintf("The API server is the bottleneck: heartbeats were up to %v late, and it took up to %v over one. "+
			"Statuses and events are giving way to them.", round(worst.lease), round(worst.leaseServer))
	case worst.status > noticeableBacklog:
		message = fmt.Sprintf("The API server is the bottleneck: pod statuses waited up to %v for room, with %d at a time in flight.",
			round(worst.status), int(l.lanes[request.Statuses].window))
	case dropped > 0:
		message = fmt.Sprintf("Dropped %d events, because the API server did not take them as fast as they came.", dropped)
		m.dropped += dropped
	default:
		return
	}
	m.warnedAt = now
	l.engine.Warn(message)
}

// Stats may be called from any goroutine.
func (l *Loop) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := &l.meter
	s := Stats{
		Census: l.engine.Census(), Lanes: m.lanes, Busy: m.busy,
		LoopLag: max(m.worst.loop, m.last.loop), LeaseLateness: max(m.worst.lease, m.last.lease),
	}
	for i := range s.Lanes {
		s.Lanes[i].InFlight = l.lanes[i].inFlight
		s.Lanes[i].Window = int(l.lanes[i].window)
		s.Lanes[i].Backlog = s.Backlog[i]
	}
	return s
}
