package clustercli_test

import (
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const quotaAndPods = `
{apiVersion: v1, kind: ResourceQuota, metadata: {name: limits}, spec: {hard: {pods: "6", configmaps: "9", requests.cpu: "60"}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: nginx, resources: {requests: {cpu: 10}}}]}
`

func TestPreloadRefusesAtOnce(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "web.yaml"), quotaAndPods)
	write(t, filepath.Join(u.home, "cat.yaml"), "{apiVersion: example.com/v1, kind: Cat, metadata: {name: tom}}")
	for want, args := range map[string][]string{
		"--copies is for --preload":        {"--copies=2"},
		"add its CustomResourceDefinition": {"--preload=cat.yaml"},
		"missing.yaml":                     {"--preload=missing.yaml"},
		"cannot be 0 copies":               {"--preload=web.yaml", "--copies=0"},
		"cannot fill 3 namespaces":         {"--preload=web.yaml", "--copies=2", "--namespaces=3"},
		"of memory":                        {"--preload=web.yaml", "--copies=10000000"},
	} {
		g.Expect(u.run(t, 1, append([]string{"up"}, args...)...)).To(ContainSubstring(want))
	}
}

// One folder sees a refusal, a kill and then a whole cluster.
func TestPreload(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "web.yaml"), quotaAndPods)
	preload := func(more ...string) []string {
		return append([]string{"--nodes=4", "--profile=lean", "--preload=web.yaml"}, more...)
	}

	refusal := u.run(t, 1, append([]string{"up"}, preload("--copies=7", "--namespaces=7")...)...)
	g.Expect(refusal).To(ContainSubstring("7 copies do not fit on 4 nodes"))
	g.Expect(refusal).To(ContainSubstring("4 with too little cpu"))
	g.Expect(filepath.Join(u.defaultDir(), "etcd")).NotTo(BeAnExistingFile())

	killed := u.start(t, append([]string{"up"}, preload()...)...)
	killed.WaitForOutput("letting one copy converge", patience)
	killed.Signal(syscall.SIGKILL)
	killed.Wait(patience)
	g.Expect(filepath.Join(u.defaultDir(), "kubeconfig")).NotTo(BeAnExistingFile())

	up := u.up(t, preload("--copies=5", "--namespaces=2")...)
	core := connect(t, u.defaultDir()).CoreV1()
	pods, err := core.Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(pods.Items).To(HaveLen(10))
	// Each quota counts all copies in its namespace. One that had to be corrected would be newer than the pods.
	quota, err := core.ResourceQuotas("preload-0").Get(t.Context(), "limits-2", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(quota.Status.Used.Pods().Value()).To(BeEquivalentTo(6))
	g.Expect(quota.ResourceVersion).To(Equal(pods.Items[0].ResourceVersion))

	up.Signal(syscall.SIGINT)
	g.Expect(up.Wait(patience)).To(Equal(0))
	g.Expect(u.run(t, 1, append([]string{"up"}, preload()...)...)).To(ContainSubstring("holds a cluster already"))
}
