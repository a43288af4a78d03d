package kubelet

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// lookUp is a worker's question about an object that its pod refers to.
type lookUp struct {
	pod *pod
	ref int
}

// LookUp implements podworker.Host.
func (p *pod) LookUp(ref int) { p.node.kubelet.lookUps.Push(lookUp{p, ref}) }

func (n *Node) nextLookUp() (request.Request, *pod) {
	l := n.kubelet.lookUps.Pop()
	return &request.LookUp{Pod: l.pod.api, Ref: l.ref, Last: l.pod.runtime.Object(l.ref), NodeUID: n.api.UID}, l.pod
}

// failLookUps keeps the workers going through a partition. It reports whether it woke any.
func (n *Node) failLookUps() bool {
	queue := &n.kubelet.lookUps
	if !n.faults.partitioned || queue.Len() == 0 {
		return false
	}
	for queue.Len() > 0 {
		l := queue.Pop()
		l.pod.answer(l.ref, nil)
	}
	return true
}

func (p *pod) answer(ref int, o *podspec.Object) {
	if p.worker == nil || p.existence == dropped {
		return
	}
	p.guard(func() { p.worker.Answer(p.node.now, ref, o) })
	p.node.timers.Set(p, p.node.now)
	p.node.volumesChanged(p)
}

// Attached implements podworker.Host.
func (p *pod) Attached(name v1.UniqueVolumeName) bool {
	node := p.node.kubelet.heard
	return slices.Contains(node.InUse, name) && slices.Contains(node.Attached, name)
}

// MountedByOther implements podworker.Host.
func (p *pod) MountedByOther(volume string) bool {
	return slices.ContainsFunc(p.node.pods, func(other *pod) bool { return other != p && other.worker != nil && other.worker.HasMounted(volume) })
}

// NodeLabels implements podworker.Host.
func (p *pod) NodeLabels() map[string]string { return p.node.kubelet.heard.Labels }

func (n *Node) volumesChanged(p *pod) {
	if n.kubelet != nil && slices.ContainsFunc(p.api.Template.Volumes, func(v podspec.Volume) bool { return v.IsDisk() }) {
		n.kubelet.manager.Changed(n.now)
	}
}

// volumesInUse lists the attachable volumes that pods want. While it cannot
// tell, it keeps those that are listed: dropping one lets it be detached.
// It mirrors GetVolumesInUse in pkg/kubelet/volumemanager/volume_manager.go.
func (n *Node) volumesInUse() []v1.UniqueVolumeName {
	var names []v1.UniqueVolumeName
	unsure := !n.listing.done
	for _, p := range n.pods {
		if !n.group.Profile.LookUps || p.queueing == held || p.worker != nil && p.worker.Finished() {
			continue
		}
		for _, v := range p.api.Template.Volumes {
			if !v.IsDisk() {
				continue
			}
			if claim := p.runtime.Object(v.Refs[0]); claim == nil {
				unsure = true
			} else if claim.Attachment != "" {
				names = append(names, claim.Attachment)
			}
		}
	}
	if heard := n.kubelet.heard; unsure && heard != nil {
		names = append(names, heard.InUse...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
