package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

type heartbeat struct {
	age   time.Duration
	lasts bool
}

func (e *exam) readNodes(ctx context.Context) error {
	e.nodes = map[string]*nodespec.Node{}
	e.realNodes = nodespec.RealNodes{}
	_, err := operate.Each(ctx, e.Typed().CoreV1().Nodes().List, metav1.ListOptions{}, func(in *v1.Node) {
		n := nodespec.Convert(in, nil)
		e.nodes[n.Name] = n
		if n.Real {
			e.realNodes[n.Name] = n.Labels
		}
		if operate.Simulated(n) {
			e.simulated = append(e.simulated, n)
		}
		e.addresses.addNode(n)
	})
	e.Nodes, e.now = len(e.simulated), time.Now()
	return err
}

// readLeases leaves heartbeats nil if it cannot.
func (e *exam) readLeases(ctx context.Context) error {
	heartbeats, now := map[string]heartbeat{}, time.Now()
	_, err := operate.Each(ctx, e.Typed().CoordinationV1().Leases(v1.NamespaceNodeLease).List, metav1.ListOptions{}, func(lease *coordinationv1.Lease) {
		if s := lease.Spec; s.RenewTime != nil && s.LeaseDurationSeconds != nil {
			age := now.Sub(s.RenewTime.Time)
			heartbeats[lease.Name] = heartbeat{age, age < time.Duration(*s.LeaseDurationSeconds)*time.Second}
		}
	})
	if err == nil {
		e.heartbeats = heartbeats
	}
	return err
}

// beats reports whether something runs a node.
func (e *exam) beats(n *nodespec.Node) bool {
	if e.heartbeats == nil {
		return n.IsReady()
	}
	return e.heartbeats[n.Name].lasts
}

func (e *exam) checkNodes(context.Context) error {
	var broken, asked alike
	for _, name := range slices.Sorted(maps.Keys(e.nodes)) {
		n := e.nodes[name]
		group, ready := usertext.Quote(n.Owner.Group), n.Conditions[nodespec.Ready]
		seen, _ := fault.Parse(n.FaultSeen)
		switch faults, beat := seen.InForce(e.now), e.heartbeats[name]; {
		case n.Real, !operate.Simulated(n) && e.beats(n):
		case n.Disregarded && (!operate.Simulated(n) || e.beats(n) && !n.IsReady()):
			asked.add("custom", name, "The status of %s is marked as custom, so no simulator writes it.",
				"To hand one over, type: kubectl annotate node "+name+" kwok.x-k8s.io/status-")
		case !operate.Simulated(n):
			broken.add("unmanaged", name, "Nobody manages %s: no kubelet has reported, and no simulator's selector matches.",
				"To adopt the first, type: kubeletsim run --group adopted --manage-single-node "+name+". Or select them all with --manage-nodes-with-label-selector")
		case len(faults) > 0:
			asked.add("fault "+string(faults[0].Kind), name, fmt.Sprintf("The fault %s is in force on %%s.", faults[0].Kind), "To end it, type: kubeletsim fault heal "+name)
		case !e.beats(n):
			since := "there is no Lease for %s"
			if beat.age > 0 {
				since = "the Lease of %s is stale: it was renewed " + duration.HumanDuration(beat.age) + " ago"
			}
			broken.add("silent "+group, name, "In group "+group+", "+since+". Its simulator is not running, cannot reach the API server, or no longer selects them.",
				"Start it again with the flags that it had, as in: kubeletsim run --group "+group+" --nodes N. To remove the nodes, type: kubeletsim delete --group "+group)
		case n.Chaos != nil:
			asked.add("chaos", name, "KWOK's chaos label keeps %s NotReady.", "To end that, type: kubectl label node "+name+" node-not-ready.stage.kwok.x-k8s.io-")
		case !n.IsReady():
			broken.add("not ready "+group, name, "In group "+group+", heartbeats come from %s, but no Ready status: "+gist(ready.Message)+".",
				"If they have just started, look again. Otherwise the simulator's log says what the API server refuses.")
		}
	}
	broken.report(e, true, "node")
	asked.report(e, false, "node")
	if len(e.simulated) == 0 && len(broken.kinds) == 0 && len(e.pods.simulators) == 0 {
		e.note("To make some, type: kubeletsim run --nodes 10", "This cluster has no simulated nodes.")
	}
	return nil
}
