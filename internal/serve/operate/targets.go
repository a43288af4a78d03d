package operate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// Targets are the nodes that a fault is for: those with Names, else those that
// match Selector, else all that are simulated.
type Targets struct {
	Names    []string
	Selector string
	// Count or Percent, if set, picks that many of them by Seed, from those that the request would affect.
	Count   int
	Percent float64
	Seed    draw.Key
	// Group, if set, refuses the nodes of other groups.
	Group string
}

func (t Targets) listOptions() metav1.ListOptions {
	if len(t.Names) == 1 {
		return named(t.Names[0])
	}
	return metav1.ListOptions{LabelSelector: t.Selector}
}

// choose takes the list that listOptions gives.
func (t Targets) choose(nodes []*node, r fault.Request) (_ []*node, err error) {
	switch {
	case len(t.Names) > 0:
		if nodes, err = byName(nodes, t.Names); err != nil {
			return nil, err
		}
	case t.Selector == "":
		if nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !Simulated(n) }); len(nodes) == 0 {
			return nil, errors.New("this cluster has no simulated nodes; start some with 'kubeletsim run'")
		}
	case len(nodes) == 0:
		return nil, fmt.Errorf("no Node matches %s; 'kubectl get nodes --show-labels' shows their labels", usertext.Quote(t.Selector))
	}
	if err := t.refuseForeign(nodes); err != nil {
		return nil, err
	}
	if t.Count == 0 && t.Percent == 0 {
		return nodes, nil
	}
	return t.pick(nodes, r)
}

func byName(nodes []*node, names []string) ([]*node, error) {
	missing := map[string]bool{}
	for _, name := range names {
		missing[name] = true
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !missing[n.Name] })
	for _, n := range nodes {
		delete(missing, n.Name)
	}
	var quoted []string
	for _, name := range names {
		if missing[name] {
			quoted, missing[name] = append(quoted, usertext.Quote(name)), false
		}
	}
	if quoted != nil {
		return nil, fmt.Errorf("there is no Node %s; 'kubectl get nodes' lists them. No node was changed", Some(quoted))
	}
	return nodes, nil
}

func (t Targets) refuseForeign(nodes []*node) error {
	var foreign []string
	for _, n := range nodes {
		switch {
		case n.Real:
			foreign = append(foreign, n.Name+" (a real kubelet has reported on it)")
		case !Simulated(n):
			foreign = append(foreign, n.Name+" (no group runs it)")
		case t.Group != "" && n.Owner.Group != t.Group:
			return fmt.Errorf("the Node %s belongs to group %s, not to %s. No node was changed", n.Name, usertext.Quote(n.Owner.Group), t.Group)
		}
	}
	if foreign == nil {
		return nil
	}
	cure := "Name only simulated nodes"
	if t.Selector != "" {
		cure = "Add ," + nodespec.GroupLabel + " to the selector to leave them out"
	}
	return fmt.Errorf("not simulated: %s. No node was changed. %s", Some(foreign), cure)
}

func (t Targets) pick(nodes []*node, r fault.Request) ([]*node, error) {
	matching, now := len(nodes), time.Now()
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !r.Affects(asked(n), now) })
	count := t.Count
	if count == 0 {
		// The small amount keeps a rounding error from adding a node.
		count = min(len(nodes), max(1, int(math.Ceil(t.Percent*float64(matching)/100-1e-9))))
	}
	if count > len(nodes) {
		return nil, fmt.Errorf("%s would change only %d of the %s; give a smaller count. No node was changed", r.Action, len(nodes), Count(matching, "node"))
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(t.Seed.Of(a.Name).Uint64(), t.Seed.Of(b.Name).Uint64()) })
	nodes = nodes[:count]
	slices.SortFunc(nodes, func(a, b *node) int { return compareNames(a.Name, b.Name) })
	return nodes, nil
}

// asked returns the faults that a Node asks for. Like the simulator, it passes over an annotation that makes no sense.
func asked(n *node) fault.Set {
	set, err := fault.Parse(n.Fault)
	if err != nil {
		set, _ = fault.Parse(n.FaultSeen)
	}
	return set
}
