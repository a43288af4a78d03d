package simtime

import (
	"math"
	"testing"
	"time"
)

func TestConversionsSaturate(t *testing.T) {
	year := func(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }
	for name, c := range map[string]struct{ got, want Time }{
		"a date":             {From(time.Unix(5, 7)), 5e9 + 7},
		"the zero time":      {From(time.Time{}), 0},
		"the year 1600":      {From(year(1600)), 0},
		"the year 9999":      {From(year(9999)), Never},
		"a sum":              {Time(5).Add(-2), 3},
		"a sum too large":    {Time(1e18).Add(Forever - 5), Never},
		"before Never":       {Never.Add(-time.Hour), Never},
		"seconds":            {Time(1).Add(Seconds(3)), 3e9 + 1},
		"too many seconds":   {Time(1).Add(Seconds(math.MaxInt64)), Never},
		"too few seconds":    {min(0, Time(Seconds(-1e10))), -9223372036e9},
		"cut to a second":    {Time(2e9 - 1).Truncate(), 1e9},
		"there and back":     {From(Time(1e18 + 1).Std()), 1e18 + 1},
		"no tick, no Period": {Ticker{}.After(7), 7},
		"a tick after Never": {Ticker{Period: 10}.After(Never), Never},
		"a tick too late":    {Ticker{Period: time.Hour}.After(Never - 5), Never},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %d, want %d", name, c.got, c.want)
		}
	}
	if !Time(0).Std().IsZero() {
		t.Error("the zero Time is not the zero time.Time")
	}
}

func TestTickerAgreesWithCounting(t *testing.T) {
	for period := Time(1); period < 8; period++ {
		for phase := range Time(30) {
			k := Ticker{Phase: phase, Period: time.Duration(period)}
			for now := range Time(30) {
				want := now
				for (want-phase)%period != 0 {
					want++
				}
				if k.AtOrAfter(now) != want || k.After(now-1) != want {
					t.Fatalf("%+v at %d: got %d and %d, want %d", k, now, k.AtOrAfter(now), k.After(now-1), want)
				}
				if before := k.AtOrBefore(want + period - 1); before != want {
					t.Fatalf("%+v at %d: the last tick is %d, want %d", k, want+period-1, before, want)
				}
			}
		}
	}
}
