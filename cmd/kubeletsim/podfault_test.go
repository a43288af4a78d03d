package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

func probed(pod *v1.Pod) {
	pod.Labels = map[string]string{"app": "web"}
	pod.Spec.Containers[0].Image = "example.com/app"
	pod.Spec.Containers[0].ReadinessProbe = &v1.Probe{
		ProbeHandler: v1.ProbeHandler{HTTPGet: &v1.HTTPGetAction{Port: intstr.FromInt32(80)}}, PeriodSeconds: 1, FailureThreshold: 1,
	}
}

func (w *world) podFaults() (list []string) {
	w.t.Helper()
	for _, f := range w.status().PodFaults {
		list = append(list, f.Pod+" "+f.Container+" "+f.Kind+" "+f.State)
	}
	return list
}

func restartedOnce(code int32, reason string) OmegaMatcher {
	return HaveField("Status.ContainerStatuses", ConsistOf(And(
		HaveField("RestartCount", int32(1)), HaveField("State.Running", Not(BeNil())),
		HaveField("LastTerminationState.Terminated", And(HaveField("ExitCode", code), HaveField("Reason", reason))))))
}

func containerIsReady(ready bool) OmegaMatcher {
	return HaveField("Status.ContainerStatuses", ConsistOf(HaveField("Ready", ready)))
}

const database = `
apiVersion: v1
kind: Service
metadata: {name: db, namespace: failover}
spec: {selector: {app: db}, ports: [{port: 5432}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: failover}
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      tolerations: [{key: kubeletsim.dev/simulated, operator: Exists}]
      containers:
        - name: db
          image: example.com/db
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1, failureThreshold: 1}
`

// TestFaultsOfAStatefulSet has real controllers answer to the faults.
func TestFaultsOfAStatefulSet(t *testing.T) {
	w := newWorldOn(t, "failover", testcluster.Options{})
	w.run("--nodes=1")
	w.apply(database)
	serving := func() (pods []string) {
		list, err := w.cluster.Client.DiscoveryV1().EndpointSlices(w.name).List(w.ctx, metav1.ListOptions{})
		w.Expect(err).NotTo(HaveOccurred())
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if *endpoint.Conditions.Ready {
					pods = append(pods, endpoint.TargetRef.Name)
				}
			}
		}
		return pods
	}
	w.Eventually(serving).Should(ConsistOf("db-0", "db-1"))

	w.Expect(w.do("fault", "unready", "pod/db-0", "-n", w.name, "--for", "20s")).To(Equal("pod/db-0 unready for 20s (container db)\n"))
	w.Eventually(serving).Should(ConsistOf("db-1"))

	w.Expect(w.do("fault", "crash", "pod/db-1", "-n", w.name, "--exit-code", "3")).To(Equal("pod/db-1 crashed (container db)\n"))
	w.Eventually(w.pod).WithArguments("db-1").Should(restartedOnce(3, "Error"))

	w.Eventually(serving).Should(ConsistOf("db-0", "db-1"))
	w.Expect(w.pod("db-1")).To(restartedOnce(3, "Error"))
	w.Expect(w.restarts("db-0")).To(BeZero())
	w.Expect(w.podFaults()).To(BeEmpty())
}

