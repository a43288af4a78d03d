package behavior

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

type settings = map[string]string

func podWith(annotations settings) *v1.Pod {
	pod := &v1.Pod{Spec: v1.PodSpec{
		InitContainers:      []v1.Container{{Name: "init", Image: "busybox"}},
		Containers:          []v1.Container{{Name: "app", Image: "registry.example:5000/shop/app:v2@sha256:ab"}, {Name: "proxy", Image: "nginx:1.25"}},
		EphemeralContainers: []v1.EphemeralContainer{{EphemeralContainerCommon: v1.EphemeralContainerCommon{Name: "debug", Image: "busybox"}}},
	}}
	pod.Labels = map[string]string{"app": "web"}
	pod.Annotations = map[string]string{"example.com/run-time": "not ours"}
	for key, value := range annotations {
		pod.Annotations[Prefix+key] = value
	}
	return pod
}

func compile(t testing.TB, rules ...Rule) *Rules {
	t.Helper()
	compiled, err := Compile(rules)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

var containerNames = []string{"init", "app", "proxy", "debug"}

func TestFirstMatchWins(t *testing.T) {
	rules := compile(t,
		Rule{Name: "first", Set: settings{"run-time": "3s", "stop-time": "3s", "stop-time.proxy": "4s"}},
		Rule{Match: Match{Container: "i*"}, Set: settings{"stop-time": "5s", "oom-kill": "5%"}},
		Rule{Match: Match{Image: "busybox"}, Set: settings{"exit-code": "6"}},
	)
	pod, problems := rules.Resolve(podWith(settings{"run-time": "1s", "run-time.app": "2s", "exit-code.debug": "7", "stop-time": "soon"}))
	var got []string
	for _, name := range containerNames {
		for _, s := range pod.For(name).Sources() {
			got = append(got, fmt.Sprintf("%s %s=%s, %s", name, s.Name, s.Value, s.From))
		}
	}
	want := []string{
		"init oom-kill=5%, rule #2",
		"init stop-time=3s, rule first",
		"app run-time=2s, annotation kubeletsim.dev/run-time.app",
		"app stop-time=3s, rule first",
		"proxy run-time=1s, annotation kubeletsim.dev/run-time",
		"proxy stop-time=4s, rule first",
		"debug exit-code=7, annotation kubeletsim.dev/exit-code.debug",
		"debug stop-time=3s, rule first",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if len(problems) != 1 || problems[0].Annotation != Prefix+"stop-time" {
		t.Errorf("problems: %v", problems)
	}
}

func TestMatch(t *testing.T) {
	const all = "init app proxy debug"
	for _, c := range []struct {
		match Match
		want  string
	}{
		{Match{}, all},
		{Match{Namespaces: []string{"other", "def*"}}, all},
		{Match{Namespaces: []string{"def"}}, ""},
		{Match{Labels: "app in (web),!tier"}, all},
		{Match{Labels: "app=db", Image: "*"}, ""},
		{Match{Image: "nginx"}, "proxy"},
		{Match{Image: "nginx:1.2?"}, "proxy"},
		{Match{Image: "nginx:1..5"}, ""},
		{Match{Image: "*/app"}, "app"},
		{Match{Image: "*:v2"}, "app"},
		{Match{Image: "*@sha256:ab"}, "app"},
		{Match{Image: "registry.example"}, ""},
		{Match{Image: "busybox", Container: "debug"}, "debug"},
	} {
		pod, _ := compile(t, Rule{Match: c.match, Set: settings{"start-latency": "1s"}}).Resolve(podWith(nil))
		var got []string
		for _, name := range containerNames {
			if pod.For(name) != nil {
				got = append(got, name)
			}
		}
		if strings.Join(got, " ") != c.want || (pod == nil) != (c.want == "") {
			t.Errorf("%+v matches %q, want %q", c.match, got, c.want)
		}
	}
}

func TestBadRules(t *testing.T) {
	good := settings{"run-time": "1s"}
	for field, rule := range map[string]Rule{
		"name":                        {Name: "taken", Set: good},
		"match namespaces":            {Match: Match{Namespaces: []string{"a,b"}}, Set: good},
		"match labels":                {Match: Match{Labels: "app: web"}, Set: good},
		"match image":                 {Match: Match{Image: "^nginx.*$"}, Set: good},
		"match container":             {Match: Match{Container: "Main"}, Set: good},
		"set":                         {},
		"set run-time":                {Set: settings{"run-time": "5"}},
		"set run-time.*":              {Set: settings{"run-time.*": "5s"}},
		"set kubeletsim.dev/run-time": {Set: settings{Prefix + "run-time": "5s"}},
	} {
		_, err := Compile([]Rule{{Name: "taken", Set: good}, rule})
		if e, ok := errors.AsType[*RuleError](err); !ok || e.Index != 1 || strings.Join(e.Field, " ") != field {
			t.Errorf("%s: got %v", field, err)
		}
	}
}

func TestProblems(t *testing.T) {
	var none *Rules
	pod, got := none.Resolve(podWith(settings{"run-time.prxy": "1s", "exit_code": "1"}))
	want := []Problem{
		{Prefix + "exit_code", `unknown setting "exit_code"; did you mean "exit-code"?`},
		{Prefix + "run-time.prxy", `the pod has no container "prxy"; did you mean "proxy"?`},
	}
	if diff := cmp.Diff(want, got); diff != "" || pod != nil {
		t.Errorf("pod %v, problems: %s", pod, diff)
	}

	many := settings{"stop-time": "1s"}
	for i := range maxProblems + 5 {
		many[fmt.Sprint("bad", i)] = ""
	}
	pod, got = none.Resolve(podWith(many))
	if len(got) != maxProblems || !strings.Contains(got[maxProblems-1].Message, "5 more") || pod.For("app") == nil {
		t.Errorf("pod %v, problems %v", pod, got)
	}
}

func TestFingerprint(t *testing.T) {
	fingerprint := func(name string, annotations settings) string {
		pod := podWith(annotations)
		pod.Name = name
		resolved, _ := (*Rules)(nil).Resolve(pod)
		return resolved.Fingerprint()
	}
	seen := map[string]bool{}
	for _, s := range []settings{nil, {"run-time": "1s"}, {"run-time": "2s"}, {"run-time.app": "1s"}, {"run-time.proxy": "1s"}, {"stop-time.app": "1s"}} {
		got := fingerprint("a", s)
		if seen[got] || got != fingerprint("b", s) {
			t.Errorf("%v: fingerprint %s", s, got)
		}
		seen[got] = true
	}
}

func TestPlainPodCostsNothing(t *testing.T) {
	plain := podWith(nil)
	for _, rules := range []*Rules{nil, compile(t)} {
		allocations := testing.AllocsPerRun(10, func() {
			pod, problems := rules.Resolve(plain)
			c := pod.For("app")
			_, until, set := c.Probe(Readiness, 1, 0)
			if pod != nil || problems != nil || c.Draw(1) != (Plan{}) || c.Sources() != nil || set || until != simtime.Forever {
				t.Error("something applies to a plain pod")
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	for name, pod := range map[string]*v1.Pod{"plain": podWith(nil), "annotated": podWith(settings{"run-time": "1s..5s", "exit-code": "1@10%"})} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				(*Rules)(nil).Resolve(pod)
			}
		})
	}
}

func TestLongestNames(t *testing.T) {
	good := settings{"run-time": "1s"}
	for longest, rule := range map[int]func(name string) Rule{
		63:   func(name string) Rule { return Rule{Set: settings{"run-time." + name: "1s"}} },
		253:  func(name string) Rule { return Rule{Match: Match{Namespaces: []string{name}}, Set: good} },
		1000: func(name string) Rule { return Rule{Match: Match{Image: name}, Set: good} },
	} {
		_, fits := Compile([]Rule{rule(strings.Repeat("a", longest))})
		_, tooLong := Compile([]Rule{rule(strings.Repeat("a", longest+1))})
		if fits != nil || tooLong == nil {
			t.Errorf("%d bytes give %v, and one more gives %v", longest, fits, tooLong)
		}
	}
}
