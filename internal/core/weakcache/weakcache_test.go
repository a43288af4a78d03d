package weakcache

import (
	"runtime"
	"sync"
	"testing"
)

// value is too large to share a memory block with another, which would keep it alive.
type value [64]byte

func build() *value { return new(value) }

func TestHoldersShareOneValue(t *testing.T) {
	var c Cache[string, value]
	var wg sync.WaitGroup
	got := make([]*value, 8)
	for i := range got {
		wg.Go(func() { got[i] = c.Get("a", build) })
	}
	wg.Wait()
	runtime.GC()
	for _, v := range got {
		if v != c.Get("a", build) || v == c.Get("b", build) {
			t.Fatal("values do not follow their keys")
		}
	}
}

func TestWhatNobodyHoldsGoes(t *testing.T) {
	var c Cache[int, value]
	held := c.Get(-1, build)
	for i := range 5000 {
		if c.Get(i, build); i%100 == 0 {
			runtime.GC()
		}
	}
	if len(c.entries) > 500 || c.Get(-1, build) != held {
		t.Errorf("%d entries are left, or the held one was lost", len(c.entries))
	}
}
