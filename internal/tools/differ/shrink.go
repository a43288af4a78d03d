package main

import (
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/testing/randomscenario"
)

// shrinkRuns is how often the real kubelet plays a smaller scenario.
const shrinkRuns = 2

// tryFunc plays scenarios side by side. It returns a trial for each, or nil where there is nothing to judge by.
type tryFunc func([]randomscenario.Recipe) ([]*trial, error)

// shrink returns the smallest scenario that it finds to disagree in the same check as the given one. A play takes a
// minute, and many take little longer, so it has two rounds: one without each part, and one without ever more of the
// parts that were not needed.
func shrink(t *trial, try tryFunc) (*trial, error) {
	faults, _ := t.finding()
	persists := func(smaller *trial) bool {
		if smaller == nil {
			return false
		}
		left, _ := smaller.finding()
		return !left.Passes(faults[0].Check)
	}
	without := func(parts ...string) randomscenario.Recipe {
		recipe := t.recipe
		recipe.Without = slices.Clone(parts)
		return recipe
	}

	var recipes []randomscenario.Recipe
	for _, part := range t.parts {
		recipes = append(recipes, without(part))
	}
	first, err := try(recipes)
	if err != nil {
		return nil, err
	}
	var needless []string
	recipes = nil
	for i, smaller := range first {
		if persists(smaller) {
			needless = append(needless, t.parts[i])
			recipes = append(recipes, without(needless...))
		}
	}
	second, err := try(recipes)
	if err != nil {
		return nil, err
	}
	for _, smaller := range slices.Concat(first, second) {
		if persists(smaller) && len(smaller.parts) < len(t.parts) {
			t = smaller
		}
	}
	return t, nil
}
