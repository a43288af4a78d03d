package podspec

import (
	"cmp"
	"slices"

	v1 "k8s.io/api/core/v1"
)

// InOrderOf returns the pod with each container at the index that it has in an earlier version. The API lets a new
// ephemeral container stand anywhere among the others, and a strategic merge patch puts it first.
func (p *Pod) InOrderOf(earlier *Pod) *Pod {
	t, known := p.Template, earlier.Template.Spec.EphemeralContainers
	if t == earlier.Template || len(known) == 0 {
		return p
	}
	place := func(c v1.EphemeralContainer) int {
		i := slices.IndexFunc(known, func(other v1.EphemeralContainer) bool { return other.Name == c.Name })
		if i < 0 {
			return len(known)
		}
		return i
	}
	byPlace := func(a, b v1.EphemeralContainer) int { return cmp.Compare(place(a), place(b)) }
	if slices.IsSortedFunc(t.Spec.EphemeralContainers, byPlace) {
		return p
	}

	ordered := *p
	if earlier.Template.reorders == t {
		ordered.Template = earlier.Template
		return &ordered
	}
	spec := t.Spec.DeepCopy()
	slices.SortStableFunc(spec.EphemeralContainers, byPlace)
	ordered.Template = compile(*spec, t.QOS, t.behaviors)
	ordered.Template.reorders = t
	return &ordered
}
