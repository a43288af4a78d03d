package simtime

import (
	"math/rand/v2"
	"testing"
	"time"
)

var wallEpoch = From(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

func TestWallIgnoresSlew(t *testing.T) {
	var w Wall
	if step := w.Sync(wallEpoch, wallEpoch.Add(minStep-1).Std()); step != 0 || !w.Stamp(wallEpoch).Equal(wallEpoch.Std()) {
		t.Fatalf("stepped by %v", step)
	}
}

// Through any steps, a stamp is what the wall clock showed, never changes, and leads back to a time that has come.
func TestWallKeepsEveryStamp(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var w Wall
		var skew time.Duration
		now, shown := wallEpoch, map[Time]time.Time{}
		for range 20 {
			now = now.Add(time.Duration(1+random.IntN(3600)) * time.Second)
			var step time.Duration
			if random.IntN(3) == 0 {
				step = time.Duration(random.IntN(241)-120) * time.Minute
			}
			skew += step
			shown[now] = now.Add(skew).Std()
			if got := w.Sync(now, shown[now]); got != step {
				t.Fatalf("seed %d: a step of %v was taken for %v", seed, step, got)
			}
			for at, stamp := range shown {
				if got := w.Stamp(at); !got.Equal(stamp) {
					t.Fatalf("seed %d: the stamp %v became %v", seed, stamp, got)
				}
				if back := w.Time(stamp); !w.Stamp(back).Equal(stamp) || back >= now.Add(minStep) {
					t.Fatalf("seed %d: at %v, the stamp %v of %v leads back to %v", seed, now.Std(), stamp, at.Std(), back.Std())
				}
			}
		}
		if w.Time(time.Time{}) != 0 || !w.Stamp(0).IsZero() {
			t.Fatalf("seed %d: an unset time became set", seed)
		}
	}
}

func TestAStampCutToSecondsStaysOnItsSideOfAStep(t *testing.T) {
	var wall Wall
	stepped := wallEpoch.Add(300 * time.Millisecond)
	wall.Sync(stepped, stepped.Std().Add(-8*time.Hour))
	stamp := wall.Stamp(stepped.Add(100 * time.Millisecond)).Truncate(time.Second)
	if back := wall.Time(stamp); back != stepped {
		t.Fatalf("the stamp %v leads back to %v", stamp, back.Std())
	}
}
