package driver

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/request"
	"github.com/kubeletsim/kubeletsim/internal/simtime"
)

// lane is the budget of one class of requests.
type lane struct {
	jobs              chan Job
	inFlight, workers int
	// window is how many requests may be in flight now, and most the most that it can be.
	window float64
	most   int
	// cutAt is when the window was last halved.
	cutAt simtime.Time
}

var laneBudget = [request.Lanes]int{request.Leases: 128, request.Nodes: 32, request.Statuses: 256, request.LookUps: 32, request.Events: 128}

const (
	firstWindow = 32
	// A lease is late, for the lanes that give way to it, long before the node controller would say so.
	lateLease = time.Second
	// cutEvery lets one cut take effect before the next.
	cutEvery = 500 * time.Millisecond
)

func (l *lane) init(kind request.Lane) {
	l.most = laneBudget[kind]
	l.jobs, l.window = make(chan Job, l.most), float64(l.most)
	if kind != request.Leases {
		l.window = firstWindow
	}
}

func (l *Loop) limit(kind request.Lane) int { return int(l.lanes[kind].window) }

// adapt makes the other lanes give way to the leases, as TCP does: they halve
// when a lease is late or the server pushes back, and grow while they are full
// and all is well. So a starved server still hears the heartbeats.
func (l *Loop) adapt(now simtime.Time, a answer) {
	renewal, isLease := a.Request.(*request.RenewLease)
	switch own := &l.lanes[a.Lane()]; {
	case isLease && (now.Sub(renewal.Due) > lateLease || a.Outcome == request.Unavailable):
		for kind := request.Nodes; kind < request.Lanes; kind++ {
			l.lanes[kind].cut(now)
		}
	case isLease:
	case a.Outcome == request.Unavailable, a.took > lateLease:
		own.cut(now)
	case own.inFlight+1 >= int(own.window) && now.Sub(own.cutAt) > cutEvery:
		own.window = min(own.window+1/own.window, float64(own.most))
	}
}

func (l *lane) cut(now simtime.Time) {
	const least = 2
	if now.Sub(l.cutAt) > cutEvery {
		l.window, l.cutAt = max(l.window/2, least), now
	}
}
