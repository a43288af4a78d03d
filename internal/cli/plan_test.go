package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	. "github.com/onsi/gomega"

	"github.com/kubeletsim/kubeletsim/internal/config"
	"github.com/kubeletsim/kubeletsim/internal/config/configfile"
	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/kubelet"
	"github.com/kubeletsim/kubeletsim/internal/core/simtime"
)

const twoGroups = `
seed: 7
profile: lean
groups:
  - {name: a, nodes: 2, cpu: 4, memory: 1Gi, taint: true, zones: [x], labels: {one: file, two: file}, extendedResources: {e.com/a: 1}, runTime: 1m}
  - {name: b, nodes: 3}
faults: [{action: stop, perNodeHour: 2, for: 5s, groups: [b]}]
`

// planned is a Plan with what it resolves to.
type planned struct {
	*Plan
	*config.Resolved
}

func planOf(t *testing.T, target Target, file string, args ...string) (planned, error) {
	t.Helper()
	if file != "" {
		path := filepath.Join(t.TempDir(), "sim.yaml")
		NewWithT(t).Expect(os.WriteFile(path, []byte(file), 0o600)).To(Succeed())
		args = append(args, "--config", path)
	}
	flags := NewSimulatorFlags(target)
	NewWithT(t).Expect(flags.set.Parse(args)).To(Succeed())
	plan, err := flags.Plan()
	if err != nil {
		return planned{}, err
	}
	resolved, err := plan.Resolve()
	if err != nil {
		return planned{}, err
	}
	return planned{plan, resolved}, nil
}

func TestFileOverridesDefaults(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, LocalCluster, twoGroups)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect([]any{len(plan.Groups), plan.Nodes(), plan.Profile, plan.Storage}).To(Equal([]any{2, 5, config.Lean, true}))
	a, b := plan.Groups[0], plan.Groups[1]
	g.Expect([]any{a.Shape.Capacity.Cpu().String(), len(a.Shape.Taints), int(a.Seed), a.Profile.RunTime, len(a.Churn)}).To(Equal([]any{"4", 1, 7, time.Minute, 0}))
	g.Expect([]any{b.Shape.Capacity.Cpu().String(), len(b.Shape.Taints), b.Profile.RunTime}).To(Equal([]any{"32", 0, 10 * time.Second}))
	g.Expect(b.Churn).To(ConsistOf(kubelet.Churn{Kind: fault.Stop, For: 5 * time.Second, PerNodeHour: 2}))
}

// Each flag here is given its default value, or its zero.
func TestFlagsOverrideFile(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, AnyCluster, twoGroups, "--group=a", "--nodes=9", "--cpu=32", "--seed=0", "--profile=faithful", "--taint=false",
		"--zones=", "--run-time=0", "--node-labels=two=flag", "--extended-resources=e.com/b=2")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(plan.Groups).To(HaveLen(1))
	a := plan.Groups[0]
	g.Expect([]any{a.Nodes, a.Shape.Capacity.Cpu().String(), a.Shape.Capacity.Memory().String(), int(a.Seed), plan.Profile, len(a.Shape.Taints), len(a.Shape.Zones), a.Profile.RunTime}).
		To(Equal([]any{9, "32", "1Gi", 0, config.Faithful, 0, 0, time.Duration(0)}))
	g.Expect(a.Shape.Labels).To(Equal(map[string]string{"one": "file", "two": "flag"}))
	g.Expect(a.Shape.Capacity).To(And(HaveKey(BeEquivalentTo("e.com/a")), HaveKey(BeEquivalentTo("e.com/b"))))
}

func TestDefaultsThatDependOnWhatIsNotSaid(t *testing.T) {
	g := NewWithT(t)
	plan, err := planOf(t, AnyCluster, "faults: [{action: reboot, perNodeHour: 1, groups: [other]}]", "--nodes=1", "--run-time=forever", "--storage")
	g.Expect(err).NotTo(HaveOccurred())
	sim := plan.Groups[0]
	g.Expect([]any{sim.KeepTaint, len(sim.Shape.Taints), sim.Profile.RunTime, plan.LocalCluster}).To(Equal([]any{true, 1, simtime.Forever, false}))
	g.Expect(sim.Churn).To(HaveEach(HaveField("PerNodeHour", 0.0)))
}

// A flag names its field as text, so a slip there would fill nothing.
func TestEveryFlagFillsAField(t *testing.T) {
	values := map[string]string{"bool": "true", "stringToString": "a=b", "mapStringBool": "a=true"}
	unset, err := NewSimulatorFlags(AnyCluster).Plan()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, s := range NewSimulatorFlags(AnyCluster).settings {
		flags := NewSimulatorFlags(AnyCluster)
		value, special := values[flags.set.Lookup(s.flag).Value.Type()]
		if !special {
			value = "3"
		}
		NewWithT(t).Expect(flags.set.Set(s.flag, value)).To(Succeed())
		if plan, err := flags.Plan(); err != nil || cmp.Equal(plan.Config, unset.Config) {
			t.Errorf("--%s fills nothing: %v", s.flag, err)
		}
	}
}

