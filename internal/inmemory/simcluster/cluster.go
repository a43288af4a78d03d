// Package simcluster runs a group of nodes against a small model of an API
// server, all in memory and on a simulated clock. An hour passes in
// milliseconds, and the same inputs give the same run. It serves the explain
// command and the core's tests; what talks HTTP is tested against a real server.
package simcluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/engine"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/profile"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
	"github.com/kubeletsim/kubeletsim/internal/core/timerq"
)

// Config describes a cluster and its one group.
type Config struct {
	Group engine.Config
	Rules *behavior.Rules
	// AssumeObjects takes the objects that the cluster lacks to be as pods need them.
	AssumeObjects bool
	// AdoptionLabel, if set, makes the group adopt the Nodes on which that label has the group's name.
	AdoptionLabel string
}

// Group returns a group of untainted nodes of the default size, named sim-0 and so on.
func Group(nodes int, p profile.Profile, seed int64, warn func(string)) engine.Config {
	return engine.Config{
		Shape: nodespec.Shape{Group: "sim", Capacity: nodespec.DefaultCapacity()}, Nodes: nodes, Profile: p, Seed: draw.Key(seed), Warn: warn,
	}
}

// Hooks watch or disturb a run. Each may be nil.
type Hooks struct {
	// Pod is told of each write to a pod. before is nil for a new one, and after for one that is gone.
	Pod func(before, after *v1.Pod)
	// Event is told of each event that is made or updated.
	Event func(*v1.Event)
	// Request is told of each request as it is sent, and says what becomes of it.
	Request func(request.Request) Fate
	// Refused, if set, has each write of a pod's status validated, and is told of those that are refused.
	Refused func(wanted *v1.Pod, err error)
	// Latency draws the time that one message takes to or from the server.
	Latency func() time.Duration
}

// Fate is what becomes of a request.
type Fate uint8

// The fates of a request.
const (
	Answered Fate = iota
	// Lost never reaches the server.
	Lost
	// Unanswered takes effect, but its reply is lost.
	Unanswered
)

// Cluster is the API server's objects, the simulator's process and the clock. It is not safe for concurrent use.
type Cluster struct {
	Hooks
	// Bind gives new pods the condition that a scheduler's binding would.
	Bind   bool
	config Config
	now    simtime.Time
	agenda timerq.Queue[*appointment]

	version uint64
	nodes   map[string]*v1.Node
	leases  map[string]simtime.Time
	pods    map[types.NamespacedName]*v1.Pod
	objects map[objectKey]*podspec.Object
	// wasReady is what the node controller last saw of each Node.
	wasReady map[string]bool

	// process is nil while the simulator is dead.
	process   *process
	processes int
}

type appointment struct {
	timerq.Timer
	do func()
}

// process is one run of the simulator.
type process struct {
	*engine.Engine
	converter podspec.Converter
	// watch holds the inputs that are on their way, in order.
	watch *timerq.FIFO[engine.Input]
}

const usualLatency = 2 * time.Millisecond

// New returns a cluster whose simulator has just started.
func New(config Config) *Cluster {
	c := &Cluster{
		config: config, now: simtime.From(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)),
		nodes: map[string]*v1.Node{}, leases: map[string]simtime.Time{}, wasReady: map[string]bool{},
		pods: map[types.NamespacedName]*v1.Pod{}, objects: map[objectKey]*podspec.Object{},
	}
	c.StartProcess()
	c.after(monitorPeriod, c.monitorNodes)
	return c
}

// Now returns the simulated time.
func (c *Cluster) Now() simtime.Time { return c.now }

// Engine returns that of the running simulator, or nil.
func (c *Cluster) Engine() *engine.Engine {
	if c.process == nil {
		return nil
	}
	return c.process.Engine
}

// KillProcess is kill -9. The requests that are on their way still take effect.
func (c *Cluster) KillProcess() { c.process = nil }

