package budget

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Holder is something that keeps memory: a pod, or the hostPaths of a node.
type Holder interface {
	// Memory returns the bytes that it keeps. It counts only what Shed can free.
	Memory() int
	// Shed frees a good part of them, in the way that does the least harm. It must not call Review.
	Shed(now simtime.Time)
}

type holding struct {
	// drawn is the memory beyond FreeMemory.
	drawn int
	// arrival decides between equals, since the order of a map would differ from run to run.
	arrival uint64
}

// mostSheds bounds the tries to get below a limit. Each frees a good part, so only a fault of ours could need more.
const mostSheds = 1000

// Review must follow whatever may have made a holder grow. It sheds what the holder has beyond its
// own budget. If the group is then over its part, those who hold the most shed, whoever grew last.
func (g *Group) Review(now simtime.Time, h Holder) {
	for tries := 0; g.measure(h) > PodMemory && tries < mostSheds; tries++ {
		h.Shed(now)
	}
	limit := ProcessMemory / g.parts()
	if g.held <= limit {
		return
	}
	// To free more than is needed spreads the cost of sorting.
	target := limit - limit/8
	for tries := 0; g.held > target && tries < mostSheds; tries++ {
		g.shedLargest(now, target)
	}
}

// shedLargest asks those for memory who hold nearly as much as the largest, until the target is met.
func (g *Group) shedLargest(now simtime.Time, target int) {
	holders := slices.SortedFunc(maps.Keys(g.holdings), func(a, b Holder) int {
		x, y := g.holdings[a], g.holdings[b]
		return cmp.Or(cmp.Compare(y.drawn, x.drawn), cmp.Compare(y.arrival, x.arrival))
	})
	large := g.holdings[holders[0]].drawn * 3 / 4
	for _, h := range holders {
		if g.held <= target || g.holdings[h].drawn < large {
			return
		}
		// It may have shrunk since its last review.
		if g.measure(h)-FreeMemory > large {
			h.Shed(now)
			g.measure(h)
		}
	}
}

// measure brings a holder's entry up to date, and returns its memory.
func (g *Group) measure(h Holder) int {
	memory := h.Memory()
	if memory <= FreeMemory {
		g.Forget(h)
		return memory
	}
	entry, known := g.holdings[h]
	if !known {
		g.arrivals++
		entry.arrival = g.arrivals
	}
	g.held += memory - FreeMemory - entry.drawn
	entry.drawn = memory - FreeMemory
	if g.holdings == nil {
		g.holdings = map[Holder]holding{}
	}
	g.holdings[h] = entry
	return memory
}

// Forget closes the account of a holder that is gone.
func (g *Group) Forget(h Holder) {
	if len(g.holdings) > 0 {
		g.held -= g.holdings[h].drawn
		delete(g.holdings, h)
	}
}

// sharedThing is something that several pods keep one copy of, such as a ConfigMap.
type sharedThing struct{ size, users int }

// Use adds a user to a thing that pods share. size is called for the first only.
func (g *Group) Use(thing any, size func() int) {
	entry := g.shared[thing]
	if entry.users == 0 {
		entry.size = size()
	}
	entry.users++
	if g.shared == nil {
		g.shared = map[any]sharedThing{}
	}
	g.shared[thing] = entry
}

// Leave undoes one Use.
func (g *Group) Leave(thing any) {
	entry := g.shared[thing]
	entry.users--
	if entry.users > 0 {
		g.shared[thing] = entry
	} else {
		delete(g.shared, thing)
	}
}

// Part returns the memory that falls to each user of a thing, or 0 if it has none.
func (g *Group) Part(thing any) int {
	entry := g.shared[thing]
	return entry.size / max(entry.users, 1)
}
