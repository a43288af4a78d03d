package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeletsim/kubeletsim/internal/core/event"
	"github.com/kubeletsim/kubeletsim/internal/core/fakeruntime"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/podworker"
)

// eviction frees a node under pressure of one pod after another. A pressure
// fault is not relieved by that, so it goes on until the fault ends.
type eviction struct {
	node *Node
	// passAt is the next look at the node's pressures. If victim is set, the
	// look comes sooner, when that pod has been cleaned up.
	passAt simtime.Time
	victim *pod
	// storageAt is when the use of local storage is next known, if a pod is over a limit.
	storageAt simtime.Time
}

const (
	evicted = "Evicted"

	evictionPeriod  = 10 * time.Second
	cleanUpTimeout  = 30 * time.Second
	cleanUpPoll     = time.Second
	hardEvictionSec = 1
)

func newEviction(n *Node) eviction { return eviction{node: n, storageAt: simtime.Never} }

func (e *eviction) deadline() simtime.Time { return min(e.passAt, e.storageAt) }

var starved = [...]v1.ResourceName{
	nodespec.MemoryPressure: v1.ResourceMemory, nodespec.DiskPressure: v1.ResourceEphemeralStorage, nodespec.PIDPressure: "pids",
}

// pressureChanged brings the next pass forward, unless a victim is still being cleaned up.
func (e *eviction) pressureChanged() {
	if e.victim == nil {
		e.passAt = e.node.now
	}
}

// step does what is due. The next pass waits until the last one's victim has been cleaned up.
// It mirrors waitForPodsCleanup in pkg/kubelet/eviction/eviction_manager.go.
func (e *eviction) step() {
	now := e.node.now
	if e.storageAt <= now {
		e.storageAt = simtime.Never
		e.evictOverfull()
	}
	if e.victim != nil && (e.victim.existence == dropped || e.victim.worker.Finished()) {
		e.victim = nil
		e.passAt = min(e.passAt, now.Add(cleanUpPoll))
	}
	if e.passAt <= now {
		e.pass()
	}
}

// pass evicts one pod, if the node is under pressure.
// It mirrors synchronize in pkg/kubelet/eviction/eviction_manager.go.
// It mirrors rankMemoryPressure in pkg/kubelet/eviction/helpers.go.
func (e *eviction) pass() {
	n := e.node
	e.victim = nil
	e.passAt = simtime.Never
	pressure := slices.IndexFunc(pressureFaults[:], func(kind fault.Kind) bool {
		f, inForce := n.faults.inForce.Find(kind)
		return inForce && f.ID != fault.Imported
	})
	if pressure < 0 {
		return
	}
	name := starved[pressure]
	n.recordNode(event.Event{Warning: true, WithoutUID: true, Reason: "EvictionThresholdMet", Message: "Attempting to reclaim " + string(name)})
	e.passAt = n.now.Add(evictionPeriod)

	candidates := slices.DeleteFunc(slices.Clone(n.pods), func(p *pod) bool { return !p.evictable() })
	if len(candidates) == 0 {
		return
	}
	e.victim = slices.MinFunc(candidates, func(a, b *pod) int {
		overA, overB := a.overRequest(name), b.overRequest(name)
		return cmp.Or(compareFlags(overA <= 0, overB <= 0), cmp.Compare(a.allocated.Priority(), b.allocated.Priority()), cmp.Compare(overB, overA))
	})
	message := e.message(e.victim, name)
	e.victim.evict(message, message)
	e.passAt = n.now.Add(cleanUpTimeout)
}

func (p *pod) evictable() bool { return p.active() && !p.allocated.Critical() && !p.worker.Ending() }

// evict kills the pod with the shortest grace period.
// It mirrors evictPod in pkg/kubelet/eviction/eviction_manager.go.
func (p *pod) evict(message, disruption string) {
	p.Record(event.Event{Warning: true, Reason: evicted, Message: message})
	p.kill(podworker.Kill{GraceSeconds: hardEvictionSec, Reason: evicted, Message: message, Disruption: disruption})
}

func (p *pod) runningContainers() (running []*fakeruntime.Container) {
	for i := range p.allocated.Containers {
		if c := p.runtime.Slot(i).Current; c != nil && c.Exit == nil {
			running = append(running, c)
		}
	}
	return running
}

// overRequest returns by how much the pod's use of a resource exceeds its request.
func (p *pod) overRequest(name v1.ResourceName) int64 {
	const littleDisk = 64 << 10 // a container's logs and writable layer
	var used int64
	for _, c := range p.runningContainers() {
		switch name {
		case v1.ResourceMemory:
			used += c.MemoryUsage()
		case v1.ResourceEphemeralStorage:
			used += littleDisk
		default:
			used++ // one process each
		}
	}
	return used - p.demand(name)
}

// message gives the kubelet's default thresholds, with half of each left.
// It mirrors evictionMessage in pkg/kubelet/eviction/helpers.go.
func (e *eviction) message(p *pod, name v1.ResourceName) string {
	message := fmt.Sprintf("The node was low on resource: %v. ", name)
	threshold := resource.NewQuantity(100<<20, resource.BinarySI)
	switch name {
	case v1.ResourceMemory:
	case v1.ResourceEphemeralStorage:
		size, _ := podspec.Find(e.node.runtime.Allocatable, name)
		threshold = resource.NewQuantity(size/10, resource.DecimalSI)
	default:
		return message
	}
	message += fmt.Sprintf("Threshold quantity: %v, available: %v. ", threshold, resource.NewQuantity(threshold.Value()/2&^1023, resource.BinarySI))
	for _, c := range p.runningContainers() {
		if used, request := c.MemoryUsage(), c.Spec.Resources.Requests.Memory(); name == v1.ResourceMemory && used > request.Value() {
			message += fmt.Sprintf("Container %s was using %s, request is %s, has larger consumption of %v. ",
				c.Spec.Name, resource.NewQuantity(used, resource.BinarySI), request, name)
		}
	}
	return message
}