// Reconfigure changes the settings for the next StartProcess.
func (c *Cluster) Reconfigure(change func(*engine.Config)) { change(&c.config.Group) }

// StartProcess starts a simulator, in place of any other.
func (c *Cluster) StartProcess() {
	c.processes++
	group := c.config.Group
	group.ProcessID = fmt.Sprint(c.processes)
	c.process = &process{Engine: engine.New(group), converter: podspec.Converter{Rules: c.config.Rules}}
	c.Relist()
}

// Relist ends the watches as an expired resource version does: what was on its way is lost, and lists follow.
func (c *Cluster) Relist() {
	if c.process == nil {
		return
	}
	c.process.watch = &timerq.FIFO[engine.Input]{}
	list := engine.NodeList{Version: c.version}
	for _, node := range c.Nodes() {
		list.Nodes = append(list.Nodes, c.convertNode(node))
	}
	c.send(list)
	c.send(engine.PodListBegins{})
	for _, pod := range c.Pods() {
		c.send(engine.PodChanged{Pod: c.process.convert(pod)})
	}
	c.send(engine.PodListEnds{})
}

func (p *process) convert(pod *v1.Pod) request.Pod {
	own := pod.DeepCopy()
	return request.Pod{Pod: p.converter.Convert(own), Node: pod.Spec.NodeName, Status: &own.Status}
}

func (c *Cluster) send(in engine.Input) {
	p := c.process
	if p == nil {
		return
	}
	watch := p.watch
	watch.Push(in)
	c.after(c.latency(), func() {
		if c.process == p && p.watch == watch {
			p.Apply(c.now, watch.Pop())
		}
	})
}

func (c *Cluster) latency() time.Duration {
	if c.Latency == nil {
		return usualLatency
	}
	return c.Latency()
}

func (c *Cluster) after(d time.Duration, do func()) { c.agenda.Set(&appointment{do: do}, c.now.Add(d)) }

// Run lets time pass.
func (c *Cluster) Run(d time.Duration) { c.RunUntil(d, func() bool { return false }) }

// RunUntil lets time pass until done is true, but for no longer than limit. It returns done's last answer.
func (c *Cluster) RunUntil(limit time.Duration, done func() bool) bool {
	for end := c.now.Add(limit); !done(); {
		next := c.agenda.Deadline()
		if p := c.process; p != nil {
			c.work(p)
			next = min(c.agenda.Deadline(), p.Deadline())
		}
		if next > end {
			c.now = end
			return done()
		}
		c.now = max(c.now, next)
		if a, due := c.agenda.Due(c.now); due {
			c.agenda.Set(a, simtime.Never)
			a.do()
		}
	}
	return true
}

// work is one turn of the simulator's loop.
func (c *Cluster) work(p *process) {
	p.Advance(c.now, len(c.nodes)+1)
	for lane := range request.Lanes {
		for job, ok := p.Next(c.now, lane); ok; job, ok = p.Next(c.now, lane) {
			c.carry(p, job)
		}
	}
}

func (c *Cluster) carry(p *process, job engine.Job) {
	fate := Answered
	if c.Request != nil {
		fate = c.Request(job.Request)
	}
	c.after(c.latency(), func() {
		var result request.Result
		if fate != Lost {
			result = c.serve(p, job.Request)
		}
		if fate != Answered {
			result = request.Result{Outcome: request.Unavailable}
		}
		c.after(c.latency(), func() {
			if c.process == p {
				p.Done(c.now, job, result)
			}
		})
	})
}

// Nodes returns the Nodes by name. The caller must not change them.
func (c *Cluster) Nodes() []*v1.Node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *v1.Node) int { return cmp.Compare(a.Name, b.Name) })
}

// Pods returns the pods by namespace and name. The caller must not change them.
func (c *Cluster) Pods() []*v1.Pod {
	return slices.SortedFunc(maps.Values(c.pods), func(a, b *v1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
