package disturb

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// outage follows nodes that fail at once, and return. Fixed timers rule nearly all
// that the controllers do about it, so each reaction is the excess over its timer.
type outage struct {
	timers NodeTimers
	nodes  map[string]*failedNode
	pods   map[*pod]*strandedPod
	// evicting is when each node got its NoExecute taint, in order.
	evicting []time.Time
	// ended is when the nodes were told to return.
	ended time.Time
}

type failedNode struct {
	heartbeat, unknown, evicting, back, untainted time.Time
	// spared is true if the controller took its NoExecute taint back, as it does when all nodes have failed.
	spared bool
}

type strandedPod struct {
	wasReady         bool
	unready, evicted time.Time
}

func (o *outage) nodeChanged(now time.Time, in *v1.Node) {
	n := o.nodes[in.Name]
	if n == nil {
		return
	}
	for _, c := range in.Status.Conditions {
		if c.Type == v1.NodeReady && c.Status == v1.ConditionUnknown {
			once(&n.unknown, now)
		} else if c.Type == v1.NodeReady && c.Status == v1.ConditionTrue && !n.unknown.IsZero() {
			once(&n.back, now)
		}
	}
	tainted, evicting := false, false
	for _, t := range in.Spec.Taints {
		tainted = tainted || t.Key == v1.TaintNodeUnreachable || t.Key == v1.TaintNodeNotReady
		evicting = evicting || t.Key == v1.TaintNodeUnreachable && t.Effect == v1.TaintEffectNoExecute
	}
	switch {
	case !o.ended.IsZero():
	case evicting && n.evicting.IsZero():
		n.evicting, o.evicting = now, append(o.evicting, now)
	case !evicting && !n.evicting.IsZero():
		n.spared = true
	}
	if !n.back.IsZero() && !tainted {
		once(&n.untainted, now)
	}
}

func (o *outage) podChanged(now time.Time, p *pod) {
	if s := o.pods[p]; s != nil {
		if !p.ready {
			once(&s.unready, now)
		}
		if p.stage != podLive {
			once(&s.evicted, now)
		}
	}
}

// holdsUp reports whether a new pod had to wait for a node that was down.
func (o *outage) holdsUp(p *pod) bool { return o.nodes[p.node] != nil }

// noticed reports whether every node is marked, and every pod on it.
func (o *outage) noticed() bool {
	for p, s := range o.pods {
		if s.wasReady && s.unready.IsZero() && p.stage == podLive {
			return false
		}
	}
	return o.count(func(n *failedNode) bool { return n.unknown.IsZero() }) == 0
}

func (o *outage) count(which func(*failedNode) bool) (count int) {
	for _, n := range o.nodes {
		if which(n) {
			count++
		}
	}
	return count
}

func (o *outage) addSamples(all Samples, now time.Time) {
	// What is not due by the nodes' return is called off, and what has not happened by then never will.
	until := now
	if !o.ended.IsZero() {
		until = o.ended
	}
	excess := func(from, to time.Time, timer time.Duration) {
		if !from.IsZero() && (!to.IsZero() || until.Sub(from) > timer) {
			all.add(scalereport.Reaction, between(from, to, until, timer))
		}
	}
	for _, n := range o.nodes {
		// One pass of the controller sees the last heartbeat, and another that the grace period is over.
		excess(n.heartbeat, n.unknown, o.timers.Grace+2*o.timers.MonitorPeriod)
		if !n.back.IsZero() {
			// The pass that finds a node Ready may come just after it has been tainted once more.
			all.add(scalereport.Reaction, between(n.back, n.untainted, now, 2*o.timers.MonitorPeriod))
			all.add(scalereport.Convergence, between(o.ended, n.untainted, now, 0))
		}
	}
	// The rate drops, by design, once too much of a zone has failed. So a taint that does not come is no sample.
	for i := 1; i < len(o.evicting); i++ {
		excess(o.evicting[i-1], o.evicting[i], time.Duration(float64(time.Second)/o.timers.EvictionRate))
	}
	for p, s := range o.pods {
		n := o.nodes[p.node]
		if s.wasReady {
			excess(n.unknown, s.unready, 0)
		}
		if p.tolerates >= 0 && (!n.spared || !s.evicted.IsZero()) {
			excess(n.evicting, s.evicted, p.tolerates)
		}
	}
}

// failNodes stops the kubelets of a share of the nodes, waits until the controllers have dealt with that, and starts them again.
func (d *Driver) failNodes(ctx context.Context, lasts time.Duration) error {
	params := d.Workload.Params
	shape := nodespec.Shape{Group: params.Group}
	var names []string
	o := &outage{timers: d.Timers, nodes: map[string]*failedNode{}, pods: map[*pod]*strandedPod{}}
	for _, i := range d.random.Perm(params.Nodes)[:(params.Nodes*params.Load+99)/100] {
		names = append(names, shape.Name(i))
		o.nodes[shape.Name(i)] = &failedNode{}
	}
	d.locked(func(time.Time) {
		for _, p := range d.tracker.pods {
			if o.nodes[p.node] != nil && p.stage == podLive {
				o.pods[p] = &strandedPod{wasReady: p.ready}
			}
		}
		d.tracker.window.outage = o
	})
	if err := d.ask(ctx, fault.Action(fault.Stop), names); err != nil {
		return err
	}
	leases, err := d.client.Typed().CoordinationV1().Leases(v1.NamespaceNodeLease).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	d.locked(func(time.Time) {
		for _, lease := range leases.Items {
			if n := o.nodes[lease.Name]; n != nil && lease.Spec.RenewTime != nil {
				n.heartbeat = lease.Spec.RenewTime.Time
			}
		}
	})

	// If they are not all noticed in time, the samples say so.
	giveUp := time.Now().Add(d.Timers.Grace + 2*d.Timers.MonitorPeriod + d.Stall)
	err = d.poll(ctx, "waiting for the controller to notice", func(now time.Time) (bool, error) { return o.noticed() || now.After(giveUp), nil })
	if err == nil {
		err = cost.Sleep(ctx, lasts)
	}
	if err != nil {
		return err
	}
	d.locked(func(now time.Time) { o.ended = now })
	if err := d.ask(ctx, fault.Start, names); err != nil {
		return err
	}
	giveUp = time.Now().Add(d.Stall)
	err = d.poll(ctx, "waiting for the nodes to return", func(now time.Time) (bool, error) {
		return o.count(func(n *failedNode) bool { return !n.unknown.IsZero() && n.untainted.IsZero() }) == 0 || now.After(giveUp), nil
	})
	if err != nil {
		return err
	}
	return d.Settle(ctx)
}

func (d *Driver) ask(ctx context.Context, action fault.Action, nodes []string) error {
	ctx, cancel := context.WithTimeout(ctx, d.Stall+time.Minute)
	defer cancel()
	asked, err := operate.Cluster{Client: d.client}.Ask(ctx, operate.Targets{Names: nodes, Group: d.Workload.Params.Group}, action, 0)
	if err != nil {
		return err
	}
	return asked.Wait(ctx)
}
