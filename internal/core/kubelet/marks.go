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
	r.Labels = n.missingLabels()
	r.Annotations = n.claimAnnotations()
	taints, made := node.Taints, node.Made
	if node.Made != "" {
		meta := g.Shape.Meta(n.name, g.Owner)
		fresh := nodespec.Made(meta.Annotations[nodespec.MadeAnnotation])
		// Labels are given once, as by a kubelet, and again only if the group's shape has changed.
		if !node.Made.SameShape(fresh) {
			r.Labels = meta.Labels
		}
		taints, made = g.Shape.Retaint(node, fresh)
		if !node.HasProviderID {
			r.ProviderID = g.Shape.ProviderIDOf(n.name)
		}
	}
	taints = n.withSimulatedTaint(taints)
	if !slices.Equal(taints, node.Taints) {
		r.Taints = append([]v1.Taint{}, taints...)
	}
	if made != node.Made || made != "" && (r.Taints != nil || r.ProviderID != "") {
		r.Annotations[nodespec.MadeAnnotation] = string(made)
	}
}

// missingLabels returns the group's label, and those of a kubelet that the Node lacks or has from another Node.
func (n *Node) missingLabels() map[string]string {
	node := n.api
	labels := n.machine.KubeletLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool {
		_, has := node.Labels[key]
		return has && key != nodespec.GroupLabel && (key != v1.LabelHostname || !node.Copied)
	})
	return labels
}

// claimAnnotations returns those that a claim writes. An empty value removes one.
func (n *Node) claimAnnotations() map[string]string {
	g, node := n.group, n.api
	annotations := map[string]string{}
	if node.Copied {
		for _, key := range nodespec.CopiedAnnotations() {
			annotations[key] = ""
		}
	}
	if node.Made != "" && node.MaxVolumes > 0 {
		annotations[nodespec.MaxVolumesAnnotation] = ""
	}
	if node.Devices != "" {
		annotations[nodespec.DevicesAnnotation] = ""
	}
	maps.Copy(annotations, g.Shape.Annotations(n.name, g.Owner))
	addressIsOurs := node.Made != "" || node.Copied || n.machine.Moved || !node.InternalIP.IsValid()
	if ip := g.Shape.Advertise.IP; ip.IsValid() && ip == n.IP() && addressIsOurs {
		annotations[nodespec.SharedAddressAnnotation] = "true"
	}
	if node.FromKWOK && node.Made == "" {
		annotations[nodespec.FromKWOKAnnotation] = "true"
	}
	if node.Origin != nil && node.Origin.DeclaredFeatures != nil {
		annotations[nodespec.OwnFeaturesAnnotation] = "true"
	}
	if !node.Attachable {
		annotations[nodespec.AttachAnnotation] = "true"
	}
	return annotations
}

// withSimulatedTaint adds or removes that taint on a Node under one of the group's own names, whoever made it.
func (n *Node) withSimulatedTaint(taints []v1.Taint) []v1.Taint {
	g := n.group
	tainted := slices.ContainsFunc(g.Shape.Taints, nodespec.IsSimulatedTaint)
	newcomer := n.api.Owner.Group != g.Owner.Group
	switch {
	case !n.numbered && n.api.Made == "":
		return taints
	case g.KeepTaint && (!newcomer || !tainted):
		return taints
	default:
		return nodespec.WithSimulatedTaint(taints, tainted)
	}
}

// The back-off of a mark ends at 8 s, and that of a publication at 32 s.
const markDoublings, publicationDoublings = 3, 5

func (n *Node) markDone(r *request.MarkNode, result request.Result) {
	m := &n.marks
	if result.Outcome == request.OK {
		m.failures = 0
		return
	}
	if result.Outcome == request.Conflict && r.IfVersion != 0 && r.IfVersion != n.api.ResourceVersion {
		return // the newer version is already here
	}
	m.retryAt = n.retryAt(m.failures, markDoublings, result)
	m.failures++
}

// retryAt returns when a request that has failed is sent again. The wait doubles with each failure before it, up to a limit.
func (n *Node) retryAt(failures, mostDoublings int, result request.Result) simtime.Time {
	wait := max(time.Second<<min(failures, mostDoublings), result.RetryAfter)
	return n.now.Add(n.key.N(uint64(n.now)).Jitter(wait, 0.5))
}
