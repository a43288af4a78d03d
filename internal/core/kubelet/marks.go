package kubelet

import (
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// marks are the simulator's own writes to a Node: its claim, and what it says
// about faults. No kubelet would make them, and no fault holds them up.
type marks struct {
	// churn is a fault to ask for.
	churn    string
	retryAt  simtime.Time
	failures int
}

func (m *marks) deadline(now simtime.Time) simtime.Time { return future(m.retryAt, now) }

func (n *Node) acknowledged() bool { return n.api != nil && n.api.FaultSeen == n.faults.accepted }

// mayResumeUnclaimed lets a healthy node of the group's last process renew its Lease at once. The claims of
// thousands of nodes take a busy API server longer than the node controller waits for a heartbeat.
func (n *Node) mayResumeUnclaimed() bool {
	return n.resumable && n.api.Owner.Group == n.group.Owner.Group && len(n.faults.inForce) == 0
}

func (n *Node) wantsMark() bool {
	switch {
	case n.api == nil || n.now < n.marks.retryAt || n.now < n.startAt:
		return false
	case !n.claimed:
		return true
	case !n.acknowledged():
		// Whoever waits for a node to fall silent must not hear from it afterwards.
		return n.Connected() || n.inFlight == [request.Lanes]flight{}
	default:
		return n.marks.churn != ""
	}
}

func (n *Node) nextMark() *request.MarkNode {
	r := &request.MarkNode{Name: n.name, UID: n.api.UID}
	switch {
	case !n.claimed:
		n.claim(r)
	case !n.acknowledged():
		r.Annotations = map[string]string{fault.SeenAnnotation: n.faults.accepted}
	default:
		r.IfVersion, r.Annotations = n.api.ResourceVersion, map[string]string{fault.Annotation: n.marks.churn}
		n.marks.churn = ""
	}
	return r
}

// claim names the version that was judged to be ours to take, so that of two processes only one succeeds.
func (n *Node) claim(r *request.MarkNode) {
	g, node := n.group, n.api
	r.IfVersion = node.ResourceVersion
	// Labels and taints are given once, as by a kubelet, and again only if the group's have changed.
	if meta := g.Shape.Meta(n.name, g.Owner); node.Made != "" && node.Made != meta.Annotations[nodespec.MadeAnnotation] {
		r.Labels, r.Annotations = meta.Labels, meta.Annotations
		taints := slices.DeleteFunc(slices.Clone(node.Taints), func(has v1.Taint) bool {
			return has.Key == nodespec.TaintKey || slices.ContainsFunc(g.Shape.Taints, func(want v1.Taint) bool { return want.MatchTaint(&has) })
		})
		if taints = append(taints, g.Shape.Taints...); !slices.Equal(taints, node.Taints) {
			r.Taints = append([]v1.Taint{}, taints...)
		}
		return
	}
	r.Labels = g.Shape.KubeletLabels(n.name, node.Labels)
	maps.DeleteFunc(r.Labels, func(key, _ string) bool {
		_, has := node.Labels[key]
		return has && key != nodespec.GroupLabel
	})
	r.Annotations = g.Shape.Annotations(n.name, g.Owner)
	if ip := g.Shape.Advertise.IP; ip.IsValid() && ip == n.IP() && (node.Made != "" || !node.InternalIP.IsValid()) {
		r.Annotations[nodespec.SharedAddressAnnotation] = "true"
	}
	if !node.Attachable {
		r.Annotations[nodespec.AttachAnnotation] = "true"
	}
}

func (n *Node) markDone(r *request.MarkNode, result request.Result) {
	m := &n.marks
	if result.Outcome == request.OK {
		m.failures = 0
		return
	}
	if result.Outcome == request.Conflict && r.IfVersion != 0 && r.IfVersion != n.api.ResourceVersion {
		return // the newer version is already here
	}
	wait := max(time.Second<<min(m.failures, 3), result.RetryAfter)
	m.failures++
	m.retryAt = n.now.Add(n.key.N(uint64(n.now)).Jitter(wait, 0.5))
}
