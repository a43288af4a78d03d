package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/kubeletsim"
)

const twoGroups = `
seed: 7
profile: lean
groups:
  - {name: a, nodes: 2, cpu: 4, memory: 1Gi, taint: true, zones: [x], labels: {one: file, two: file}, extendedResources: {e.com/a: 1}, runTime: 1m}
  - {name: b, nodes: 3}
faults: [{action: stop, perNodeHour: 2, for: 5s, groups: [b]}]
`

func planOf(t *testing.T, defaults Defaults, file string, args ...string) (Plan, error) {
	t.Helper()
	if file != "" {
		path := filepath.Join(t.TempDir(), "sim.yaml")
		NewWithT(t).Expect(os.WriteFile(path, []byte(file), 0o600)).To(Succeed())
		args = append(args, "--config", path)
	}
	flags := NewSimulatorFlags(defaults)
	NewWithT(t).Expect(flags.set.Parse(args)).To(Succeed())
	return flags.Plan()
}

func TestFileOverridesDefaults(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, LocalCluster, twoGroups)
	g.Expect(plan, err).To(And(HaveField("Groups", []string{"a", "b"}), HaveField("Nodes", 5)))
	a, b := plan.configs[0], plan.configs[1]
	g.Expect([]any{a.Capacity.Cpu().String(), a.Untainted, a.Seed, a.Profile, a.RunTime, len(a.Churn), a.Storage}).
		To(Equal([]any{"4", false, int64(7), kubeletsim.Lean, time.Minute, 0, true}))
	g.Expect([]any{b.Capacity.Cpu().String(), b.Untainted, b.RunTime, b.Storage}).To(Equal([]any{"32", true, time.Duration(0), false}))
	g.Expect(b.Churn).To(ConsistOf(kubeletsim.Churn{Fault: kubeletsim.Fault{Kind: kubeletsim.Stop, For: 5 * time.Second}, PerNodeHour: 2}))
}

// Each flag here is given its default value, or its zero.
func TestFlagsOverrideFile(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, AnyCluster, twoGroups, "--group=a", "--nodes=9", "--cpu=32", "--seed=0", "--profile=faithful", "--taint=false",
		"--zones=", "--run-time=0", "--node-labels=two=flag", "--extended-resources=e.com/b=2")
	g.Expect(plan, err).To(HaveField("Groups", []string{"a"}))
	a := plan.configs[0]
	g.Expect([]any{a.Nodes, a.Capacity.Cpu().String(), a.Capacity.Memory().String(), a.Seed, a.Profile, a.Untainted, len(a.Zones), a.RunTime}).
		To(Equal([]any{9, "32", "1Gi", int64(0), kubeletsim.Faithful, true, 0, time.Nanosecond}))
	g.Expect(a.Labels).To(Equal(map[string]string{"one": "file", "two": "flag"}))
	g.Expect(a.Capacity).To(And(HaveKey(BeEquivalentTo("e.com/a")), HaveKey(BeEquivalentTo("e.com/b"))))
}

func TestArgsGiveRunTheSamePlan(t *testing.T) {
	g := NewWithT(t)
	asJSON := func(configs []kubeletsim.Config) string {
		type noFuncs struct {
			kubeletsim.Config
			ReloadCredentials bool
		}
		var text []byte
		for _, config := range configs {
			one, err := json.Marshal(noFuncs{Config: config})
			g.Expect(err).NotTo(HaveOccurred())
			text = append(text, one...)
		}
		return string(text)
	}
	for file, args := range map[string][]string{
		twoGroups: {"--zones="},
		"": {
			"--nodes=2", "--memory=1.5Gi", "--zones=a,b", "--node-labels=a=1,b=", "--extended-resources=e.com/a=1,e.com/b=2",
			"--register-with-taints=a=b:NoSchedule,c:NoExecute", "--manage-nodes-with-label-selector=a in (1,2),!b", "--run-time=90s",
		},
	} {
		up, err := planOf(t, LocalCluster, file, args...)
		g.Expect(err).NotTo(HaveOccurred())
		run, err := planOf(t, AnyCluster, "", up.Args...)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(asJSON(run.configs)).To(Equal(asJSON(up.configs)))
	}
}

