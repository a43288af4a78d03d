package behavior

import (
	"fmt"
	"math/bits"

	v1 "k8s.io/api/core/v1"
)

// Target stands for the containers that a Match selects. Pods keep no labels, so
// whatever wants to select containers later has them marked when they are resolved.
// Each Target is one bit.
type Target uint64

// AddTarget has Resolve mark the containers that match. It must not be called once the rules are in use.
// With an error comes the path of JSON names that leads to its cause, from "match" on.
func (r *Rules) AddTarget(m Match) (_ Target, field []string, _ error) {
	most := bits.Len64(^uint64(0))
	if len(r.targets) == most {
		return 0, nil, fmt.Errorf("there can be no more than %d such entries; merge some", most)
	}
	var compiled rule
	field, err := compiled.compileMatch(m)
	if err != nil {
		return 0, field, err
	}
	compiled.target = 1 << len(r.targets)
	r.targets = append(r.targets, compiled)
	return compiled.target, nil, nil
}

// matching returns the rules and the targets that are about a pod.
func (r *Rules) matching(pod *v1.Pod) (matched []*rule) {
	if r == nil {
		return nil
	}
	for _, list := range [...][]rule{r.rules, r.targets} {
		for i := range list {
			if list[i].matchesPod(pod) {
				matched = append(matched, &list[i])
			}
		}
	}
	return matched
}

// In reports whether the container is one of a target's.
func (c *Container) In(t Target) bool { return c != nil && c.targets&t != 0 }