func TestPodFaultsReachOnlyWhatTheyMay(t *testing.T) {
	w := newWorld(t, "pod-targets")
	ask := func(args ...string) []string { return append([]string{"fault", "-n", w.name}, args...) }
	w.run("--nodes=1", "--profile=lean", "--pod-watch=per-node")
	w.realNode("pod-targets-real", nil)
	foreign := w.createPod("foreign", "pod-targets-real", probed)
	w.createPod("unbound", "", probed)
	w.runPod("plain", "pod-targets-0")
	for i := range 4 {
		w.runPod(fmt.Sprint("web-", i), "pod-targets-0", probed)
	}

	for args, want := range map[string]string{
		"crash pod/web-0 pod/foreign":  "pod/foreign: its node pod-targets-real is not simulated. No pod was changed",
		"crash pod/web-0 pod/web-9":    `there is no pod "web-9" in namespace "pod-targets"`,
		"crash pod/unbound":            "it has no node yet",
		"unready pod/web-0 pod/plain":  "pod/plain: container app has no readiness probe",
		"hang pod/plain":               "container app has no readiness or liveness probe",
		"oom pod/web-0 --container=ap": `did you mean "app"?`,
		"oom -l app=db":                `no running pod in namespace "pod-targets" matches "app=db"`,
		"oom -l app=web --count=5":     "would change only 4 of the 4 pods",
	} {
		w.Expect(w.refused(ask(strings.Fields(args)...)...)).To(ContainSubstring(want))
	}
	w.Expect(w.pod("web-0").Annotations).To(BeEmpty())

	w.Expect(strings.Count(w.do(ask("unready", "-l", "app=web", "--percent=50")...), " unready (container app)\n")).To(Equal(2))
	w.Expect(strings.Count(w.do(ask("unready", "--count=2")...), " unready (container app)\n")).To(Equal(2))
	w.Expect(w.do(ask("unready", "web-1")...)).To(Equal("pod/web-1 unchanged (container app)\n"))
	w.Expect(w.podFaults()).To(HaveExactElements("web-0 app unready in-force", "web-1 app unready in-force", "web-2 app unready in-force", "web-3 app unready in-force"))
	w.Expect(w.do("status", "--group", w.name)).To(MatchRegexp(`pod-targets +web-3 +app +unready +- +in-force`))
	w.Eventually(w.pod).WithArguments("web-3").Should(containerIsReady(false))

	w.Expect(w.do(ask("heal", "pod/web-0")...)).To(Equal("pod/web-0 healed\n"))
	w.Expect(w.do(ask("heal", "--all")...)).To(Equal("pod/web-1 healed\npod/web-2 healed\npod/web-3 healed\n"))
	w.Expect(w.awaitPod("web-3").Annotations).To(BeEmpty())
	w.Expect(w.pod("foreign").ResourceVersion).To(Equal(foreign.ResourceVersion))
}

func TestPodFaultsOutlastTheSimulator(t *testing.T) {
	w := newWorld(t, "pod-lasting")
	ask := func(args ...string) []string { return append([]string{"fault", "-n", w.name}, args...) }
	simulator := w.run("--nodes=1")
	for _, name := range []string{"before", "meanwhile", "hung"} {
		w.createPod(name, "pod-lasting-0", probed)
	}
	for _, name := range []string{"before", "meanwhile", "hung"} {
		w.awaitPod(name)
	}
	w.do(ask("hang", "pod/hung")...)
	w.do(ask("crash", "pod/before")...)
	simulator.Signal(syscall.SIGKILL)
	simulator.Wait(patience)

	w.Expect(w.refused(ask("oom", "pod/meanwhile", "--timeout=1s")...)).To(ContainSubstring(`no simulator has answered for pod/meanwhile (group "pod-lasting")`))
	w.Expect(w.podFaults()).To(ContainElements("hung app hang in-force", "meanwhile app oom requested"))
	w.run("--nodes=1")
	w.Eventually(w.pod).WithArguments("meanwhile").Should(restartedOnce(137, "OOMKilled"))
	w.Eventually(w.pod).WithArguments("before").Should(restartedOnce(1, "Error"))
	w.Eventually(w.pod).WithArguments("hung").Should(containerIsReady(false))
	w.Expect(w.podFaults()).To(ConsistOf("hung app hang in-force"))
}

func TestPodChurnAndSettingsOfRunningPods(t *testing.T) {
	w := newWorld(t, "pod-churn")
	file := filepath.Join(t.TempDir(), "sim.yaml")
	const config = "faults: [{action: crash, perPodHour: 3600, exitCode: 9, match: {labels: {app: web}}}]"
	w.Expect(os.WriteFile(file, []byte(config), 0o600)).To(Succeed())
	w.run("--nodes=1", "--config", file)
	w.createPod("churned", "pod-churn-0", probed)
	w.runPod("settled", "pod-churn-0", probed, func(pod *v1.Pod) { pod.Labels = nil })

	w.kubectl("", "annotate", "pod", "settled", "-n", w.name, "kubeletsim.dev/readiness-probe=fail 1h")
	w.Eventually(w.pod).WithArguments("settled").Should(And(containerIsReady(false), HaveField("Annotations", HaveKey("kubeletsim.dev/changed"))))
	w.Eventually(w.pod).WithArguments("churned").Should(HaveField("Status.ContainerStatuses",
		ConsistOf(HaveField("LastTerminationState.Terminated", And(Not(BeNil()), HaveField("ExitCode", int32(9)))))))
	w.Expect(w.restarts("settled")).To(BeZero())
}
