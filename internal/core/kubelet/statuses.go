package kubelet

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/podstatus"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// statusManager sends the pods' statuses, one at a time and only the latest of
// each. Every ten seconds it also sends those that failed, and those that
// somebody else has changed: that is what makes pods Ready again after NodeNotReady.
type statusManager struct {
	queue timerq.FIFO[*pod]
	// passAt is the next ten-second pass, if it has anything to do.
	passAt simtime.Time
	// pausedUntil obeys a Retry-After.
	pausedUntil simtime.Time
}

const passPeriod = 10 * time.Second

func (m *statusManager) deadline(now simtime.Time) simtime.Time {
	return min(m.passAt, future(m.pausedUntil, now))
}

// delivery is how far the API's copy of one status is known to be ours.
type delivery struct {
	// api is what the watch shows, and sent what we last wrote. echo is what the
	// server made of sent: an older one drops fields, and that is no drift.
	api, sent, echo podstatus.Digest
	// awaited is the version of our last write, until the watch shows it.
	awaited uint64
	// ends is podstatus.CountEnds of the status that we last wrote.
	ends   uint32
	queued bool
	// unconfirmed is true if the server may lack the latest status: the request failed, or was withheld.
	unconfirmed bool
	// stale is true if the request failed because the API has a version that we have yet to see.
	stale bool
	// deleted is true after the final DELETE, or if the pod turned out to be gone.
	deleted bool
}

func (d *delivery) observe(version uint64, digest podstatus.Digest) {
	d.api = digest
	if version == d.awaited {
		d.echo = digest
	}
	if version >= d.awaited {
		d.awaited = 0
	}
}

// drifted reports whether somebody else has changed our part of the status.
// It mirrors needsReconcile in pkg/kubelet/status/status_manager.go.
func (d *delivery) drifted() bool { return d.awaited == 0 && d.api != d.sent && d.api != d.echo }

// Published implements podworker.Host.
func (p *pod) Published() {
	if !p.delivery.queued && p.existence < removed {
		p.delivery.queued = true
		p.node.kubelet.statuses.queue.Push(p)
		p.node.group.Counts.QueuedStatuses++
	}
}

// echoDisruption follows another client's new DisruptionTarget. A sync copies that into the kubelet's own status, which is then
// news to the status manager. Most pods are deleted before they have such a sync. The write only moves the condition forward.
// It mirrors isPodStatusByKubeletEqual in pkg/kubelet/status/status_manager.go.
func (p *pod) echoDisruption(old *podspec.Pod) {
	if p.api.Rare().Disrupted && !old.Rare().Disrupted && !p.worker.Ending() && p.worker.SyncsForEachStatus() {
		p.delivery.unconfirmed = true
		p.Published()
	}
}

// deletable reports whether the pod waits only for its kubelet's final DELETE.
// With no grace period left it waits for finalizers, not for us, unless it has none:
// the server takes two steps over a DELETE, and one whose client died may have done only the first.
// It mirrors canBeDeleted in pkg/kubelet/status/status_manager.go.
func (p *pod) deletable() bool {
	return p.api.Deleted && (p.api.DeletionGrace > 0 || !p.api.HasFinalizers) && p.worker.Finished() && !p.delivery.deleted
}

// checkDelivery follows any change in what the API has of a pod.
func (n *Node) checkDelivery(p *pod) {
	d, m := &p.delivery, &n.kubelet.statuses
	switch {
	case p.worker == nil || p.existence != inAPI || d.queued || n.inFlight[request.Statuses].pod == p:
	case d.unconfirmed || d.drifted():
		m.passAt = min(m.passAt, n.ticker("statuses", passPeriod).After(n.now))
	case p.deletable():
		p.Published()
	}
}

// reconcileStatuses is the ten-second pass.
// It mirrors syncBatch in pkg/kubelet/status/status_manager.go.
func (n *Node) reconcileStatuses() {
	m := &n.kubelet.statuses
	if m.passAt > n.now {
		return
	}
	m.passAt = simtime.Never
	for _, p := range n.pods {
		// The kubelet cannot see drift in a version that it has not heard of.
		if d := &p.delivery; p.worker != nil && (d.unconfirmed || d.drifted() && p.hearing == heard) {
			p.Published()
		}
	}
}

// phases holds those that a kubelet writes, after the lack of one.
var phases = [...]v1.PodPhase{"", v1.PodPending, v1.PodRunning, v1.PodSucceeded, v1.PodFailed}

