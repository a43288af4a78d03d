package kubelet

import (
	"slices"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/podworker"
)

// shutdown is a graceful node shutdown: ordinary pods, then critical ones, then the power.
type shutdown struct {
	stage shutdownStage
	// waitingFor holds the pods that this stage has killed.
	waitingFor []*pod
	// until is when the stage ends, even if they have not.
	until simtime.Time
}

type shutdownStage uint8

const (
	announced shutdownStage = iota
	ordinaryPods
	criticalPods
	// lastWrites is the time that systemd takes to get to the kubelet.
	lastWrites
)

const (
	shuttingDown  = "node is shutting down"
	lastWriteTime = 5 * time.Second
)

func (s *shutdown) deadline() simtime.Time {
	if s == nil {
		return simtime.Never
	}
	return s.until
}

// beginShutdown reports the node as not ready.
// It mirrors start in pkg/kubelet/nodeshutdown/nodeshutdown_manager_linux.go.
func (n *Node) beginShutdown() {
	k := n.kubelet
	k.shutdown = &shutdown{until: n.now.Add(n.group.Profile.ShutdownGrace)}
	n.recordNode(event.Event{WithoutUID: true, Reason: "Shutdown", Message: "Shutdown manager detected shutdown event"})
	k.manager.ReportNow(n.now)
}

// stepShutdown reports whether the shutdown came to a new stage.
// It mirrors processShutdownEvent in pkg/kubelet/nodeshutdown/nodeshutdown_manager_linux.go.
func (n *Node) stepShutdown() bool {
	s := n.kubelet.shutdown
	if s == nil || n.now < s.until && !n.stageOver(s) {
		return false
	}
	p := n.group.Profile
	s.stage++
	switch s.stage {
	case ordinaryPods:
		n.shutDownPods(s, false, p.ShutdownGrace-p.ShutdownGraceCritical)
	case criticalPods:
		n.shutDownPods(s, true, p.ShutdownGraceCritical)
	case lastWrites:
		s.until = n.now.Add(lastWriteTime)
	default:
		n.powerOff()
	}
	return true
}

func (n *Node) stageOver(s *shutdown) bool {
	switch s.stage {
	case announced:
		return n.syncing()
	case lastWrites:
		for lane := range request.Lanes {
			if n.Wants(lane) || n.inFlight[lane].request != nil {
				return false
			}
		}
		// A pod that took all of its grace period is killed just as its stage ends.
		return !slices.ContainsFunc(n.pods, (*pod).active)
	default:
		return !slices.ContainsFunc(s.waitingFor, func(p *pod) bool { return p.existence != dropped && !p.worker.Finished() })
	}
}

// shutDownPods kills the critical pods, or the others.
// It mirrors killPods in pkg/kubelet/nodeshutdown/nodeshutdown_manager.go.
func (n *Node) shutDownPods(s *shutdown, critical bool, grace time.Duration) {
	const message = "Pod was terminated in response to imminent node shutdown."
	s.waitingFor = nil
	s.until = n.now.Add(grace)
	for _, p := range n.pods {
		if p.active() && p.allocated.Critical() == critical {
			p.kill(podworker.Kill{GraceSeconds: max(int64(grace/time.Second), 1), Reason: "Terminated", Message: message, Disruption: message})
			s.waitingFor = append(s.waitingFor, p)
		}
	}
}
