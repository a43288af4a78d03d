//go:build long

package clustercli_test

import (
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

const webServer = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: nginx, resources: {requests: {cpu: 200m}}}]
`

func TestAnAutoscalerScalesUp(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	u.up(t, "--nodes=2", "--controller-manager-arg=--horizontal-pod-autoscaler-sync-period=1s")
	write(t, filepath.Join(u.home, "web.yaml"), webServer)
	u.run(t, 0, "kubectl", "apply", "-f=web.yaml")
	u.run(t, 0, "kubectl", "autoscale", "deployment", "web", "--cpu=80%", "--max=10")
	status := u.kubectl(t, "get", "hpa", "web", "-o=jsonpath={.status.currentReplicas} at {.status.currentMetrics[0].resource.current.averageUtilization}%")
	g.Eventually(status).Should(Equal("1 at 50%"))

	// One pod at 140% beside two at 50% makes the target of 80%. Beside one it makes 95%, which is too much.
	u.run(t, 0, "kubectl", "annotate", "pods", "--all", "kubeletsim.dev/usage-cpu=280m")
	g.Eventually(status).Should(Equal("3 at 80%"))
}

const metricsServersAPIService = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  service: {name: metrics-server, namespace: kube-system}
  group: metrics.k8s.io
  version: v1beta1
  insecureSkipTLSVerify: true
  groupPriorityMinimum: 100
  versionPriority: 100
`

func TestTheMetricsAPIAcrossRuns(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	objects := u.kubectl(t, "get", "-A", "apiservices,services,clusterroles", "-o=name")
	none := And(ContainSubstring("service/kubernetes"), Not(MatchRegexp(`metrics\.k8s\.io|kubeletsim.metrics`)))

	up := u.up(t, "--nodes=0")
	g.Expect(u.run(t, 0, "kubectl", "get", "nodemetrics")).To(ContainSubstring("No resources found"))
	u.start(t, "run", "--group=other", "--nodes=1")
	g.Eventually(u.kubectl(t, "top", "nodes")).Should(MatchRegexp(`other-0 +50m`), "before the crash")
	up.Kill()
	up = u.up(t)
	g.Eventually(u.kubectl(t, "top", "nodes")).Should(MatchRegexp(`other-0 +50m`), "after a crash")
	up.Kill()
	up = u.up(t, "--metrics-api=false")
	g.Expect(objects()).To(none)

	restart := func(args ...string) {
		up.Signal(syscall.SIGTERM)
		g.Expect(up.Wait(patience)).To(BeZero())
		up = u.up(t, args...)
	}
	pki := filepath.Join(u.defaultDir(), "pki")
	restart("--apiserver-arg=--proxy-client-cert-file="+pki+"/admin.crt", "--apiserver-arg=--proxy-client-key-file="+pki+"/admin.key")
	g.Expect(up.Output()).To(ContainSubstring("there is no metrics API"))
	g.Expect(objects()).To(none, "an API that is unavailable would keep namespaces from being deleted")

	restart()
	write(t, filepath.Join(u.home, "theirs.yaml"), metricsServersAPIService)
	g.Expect(u.run(t, 0, "kubectl", "apply", "-f=theirs.yaml")).To(ContainSubstring("configured"))
	restart()
	g.Expect(u.run(t, 0, "kubectl", "get", "apiservice", "v1beta1.metrics.k8s.io")).To(ContainSubstring("kube-system/metrics-server"))
}
