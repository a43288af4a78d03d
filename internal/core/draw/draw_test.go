package draw

import (
	"fmt"
	"testing"
	"time"
)

func TestDifferentPathsGiveDifferentDraws(t *testing.T) {
	seen := map[uint64]string{}
	var walk func(k Key, path string, depth int)
	walk = func(k Key, path string, depth int) {
		if other, ok := seen[k.Uint64()]; ok {
			t.Fatalf("%s and %s draw the same", path, other)
		}
		if seen[k.Uint64()] = path; depth == 0 {
			return
		}
		for i, name := range []string{"a", "b", "ab", "ba", "sim-1", "sim-10"} {
			walk(k.Of(name), path+"/"+name, depth-1)
			walk(k.N(uint64(i)), fmt.Sprint(path, "/", i), depth-1)
		}
	}
	for seed := range Key(3) {
		walk(seed, fmt.Sprint(seed), 4)
	}
}

// A seed must repeat a run in the next release too. This is SplitMix64's published first output.
func TestDrawsAreStable(t *testing.T) {
	if got := Key(0).Uint64(); got != 0xe220a8397b1dcdaf {
		t.Errorf("got %#x", got)
	}
}

func TestNeighbouringKeysAreUniform(t *testing.T) {
	for name, tenth := range map[string]func(Key) int{
		"Float":   func(k Key) int { return int(k.Float() * 10) },
		"Below":   func(k Key) int { return k.Below(10) },
		"Between": func(k Key) int { return int(k.Between(5*time.Second, 15*time.Second)/time.Second) - 5 },
		"Jitter":  func(k Key) int { return int(k.Jitter(20*time.Second, 0.5)/time.Second) - 20 },
	} {
		counts := map[int]int{}
		for i := range 5000 {
			counts[tenth(Key(1).N(uint64(i)))]++
			counts[tenth(Key(1).Of(fmt.Sprint("pod-", i)))]++
		}
		for i := range 10 {
			if len(counts) != 10 || counts[i] < 880 || counts[i] > 1120 {
				t.Fatalf("%s: %v", name, counts)
			}
		}
	}
}
