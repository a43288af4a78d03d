//go:build long

package clustercli_test

import (
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// impatientPods leave a silent node a second after the node controller has given up on it.
const impatientPods = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
      containers: [{name: web, image: nginx}]
`

func TestPreloadedCopiesLeaveASilentAndADeletedNode(t *testing.T) {
	t.Parallel()
	g := newGomega(t)
	u := user{home: t.TempDir()}
	write(t, filepath.Join(u.home, "web.yaml"), impatientPods)
	u.up(t, "--nodes=6", "--preload=web.yaml", "--copies=6", "--namespaces=2")
	client := connect(t, u.defaultDir())
	list := func() []corev1.Pod {
		pods, err := client.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		return pods.Items
	}
	const silent, deleted = "sim-1", "sim-4"
	onLostNode := HaveField("Spec.NodeName", BeElementOf(silent, deleted))
	var bystanders []corev1.Pod
	g.Expect(list()).To(ContainElement(Not(onLostNode), &bystanders))
	g.Expect(bystanders).To(HaveLen(8))

	u.run(t, 0, "fault", "stop", silent)
	u.run(t, 0, "kubectl", "delete", "node", deleted)
	servingByCopy := func() map[string]int {
		counts := map[string]int{}
		for _, pod := range list() {
			if pod.Spec.NodeName != silent && pod.Spec.NodeName != deleted && pod.Status.Phase == corev1.PodRunning {
				counts[pod.Labels["kubeletsim.dev/copy"]]++
			}
		}
		return counts
	}
	g.Eventually(servingByCopy).WithPolling(time.Second).Should(And(HaveLen(6), HaveEach(2)))
	g.Expect(list()).To(ContainElements(bystanders), "the pods of other nodes have not been written to")

	// Only its kubelet can finish an evicted pod.
	u.run(t, 0, "fault", "start", silent)
	g.Eventually(list).Should(And(HaveLen(12), Not(ContainElement(onLostNode))))
}
