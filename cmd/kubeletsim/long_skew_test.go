//go:build long

package main_test

import (
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// These have the status fields that are newer than the oldest server.
const newerStatuses = `
{apiVersion: v1, kind: Pod, metadata: {name: plain}, spec: {nodeName: skew-0, containers: [{name: a, image: a}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: sized}, spec: {nodeName: skew-0, resources: {limits: {cpu: 2, memory: 2Gi}},
  volumes: [{name: v, emptyDir: {}}, {name: i, image: {reference: data}}],
  initContainers: [{name: i, image: i, resources: {requests: {cpu: 1}}}, {name: s, image: s, restartPolicy: Always}],
  containers: [{name: a, image: a, resources: {requests: {cpu: 1}}, readinessProbe: {tcpSocket: {port: 80}}, volumeMounts: [{name: v, mountPath: /v, readOnly: true}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: done}, spec: {nodeName: skew-0, restartPolicy: Never, containers: [{name: a, image: busybox, command: ["false"]}]}}
`

// An older server drops the fields that it does not know. That must not look like drift.
func TestAgainstAnOlderServer(t *testing.T) {
	server := os.Getenv("KUBELETSIM_OLD_APISERVER")
	if server == "" {
		t.Skip("run it with make test-skew")
	}
	t.Parallel()
	for _, profile := range []string{"faithful", "wire"} {
		t.Run(profile, func(t *testing.T) {
			audit := newAudit(t)
			w := newWorldOn(t, "skew", testcluster.Options{APIServerOnly: true, APIServer: server, Args: audit.args()})
			first := w.run("--nodes=1", "--profile="+profile)
			w.kubectl(newerStatuses, "apply", "-f-")
			w.awaitPod("plain")
			w.awaitPod("sized")
			w.Eventually(w.pod).WithArguments("done").Should(HaveField("Status.Phase", v1.PodFailed))
			time.Sleep(5 * time.Second)

			writes := func() int { return audit.count(w, "")["patch pods/status"] }
			settled := writes()
			w.Expect(settled).To(BeNumerically(">=", 6))
			w.Consistently(writes, 2*leasePeriod).Should(Equal(settled))
			first.Kill()
			second := w.run("--nodes=1", "--profile="+profile)
			w.Consistently(writes, 2*leasePeriod).Should(Equal(settled), "after a restart")
			w.Expect(audit.count(w, "")["patch nodes/status"]).To(BeNumerically("<=", 5), "Ready, the images, and the restart's claim")

			w.Expect(w.pods.Delete(w.ctx, "sized", metav1.DeleteOptions{})).To(Succeed())
			w.Eventually(w.pod).WithArguments("sized").Should(BeNil())
			w.Expect(first.Output() + second.Output()).NotTo(MatchRegexp(`(?m)^E\d{4} `))
			w.Expect(w.diagnosis()).To(HavePrefix("Found no problem"))
		})
	}
}
