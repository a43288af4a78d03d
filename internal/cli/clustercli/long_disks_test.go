//go:build long

package clustercli_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// cloudDisks are those of a chart that was written for a cloud, and two that kubelets have had from of old.
const cloudDisks = `
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: chart}
spec:
  selector: {matchLabels: {app: chart}}
  template:
    metadata: {labels: {app: chart}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: c, image: busybox, command: [sh, -c, "echo run >>/d/runs; cat /d/runs; sleep 9999"], volumeMounts: [{name: d, mountPath: /d}]}]
  volumeClaimTemplates:
  - {metadata: {name: d}, spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: in-tree}
spec:
  nodeName: sim-3
  volumes:
  - {name: a, gcePersistentDisk: {pdName: old}}
  - {name: b, iscsi: {targetPortal: "192.0.2.1:3260", iqn: "iqn.2001-04.com.example:disk", lun: 0}}
  containers: [{name: c, image: example.com/app, volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b}]}]
---
apiVersion: v1
kind: Pod
metadata: {name: inline}
spec:
  volumes: [{name: a, csi: {driver: csi.kubeletsim.dev}}]
  containers: [{name: c, image: example.com/app, volumeMounts: [{name: a, mountPath: /a}]}]
`

func TestDisksAsInACloud(t *testing.T) {
	g, u := newGomega(t), user{home: t.TempDir()}
	u.up(t, "--nodes=4", "--zones=a,b", "--max-volumes=5")
	zonal, err := os.ReadFile(filepath.Join("testdata", "zonal-volume.yaml"))
	g.Expect(err).NotTo(HaveOccurred())
	write(t, filepath.Join(u.home, "disks.yaml"), string(zonal)+"---"+cloudDisks)
	g.Eventually(u.kubectl(t, "get", "serviceaccounts")).Should(ContainSubstring("default"))
	u.run(t, 0, "kubectl", "apply", "-f", "disks.yaml")
	field := func(object, path string) func() string { return u.kubectl(t, "get", object, "-o=jsonpath={"+path+"}") }

	g.Eventually(field("pod/in-tree", ".status.phase")).Should(Equal("Running"))
	g.Expect(field("node/sim-3", ".status.volumesInUse")()).To(And(ContainSubstring("pd.csi.storage.gke.io^"), ContainSubstring("kubernetes.io/iscsi/")))
	g.Eventually(u.kubectl(t, "events", "--for=pod/inline")).Should(ContainSubstring(`volume mode "Ephemeral" not supported`))
	g.Eventually(field("csinode/sim-0", ".spec.drivers[*].allocatable.count")).Should(Equal("5 5"))

	t.Log("A claim's files follow its pod to the other node of its zone.")
	g.Eventually(u.kubectl(t, "logs", "chart-0")).Should(Equal("run\n"))
	first := field("pod/chart-0", ".spec.nodeName")()
	u.run(t, 0, "kubectl", "cordon", first)
	u.run(t, 0, "kubectl", "delete", "pod/chart-0")
	g.Eventually(u.kubectl(t, "logs", "chart-0")).Should(Equal("run\nrun\n"))
	u.run(t, 0, "kubectl", "uncordon", first)

	t.Log("A pod cannot leave the zone of its volume.")
	g.Eventually(field("pod/disk-0", ".status.phase")).Should(Equal("Running"))
	zone := field("node/"+field("pod/disk-0", ".spec.nodeName")(), `.metadata.labels.topology\.kubernetes\.io/zone`)()
	g.Expect(field("pv/"+field("pvc/d-disk-0", ".spec.volumeName")(), ".spec.nodeAffinity..values[*]")()).To(Equal(zone))
	u.run(t, 0, "kubectl", "cordon", "-l=topology.kubernetes.io/zone="+zone)
	u.run(t, 0, "kubectl", "delete", "pod/disk-0")
	g.Eventually(field("pod/disk-0", ".status.conditions[0].message")).Should(ContainSubstring("PersistentVolume's node affinity"))
	g.Consistently(field("pod/disk-0", ".status.phase"), 2*time.Second).Should(Equal("Pending"))
}
