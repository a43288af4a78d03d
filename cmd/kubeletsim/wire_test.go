package main_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kubeletsim/kubeletsim/internal/cluster/localcluster"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

// audit is the folder of an API server's audit log.
type audit string

func newAudit(t *testing.T) audit {
	dir := t.TempDir()
	policy := "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]"
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, "policy"), []byte(policy), 0o600)).To(Succeed())
	return audit(dir)
}

func (a audit) args() map[localcluster.Component][]string {
	return map[localcluster.Component][]string{localcluster.APIServer: {"--audit-policy-file=" + string(a) + "/policy", "--audit-log-path=" + string(a) + "/log"}}
}

// count returns the simulator's requests by verb and resource: those as one user, or all if that is empty.
// Each watch that has not ended also counts as "open RESOURCE".
func (a audit) count(w *world, user string) map[string]int {
	log, err := os.ReadFile(string(a) + "/log")
	w.Expect(err).NotTo(HaveOccurred())
	counts := map[string]int{}
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var e auditv1.Event
		w.Expect(json.Unmarshal(line, &e)).To(Succeed())
		if e.ObjectRef == nil || !strings.HasPrefix(e.UserAgent, "kubeletsim/") || user != "" && (e.ImpersonatedUser == nil || e.ImpersonatedUser.Username != user) {
			continue
		}
		switch resource, watch := path.Join(e.ObjectRef.Resource, e.ObjectRef.Subresource), e.Verb == "watch"; {
		case watch && e.Stage == auditv1.StageResponseStarted:
			counts["watch "+resource]++
			counts["open "+resource]++
		case watch && e.Stage == auditv1.StageResponseComplete:
			counts["open "+resource]--
		case e.Stage == auditv1.StageResponseComplete:
			counts[e.Verb+" "+resource]++
		}
	}
	return counts
}

func TestWireAsksAsAKubeletDoes(t *testing.T) {
	audit := newAudit(t)
	w := newWorldOn(t, "wire", testcluster.Options{Args: audit.args()})
	w.run("--nodes=2", "--profile=wire")
	own := func() map[string]int { return audit.count(w, "system:node:wire-0") }
	open := func(count int, resources ...string) OmegaMatcher {
		var all []OmegaMatcher
		for _, resource := range resources {
			all = append(all, HaveKeyWithValue("open "+resource, count))
		}
		return And(all...)
	}
	standing := []string{"nodes", "services", "csidrivers", "runtimeclasses", "podcertificaterequests"}
	w.Eventually(own).Should(And(open(1, standing...), open(1, "pods"), HaveKeyWithValue("create nodes", 1), HaveKeyWithValue("create csinodes", 1)))

	t.Log("A Secret is watched for as long as a pod needs it, and its arrival starts the pod.")
	w.createPod("app", "wire-0", func(p *v1.Pod) {
		p.Spec.Volumes = []v1.Volume{{Name: "key", VolumeSource: v1.VolumeSource{Secret: &v1.SecretVolumeSource{SecretName: "key"}}}}
		p.Spec.Containers[0].VolumeMounts = []v1.VolumeMount{{Name: "key", MountPath: "/key"}}
	})
	w.Eventually(w.kubectl).WithArguments("", "get", "events").Should(ContainSubstring(`secret "key" not found`))
	w.kubectl("", "create", "secret", "generic", "key")
	w.awaitPod("app")
	w.Eventually(own).Should(And(open(1, "secrets", "configmaps"), HaveKey("create serviceaccounts/token")))

	t.Log("A stopped kubelet holds none of them.")
	w.do("fault", "stop", "wire-0")
	w.Eventually(own).Should(And(open(0, standing...), open(0, "secrets")))
	w.do("fault", "start", "wire-0")
	w.Eventually(own).Should(And(open(1, standing...), open(1, "secrets")))

	w.Expect(w.pods.Delete(w.ctx, "app", metav1.DeleteOptions{})).To(Succeed())
	w.Eventually(own).Should(And(open(0, "secrets", "configmaps"), HaveKeyWithValue("delete pods", 1)))
	all := audit.count(w, "")
	w.Expect(all).To(And(Not(HaveKey("get secrets")), Not(HaveKey("get configmaps")), HaveKeyWithValue("watch pods", 2)))
	w.Expect(own()).To(And(HaveKeyWithValue("patch pods/status", all["patch pods/status"]), HaveKeyWithValue("get pods", BeNumerically(">=", all["patch pods/status"]))))
}
