package operate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// Devices says which devices of each node a device failure is for.
	Devices fault.Devices
}

func (t Targets) listOptions() metav1.ListOptions {
	if len(t.Names) == 1 {
		return named(t.Names[0])
	}
	return metav1.ListOptions{LabelSelector: t.Selector}
}

// ErrNoNodeMatches is the error of a selector that selects nothing.
var ErrNoNodeMatches = errors.New("no Node matches")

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
		return nil, fmt.Errorf("%w %s; 'kubectl get nodes --show-labels' shows their labels", ErrNoNodeMatches, usertext.Quote(t.Selector))
	}
	if err := t.refuseForeign(nodes); err != nil {
		return nil, err
	}
	if r.Action == fault.Action(fault.DeviceFailure) {
		nodes, err = t.withDevices(nodes)
		if err != nil {
			return nil, err
		}
	}
	if t.Count == 0 && t.Percent == 0 {
		return nodes, nil
	}
	now := time.Now()
	return pick(t, nodes, r.Action, "node", func(n *node) string { return n.Name }, func(n *node) bool { return r.Affects(asked(n), now) })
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

// pick returns the Count or Percent of some nodes or pods, from those that the action affects. It keeps their order.
func pick[T comparable](t Targets, all []T, action fault.Action, noun string, name func(T) string, affected func(T) bool) ([]T, error) {
	candidates := slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !affected(one) })
	count := t.Count
	if count == 0 {
		// The small amount keeps a rounding error from adding one.
		count = min(len(candidates), max(1, int(math.Ceil(t.Percent*float64(len(all))/100-1e-9))))
	}
	if count > len(candidates) {
		return nil, fmt.Errorf("%s would change only %d of the %s; give a smaller count. No %s was changed", action, len(candidates), Count(len(all), noun), noun)
	}
	slices.SortFunc(candidates, func(a, b T) int { return cmp.Compare(t.Seed.Of(name(a)).Uint64(), t.Seed.Of(name(b)).Uint64()) })
	picked := sets.New(candidates[:count]...)
	return slices.DeleteFunc(all, func(one T) bool { return !picked.Has(one) }), nil
}

// asked returns the faults that a Node asks for. Like the simulator, it passes over an annotation that makes no sense.
func asked(n *node) fault.Set {
	set, err := fault.Parse(n.Fault)
	if err != nil {
		set, _ = fault.Parse(n.FaultSeen)
	}
	return set
}
