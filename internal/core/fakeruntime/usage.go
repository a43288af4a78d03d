package fakeruntime

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/shell"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/usage"
)

// A container's CPU time is its rate times its age, so nothing has to tick.
// ledger holds what keeps that sum from going backwards once somebody has seen it.
type ledger struct {
	readAt simtime.Time
	// settled has the running containers whose rate may have changed.
	settled map[*Container]balance
	// ended is the CPU time of the containers that have exited: in all, and in each running sandbox.
	ended   uint64
	endedIn map[*Pod]uint64
}

// balance is the CPU time, in microseconds, that was used up to a moment.
type balance struct {
	used uint64
	at   simtime.Time
}

func (b balance) after(milliCPU uint64, now simtime.Time) uint64 {
	return b.used + milliCPU*uint64(max(0, now.Sub(b.at).Milliseconds()))
}

// Asked returns the usage that annotations and rules ask for. Unlike the rest of a Plan, it follows changes to the pod.
func (c *Container) Asked() behavior.Usage {
	settings := c.pod.Template.Containers[c.Spec.Index].Behavior
	if settings == nil {
		return behavior.Usage{}
	}
	return settings.Usage(c.pod.key(c.Spec, c.Attempt))
}

// usual is what a container uses if nothing is asked: half its request, or of its part of the pod's, or else a little.
func (c *Container) usual(name v1.ResourceName, little int64) int64 {
	request := podspec.ValueOf(c.Spec.Resources.Requests, name)
	if t := c.pod.Template; request == 0 && t.Spec.Resources != nil && c.Spec.Kind == podspec.Regular {
		request = podspec.ValueOf(t.Spec.Resources.Requests, name) / int64(t.Regulars)
	}
	return cmp.Or(request/2, little)
}

// MemoryUsage returns the bytes that the container uses.
func (c *Container) MemoryUsage() int64 {
	return c.Asked().MemoryBytes.Or(c.usual(v1.ResourceMemory, 1<<20))
}

func (c *Container) milliCPU() uint64 {
	limit := cmp.Or(podspec.ValueOf(c.Spec.Resources.Limits, v1.ResourceCPU), behavior.MostMilliCPU)
	return uint64(max(0, min(c.Asked().MilliCPU.Or(c.usual(v1.ResourceCPU, 1)), limit, behavior.MostMilliCPU)))
}

func (l *ledger) cpuTime(c *Container, now simtime.Time) uint64 {
	// metrics-server takes a container that has used nothing for one that it could not read.
	return cmp.Or(l.settled[c], balance{1, c.StartedAt}).after(c.milliCPU(), max(now, l.readAt))
}

// settle must come before whatever may change a running container's rate.
func (c *Container) settle(now simtime.Time) {
	if l := c.pod.runtime.ledger; l != nil && c.Exit == nil {
		l.settled[c] = balance{l.cpuTime(c, now), max(now, l.readAt)}
	}
}

// retire must come before a running container's end.
func (c *Container) retire(at simtime.Time) {
	if l := c.pod.runtime.ledger; l != nil && c.Exit == nil && c.StartedAt != NeverStarted {
		used := l.cpuTime(c, at)
		l.ended += used
		l.endedIn[c.pod] += used
		delete(l.settled, c)
	}
}

func (p *Pod) closeAccount() {
	if l := p.runtime.ledger; l != nil {
		delete(l.endedIn, p)
	}
}

// Meter reads a node's usage at one moment.
type Meter struct {
	ledger *ledger
	wall   *simtime.Wall
}

// Meter cuts now to milliseconds, as a scrape's timestamps are, so that the rate between two scrapes comes out even.
func (r *Runtime) Meter(now simtime.Time, wall *simtime.Wall) Meter {
	if r.ledger == nil {
		r.ledger = &ledger{settled: map[*Container]balance{}, endedIn: map[*Pod]uint64{}}
	}
	r.ledger.readAt = now - now%simtime.Time(time.Millisecond)
	return Meter{r.ledger, wall}
}

// Machine returns a reading with no pods, of a node that has been up since then.
func (m Meter) Machine(since simtime.Time) usage.Node {
	const systemMilliCPU, systemBytes = 50, 256 << 20
	return usage.Node{At: m.wall.Stamp(m.ledger.readAt), Use: usage.Use{
		MilliCPU: systemMilliCPU, MemoryBytes: systemBytes, Started: m.wall.Stamp(since),
		CPUMicroseconds: balance{m.ledger.ended, since}.after(systemMilliCPU, m.ledger.readAt),
	}}
}

// Add adds a pod to a node's reading, if its sandbox runs.
func (m Meter) Add(node *usage.Node, p *Pod) {
	for c := range p.instances {
		if c.Exit != nil {
			node.Kubelet.Exited++
		}
	}
	if p.Sandbox != SandboxReady {
		return
	}
	pod := usage.Pod{Namespace: p.Spec.Namespace, Name: p.Spec.Name, UID: p.Spec.UID, QOS: p.Template.QOS, Use: usage.Use{Started: p.Spec.Created.Std()}}
	pod.MemoryLimit = uint64(p.Template.MemoryLimit)
	for _, slot := range p.slots {
		if c := slot.Current; c != nil && c.Exit == nil {
			use := usage.Use{
				MilliCPU: c.milliCPU(), CPUMicroseconds: m.ledger.cpuTime(c, m.ledger.readAt), Started: m.wall.Stamp(c.StartedAt),
				MemoryBytes: uint64(max(shell.PageSize, c.MemoryUsage())), MemoryLimit: uint64(c.Spec.Limit(v1.ResourceMemory)),
			}
			pod.Add(use)
			pod.Containers = append(pod.Containers, usage.Container{Name: c.Spec.Name, ID: c.ID.String(), Image: c.Spec.Image, Use: use})
		}
	}
	node.Add(pod.Use)
	pod.CPUMicroseconds += m.ledger.endedIn[p]
	node.Pods = append(node.Pods, pod)
}
