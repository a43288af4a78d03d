package kubelet

import (
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// flight is a request that has no answer yet.
type flight struct {
	request request.Request
	// from is the kubelet that sent it, which may have stopped since.
	from *kubelet
	pod  *pod
}

// Connected reports whether a kubelet runs and can reach the API server.
func (n *Node) Connected() bool { return n.kubelet != nil && !n.faults.partitioned }

// Wants reports whether NextWrite may have a request for a lane.
func (n *Node) Wants(lane request.Lane) bool {
	switch {
	case n.inFlight[lane].request != nil, n.orphaned && (lane == request.Leases || lane == request.Nodes):
		return false
	case lane == request.Nodes && (n.wantsMark() || n.wantsToPublish()), lane == request.LookUps && (n.wantsOwnList() || n.duePodMark() >= 0):
		return true
	case !n.Connected(), n.leaseOnly && lane != request.Leases:
		return false
	}
	switch k := n.kubelet; lane {
	case request.Statuses:
		return k.statuses.queue.Len() > 0 && k.statuses.pausedUntil <= n.now
	case request.LookUps:
		return k.lookUps.Len() > 0 || k.admission.nodeRead == readWanted
	case request.Events:
		return k.events.queue.Len() > 0 && k.events.retryAt <= n.now
	default:
		return k.manager.Wants(lane)
	}
}

func (n *Node) wantsOwnList() bool { return n.listing.wanted && n.listing.retryAt <= n.now }

// NextWrite returns the node's next request in a lane, or nil. It is built
// now, so it is never stale, however long the lane kept the node waiting.
func (n *Node) NextWrite(now simtime.Time, lane request.Lane) request.Request {
	n.now = now
	if !n.Wants(lane) {
		return nil
	}
	k := n.kubelet
	f := flight{from: k}
	switch {
	case lane == request.Nodes && n.wantsToPublish():
		f.request = n.nextPublication()
	case lane == request.Nodes && n.wantsMark():
		f.request = n.nextMark()
	case lane == request.LookUps && n.wantsOwnList():
		f.request = &request.ListPods{Node: n.name}
	case lane == request.LookUps && n.duePodMark() >= 0:
		f.request = n.nextPodMark()
	case lane == request.LookUps && k.admission.nodeRead == readWanted:
		f.request = &request.GetNode{Name: n.name}
	case lane == request.LookUps:
		f.request, f.pod = n.nextLookUp()
	case lane == request.Statuses:
		f.request, f.pod = n.nextStatus()
	case lane == request.Events:
		f.request = n.nextEvent()
	default:
		f.request = k.manager.NextWrite(now, lane)
	}
	if f.request != nil {
		n.inFlight[lane] = f
	}
	return f.request
}

// Done takes the answer to the request that is in flight in a lane.
func (n *Node) Done(now simtime.Time, lane request.Lane, result request.Result) {
	f := n.inFlight[lane]
	n.now = now
	n.inFlight[lane] = flight{}
	if result.Node != nil && (n.api == nil || n.api.UID == result.Node.UID) {
		n.SetNode(now, result.Node)
	}
	switch r := f.request.(type) {
	case *request.MarkNode:
		n.markDone(r, result)
	case *request.MarkPod:
		n.podMarkDone(result)
	case *request.PublishSlices:
		n.publicationDone(result)
	case *request.ListPods:
		n.ownListDone(result)
	case *request.PodStatus, *request.DeletePod:
		n.statusDone(f.pod, r, result)
	default:
		if f.from == n.kubelet {
			n.kubeletDone(f, result)
		}
	}
}

func (n *Node) kubeletDone(f flight, result request.Result) {
	switch r := f.request.(type) {
	case *request.GetNode:
		n.kubelet.admission.nodeRead = readDone
	case *request.LookUp:
		f.pod.answer(r.Ref, result.Object)
	case request.Event:
		n.eventDone(result)
	default:
		n.kubelet.manager.Done(n.now, r, result)
	}
}