func TestTheFileThatIsHandedOverGivesTheSameConfig(t *testing.T) {
	g := NewWithT(t)
	for file, args := range map[string][]string{
		twoGroups: {"--zones="},
		kwokFile:  {"--shards=2", "--shard=0"},
		"": {
			"--nodes=2", "--memory=1.1Gi", "--zones=a,b", "--node-labels=a=1.10,b=,c=null", "--extended-resources=e.com/a=1,e.com/b=2",
			"--register-with-taints=a=b:NoSchedule,c:NoExecute", "--manage-nodes-with-label-selector=a in (1,2),!b", "--run-time=0", "--storage=false",
		},
	} {
		up, err := planOf(t, LocalCluster, file, args...)
		g.Expect(err).NotTo(HaveOccurred())
		handed, err := configfile.Marshal(up.Config)
		g.Expect(err).NotTo(HaveOccurred())
		run, err := planOf(t, AnyCluster, string(handed))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(run.Config).To(BeComparableTo(up.Config, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(config.Config{}, "APIVersion", "Kind")))
	}
}

func TestPlanRefuses(t *testing.T) {
	for _, test := range []struct{ file, args, want string }{
		{"", "--nodes=-1", "--nodes: it cannot be -1"},
		{"", "--nodes=100000000", "set a wider node CIDR"},
		{"", "--nodes=1 --group=Sim", `--group: "Sim" cannot start`},
		{"", "--nodes=1 --group=", "--group is empty"},
		{"", "--nodes=1 --cpu=-1", "give an amount"},
		{"", "--nodes=1 --cpu=1e-999999999", `--cpu: "1e-999999999" is not a quantity`},
		{"", "--nodes=1 --extended-resources=a.b/c=1e-999999999", `--extended-resources "a.b/c": "1e-999999999" is not a quantity`},
		{"", "--nodes=1 --memory=512m", "thousandths"},
		{"groups: [{name: a, cpu: -1, memory: -1}]", "--cpu=1", "sim.yaml:1: groups[0].memory: it cannot"},
		{"", "--nodes=1 --extended-resources=gpu=1", "has a domain"},
		{"", "--nodes=1 --node-labels=kubeletsim.dev/group=x", "leave it out"},
		{"", "--nodes=1 --register-with-taints=a:Never", "NoSchedule"},
		{"", "--nodes=1 --pod-cidr=10.0.0.0", "write it like"},
		{"", "--nodes=1 --pod-cidr=127.0.0.0/8", "does not take"},
		{"", "--nodes=1 --pod-cidr=10.0.0.0/8 --node-cidr=10.1.0.0/16", "overlap"},
		{"", "--nodes=1 --profile=fast", `--profile: unknown profile "fast"`},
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
		{twoGroups, "--pod-cidr=10.0.0.0/8", "--pod-cidr: 10.0.0.0/8, of group b, overlaps"},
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
		"fault crash":                            "name the pods",
		"fault crash node/sim-0":                 "crash is for pods",
		"fault stop pod/web":                     "stop is for nodes",
		"fault stop sim-0 -n shop":               "stop is for nodes",
		"fault crash deployment/web":             "neither a node nor a pod",
		"fault crash pod/web --for=1m":           "leave --for out",
		"fault crash pod/web --exit-code=256":    "from 0 to 255",
		"fault oom pod/web --exit-code=3":        "is for crash",
		"fault hang pod/web -A":                  "--all-namespaces is for",
		"fault hang pod/web --count=1":           "but not both",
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

func TestWhichProvisionersAreServed(t *testing.T) {
	g := NewWithT(t)
	served := func(target Target, flags ...string) (config.Provisioners, error) {
		plan, err := planOf(t, target, twoGroups, flags...)
		if err != nil {
			return config.Provisioners{}, err
		}
		return plan.Provisioners, nil
	}
	g.Expect(served(LocalCluster)).To(Equal(config.Provisioners{All: true}))
	g.Expect(served(LocalCluster, "--storage-provisioners=none")).To(BeZero())
	g.Expect(served(AnyCluster, "--storage")).To(BeZero())
	g.Expect(served(AnyCluster, "--storage", "--storage-provisioners=ebs.csi.aws.com")).To(Equal(config.Provisioners{Names: []string{"ebs.csi.aws.com"}}))
	for flag, want := range map[string]string{"none,*": "conflicts", "a b": "is no provisioner's name"} {
		g.Expect(served(LocalCluster, "--storage-provisioners="+flag)).Error().To(MatchError(ContainSubstring(want)))
	}
	g.Expect(served(AnyCluster, "--storage=false", "--storage-provisioners=*")).Error().To(MatchError(ContainSubstring("add --storage")))
}
