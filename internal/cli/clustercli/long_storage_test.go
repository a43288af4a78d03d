//go:build long

package clustercli_test

import (
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const statefulSet = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: example.com/db:1, volumeMounts: [{name: data, mountPath: /data}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`

func TestVolumeFollowsItsPodOffADeadNode(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	first := u.up(t, "--nodes=3")
	write(t, filepath.Join(u.home, "db.yaml"), statefulSet)
	u.run(t, 0, "kubectl", "apply", "-f", "db.yaml")
	client := connect(t, u.defaultDir())
	ready := func() (int32, error) {
		set, err := client.AppsV1().StatefulSets("default").Get(t.Context(), "db", metav1.GetOptions{})
		return set.Status.ReadyReplicas, err
	}
	pod := func() (*corev1.Pod, error) {
		return client.CoreV1().Pods("default").Get(t.Context(), "db-0", metav1.GetOptions{})
	}
	g.Eventually(ready).Should(BeEquivalentTo(3))
	before, err := pod()
	g.Expect(err).NotTo(HaveOccurred())

	first.Signal(syscall.SIGTERM)
	g.Expect(first.Wait(patience)).To(BeZero())
	u.up(t)
	client = connect(t, u.defaultDir())
	g.Expect(ready()).To(BeEquivalentTo(3))
	g.Expect(pod()).To(HaveField("Status", before.Status))

	claim, err := client.CoreV1().PersistentVolumeClaims("default").Get(t.Context(), "data-db-0", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	attachedTo := func() (nodes []string, _ error) {
		list, err := client.StorageV1().VolumeAttachments().List(t.Context(), metav1.ListOptions{})
		for _, a := range list.Items {
			if *a.Spec.Source.PersistentVolumeName == claim.Spec.VolumeName && a.Status.Attached {
				nodes = append(nodes, a.Spec.NodeName)
			}
		}
		return nodes, err
	}
	dead := before.Spec.NodeName
	g.Expect(attachedTo()).To(ConsistOf(dead))
	g.Expect(client.CoreV1().Nodes().Get(t.Context(), dead, metav1.GetOptions{})).
		To(HaveField("Status.VolumesInUse", ContainElement(BeEquivalentTo("kubernetes.io/csi/csi.kubeletsim.dev^"+claim.Spec.VolumeName))))

	u.run(t, 0, "fault", "stop", dead)
	u.run(t, 0, "kubectl", "taint", "node", dead, corev1.TaintNodeOutOfService+"=nodeshutdown:NoExecute")
	g.Eventually(pod).Should(And(HaveField("Spec.NodeName", Not(Equal(dead))), HaveField("Status.Phase", corev1.PodRunning)))
	after, err := pod()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(attachedTo()).To(ConsistOf(after.Spec.NodeName))
	g.Eventually(ready).Should(BeEquivalentTo(3))
}
