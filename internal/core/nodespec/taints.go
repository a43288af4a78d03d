package nodespec

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// IsSimulatedTaint reports whether a taint is the one that keeps strangers' pods off.
func IsSimulatedTaint(t v1.Taint) bool {
	return t.Key == TaintKey && t.Effect == v1.TaintEffectNoSchedule
}

// WithSimulatedTaint returns a copy of a list of taints that has that one, or lacks it.
func WithSimulatedTaint(taints []v1.Taint, wanted bool) []v1.Taint {
	taints = slices.Clone(taints)
	switch {
	case !wanted:
		return slices.DeleteFunc(taints, IsSimulatedTaint)
	case slices.ContainsFunc(taints, IsSimulatedTaint):
		return taints
	default:
		return append(taints, v1.Taint{Key: TaintKey, Effect: v1.TaintEffectNoSchedule})
	}
}

// Made is the value of MadeAnnotation, or empty for a Node that no group made. It is a hash of the
// shape that the Node was last given, a semicolon, and all further taints that it has ever been given.
type Made string

// SameShape reports whether both stand for the same labels and taints of a group.
func (m Made) SameShape(other Made) bool {
	hash, _, _ := strings.Cut(string(m), ";")
	return strings.HasPrefix(string(other), hash+";")
}

// withGiven returns m with a list of taints in place of its own.
func (m Made) withGiven(taints []string) Made {
	hash, _, _ := strings.Cut(string(m), ";")
	return Made(hash + ";" + strings.Join(taints, ","))
}

// furtherTaints returns the group's taints but for the simulated one, as Made lists them.
func (s *Shape) furtherTaints() (list []string) {
	for _, t := range s.Taints {
		if !IsSimulatedTaint(t) {
			list = append(list, t.ToString())
		}
	}
	return list
}

// Retaint returns the taints that a Node which the group made is to have, and its new Made, given that of a new Node.
// Each further taint is given once: a controller may have removed it since, and giving it again could evict pods.
func (s *Shape) Retaint(n *Node, fresh Made) ([]v1.Taint, Made) {
	taints := slices.Clone(n.Taints)
	_, record, recorded := strings.Cut(string(n.Made), ";")
	if !recorded {
		// Any of the taints may have been given and removed.
		return taints, fresh
	}
	given := strings.FieldsFunc(record, func(r rune) bool { return r == ',' })
	for _, want := range s.Taints {
		if IsSimulatedTaint(want) || slices.Contains(given, want.ToString()) {
			continue
		}
		earlier := slices.IndexFunc(given, func(text string) bool {
			keyValue, effect, _ := strings.Cut(text, ":")
			key, _, _ := strings.Cut(keyValue, "=")
			return key == want.Key && effect == string(want.Effect)
		})
		if has := slices.IndexFunc(taints, func(t v1.Taint) bool { return t.MatchTaint(&want) }); has >= 0 {
			taints[has].Value = want.Value
		} else if earlier < 0 {
			taints = append(taints, want)
		}
		if earlier >= 0 {
			given[earlier] = want.ToString()
		} else {
			given = append(given, want.ToString())
		}
	}
	return taints, fresh.withGiven(given)
}

// RealNodes holds the labels of a cluster's real Nodes, by name.
type RealNodes map[string]map[string]string

// Strayed reports whether a pod that a scheduler has bound to a simulated Node was meant to run for real:
// the cluster has real Nodes, and the pod neither names our taint nor selects our nodes, but tolerates any taint.
func (nodes RealNodes) Strayed(spec *v1.PodSpec, on *Node) bool {
	taint := slices.IndexFunc(on.Taints, IsSimulatedTaint)
	if len(nodes) == 0 || taint < 0 || !corev1.TolerationsTolerateTaint(logr.Discard(), spec.Tolerations, &on.Taints[taint], true) ||
		slices.ContainsFunc(spec.Tolerations, func(t v1.Toleration) bool { return t.Key == TaintKey }) {
		return false
	}
	affinity := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	fits := func(name string, labels map[string]string) bool {
		match, _ := affinity.Match(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
		return match
	}
	// A pod does not select our nodes by asking for a platform, or by shunning some real ones.
	const anyName = "any-node"
	plain := (&Shape{}).KubeletLabels(anyName, on.Labels)
	delete(plain, GroupLabel)
	plain[v1.LabelArchStable] = on.Labels[v1.LabelArchStable]
	if fits(anyName, plain) {
		return true
	}
	for name, labels := range nodes {
		if fits(name, labels) {
			return true
		}
	}
	return false
}

// StrayCure tells the owner of a pod that has Strayed what to do.
const StrayCure = "To run it for real, require {key: " + GroupLabel + ", operator: DoesNotExist} in its node affinity, and make it again. " +
	"To simulate it, add {key: " + TaintKey + ", operator: Exists} to its tolerations."
