package clustercli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// untimed makes a scale test short, and leaves no objective that a busy machine could miss.
var untimed = []string{
	"--out=out", "--nodes=3", "--window=1s",
	"--objective-reaction=0", "--objective-pod-startup=0", "--objective-mutating-call=0", "--objective-catch-up=0",
}

func scaleArgs(test string, more ...string) []string {
	args := slices.Concat([]string{"scale", test}, untimed, more)
	if !slices.ContainsFunc(more, func(arg string) bool { return strings.HasPrefix(arg, "--kubeconfig") }) {
		// Tests that run side by side would all keep the same core for their controllers.
		args = append(args, "--cores=0")
	}
	return args
}

// newTester returns a user whose temporary files go to a folder that must be empty in the end.
func newTester(t *testing.T) user {
	tmp := t.TempDir()
	t.Cleanup(func() { NewWithT(t).Expect(os.ReadDir(tmp)).To(BeEmpty()) })
	return user{home: t.TempDir(), env: []string{"TMPDIR=" + tmp}}
}

func (u user) report(t *testing.T) *scalereport.Report {
	t.Helper()
	r, err := scalereport.Load(filepath.Join(u.home, "out"))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestScaleStatefulSets(t *testing.T) {
	t.Parallel()
	g, u := newGomega(t), newTester(t)
	write(t, filepath.Join(u.home, "pod.yaml"), `
apiVersion: apps/v1
kind: Deployment
spec:
  template:
    spec:
      serviceAccountName: app
      initContainers: [{name: init, image: busybox, command: [test, -f, /etc/app/key], volumeMounts: [{name: config, mountPath: /etc/app}]}]
      containers: [{name: app, image: example.com/app:1, readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}}]
      volumes: [{name: config, configMap: {name: app}}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {key: value}}
`)
	output := u.run(t, 0, scaleArgs("statefulsets", "--sizes=6", "--rate=12", "--require=6", "--namespaces=2", "--template=pod.yaml", "--seed=7")...)
	g.Expect(output).To(ContainSubstring("load 6: pass"))

	r := u.report(t)
	g.Expect(r).To(SatisfyAll(HaveField("LargestPassing", 6), HaveField("Complete", true), HaveField("Seed", int64(7)), HaveField("Skipped", BeEmpty())))
	g.Expect(r.Versions).To(SatisfyAll(HaveKeyWithValue("controller", HavePrefix("v1.")), HaveKey("etcd")))
	g.Expect(r.Steps).To(HaveExactElements(HaveField("Load", 6)))
	g.Expect(r.Settings).To(SatisfyAll(HaveKeyWithValue("rate", "12"), HaveKeyWithValue("namespaces", "2"), HaveKeyWithValue("controllerManagerQPS", "1000")))
	g.Expect(r.Binaries[scalereport.Controller]).To(SatisfyAll(HaveField("SHA256", HaveLen(64)), HaveField("Build", HaveKey("go"))))
	for _, step := range r.Steps {
		g.Expect(step.Latencies).To(SatisfyAll(
			HaveKeyWithValue(scalereport.Reaction, SatisfyAll(HaveField("Samples", 12), HaveField("Unfinished", 0))),
			HaveKeyWithValue(scalereport.Convergence, HaveField("P99", BeNumerically(">", 1))),
			HaveKey(scalereport.PodStartup), HaveKey(scalereport.MutatingCall), HaveKey(scalereport.CatchUp), HaveKey(scalereport.QueueWait), HaveKey(scalereport.EtcdCall)))
		g.Expect(step.Latencies[scalereport.QueueWait].P99Is).NotTo(BeEmpty())
		positive := BeNumerically(">", 0)
		g.Expect(step.Cost).To(SatisfyAll(HaveField("StartCPUSeconds", positive), HaveField("HeapBytes", positive), HaveField("Rounds", HaveExactElements(SatisfyAll(
			HaveField("Disturbances", 12), HaveField("Requests", BeNumerically(">", 1)), HaveField("Syncs", BeNumerically(">", 1)), HaveField("AllocatedBytes", positive))))))
		g.Expect(step.Usage).To(SatisfyAll(HaveLen(len(scalereport.Processes)), HaveEach(HaveField("MemoryMiB", BeNumerically(">", 10)))))
	}
	for _, name := range []string{scalereport.HTMLFile, scalereport.CPUProfileFile, scalereport.HeapProfileFile, "logs/kube-controller-manager.log"} {
		g.Expect(filepath.Join(u.home, "out", name)).To(BeARegularFile())
	}
	g.Expect(u.run(t, 0, "scale", "compare", "out", "out/report.json")).To(ContainSubstring("It is undecided"))
}

func TestScaleInAnExistingCluster(t *testing.T) {
	t.Parallel()
	g, u, cluster := newGomega(t), newTester(t), testcluster.Start(t, testcluster.Options{})
	api := cluster.Client.CoreV1()
	cluster.Kubeletsim(t, "run", "--group=theirs", "--nodes=1", "--taint=false").WaitForOutput(`"Running"`, patience)
	in := "--kubeconfig=" + cluster.Kubeconfig()
	g.Expect(u.run(t, 1, scaleArgs("jobs", in, "--group=theirs")...)).To(ContainSubstring("already has a group theirs"))
	namespaces := func() ([]v1.Namespace, error) {
		list, err := api.Namespaces().List(t.Context(), metav1.ListOptions{})
		return list.Items, err
	}
	before, err := namespaces()
	g.Expect(err).NotTo(HaveOccurred())

	p := u.start(t, scaleArgs("deployments", in, "--start=3", "--max=100", "--disturb=100")...)
	p.WaitForOutput("load 3: pass", patience)
	g.Expect(api.Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=theirs-0"})).To(HaveField("Items", BeEmpty()))
	p.Signal(syscall.SIGINT)
	g.Expect(p.Wait(patience)).To(BeZero())

	g.Expect(u.report(t)).To(SatisfyAll(HaveField("LargestPassing", BeNumerically(">=", 3)), HaveField("Complete", false),
		HaveField("Skipped", ContainElement(ContainSubstring("restart")))))
	g.Expect(namespaces()).To(Equal(before))
	g.Expect(api.Nodes().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", HaveExactElements(HaveField("Name", "theirs-0"))))
	g.Expect(cluster.Client.StorageV1().StorageClasses().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func TestScaleRefusesBadInputAtOnce(t *testing.T) {
	t.Parallel()
	g, u := newGomega(t), newTester(t)
	write(t, filepath.Join(u.home, "bound.yaml"), "{apiVersion: v1, kind: Pod, spec: {nodeName: real, containers: [{name: a, image: b}]}}")
	write(t, filepath.Join(u.home, "none.yaml"), "{apiVersion: v1, kind: Service}")
	for want, args := range map[string][]string{
		`did you mean "statefulsets"`:    {"statefulset"},
		"name one test":                  {},
		"--max cannot be 0":              {"jobs", "--max=0"},
		"is above --max":                 {"jobs", "--start=9", "--max=8"},
		"--require cannot be 9":          {"jobs", "--require=9", "--max=8"},
		"could never pass":               {"jobs", "--require=900", "--nodes=1"},
		"is a percentage":                {"node-failure", "--max=101"},
		"--disturb cannot be NaN":        {"jobs", "--disturb=NaN"},
		"--rate cannot be 0":             {"jobs", "--rate=0"},
		"--sizes cannot be -1":           {"jobs", "--sizes=5,-1"},
		"--cores cannot be 9999":         {"jobs", "--cores=9999"},
		"--max is for a search":          {"jobs", "--sizes=5", "--max=9"},
		"both say how much":              {"jobs", "--rate=1", "--disturb=5"},
		"and --sizes asks for 900":       {"jobs", "--sizes=900", "--nodes=1"},
		"needs the load at which":        {"jobs", "--against=b"},
		"needs a build to judge":         {"jobs", "--fail-if-worse"},
		"path of an executable file":     {"jobs", "--sizes=5", "--against=./missing"},
		"add --controller PATH":          {"jobs", "--controller-metrics=:8080"},
		"write {port} for the port":      {"jobs", "--sizes=5", "--controller=true", "--against=true", "--controller-metrics=:8080"},
		"the test needs nodes":           {"jobs", "--nodes=0"},
		"makes its own nodes":            {"jobs", "--manage-all-nodes"},
		"more pods than there are nodes": {"daemonsets", "--nodes=2", "--replicas=3"},
		"is for a fresh local cluster":   {"jobs", "--kubeconfig=k", "--controller-manager-arg=--v=4"},
		"need the simulated CSI driver":  {"claims", "--kubeconfig=k"},
		"sets nodeName":                  {"jobs", "--template=bound.yaml"},
		"has 0 pods and workloads":       {"jobs", "--template=none.yaml"},
		"name a folder that you can":     {"jobs", "--out=none.yaml"},
		"give a report.json of 'scale'":  {"compare", "a", "b"},
		"name two reports, each as its ": {"compare", "a"},
	} {
		g.Expect(u.run(t, 1, append([]string{"scale"}, args...)...)).To(ContainSubstring(want))
	}
	g.Expect(os.ReadDir(u.home)).To(HaveLen(2), "nothing is made")
}
