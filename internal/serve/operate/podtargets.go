package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
)

// PodTargets are the pods that a fault is for: those with Names, else those that match Selector, else all.
// A pod that is named must be able to take the fault. Of the others, those that cannot are spared.
type PodTargets struct {
	Targets
	// Namespace is empty for all, and there must then be no Names.
	Namespace string
}

// nameOf returns how a message names a pod.
func (t PodTargets) nameOf(pod *v1.Pod) string {
	if t.Namespace == "" {
		return "pod/" + pod.Name + " in " + pod.Namespace
	}
	return "pod/" + pod.Name
}

func (t PodTargets) where() string {
	if t.Namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + usertext.Quote(t.Namespace)
}

// podsOf returns the targets, in the order of their names, and the version of their list.
func (c Cluster) podsOf(ctx context.Context, t PodTargets, r fault.PodRequest) (pods []*v1.Pod, version string, err error) {
	wanted := func(pod *v1.Pod) bool {
		switch {
		case len(t.Names) > 0:
			return slices.Contains(t.Names, pod.Name)
		case r.Action == fault.Heal:
			return t.Selector != "" || fault.ReadPod(pod) != nil
		default:
			return pod.DeletionTimestamp == nil && !podspec.Terminal(pod.Status.Phase)
		}
	}
	version, err = Each(ctx, c.Typed().CoreV1().Pods(t.Namespace).List, t.listOptions(), func(pod *v1.Pod) {
		if wanted(pod) {
			// A copy does not hold on to the rest of its page.
			own := *pod
			own.ManagedFields = nil
			pods = append(pods, &own)
		}
	})
	if err != nil {
		return nil, "", fmt.Errorf("listing the pods: %w", err)
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), compareNames(a.Name, b.Name))
	})
	for _, name := range t.Names {
		if !slices.ContainsFunc(pods, func(pod *v1.Pod) bool { return pod.Name == name }) {
			return nil, "", fmt.Errorf("there is no pod %s %s; 'kubectl get pods -A' lists them. No pod was changed", usertext.Quote(name), t.where())
		}
	}
	switch {
	case len(pods) > 0, r.Action == fault.Heal && t.Selector == "":
		return pods, version, nil
	case t.Selector == "":
		return nil, "", fmt.Errorf("no pod runs %s; 'kubectl get pods -A' lists them", t.where())
	default:
		return nil, "", fmt.Errorf("no running pod %s matches %s; 'kubectl get pods -A --show-labels' shows their labels", t.where(), usertext.Quote(t.Selector))
	}
}

// choose returns the pods to write to, and why others are spared.
func (t PodTargets) choose(pods []*v1.Pod, nodes map[string]*node, r fault.PodRequest) (chosen []*AskedPod, spared []string, err error) {
	now := time.Now()
	for _, pod := range pods {
		p, err := t.consider(pod, nodes[pod.Spec.NodeName], r, now)
		if err != nil {
			spared = append(spared, t.nameOf(pod)+": "+err.Error())
			continue
		}
		chosen = append(chosen, p)
	}
	healsAll := r.Action == fault.Heal && len(t.Names) == 0 && t.Selector == ""
	if len(spared) > 0 && !healsAll && (len(t.Names) > 0 || len(chosen) == 0) {
		return nil, nil, fmt.Errorf("%s. No pod was changed", SomeReasons(spared))
	}
	if t.Count == 0 && t.Percent == 0 {
		return chosen, spared, nil
	}
	chosen, err = pick(t.Targets, chosen, r.Action, "pod",
		func(p *AskedPod) string { return p.Namespace + "/" + p.Name },
		func(p *AskedPod) bool { return p.Affects })
	return chosen, spared, err
}

// consider returns what the request would do to a pod on a node, or why it cannot.
func (t PodTargets) consider(pod *v1.Pod, n *node, r fault.PodRequest, now time.Time) (*AskedPod, error) {
	switch {
	case pod.Spec.NodeName == "":
		return nil, errors.New("it has no node yet; wait until it runs")
	case n == nil || !Simulated(n):
		return nil, fmt.Errorf("its node %s is not simulated", pod.Spec.NodeName)
	case t.Group != "" && n.Owner.Group != t.Group:
		return nil, fmt.Errorf("its node %s belongs to group %s, not to %s", n.Name, usertext.Quote(n.Owner.Group), t.Group)
	case podspec.Terminal(pod.Status.Phase) && r.Action != fault.Heal:
		return nil, fmt.Errorf("it has ended as %s", pod.Status.Phase)
	}
	change, err := r.Apply(pod, now)
	if err != nil {
		return nil, err
	}
	return &AskedPod{Namespace: pod.Namespace, Name: pod.Name, PodChange: change, pod: pod, group: n.Owner.Group}, nil
}

// SomeReasons gives the first of the reasons why pods are spared, and counts the rest.
func SomeReasons(reasons []string) string {
	if len(reasons) == 1 {
		return reasons[0]
	}
	return fmt.Sprintf("%s (and %s)", reasons[0], Count(len(reasons)-1, "more pod"))
}