func TestPlanRefuses(t *testing.T) {
	for _, test := range []struct{ file, args, want string }{
		{"", "", "--nodes N"},
		{"", "--nodes=-1", "cannot be -1"},
		{"", "--nodes=100000000", "set a wider node CIDR"},
		{"", "--nodes=1 --group=Sim", "group name"},
		{"", "--nodes=1 --group=", "--group is empty"},
		{"", "--nodes=1 --cpu=-1", "give an amount"},
		{"", "--nodes=1 --extended-resources=gpu=1", "has a domain"},
		{"", "--nodes=1 --node-labels=kubeletsim.dev/group=x", "leave it out"},
		{"", "--nodes=1 --register-with-taints=a:Never", "NoSchedule"},
		{"", "--nodes=1 --pod-cidr=10.0.0.0", "write it like"},
		{"", "--nodes=1 --pod-cidr=127.0.0.0/8", "does not take"},
		{"", "--nodes=1 --pod-cidr=10.0.0.0/8 --node-cidr=10.1.0.0/16", "overlap"},
		{"", "--nodes=1 --profile=fast", "faithful or lean"},
		{"", "--nodes=1 --pprof", "--metrics-address"},
		{"", "--manage-all-nodes --manage-single-node=a", "conflict"},
		{"", "--manage-nodes-with-label-selector=a=(", "label selector"},
		{"", "--nodes=9 --shards=3", "with --shard 0 to --shard 2"},
		{"", "--nodes=9 --shards=3 --shard=3", "count from 0"},
		{"", "--nodes=13 --shards=3 --shard=2 --node-cidr=10.0.0.0/28", "shard 0's part"},
		{"", "--nodes=1 --profile=wire --pod-watch=shared", "a watch for each node"},
		{"", "--nodes=1 --node-ip=$(POD_IP)", "is no address"},
		{"", "--nodes=1 --cidr=10.0.0.0/8 --pod-cidr=11.0.0.0/8", "leave one out"},
		{"", "--nodes=1 --tls-cert-file=a", "give both"},
		{"", "--nodes=1 --server-address=10247", "write it like"},
		{"", "--nodes=1 --disregard-status-with-label-selector=a=(", "label selector"},
		{kwokFile, "--manage-all-nodes", "conflict"},
		{kwokFile + "---\n{apiVersion: kwok.x-k8s.io/v1alpha1, kind: Stage}", "", "write rules such as"},
		{"kind: KwokConfiguration\noptions: {nodePort: 70000}", "--nodes=1", ":2: options.nodePort"},
		{twoGroups, "--group=c", "it has a, b"},
		{twoGroups, "--manage-all-nodes", "with --group"},
		{twoGroups, "--pod-cidr=10.0.0.0/8", "group b: 10.0.0.0/8 overlaps"},
	} {
		if _, err := planOf(t, AnyCluster, test.file, strings.Fields(test.args)...); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q gives %v, want an error with %q", test.args, err, test.want)
		}
	}
}

// Each is refused before a kubeconfig is read.
func TestWrongGuessesAtOperations(t *testing.T) {
	for args, want := range map[string]string{
		"fault":                                  "The actions are",
		"fault stop":                             "name the nodes",
		"fault stpo sim-0":                       `did you mean "stop"?`,
		"fault notready sim-0":                   `did you mean "not-ready"?`,
		"fault explode sim-0":                    "use stop, start,",
		"fault sim-0 stop":                       "the action comes first",
		"fault memory pressure sim-0":            "fault pressure memory sim-0",
		"fault pressure sim-0":                   "fault pressure memory sim-0",
		"fault pressure sim-0 memory":            "before the nodes",
		"fault pressure":                         "memory, disk or pid",
		"fault stop sim-0 --count=1":             "but not both",
		"fault stop --selector=":                 "use --all",
		"fault stop --selector=a=(":              "write it like",
		"fault stop --all --count=0":             "give 1 or more",
		"fault stop --all --percent=NaN":         "at most 100",
		"fault stop --all --percent=101":         "at most 100",
		"fault stop --all --percent=1 --count=1": "but not both",
		"fault stop sim-0 --for=0s":              "such as 30s",
		"fault heal sim-0 --for=1m":              "leave it out",
		"fault stop sim-0 --timeout=-1s":         "such as 30s",
		"status -o yaml":                         "table or json",
		"delete":                                 "--group",
		"delete sim":                             "delete --group sim",
	} {
		root := NewRoot("kubeletsim", "")
		root.SetArgs(append(strings.Fields(args), "--kubeconfig", filepath.Join(t.TempDir(), "none")))
		if err := root.Execute(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want an error with %q", args, err, want)
		}
	}
}
