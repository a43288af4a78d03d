// Package timerq orders things by their deadline. A thing without one is not
// in the queue at all, so what is idle costs nothing.
package timerq

import (
	"container/heap"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// Timer is a thing's place in a Queue. Embed it; its zero value is "not set".
type Timer struct {
	// place is the index in the heap, plus one. It lies apart from the thing, so
	// that reordering a large heap does not fetch each thing from memory.
	place *int32
}

func (t *Timer) timer() *Timer { return t }

// Item is anything that embeds a Timer.
type Item interface{ timer() *Timer }

// Queue is a priority queue of items. Its zero value is empty.
type Queue[T Item] struct{ items items[T] }

// Set moves an item to a deadline; simtime.Never takes it out.
func (q *Queue[T]) Set(item T, at simtime.Time) {
	t := item.timer()
	if t.place == nil {
		t.place = new(int32)
	}
	switch i := int(*t.place) - 1; {
	case at == simtime.Never && i >= 0:
		heap.Remove(&q.items, i)
	case at == simtime.Never:
	case i < 0:
		heap.Push(&q.items, entry[T]{at, t.place, item})
	case q.items[i].at != at:
		q.items[i].at = at
		heap.Fix(&q.items, i)
	}
}

// Deadline returns the earliest deadline, or simtime.Never.
func (q *Queue[T]) Deadline() simtime.Time {
	if len(q.items) == 0 {
		return simtime.Never
	}
	return q.items[0].at
}

// Due returns the earliest item if its deadline has come. It stays in the
// queue until Set moves it.
func (q *Queue[T]) Due(now simtime.Time) (item T, ok bool) {
	if len(q.items) == 0 || q.Deadline() > now {
		return item, false
	}
	return q.items[0].item, true
}

// entry has the deadline beside the item, so that a comparison stays within the heap's own memory.
type entry[T Item] struct {
	at    simtime.Time
	place *int32
	item  T
}

type items[T Item] []entry[T]

func (h items[T]) Len() int           { return len(h) }
func (h items[T]) Less(i, j int) bool { return h[i].at < h[j].at }

func (h items[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	*h[i].place, *h[j].place = int32(i+1), int32(j+1)
}

func (h *items[T]) Push(x any) {
	e := x.(entry[T])
	*h = append(*h, e)
	*e.place = int32(len(*h))
}

func (h *items[T]) Pop() any {
	last := len(*h) - 1
	*(*h)[last].place = 0
	clear((*h)[last:])
	*h = (*h)[:last]
	return nil
}
