package configfile

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/config/userfile"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

func parse(text string) (*File, error) {
	docs, err := userfile.ReadFrom("f", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return fromDocuments(docs)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestVersion1OpensWhole(t *testing.T) {
	seconds := func(n time.Duration) *metav1.Duration { return &metav1.Duration{Duration: n * time.Second} }
	want := &File{
		Seed: new(int64(42)), Profile: "lean",
		Groups: []Group{{Name: "general", Nodes: new(100)}, {
			Name: "gpu", Nodes: new(8), Pods: new(250),
			CPU: new(resource.MustParse("96")), Memory: new(resource.MustParse("1Ti")), EphemeralStorage: new(resource.MustParse("500Gi")),
			ExtendedResources: map[string]resource.Quantity{"nvidia.com/gpu": resource.MustParse("8")},
			Labels:            map[string]string{"pool": "gpu", "driver": "1.10"},
			Taint:             new(false), Taints: []string{"nvidia.com/gpu=present:NoSchedule"},
			Zones: []string{"east-a", "east-b"}, PodCIDR: "10.128.0.0/12", NodeCIDR: "10.64.0.0/16",
			RunTime: seconds(60), MaxCrashBackOff: seconds(30), ShutdownGracePeriod: seconds(45), ShutdownGracePeriodCriticalPods: seconds(15),
		}},
		Rules: []behavior.Rule{{
			Name:  "training",
			Match: behavior.Match{Namespaces: []string{"ml", "team-*"}, Labels: "app=train,tier!=canary", Image: "registry.example/ml/*", Container: "main"},
			Set: map[string]string{
				"pull-latency": "20s..40s", "pull-error": "5%", "start-latency": "500ms", "run-time": "10s@30%, 1m..2m@60%, forever",
				"exit-code": "1..3@10%", "oom-kill": "true", "stop-time": "forever", "usage-memory": "1Gi..4Gi",
			},
		}, {
			Match: behavior.Match{Labels: "app=web"},
			Set: map[string]string{
				"startup-probe": "fail 10s..20s, pass", "liveness-probe": "pass 1m, fail@5%, pass",
				"readiness-probe": "pass 1m, flaky 20% 10s, repeat", "exit-code.migrate": "0",
			},
		}},
		Faults: []Churn{{Action: "reboot", PerNodeHour: .01}, {Action: "partition", PerNodeHour: 2, For: seconds(90), Groups: []string{"gpu"}}},
	}
	got, _, err := Load("testdata/v1.yaml")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	got, err = parse(strings.Replace(readFile(t, "testdata/v1.yaml"), "apiVersion: kubeletsim.dev/v1\nkind: Config\n", "", 1))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("with no header: %v\n%s", err, diff)
	}
}

func TestShortFiles(t *testing.T) {
	for text, want := range map[string]*File{
		"# nothing yet": {},
		"$schema: s.json\nx-big: &big {pods: 500}\ngroups: [{<<: *big, name: a}]": {Groups: []Group{{Name: "a", Pods: new(500)}}},
		"rules: [{match: {labels: {v: 1.10, ok: true, e: }}, set: {exit-code: 1}}]": {Rules: []behavior.Rule{
			{Match: behavior.Match{Labels: "e=,ok=true,v=1.10"}, Set: map[string]string{"exit-code": "1"}},
		}},
		"faults: [{action: reboot, perNodeHour: 0, groups: [from-a-flag]}]": {Faults: []Churn{{Action: "reboot", Groups: []string{"from-a-flag"}}}},
	} {
		got, err := parse(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %v\n%s", text, err, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	const group, fault = "groups:\n- name: a\n  ", "groups: [{name: gpu}]\nfaults:\n- perNodeHour: 1\n  "
	for _, c := range [][2]string{
		{"future: 1\napiVersion: kubeletsim.dev/v2", `f:2: apiVersion: "kubeletsim.dev/v2" is newer`},
		{"apiVersion: v1", `f:1: apiVersion: found "v1"; write kubeletsim.dev/v1`},
		{"apiVersion: v1\nkind: Config\nclusters: []", "f:1: this is a kubeconfig"},
		{"apiVersion: v1\nkind: Pod", `f:2: kind: found "Pod"`},
		{"kind: Stage\n---\nkind: Stage", "f:1: kind: kubeletsim does not run KWOK's Stages"},
		{"seed: 1\n---\nseed: 2", "f:3: a second document"},
		{"- name: a", "f:1: found a list; write a map"},
		{"profile: lena", `f:1: profile: unknown profile "lena"; did you mean "lean"?`},
		{"groups:\n- nodes: 1", "f:2: groups[0]: the group has no name"},
		{"groups:\n- name: GPU", `f:2: groups[0].name: "GPU" cannot start`},
		{"groups:\n- name: a\n- name: a", "f:3: groups[1].name: an earlier group"},
		{group + "memroy: 1", `f:3: groups[0]: unknown field "memroy"; did you mean "memory"?`},
		{group + "nodes: -1\n  cpu: -1", "f:3: groups[0].nodes: -1 is negative; write 0 or more\nf:4: groups[0].cpu: -1 is negative"},
		{group + "memory: 512m", `f:3: groups[0].memory: "512m" is in thousandths`},
		{group + "extendedResources: {gpu: 1}", "f:3: groups[0].extendedResources.gpu: not the name"},
		{group + "labels: {a b: c}", `f:3: groups[0].labels["a b"]: "a b" is not a valid key`},
		{group + "labels: {a: b c}", `f:3: groups[0].labels.a: "b c" is not a valid value`},
		{group + "taints: [a=b]", `f:3: groups[0].taints[0]: "a=b" has no effect`},
		{group + "taints:\n  - a:NoExecute\n  - a:noschedule", `f:5: groups[0].taints[1]: unknown effect "noschedule"; did you mean "NoSchedule"?`},
		{group + `zones: [""]`, "f:3: groups[0].zones[0]: the zone has no name"},
		{group + "podCIDR: 10.0.0.0", `f:3: groups[0].podCIDR: "10.0.0.0" is not an address range`},
		{group + "runTime: -1s", "f:3: groups[0].runTime: -1s is too short"},
		{group + "maxCrashBackOff: 0s", "f:3: groups[0].maxCrashBackOff: 0s is too short"},
		{group + "shutdownGracePeriod: 1s\n  shutdownGracePeriodCriticalPods: 2s", "f:4: groups[0].shutdownGracePeriodCriticalPods: 2s is longer"},
		{"rules:\n- set:\n    exit-code: 1\n    run-time: 5", `f:4: rules[0].set.run-time: "5" is not a duration`},
		{"rules:\n- set: {startup-probe: fail 1s, pass}", "f:2: rules[0].set.pass: there is no value"},
		{"rules:\n- match: {labels: {a: 'b,c=d'}}", `f:2: rules[0].match.labels: "a=b,c=d" has a key or a value`},
		{"rules:\n- match: {labels: {matchLabels: {a: b}}}", "f:2: rules[0].match.labels: write a selector"},
		{fault + "action: rebot", `f:4: faults[0].action: unknown action "rebot"; did you mean "reboot"?`},
		{fault + "action: stop", "f:3: faults[0]: stop would never end"},
		{fault + "action: stop\n  for: 0s", "f:5: faults[0].for: 0s is too short"},
		{fault + "action: reboot\n  groups: [gpus]", `f:5: faults[0].groups[0]: unknown group "gpus"; did you mean "gpu"?`},
		{"faults: [{action: reboot, perNodeHour: -1}]", "f:1: faults[0].perNodeHour: -1 is negative"},
		{"faults: [{action: reboot}]", "f:1: faults[0]: the fault has no rate"},
		{"faults: [null]", "f:1: faults[0]: the fault has no action"},
	} {
		if _, err := parse(c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%q:\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestExamplesInTheDocsLoad(t *testing.T) {
	docs := readFile(t, "../../../docs/config.md") + readFile(t, "../../../docs/behaviors.md")
	var examples []string
	for _, m := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(docs, -1) {
		if !strings.Contains(m[1], "kind: Pod") {
			examples = append(examples, m[1])
		}
	}
	for _, m := range regexp.MustCompile("(?m)(?:^\\| `|^ +kubeletsim.dev/)([a-z.-]+: \".*?\")").FindAllStringSubmatch(docs, -1) {
		examples = append(examples, "rules: [{set: {"+m[1]+"}}]")
	}
	if len(examples) < 20 {
		t.Errorf("found only %d examples", len(examples))
	}
	for _, text := range examples {
		if _, err := parse(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, name := range behavior.Names() {
		if !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("%s is not documented", name)
		}
	}
}
