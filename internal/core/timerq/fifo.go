package timerq

// FIFO is a queue that gives its memory back when it runs empty, so that a
// burst leaves nothing behind. Its zero value is empty.
type FIFO[T any] struct{ items []T }

// Len returns the number of items.
func (q *FIFO[T]) Len() int { return len(q.items) }

// Push adds an item at the back.
func (q *FIFO[T]) Push(item T) { q.items = append(q.items, item) }

// Front returns the oldest item of a queue that is not empty.
func (q *FIFO[T]) Front() T { return q.items[0] }

// Pop removes and returns the oldest item of a queue that is not empty.
func (q *FIFO[T]) Pop() T {
	item := q.items[0]
	clear(q.items[:1])
	if q.items = q.items[1:]; len(q.items) == 0 {
		q.items = nil
	}
	return item
}
