package operate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Status is what 'status -o json' prints. docs/faults.md describes it. Fields
// may be added; any other change needs a new FormatVersion.
type Status struct {
	FormatVersion int              `json:"formatVersion"`
	Groups        []*Group         `json:"groups"`
	Faults        []FaultStatus    `json:"faults"`
	PodFaults     []PodFaultStatus `json:"podFaults,omitempty"`
}

// Group counts the nodes and pods of one group.
type Group struct {
	Name  string `json:"name"`
	Nodes struct {
		Total   int `json:"total"`
		Ready   int `json:"ready"`
		Adopted int `json:"adopted"`
		Faulty  int `json:"faulty"`
	} `json:"nodes"`
	Pods struct {
		Total       int `json:"total"`
		Ready       int `json:"ready"`
		Pending     int `json:"pending"`
		Running     int `json:"running"`
		Succeeded   int `json:"succeeded"`
		Failed      int `json:"failed"`
		Terminating int `json:"terminating"`
	} `json:"pods"`
	// LastHeartbeat is the latest renewal of any of its Leases.
	LastHeartbeat time.Time `json:"lastHeartbeat,omitzero"`
	// LeaseDurationSeconds is how long that renewal lasts.
	LeaseDurationSeconds int32 `json:"leaseDurationSeconds,omitzero"`
}

// FaultStatus is one fault of one node.
type FaultStatus struct {
	Node  string     `json:"node"`
	Group string     `json:"group"`
	Kind  fault.Kind `json:"kind,omitempty"`
	State FaultState `json:"state"`
	Until time.Time  `json:"until,omitzero"`
	// Devices and Of are those of a device failure. With no Of, so many of each kind fail.
	Devices int    `json:"devices,omitempty"`
	Of      string `json:"of,omitempty"`
	// Problem says why an annotation is Invalid.
	Problem string `json:"problem,omitempty"`
}

// FaultState is how far a fault has come.
type FaultState string

// Requested and Ending wait for the simulator to answer.
const (
	InForce   FaultState = "in-force"
	Requested FaultState = "requested"
	Ending    FaultState = "ending"
	Invalid   FaultState = "invalid"
)

// Status reports on one group, or on all if only is empty.
func (c Cluster) Status(ctx context.Context, only string) (*Status, error) {
	if err := c.Preflight(ctx, []rbac.Grant{listNodes, listPods}); err != nil {
		return nil, err
	}
	nodes, _, err := c.nodes(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	s := &Status{FormatVersion: 1, Groups: []*Group{}, Faults: []FaultStatus{}}
	groups, groupOf, now := map[string]*Group{}, map[string]*Group{}, time.Now()
	for _, n := range nodes {
		name := n.Owner.Group
		if !Simulated(n) || only != "" && only != name {
			continue
		}
		if groups[name] == nil {
			groups[name] = &Group{Name: name}
		}
		g, faults := groups[name], faultsOf(n, now)
		groupOf[n.Name], s.Faults = g, append(s.Faults, faults...)
		g.Nodes.Total++
		countIf(&g.Nodes.Ready, n.IsReady())
		countIf(&g.Nodes.Adopted, !made(n))
		countIf(&g.Nodes.Faulty, slices.ContainsFunc(faults, func(f FaultStatus) bool { return f.State == InForce || f.State == Ending }))
	}
	if len(groups) == 0 {
		if only != "" {
			return nil, noSuchGroup(only, nodes)
		}
		return s, nil
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		s.Groups = append(s.Groups, groups[name])
	}

	_, err = Each(ctx, c.Typed().CoordinationV1().Leases(v1.NamespaceNodeLease).List, metav1.ListOptions{}, func(lease *coordinationv1.Lease) {
		if g, renewed := groupOf[lease.Name], lease.Spec.RenewTime; g != nil && renewed != nil && renewed.After(g.LastHeartbeat) {
			g.LastHeartbeat = renewed.UTC()
			g.LeaseDurationSeconds = ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)
		}
	})
	// A simulator's own credentials need not be able to list them.
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("listing the nodes' Leases: %w", err)
	}
	return s, c.eachBoundPod(ctx, func(pod *v1.Pod) {
		if g := groupOf[pod.Spec.NodeName]; g != nil {
			g.count(pod)
			s.PodFaults = append(s.PodFaults, podFaultsOf(pod, g.Name, now)...)
		}
	})
}

func countIf(counter *int, condition bool) {
	if condition {
		*counter++
	}
}

func (g *Group) count(pod *v1.Pod) {
	p := &g.Pods
	p.Total++
	countIf(&p.Ready, podutils.IsPodReady(pod))
	switch phase := pod.Status.Phase; {
	case pod.DeletionTimestamp != nil:
		p.Terminating++
	case phase == v1.PodRunning:
		p.Running++
	case phase == v1.PodSucceeded:
		p.Succeeded++
	case phase == v1.PodFailed:
		p.Failed++
	default:
		p.Pending++
	}
}

func faultsOf(n *node, now time.Time) (list []FaultStatus) {
	add := func(f fault.Fault, state FaultState, problem string) {
		list = append(list, FaultStatus{
			Node: n.Name, Group: n.Owner.Group, Kind: f.Kind, State: state, Until: f.Until.UTC(), Problem: problem,
			Devices: fault.Set{f}.Unhealthy(f.Devices.Of), Of: f.Devices.Of,
		})
	}
	seen, _ := fault.Parse(n.FaultSeen)
	wanted := asked(n)
	for _, f := range seen.InForce(now) {
		if wanted.Has(f.Kind) {
			add(f, InForce, "")
		} else {
			add(f, Ending, "")
		}
	}
	for _, f := range wanted {
		had, _ := seen.Find(f.Kind)
		if one := (fault.Set{f}); one.String() != (fault.Set{had}).String() && (f.Kind == fault.Reboot || len(one.InForce(now)) > 0) {
			add(f, Requested, "")
		}
	}
	if _, err := fault.Parse(n.Fault); err != nil {
		add(fault.Fault{}, Invalid, err.Error())
	}
	return list
}
