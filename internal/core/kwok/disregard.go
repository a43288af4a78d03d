package kwok

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Disregard picks the pods and Nodes whose status somebody else writes: those that match
// either selector, and always those with the annotation kwok.x-k8s.io/status=custom.
type Disregard struct{ Labels, Annotations labels.Selector }

// Matches follows KWOK, in which an object with no labels matches no selector, not even "!key".
func (d Disregard) Matches(meta *metav1.ObjectMeta) bool {
	matches := func(s labels.Selector, set labels.Set) bool {
		return s != nil && !s.Empty() && len(set) > 0 && s.Matches(set)
	}
	return meta.Annotations["kwok.x-k8s.io/status"] == "custom" || matches(d.Labels, meta.Labels) || matches(d.Annotations, meta.Annotations)
}
