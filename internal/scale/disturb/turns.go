package disturb

import (
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
)

// turns decides which move comes next, and on which copy. Every cycle has each disturbance
// once, and once its undoing, so all rounds do the same work and leave the load its size.
type turns struct {
	disturbances []testfile.Disturbance
	// cycle has an entry for each turn.
	cycle []turn
	next  int
	// plain holds the copies that are as they were made, the longest untouched first.
	plain []*unit
	// altered holds, for each disturbance, the copies on which it has yet to be undone.
	altered [][]*unit
}

type turn struct {
	disturbance int
	undoes      bool
}

func newTurns(disturbances []testfile.Disturbance, units []*unit) *turns {
	t := &turns{disturbances: disturbances, plain: units, altered: make([][]*unit, len(disturbances))}
	for i := range disturbances {
		t.cycle = append(t.cycle, turn{i, false})
	}
	for i, d := range disturbances {
		if d.Undo != nil {
			t.cycle = append(t.cycle, turn{i, true})
		}
	}
	return t
}

// take returns nil if every copy is busy.
func (t *turns) take() (*unit, *testfile.Move) {
	now := t.cycle[t.next]
	u, move := t.choose(now)
	if u != nil {
		t.next = (t.next + 1) % len(t.cycle)
	}
	return u, move
}

func (t *turns) choose(now turn) (*unit, *testfile.Move) {
	if now.undoes {
		if u, move := t.undo(now.disturbance); u != nil {
			return u, move
		}
		// No altered copy has converged yet. One more is altered, so that soon enough of them are in stock.
	}
	if u := takeIdle(&t.plain); u != nil {
		d := t.disturbances[now.disturbance]
		if d.Undo == nil {
			t.plain = append(t.plain, u)
		} else {
			t.altered[now.disturbance] = append(t.altered[now.disturbance], u)
		}
		return u, d.Do
	}
	// In a small load all copies can be altered, and then one must be freed first.
	for i := 0; i < len(t.altered) && len(t.plain) == 0; i++ {
		if u, move := t.undo(i); u != nil {
			return u, move
		}
	}
	return nil, nil
}

func (t *turns) undo(disturbance int) (*unit, *testfile.Move) {
	u := takeIdle(&t.altered[disturbance])
	if u != nil {
		t.plain = append(t.plain, u)
	}
	return u, t.disturbances[disturbance].Undo
}

// takeIdle removes the first copy that has no trial.
func takeIdle(units *[]*unit) *unit {
	i := slices.IndexFunc(*units, func(u *unit) bool { return u.trial == nil })
	if i < 0 {
		return nil
	}
	u := (*units)[i]
	*units = slices.Delete(*units, i, i+1)
	return u
}
