//go:build long

package clustercli_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/scale/scalereport"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func TestEveryScaleTest(t *testing.T) {
	for test, args := range map[string][]string{
		"deployments": {"--replicas=2"}, "jobs": {"--replicas=2"}, "daemonsets": {"--replicas=2"}, "endpoints": {"--replicas=2"}, "claims": nil,
		"budgets": nil, "autoscalers": nil, "quotas": nil, "cronjobs": nil, "finishing-jobs": nil, "large-service": nil, "joining-nodes": {"--replicas=2"},
		"garbage": nil, "secrets": nil,
		"node-failure": {"--nodes=20", "--start=10", "--max=10", "--window=8s",
			"--controller-manager-arg=--node-monitor-grace-period=15s", "--controller-manager-arg=--node-monitor-period=1s"},
	} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			g, u := newGomega(t), newTester(t)
			// Some disturbances of these two tests call for no reaction.
			timed := cmp.Or(map[string]int{"garbage": 4, "secrets": 2}[test], 6)
			u.run(t, 0, scaleArgs(test, append([]string{"--start=6", "--max=6", "--require=6", "--disturb=100"}, args...)...)...)
			g.Expect(u.report(t).Steps).To(HaveExactElements(HaveField("Latencies", SatisfyAll(
				HaveKeyWithValue(scalereport.Reaction, SatisfyAll(HaveField("Samples", BeNumerically(">=", timed)), HaveField("Unfinished", 0))),
				HaveKey(scalereport.Convergence), HaveKey(scalereport.CatchUp), HaveKey(scalereport.QueueWait)))))
		})
	}
}

// The other build is the same one, made to collect its garbage all the time.
func TestScaleFailsAWorseBuild(t *testing.T) {
	g, u := newGomega(t), newTester(t)
	binary, err := testcluster.ClusterBinary()
	g.Expect(err).NotTo(HaveOccurred())
	worse := filepath.Join(u.home, "worse")
	write(t, worse, "#!/bin/sh\nGOGC=5 exec '"+binary+"' kube-controller-manager \"$@\"\n")
	g.Expect(os.Chmod(worse, 0o755)).To(Succeed())
	p := u.start(t, "scale", "deployments", "--out=out", "--nodes=3", "--sizes=50", "--window=40s", "--against=./worse", "--fail-if-worse")
	g.Expect(p.Wait(30 * time.Minute)).To(Equal(1))
	g.Expect(os.ReadFile(filepath.Join(u.home, "out", "comparison.json"))).To(ContainSubstring(`"verdict": "worse"`))
}

func TestScaleFindsAPlantedRateLimit(t *testing.T) {
	g := newGomega(t)
	run := func(rate string, more ...string) *scalereport.Report {
		u := newTester(t)
		p := u.start(t, append([]string{"scale", "statefulsets", "--out=out", "--nodes=50",
			"--controller-manager-arg=--kube-api-qps=" + rate, "--controller-manager-arg=--kube-api-burst=" + rate}, more...)...)
		g.Expect(p.Wait(30 * time.Minute)).To(BeZero())
		return u.report(t)
	}
	low := run("2", "--max=50")
	g.Expect(low).To(SatisfyAll(HaveField("LimitingComponent", scalereport.RateLimit), HaveField("AtLeast", false), HaveField("LargestPassing", BeNumerically("<", 200))))
	g.Expect(run("500", "--start=200", "--max=200")).To(HaveField("LargestPassing", 200))
}

func TestScaleBlamesASlowedSimulator(t *testing.T) {
	g, u := newGomega(t), newTester(t)
	p := u.start(t, "scale", "statefulsets", "--out=out", "--nodes=5", "--max=25", "--require=25")
	p.WaitForOutput("disturbing", patience)
	simulator := familyOf(t, p.PID()).find(t, " run --kubeconfig")
	for ended := false; !ended; {
		// It is a child of the command that this test started, and may have been ended by that.
		_ = syscall.Kill(simulator, syscall.SIGSTOP)
		select {
		case <-p.Done():
			ended = true
		case <-time.After(7 * time.Second):
			_ = syscall.Kill(simulator, syscall.SIGCONT)
			time.Sleep(300 * time.Millisecond)
		}
	}
	g.Expect(p.Wait(patience)).To(Equal(1), "--require is not met")
	g.Expect(u.report(t)).To(SatisfyAll(HaveField("LargestPassing", 0), HaveField("LimitingComponent", scalereport.Simulator), HaveField("AtLeast", true)))
}

func TestScaleBlamesAControllerManagerThatDies(t *testing.T) {
	g, u := newGomega(t), newTester(t)
	p := u.start(t, scaleArgs("jobs", "--window=10s", "--max=25")...)
	p.WaitForOutput("disturbing", patience)
	g.Expect(syscall.Kill(familyOf(t, p.PID()).find(t, " kube-controller-manager --"), syscall.SIGKILL)).To(Succeed())
	g.Expect(p.Wait(patience)).To(BeZero())
	g.Expect(u.report(t).Steps).To(HaveExactElements(SatisfyAll(HaveField("Blame", scalereport.Controller), HaveField("Missed", ContainElement(ContainSubstring("died"))))))
}

func TestScaleNarrowsInOnWhatTheNodesHold(t *testing.T) {
	g, u := newGomega(t), newTester(t)
	write(t, filepath.Join(u.home, "pod.yaml"), "{apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: b, resources: {requests: {cpu: 10}}}]}}")
	u.run(t, 0, scaleArgs("endpoints", "--template=pod.yaml", "--start=7", "--max=11", "--precision=0", "--stall-timeout=10s")...)
	g.Expect(u.report(t)).To(SatisfyAll(HaveField("LargestPassing", 9), HaveField("AtLeast", true), HaveField("Verdict", ContainSubstring("3 with too little cpu"))))
}

// The controller manager would detach the volumes after six minutes, which is beyond the test's patience.
func TestScaleCleansUpClaims(t *testing.T) {
	t.Parallel()
	g, u, cluster := newGomega(t), newTester(t), testcluster.Start(t, testcluster.Options{})
	output := u.run(t, 0, scaleArgs("claims", "--kubeconfig="+cluster.Kubeconfig(), "--storage", "--start=3", "--max=3", "--require=3")...)
	g.Expect(output).To(MatchRegexp(`volumes left: [1-9]`))
	g.Expect(cluster.Client.CoreV1().PersistentVolumes().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
	g.Expect(cluster.Client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", BeEmpty()))
}

func TestScaleTheExampleController(t *testing.T) {
	t.Parallel()
	g, u := newGomega(t), newTester(t)
	example, err := filepath.Abs("../../../docs/examples/greeter")
	g.Expect(err).NotTo(HaveOccurred())
	program := filepath.Join(u.home, "greeter")
	g.Expect(exec.Command("go", "build", "-o", program, example).CombinedOutput()).To(BeEmpty())
	u.run(t, 0, scaleArgs(filepath.Join(example, "test.yaml"), "--controller="+program, "--sizes=20", "--rate=10", "--require=20")...)
	g.Expect(u.report(t).Steps).To(HaveExactElements(HaveField("Cost.Rounds", HaveExactElements(SatisfyAll(
		HaveField("Disturbances", 10), HaveField("Requests", BeNumerically("~", 1, 0.5)), HaveField("Syncs", BeNumerically(">=", 1)))))))
}
