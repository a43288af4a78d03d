package configfile

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/core/behavior"
)

// parse reads and checks a file as a command with no flags does.
func parse(text string) (*config.Config, error) {
	documents, err := parseDocuments("f", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	var file File
	documents, err = file.KWOK.take(documents)
	if err != nil {
		return nil, err
	}
	if err := file.decode(documents); err != nil {
		return nil, err
	}
	_, err = file.Config.Resolve()
	if mistakes, ok := errors.AsType[config.Errors](err); ok {
		return nil, errors.New(mistakes.Describe(file.Origin))
	}
	return &file.Config, err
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
	want := &config.Config{
		APIVersion: config.APIVersion, Kind: config.Kind, Seed: 42, Profile: "lean",
		Groups: []config.Group{{Name: "general", Nodes: 100}, {
			Name: "gpu", Nodes: 8, Pods: new(250), CPU: "96", Memory: "1Ti", EphemeralStorage: "500Gi",
			ExtendedResources: map[string]config.Quantity{"nvidia.com/gpu": "8"},
			Labels:            map[string]string{"pool": "gpu", "driver": "1.10"},
			Taint:             new(false), Taints: []config.Taint{"nvidia.com/gpu=present:NoSchedule"},
			Zones: []string{"east-a", "east-b"}, PodCIDR: "10.128.0.0/12", NodeCIDR: "10.64.0.0/16",
			RunTime: "1m", MaxCrashBackOff: "30s", ShutdownGracePeriod: "45s", ShutdownGracePeriodCriticalPods: "15s",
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
		Faults: []config.Churn{{Action: "reboot", PerNodeHour: new(.01)}, {Action: "partition", PerNodeHour: new(2.0), For: "90s", Groups: []string{"gpu"}}},
	}
	stored := readFile(t, "testdata/v1.yaml")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stored)
	if err != nil {
		t.Fatal(err)
	}
	handedOver, err := Marshal(*want)
	if err != nil {
		t.Fatal(err)
	}
	for form, text := range map[string]string{
		"as stored": stored, "with a BOM": "\uFEFF" + stored, "in UTF-16": wide, "with CRLF": strings.ReplaceAll(stored, "\n", "\r\n"),
		"with a directive": "%YAML 1.2\n---\n" + stored, "handed over": string(handedOver),
	} {
		got, err := parse(text)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", form, err, diff)
		}
	}
}

func TestShortFiles(t *testing.T) {
	three := &config.Config{Groups: []config.Group{{Name: "a", Nodes: 3, Taint: new(true)}}}
	for text, want := range map[string]*config.Config{
		"# nothing yet": {},
		"$schema: s.json\nx-big: &big {pods: 500}\ngroups: [{<<: *big, name: a}]":                                 {Schema: "s.json", Groups: []config.Group{{Name: "a", Pods: new(500)}}},
		`groups: [{name: a, nodes: "3", taint: "Yes"}]`:                                                           three,
		`groups: [{name: a, nodes: 3.0, taint: on, cpu: null}]`:                                                   three,
		"// JSON\n{\n\t\"groups\": [ /* one */\n\t\t{\"name\":\"a\", \"nodes\": 3, \"taint\": true,},\n\t],\n}\n": three,
		`{"kind": "KwokConfiguration"} {"seed": 9007199254740993}`:                                                {Seed: 9007199254740993},
		"rules: [{match: {labels: {v: 1.10, ok: true, e: }}, set: {exit-code: 1}}]": {Rules: []behavior.Rule{
			{Match: behavior.Match{Labels: "e=,ok=true,v=1.10"}, Set: map[string]string{"exit-code": "1"}},
		}},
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
		{group + "memroy: 1", `f:3: groups[0].memroy: unknown field "memroy"; did you mean "memory"?`},
		{group + "nodes: -1\n  cpu: -1", "f:3: groups[0].nodes: it cannot be -1; give 0 or more\nf:4: groups[0].cpu: it cannot be -1"},
		{group + "nodes: 010", `f:3: groups[0].nodes: found "010"; write a whole number`},
		{group + "nodes: 2.5", `f:3: groups[0].nodes: found "2.5"; write a whole number`},
		{group + "taint: maybe", `f:3: groups[0].taint: found "maybe"; write true or false`},
		{group + "zones: a", `f:3: groups[0].zones: found "a"; write a list`},
		{group + "cpu: 1e-999999999", `f:3: groups[0].cpu: "1e-999999999" is not a quantity`},
		{group + "cpu: !Ref big", `f:3: groups[0].cpu: the YAML tag "!Ref"`},
		{group + "cpu: 1\n  cpu: 2", `f:2: groups[0]: see line 4: not valid YAML: mapping key "cpu" already defined`},
		{"seed: 1\nseed: 2", `f:2: not valid YAML: mapping key "seed" already defined`},
		{"groups:\n\t- name: a", `f:2: not valid YAML: found character that cannot start any token, in or after "\t- name: a"`},
		{"{\n// a comment\n\"sede\": 1}", `f:3: sede: unknown field "sede"; did you mean "seed"?`},
		{"x-a: &a [" + strings.Repeat("z,", 2000) + "]\nx-b: &b {name: a, zones: *a}\ngroups: [" + strings.Repeat("*b,", 2000) + "]", "f:1: groups[499].zones["},
		{group + "memory: 512m", `f:3: groups[0].memory: "512m" is in thousandths`},
		{group + "extendedResources: {gpu: 1}", "f:3: groups[0].extendedResources.gpu: not the name"},
		{group + "devices: [{count: 1}]", "f:3: groups[0].devices[0]: the devices have no driver"},
		{group + "devices: [{driver: a}]", "f:3: groups[0].devices[0]: the devices have no count"},
		{group + "devices: [{driver: nvidia.com/gpu, count: 1}]", `f:3: groups[0].devices[0].driver: "nvidia.com/gpu" names a resource`},
		{group + "devices: [{driver: a, count: 1025}]", "f:3: groups[0].devices[0].count: it cannot be 1025"},
		{group + "devices: [{driver: a, count: 1}, {driver: a, count: 1}]", `f:3: groups[0].devices[1]: the driver has devices named "a" already`},
		{group + "devices: [{driver: a, count: 1, attributes: {a-b: {int: 1}}}]", "f:3: groups[0].devices[0].attributes.a-b: not a valid name"},
		{group + "devices: [{driver: a, count: 1, attributes: {a: {int: 1, bool: true}}}]", "f:3: groups[0].devices[0].attributes.a: give exactly one"},
		{group + "devices: [{driver: a, count: 1, attributes: {a: {int: '{uuid}'}}}]", "f:3: groups[0].devices[0].attributes.a: it cannot be"},
		{group + "devices: [{driver: a, count: 1, attributes: {a: {version: 9.0}}}]", `f:3: groups[0].devices[0].attributes.a: it cannot be "9.0"; write a semantic`},
		{group + "devices: [{driver: a, count: 1, attributes: {a: {string: '{index/0}'}}}]", `f:3: groups[0].devices[0].attributes.a: it cannot be "{index/0}"; the placeholders`},
		{group + "devices: [{driver: a, count: 1, capacity: {memory: -1}}]", "f:3: groups[0].devices[0].capacity.memory: it cannot be -1"},
		{group + "devicePlugins: {cpu: 1}", "f:3: groups[0].devicePlugins.cpu: not the name of a device plugin's resource"},
		{group + "devicePlugins: {a.io/b: 2k}", `f:3: groups[0].devicePlugins["a.io/b"]: a plugin cannot have 2000 devices`},
		{"faults: [{action: reboot, perNodeHour: 1, devices: 2}]", "f:1: faults[0]: devices and of go only with"},
		{"faults: [{action: device-failure, perNodeHour: 1, for: 1m, of: 'a, stop'}]", `f:1: faults[0]: "a, stop" names no devices`},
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
		{"rules:\n- match: {labels: {matchLabels: {a: b}}}", "f:2: rules[0].match.labels.matchLabels: found a map"},
		{fault + "action: rebot", `f:4: faults[0].action: unknown action "rebot"; did you mean "reboot"?`},
		{fault + "action: stop", "f:3: faults[0]: stop would never end"},
		{fault + "action: stop\n  for: 0s", "f:5: faults[0].for: 0s is too short"},
		{fault + "action: reboot\n  groups: [gpus]", `f:5: faults[0].groups[0]: unknown group "gpus"; did you mean "gpu"?`},
		{"faults: [{action: reboot, perNodeHour: -1}]", "f:1: faults[0].perNodeHour: it cannot strike -1"},
		{"faults: [{action: reboot}]", "f:1: faults[0]: the fault has no rate"},
		{fault + "action: crash", "f:3: faults[0].perNodeHour: crash strikes pods; write perPodHour"},
		{"faults: [{action: reboot, perPodHour: 1}]", "f:1: faults[0]: reboot strikes nodes"},
		{"faults: [{action: hang, perPodHour: 1}]", "f:1: faults[0]: hang would never end"},
		{"faults: [{action: oom, perPodHour: 1, for: 1s}]", "f:1: faults[0].for: oom ends a container once"},
		{"faults: [{action: oom, perPodHour: 1, exitCode: 3}]", "f:1: faults[0].exitCode: only crash"},
		{"faults: [{action: crash, perPodHour: 1, exitCode: 256}]", "f:1: faults[0].exitCode: it cannot be 256"},
		{"faults: [{action: crash, perPodHour: 1, match: {labels: 'a=('}}]", `f:1: faults[0].match.labels: "a=(" is not a label selector`},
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