// yieldsPhase reports whether a terminal phase that we did not write must stand: it may be that of
// the process before this one, or of the client to which the pod's status is left.
func (p *pod) yieldsPhase() bool { return p.contested() || p.api.Disregarded }

func (p *pod) shownPhase() v1.PodPhase {
	written := phases[max(0, p.writtenPhase)]
	switch {
	case podspec.Terminal(written) && !p.yieldsPhase():
		return written
	case written == "" || podspec.Terminal(p.api.Phase):
		return p.api.Phase
	default:
		return written
	}
}

// render returns the status to send. A terminal phase is withheld until the
// containers have stopped, because the cluster takes it to mean that they have.
// It mirrors mergePodStatus in pkg/kubelet/status/status_manager.go.
func (p *pod) render() *v1.PodStatus {
	status, codec := p.worker.Status(), p.codec()
	out, shown := codec.Render(status), p.shownPhase()
	switch {
	case podspec.Terminal(shown) && p.worker.Ending():
		out.Phase = shown
	case !podspec.Terminal(status.Phase):
	case !p.worker.Stopped():
		out.Phase, out.Reason, out.Message = shown, p.api.Rare().Reason, p.api.Rare().Message
	case status.Disruption != nil:
		out.Conditions = append(out.Conditions, codec.DisruptionTarget(status, p.node.now))
	}
	return out
}

func (n *Node) nextStatus() (request.Request, *pod) {
	for queue := &n.kubelet.statuses.queue; queue.Len() > 0; {
		p := queue.Pop()
		p.delivery.queued = false
		n.group.Counts.QueuedStatuses--
		var r request.Request
		if p.worker != nil && p.existence == inAPI {
			p.guard(func() { r = p.nextRequest() })
		}
		if r != nil {
			return r, p
		}
	}
	return nil, nil
}

// nextRequest returns the pod's status if that needs sending, else its final DELETE if that is due.
// It mirrors syncPod in pkg/kubelet/status/status_manager.go.
func (p *pod) nextRequest() request.Request {
	d, g := &p.delivery, p.node.group
	if p.api.Disregarded {
		// The status stays owed, for when the pod is ours to report on again.
		d.unconfirmed = true
		if p.deletable() {
			return &request.DeletePod{Pod: p.api}
		}
		return nil
	}
	// Only a finalizer gives anyone the chance to read a deleted pod's last status.
	unread := g.Profile.SettledOnly && p.deletable() && !p.api.HasFinalizers
	if !unread && p.worker.Status().StartTime != 0 {
		status := p.render()
		digest := podstatus.DigestOf(status)
		repair := digest == d.sent && d.drifted()
		current := digest == d.sent && !repair || digest == d.api && d.awaited == 0
		d.sent = digest
		if !current || d.unconfirmed {
			if repair {
				g.Counts.Repairs++
			}
			d.echo = 0
			return &request.PodStatus{Pod: p.api, Status: status, IfVersion: p.precondition(status)}
		}
	}
	d.unconfirmed = false
	if p.deletable() {
		return &request.DeletePod{Pod: p.api}
	}
	return nil
}

func (n *Node) statusDone(p *pod, r request.Request, result request.Result) {
	d := &p.delivery
	d.unconfirmed = result.Outcome != request.OK
	written, isStatus := r.(*request.PodStatus)
	switch {
	case result.Outcome == request.Gone:
		n.RemovePod(n.now, p.api.UID)
	case result.Outcome == request.Conflict && isStatus && written.IfVersion != 0:
		p.conflicted(written)
	case d.unconfirmed:
	case !isStatus:
		d.deleted = true
	default:
		p.writtenPhase = int8(slices.Index(phases[:], written.Status.Phase))
		d.ends = podstatus.CountEnds(written.Status)
		d.awaited = result.Version
		if result.Version <= p.api.ResourceVersion {
			d.observe(p.api.ResourceVersion, d.api)
		}
	}
	if n.kubelet == nil {
		return
	}
	if result.RetryAfter > 0 {
		// The server has said when it wants the request again, so that need not wait for the pass.
		n.kubelet.statuses.pausedUntil = n.now.Add(n.key.N(uint64(n.now)).Jitter(result.RetryAfter, 0.5))
		if p.worker != nil {
			p.Published()
		}
	}
	n.checkDelivery(p)
}
