package placement

import (
	"encoding/json"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// topology is a pod's relation to the other pods of its copy.
type topology struct {
	// near and apart count the pods with which it must, and must not, share a domain.
	near, apart []*tally
	spreads     []spread
	// countsIn holds the tallies that count this pod.
	countsIn []*tally
}

// spread is a topology spread constraint that must be kept.
type spread struct {
	*tally
	maxSkew, minDomains int
}

// outside is the domain of a node that is in none.
const outside = -1

// tally counts some of each copy's pods by their domain, such as their zone.
type tally struct {
	// domainOf is indexed by node.
	domainOf []int32
	domains  int
	// counts is indexed by copy, and then by domain.
	counts map[int]map[int32]int
	// repelling, in the tally of an anti-affinity term, counts the pods that have that term.
	repelling *tally
}

func (t *tally) add(copyIndex int, node int32) {
	domain := t.domainOf[node]
	if domain == outside {
		return
	}
	if t.counts[copyIndex] == nil {
		t.counts[copyIndex] = map[int32]int{}
	}
	t.counts[copyIndex][domain]++
}

func (t *tally) at(copyIndex int, node int32) int { return t.counts[copyIndex][t.domainOf[node]] }

// floors returns the fewest pods that any domain has, for each of the pod's spreads.
func (t *topology) floors(copyIndex int) (floors []int) {
	for _, s := range t.spreads {
		counts := s.counts[copyIndex]
		floor := 0
		if s.domains > 0 && len(counts) == s.domains && s.domains >= s.minDomains {
			floor = slices.Min(slices.Collect(maps.Values(counts)))
		}
		floors = append(floors, floor)
	}
	return floors
}

func (t *topology) topologyObstacle(copyIndex int, floors []int, node int32) string {
	for _, near := range t.near {
		// The first of a set of pods that attract each other may go anywhere.
		first := len(near.counts[copyIndex]) == 0 && slices.Contains(t.countsIn, near)
		if near.domainOf[node] == outside || !first && near.at(copyIndex, node) == 0 {
			return "outside its pod affinity"
		}
	}
	for _, apart := range t.apart {
		if apart.at(copyIndex, node) > 0 {
			return "ruled out by pod anti-affinity"
		}
	}
	for i, s := range t.spreads {
		count := s.at(copyIndex, node)
		if slices.Contains(t.countsIn, s.tally) {
			count++
		}
		if s.domainOf[node] == outside || count-floors[i] > s.maxSkew {
			return "against its topology spread"
		}
	}
	return ""
}

// relations makes each distinct tally once.
type relations struct {
	nodes   []*v1.Node
	demands []*demand
	tallies map[string]*tally
}

// relate fills in each pod's topology.
func (c *cluster) relate(demands []*demand) error {
	r := relations{nodes: c.nodes, demands: demands, tallies: map[string]*tally{}}
	for _, d := range demands {
		affinity := ptr.Deref(d.Spec.Affinity, v1.Affinity{})
		attracting := ptr.Deref(affinity.PodAffinity, v1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
		for _, term := range attracting {
			// Only a pod that matches all the terms counts for any of them.
			t, _, err := r.tally(rule{Namespace: d.Namespace, Terms: attracting, Key: term.TopologyKey})
			if err != nil {
				return err
			}
			d.near = append(d.near, t)
		}
		for _, term := range ptr.Deref(affinity.PodAntiAffinity, v1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution {
			if err := r.repel(d, term); err != nil {
				return err
			}
		}
		if err := r.spread(d); err != nil {
			return err
		}
	}
	return nil
}

// repel keeps a pod from those that its term selects, and those from it.
func (r *relations) repel(d *demand, term v1.PodAffinityTerm) error {
	t, selected, err := r.tally(rule{Namespace: d.Namespace, Terms: []v1.PodAffinityTerm{term}, Key: term.TopologyKey, Repels: true})
	if err != nil {
		return err
	}
	if t.repelling == nil {
		t.repelling = &tally{domainOf: t.domainOf, counts: map[int]map[int32]int{}}
		for _, other := range selected {
			other.apart = append(other.apart, t.repelling)
		}
	}
	d.apart = append(d.apart, t)
	d.countsIn = append(d.countsIn, t.repelling)
	return nil
}

func (r *relations) spread(d *demand) error {
	var hard []v1.TopologySpreadConstraint
	var keys []string
	for _, constraint := range d.Spec.TopologySpreadConstraints {
		if constraint.WhenUnsatisfiable == v1.DoNotSchedule {
			hard = append(hard, constraint)
			keys = append(keys, constraint.TopologyKey)
		}
	}
	for _, constraint := range hard {
		selector := constraint.LabelSelector.DeepCopy()
		for _, key := range constraint.MatchLabelKeys {
			if value, has := d.Labels[key]; has && selector != nil {
				metav1.AddLabelToSelector(selector, key, value)
			}
		}
		rule := rule{Namespace: d.Namespace, Terms: []v1.PodAffinityTerm{{LabelSelector: selector}}, Key: constraint.TopologyKey, AlsoKeys: keys}
		if ptr.Deref(constraint.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) == v1.NodeInclusionPolicyHonor {
			rule.NodeSelector = d.Spec.NodeSelector
			rule.NodeAffinity = nodeAffinityOf(d.Pod.Pod)
		}
		if ptr.Deref(constraint.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) == v1.NodeInclusionPolicyHonor {
			rule.Tolerations = &d.Spec.Tolerations
		}
		t, _, err := r.tally(rule)
		if err != nil {
			return err
		}
		d.spreads = append(d.spreads, spread{tally: t, maxSkew: int(constraint.MaxSkew), minDomains: int(ptr.Deref(constraint.MinDomains, 1))})
	}
	return nil
}

// rule says which pods a tally counts, and in which domains. Its JSON identifies the tally.
type rule struct {
	// Terms must all select a pod. Namespace is that of the pod that has them.
	Terms     []v1.PodAffinityTerm
	Namespace string
	Repels    bool
	// Key is the label whose values are the domains.
	Key string

	// These leave nodes out of all domains.
	AlsoKeys     []string
	NodeSelector map[string]string
	NodeAffinity *v1.NodeAffinity
	Tolerations  *[]v1.Toleration
}

// tally returns the tally of a rule. If that is new, it also returns the pods that it counts.
func (r *relations) tally(rule rule) (t *tally, selected []*demand, err error) {
	key, err := json.Marshal(rule)
	if err != nil {
		return nil, nil, err
	}
	if known := r.tallies[string(key)]; known != nil {
		return known, nil, nil
	}
	t = &tally{counts: map[int]map[int32]int{}}
	t.domainOf, t.domains = rule.domains(r.nodes)
	selected = slices.Clone(r.demands)
	for _, term := range rule.Terms {
		selected, err = keepSelected(selected, term, rule.Namespace)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, d := range selected {
		d.countsIn = append(d.countsIn, t)
	}
	r.tallies[string(key)] = t
	return t, selected, nil
}

func (r *rule) domains(nodes []*v1.Node) (domainOf []int32, count int) {
	required := nodeaffinity.NewRequiredNodeAffinity(r.NodeSelector, &v1.Affinity{NodeAffinity: r.NodeAffinity})
	numbers := map[string]int32{}
	for _, node := range nodes {
		lacks := func(key string) bool { return !metav1.HasLabel(node.ObjectMeta, key) }
		included, _ := required.Match(node) // A selector that cannot be parsed matches nothing.
		if r.Tolerations != nil {
			tolerant := &v1.Pod{Spec: v1.PodSpec{Tolerations: *r.Tolerations}}
			included = included && tolerates(tolerant, node, v1.TaintEffectNoSchedule, v1.TaintEffectNoExecute)
		}
		if !included || lacks(r.Key) || slices.ContainsFunc(r.AlsoKeys, lacks) {
			domainOf = append(domainOf, outside)
			continue
		}
		value := node.Labels[r.Key]
		if _, known := numbers[value]; !known {
			numbers[value] = int32(len(numbers))
		}
		domainOf = append(domainOf, numbers[value])
	}
	return domainOf, len(numbers)
}

func keepSelected(pods []*demand, term v1.PodAffinityTerm, ownNamespace string) ([]*demand, error) {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	if err != nil {
		return nil, err
	}
	namespaceSelector, err := metav1.LabelSelectorAsSelector(term.NamespaceSelector)
	if err != nil {
		return nil, err
	}
	namespaces := term.Namespaces
	if len(namespaces) == 0 && term.NamespaceSelector == nil {
		namespaces = []string{ownNamespace}
	}
	return slices.DeleteFunc(pods, func(d *demand) bool {
		inNamespace := slices.Contains(namespaces, d.Namespace) || namespaceSelector.Matches(labels.Set(d.NamespaceLabels))
		return !inNamespace || !selector.Matches(labels.Set(d.Labels))
	}), nil
}
