package loop

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// lane is the budget of one class of requests.
type lane struct {
	// jobs carries answers to be filled in. One with no request ends its worker.
	jobs              chan answer
	inFlight, workers int
	// peak is the most that were in flight since the last call of retire.
	peak int
	// window is how many requests may be in flight now, and most the most that it can be.
	window float64
	most   int
	// cutAt is when the window was last halved.
	cutAt simtime.Time
	// pausedUntil obeys a Retry-After for the whole lane.
	pausedUntil simtime.Time
}

var laneBudget = [request.Lanes]int{request.Leases: 512, request.Nodes: 32, request.Statuses: 256, request.LookUps: 32, request.Events: 128}

const (
	firstWindow = 32
	// A lease is late, for the lanes that give way to it, long before the node controller would say so.
	lateLease = 2 * time.Second
	// lateStatus is how long a status may wait for room before events give way. If they gave
	// way at each cut of the window, a burst of pods would hold them up from its start to its end.
	lateStatus = 5 * time.Second
	// slowReply is well above lateLease: a slow webhook is no sign of overload while the leases are on time.
	slowReply = 5 * time.Second
	// cutEvery lets one cut take effect before the next.
	cutEvery = 500 * time.Millisecond
)

func (l *lane) init(kind request.Lane) {
	l.most = laneBudget[kind]
	// There is room for a job and a retirement for each worker, so the loop never blocks.
	l.jobs, l.window = make(chan answer, 2*l.most), float64(l.most)
	if kind != request.Leases {
		l.window = firstWindow
	}
}

// retire ends the workers that have not been needed lately.
func (l *lane) retire() {
	for ; l.workers > l.peak && len(l.jobs) < l.most; l.workers-- {
		l.jobs <- answer{}
	}
	l.peak = l.inFlight
}

func (l *lane) resumesAt(now simtime.Time) simtime.Time {
	if l.pausedUntil <= now {
		return simtime.Never
	}
	return l.pausedUntil
}

// adapt makes the other lanes give way to the leases, as TCP does: they halve
// when a lease is late or the server pushes back, and grow while requests wait
// for room and all is well. So a starved server still hears the heartbeats. Events give
// way to statuses in the same manner.
func (l *Loop) adapt(now simtime.Time, a answer) {
	own := &l.lanes[a.Lane()]
	switch {
	case a.Lane() == request.Statuses && a.sentAt.Sub(a.Queued) > lateStatus:
		l.lanes[request.Events].cut(now)
	case a.Lane() == request.LookUps && a.RetryAfter > 0:
		// In the other lanes each node waits by itself. Here it has other pods' questions to ask.
		own.pausedUntil = max(own.pausedUntil, now.Add(a.RetryAfter))
	}
	switch renewal, isLease := a.Request.(*request.RenewLease); {
	case isLease && (now.Sub(renewal.Due) > lateLease || a.Outcome == request.Unavailable):
		for kind := request.Nodes; kind < request.Lanes; kind++ {
			l.lanes[kind].cut(now)
		}
	case isLease:
	case a.Outcome == request.Unavailable, a.took > slowReply:
		own.cut(now)
	case a.sentAt > a.Queued && now.Sub(own.cutAt) > cutEvery:
		own.window = min(own.window+1/own.window, float64(own.most))
	}
}

func (l *lane) cut(now simtime.Time) {
	const least = 2
	if now.Sub(l.cutAt) > cutEvery {
		l.window, l.cutAt = max(l.window/2, least), now
	}
}
