package kubelet

import (
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
)

// PodChurn is a fault that strikes pods at random.
type PodChurn struct {
	Request fault.PodRequest
	// Target is the containers that it may strike.
	Target     behavior.Target
	PerPodHour float64
}

func (g *Group) podChurnRate() (perPodHour float64) {
	for _, c := range g.PodChurn {
		perPodHour += c.PerPodHour
	}
	return perPodHour
}

// schedulePodChurn must follow each change in the number of pods. One Poisson process draws among
// all of the node's pods, so that none needs a timer; it has no memory, and so may start afresh at any time.
func (n *Node) schedulePodChurn() {
	if len(n.group.PodChurn) == 0 {
		return
	}
	f := &n.podFaults
	f.churns++
	f.churnAt = n.afterPoisson(n.key.Of("pod churn").N(f.churns), n.group.podChurnRate()*float64(len(n.pods)), 10*time.Millisecond)
}

// churnPods asks for a fault as a user would, if one is due.
func (n *Node) churnPods() {
	f := &n.podFaults
	if f.churnAt == 0 || f.churnAt > n.now {
		return
	}
	key := n.key.Of("churned pod").N(f.churns)
	n.schedulePodChurn()
	p := n.pods[key.Below(len(n.pods))]
	pick := key.Of("kind").Float() * n.group.podChurnRate()
	for _, c := range n.group.PodChurn {
		pick -= c.PerPodHour
		if pick < 0 {
			p.churn(c)
			return
		}
	}
}

// churn spares a pod that has a fault or is ending, and one whose kubelet could not tell of it.
func (p *pod) churn(c PodChurn) {
	n := p.node
	if !n.claimed || !n.Connected() || p.worker == nil || p.worker.Ending() || p.api.Disregarded {
		return
	}
	now := n.group.Wall.Stamp(n.now)
	state := p.api.Rare().Faults
	if state != nil && (state.Problem != nil || state.Accepted != state.Seen || len(state.Faults.Live(now, p.faultContainers(nil))) > 0) {
		return
	}
	f, err := p.faultContainers(&c.Target).Bind(c.Request.Fault(now))
	if err != nil {
		return
	}
	m := p.markAt(n.now)
	m.churn = f.String()
	m.churnVersion = p.api.ResourceVersion
}

// faultContainers returns the pod's containers, or those of a target, as its kubelet reports them. The regular ones come first.
func (p *pod) faultContainers(target *behavior.Target) (containers fault.Containers) {
	status, t := p.worker.Status(), p.allocated
	for turn := range t.Containers {
		i := (t.Inits + turn) % len(t.Containers)
		spec := &t.Containers[i]
		if target != nil && !spec.Behavior.In(*target) {
			continue
		}
		c := fault.Container{Container: spec.Container}
		if i < len(status.Containers) && status.Containers[i].Running() {
			c.Instance = status.Containers[i].Instance.Instance()
			c.Started = status.Containers[i].Started
		}
		containers = append(containers, c)
	}
	return containers
}
