package behavior

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/kubeletsim/kubeletsim/internal/core/draw"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

// containerWith returns a container with the given names and values.
func containerWith(t testing.TB, pairs ...string) *Container {
	t.Helper()
	c := &Container{}
	for i := 0; i < len(pairs); i += 2 {
		a, err := parseAssignment(pairs[i], pairs[i+1], "test")
		if err != nil {
			t.Fatalf("%s: %q: %v", pairs[i], pairs[i+1], err)
		}
		c.settings[a.setting] = a
	}
	return c
}

func some[T any](v T) Optional[T] { return Optional[T]{Value: v, Set: true} }

func TestEachSettingReachesItsField(t *testing.T) {
	c := containerWith(t, "pull-latency", "1s", "start-latency", " 2s ", "run-time", "forever", "stop-time", "0",
		"exit-code", "255", "pull-error", "True", "oom-kill", "false", "usage-cpu", "1.5", "usage-memory", "1.5Ki")
	want := Plan{
		PullLatency: some(time.Second), StartLatency: some(2 * time.Second), RunTime: some(simtime.Forever),
		StopTime: some(time.Duration(0)), ExitCode: some[int32](255), PullError: true,
	}
	if got := c.Draw(1); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, want := c.Usage(1), (Usage{some[int64](1500), some[int64](1536)}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// checkShares compares how often each outcome is drawn with what is wanted.
func checkShares(t *testing.T, name string, want map[string]float64, outcome func(draw.Key) any) {
	t.Helper()
	const draws = 20000
	got := map[string]float64{}
	for i := range uint64(draws) {
		got[fmt.Sprint(outcome(draw.Key(7).N(i)))] += 1.0 / draws
	}
	for o, p := range want {
		if len(got) != len(want) || math.Abs(got[o]-p) > 4*math.Sqrt(p*(1-p)/draws)+1e-9 {
			t.Fatalf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestShares(t *testing.T) {
	for text, want := range map[string]map[string]float64{
		"1..3":                         {"1": 1.0 / 3, "2": 1.0 / 3, "3": 1.0 / 3},
		"1@10%":                        {"1": .1, "-1": .9},
		"1@0%":                         {"-1": 1},
		"1 @ 2.5 % , 0":                {"1": .025, "0": .975},
		"1@30%, 2 .. 3@50%":            {"1": .3, "2": .25, "3": .25, "-1": .2},
		"1@33.3%, 2@33.3%, 3@33.4%, 4": {"1": .333, "2": .333, "3": .334},
	} {
		c := containerWith(t, "exit-code", text)
		checkShares(t, text, want, func(k draw.Key) any { return c.Draw(k).ExitCode.Or(-1) })
	}
	c := containerWith(t, "oom-kill", "20%", "pull-error", "true@50%")
	checkShares(t, "independent flags", map[string]float64{"true true": .1, "true false": .1, "false true": .4, "false false": .4},
		func(k draw.Key) any { return fmt.Sprint(c.Draw(k).OOMKill, c.Draw(k).PullError) })
	c = containerWith(t, "run-time", "1s..5s")
	checkShares(t, "1s..5s", map[string]float64{"1s": .25, "2s": .25, "3s": .25, "4s": .25},
		func(k draw.Key) any { return c.Draw(k).RunTime.Value.Truncate(time.Second) })
}

func TestBadValues(t *testing.T) {
	for _, c := range [][3]string{
		{"runtime", "1s", `did you mean "run-time"?`},
		{"run-time.", "1s", "no container is named"},
		{"run-time", "", "not a duration"},
		{"run-time", "5", "with its unit"},
		{"run-time", "-1s", "not a duration"},
		{"run-time", "5s..1s", "backwards"},
		{"run-time", "0...5s", "too many dots"},
		{"run-time", "1s..forever", "has no end"},
		{"run-time", "1s, 2s", "comma with no probability"},
		{"run-time", "1s@60%, 2s@41%", "more than 100%"},
		{"run-time", "1s@0.5", "not a probability"},
		{"run-time", "1s@NaN%", "not a probability"},
		{"run-time", "1s@5%,", "not a duration"},
		{"run-time", strings.Repeat("1s", 600), "shorten it"},
		{"pull-latency", "forever", "not a duration"},
		{"exit-code", "256", "0 to 255"},
		{"exit-code", "10%", "1@10%"},
		{"oom-kill", "0.5", "such as 5%"},
		{"oom-kill", "101%", "not a probability"},
		{"usage-cpu", "1Gi", "not an amount of CPU"},
		{"usage-cpu", "-1", "not an amount of CPU"},
		{"usage-cpu", "1e-999999999", "not an amount of CPU"},
		{"usage-memory", "512m", "thousandths"},
		{"usage-memory", "-1", "out of range"},
		{"usage-memory", "1e99", "out of range"},
		{"usage-memory", "1e-999999999", "not a quantity"},
		{"readiness-probe", "fial", `did you mean "fail"?`},
		{"readiness-probe", "fail, pass", "never reached"},
		{"readiness-probe", "fail 1s, pass, repeat", "never reached"},
		{"readiness-probe", "fail 0s..1s, repeat", "always take time"},
		{"readiness-probe", "fail 1s, repeat, pass", "put repeat last"},
		{"readiness-probe", "fail 20%", "ambiguous"},
		{"readiness-probe", "flaky 1m", "flaky 20%"},
	} {
		if _, err := parseAssignment(c[0], c[1], ""); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: %.40q: got %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

// transcript follows a readiness probe through its first few changes.
func transcript(c *Container, key draw.Key, age time.Duration) string {
	var parts []string
	for range 4 {
		pass, until, set := c.Probe(Readiness, key, age)
		word := map[bool]string{true: "pass", false: "fail"}[pass]
		if !set {
			word = "absent"
		}
		if until == simtime.Forever {
			return strings.Join(append(parts, word), " ")
		}
		parts, age = append(parts, word, until.String()), until
	}
	return strings.Join(parts, " ")
}

func TestTimelines(t *testing.T) {
	for _, c := range []struct {
		text string
		age  time.Duration
		want string
	}{
		{"fail", 0, "fail"},
		{"fail 10s, pass 1m, fail", 0, "fail 10s pass 1m10s fail"},
		{"fail 10s, pass forever", -time.Second, "fail 10s pass"},
		{"fail 0s, pass 30s", 0, "pass 30s absent"},
		{"pass 50s, fail 10s, repeat", 0, "pass 50s fail 1m0s pass 1m50s fail 2m0s"},
		{"pass 50s, fail 10s, repeat", 1e6*time.Hour - 1, "fail 1000000h0m0s pass 1000000h0m50s fail 1000000h1m0s pass 1000000h1m50s"},
		{"pass 2000000h, fail 2000000h, repeat", 0, "pass 2000000h0m0s fail"},
		{"flaky 0% 1m, flaky 100%", 0, "pass 1m0s fail"},
	} {
		if got := transcript(containerWith(t, "readiness-probe", c.text), 1, c.age); got != c.want {
			t.Errorf("%q from %v: got %s, want %s", c.text, c.age, got, c.want)
		}
	}
	c := containerWith(t, "readiness-probe", "pass 10m, fail@5%, fail 1s, pass@15%")
	checkShares(t, "alternative timelines", map[string]float64{"pass 10m0s fail": .05, "fail 1s pass": .15, "absent": .8},
		func(k draw.Key) any { return transcript(c, k, 0) })
}

func TestFlakyDrawsEachProbe(t *testing.T) {
	c := containerWith(t, "liveness-probe", "flaky 20%")
	var age time.Duration
	checkShares(t, "flaky 20%", map[string]float64{"true 0s true": .8, "false 0s true": .2}, func(draw.Key) any {
		age += 10 * time.Second
		pass, until, set := c.Probe(Liveness, 1, age)
		return fmt.Sprint(pass, until-age, set)
	})
	for _, kind := range []ProbeKind{Startup, Readiness} {
		if _, _, set := c.Probe(kind, 1, 0); set {
			t.Errorf("liveness-probe decides probes of kind %d", kind)
		}
	}
}

func FuzzValue(f *testing.F) {
	for i, text := range []string{"1s..5s", "5%", "0", "10s@30%, forever", "1..3@1%", "true", "forever", "fail 10s..20s, pass",
		"flaky 5% 1s, pass 2s@50%", "pass 1m..2m, fail 1ns, repeat", "1Gi..1Ei"} {
		f.Add(uint8(i), text, uint64(i), int64(i)*1e10)
	}
	f.Fuzz(func(t *testing.T, n uint8, text string, seed uint64, nanoseconds int64) {
		s, key, age := setting(n)%settingCount, draw.Key(seed), time.Duration(nanoseconds&math.MaxInt64)
		a, err := parseAssignment(vocabulary[s].name, text, "")
		if err != nil {
			if message := err.Error(); len(message) > 600 || strings.ContainsAny(message, "\n\r\x1b") {
				t.Fatalf("unsafe message %q", message)
			}
			return
		}
		c := &Container{}
		c.settings[s] = a
		p, u := c.Draw(key), c.Usage(key)
		if min(p.PullLatency.Value, p.StartLatency.Value, p.RunTime.Value, p.StopTime.Value) < 0 ||
			u.MemoryBytes.Value < 0 || uint64(u.MilliCPU.Value) > MostMilliCPU || uint32(p.ExitCode.Value) > 255 {
			t.Fatalf("out of range: %+v, %+v", p, u)
		}
		for _, kind := range []ProbeKind{Startup, Liveness, Readiness} {
			pass, until, set := c.Probe(kind, key, age)
			if until < age {
				t.Fatalf("the verdict at %v ended at %v", age, until)
			}
			if until == age {
				continue
			}
			if laterPass, laterUntil, laterSet := c.Probe(kind, key, until-1); laterPass != pass || laterUntil != until || laterSet != set {
				t.Fatalf("the verdict at %v did not hold until %v", age, until)
			}
		}
	})
}
