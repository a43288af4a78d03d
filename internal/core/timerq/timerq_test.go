package timerq

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

func TestQueueAgreesWithAList(t *testing.T) {
	type item struct {
		Timer
		index int
	}
	var q Queue[*item]
	r, items, want := rand.New(rand.NewPCG(1, 0)), make([]item, 20), slices.Repeat([]simtime.Time{simtime.Never}, 20)
	for step := range 20_000 {
		i, at := r.IntN(len(items)), simtime.Time(r.IntN(50))
		if r.IntN(10) < step/1000%11 { // from full to empty
			at = simtime.Never
		}
		items[i].index, want[i] = i, at
		q.Set(&items[i], at)
		first, now := slices.Min(want), simtime.Time(r.IntN(50))
		if due, ok := q.Due(now); q.Deadline() != first || ok != (first <= now) || ok && want[due.index] != first {
			t.Fatalf("step %d: deadline %d, due at %d: %v %v; the deadlines are %v", step, q.Deadline(), now, due, ok, want)
		}
		if idle := len(slices.DeleteFunc(slices.Clone(want), func(at simtime.Time) bool { return at != simtime.Never })); len(q.items)+idle != len(items) {
			t.Fatalf("step %d: %d items are queued, and %d idle", step, len(q.items), idle)
		}
	}
}

func TestFIFO(t *testing.T) {
	var q FIFO[int]
	r, in, out := rand.New(rand.NewPCG(1, 0)), 0, 0
	for in < 1000 || q.Len() > 0 {
		if in < 1000 && (q.Len() == 0 || r.IntN(3) > 0) {
			q.Push(in)
			in++
			continue
		}
		if front, popped := q.Front(), q.Pop(); front != out || popped != out {
			t.Fatalf("got %d and %d, want %d", front, popped, out)
		}
		out++
	}
	if out != in || q.items != nil {
		t.Errorf("%d of %d items came out, and room for %d is kept", out, in, cap(q.items))
	}
}
