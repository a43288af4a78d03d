package kubeletsim

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// Stats is a Simulator's state, and its totals since it started.
type Stats struct {
	// Nodes counts the group's nodes. Of those, ReadyNodes are Ready, and FaultyNodes have a fault in force.
	Nodes, ReadyNodes, FaultyNodes int
	Pods                           int
	// QueuedStatuses and QueuedEvents wait to be sent.
	QueuedStatuses, QueuedEvents int
	// DroppedEvents counts the events that the API server did not take in time.
	DroppedEvents uint64
	// Repairs counts the statuses that were written again because somebody else had changed them.
	Repairs uint64

	// Busy is the time that the simulator's loop has worked. When it grows as fast
	// as time does, or LoopLag is high, the simulator is the bottleneck.
	Busy time.Duration
	// LoopLag is how late the loop came to a timer, and HeartbeatLateness how late
	// a Lease was renewed: each the worst of the last ten to twenty seconds.
	LoopLag, HeartbeatLateness time.Duration

	// Lanes has an entry for each class of requests: "leases", "nodes", "statuses", "lookups" and "events".
	Lanes map[string]LaneStats
}

// LaneStats is about one class of requests.
type LaneStats struct {
	// Requests counts those that have ended, and Failures those that the server refused or did not answer.
	Requests, Failures uint64
	// InFlight counts the requests that are with the server, and Backlog the nodes that wait for their turn.
	InFlight, Backlog int
	// QueueTime adds up those waits, and ServerTime the times in flight.
	QueueTime, ServerTime time.Duration
}

// Stats returns the present figures.
func (s *Simulator) Stats() Stats {
	in := s.group.Stats()
	out := Stats{
		Nodes: in.Nodes, ReadyNodes: in.Serving, FaultyNodes: in.Faulty, Pods: in.Pods,
		QueuedStatuses: in.QueuedStatuses, QueuedEvents: in.QueuedEvents, DroppedEvents: in.DroppedEvents, Repairs: in.Repairs,
		Busy: in.Busy, LoopLag: in.LoopLag, HeartbeatLateness: in.LeaseLateness, Lanes: map[string]LaneStats{},
	}
	for lane := range request.Lanes {
		l := in.Lanes[lane]
		out.Lanes[lane.String()] = LaneStats{
			Requests: l.Requests, Failures: l.Failures, InFlight: l.InFlight, Backlog: l.Backlog, QueueTime: l.Queued, ServerTime: l.Server,
		}
	}
	return out
}
