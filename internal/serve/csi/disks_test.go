package csi_test

import (
	"fmt"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

// ebs is the one other provisioner that the drivers stand in for.
const ebs = "ebs.csi.aws.com"

// unchanging matches a claim with no conditions but the controller manager's own.
func unchanging() gomega.OmegaMatcher {
	return gomega.HaveField("Status.Conditions", gomega.Or(gomega.BeEmpty(), gomega.HaveExactElements(gomega.HaveField("Type", gomega.BeEquivalentTo("Unused")))))
}

func bindLate(class *storagev1.StorageClass) {
	class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
}

func allowZones(class *storagev1.StorageClass, zones ...string) {
	class.AllowedTopologies = []corev1.TopologySelectorTerm{{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: zones}},
	}}
}

func zonesOf(volume *corev1.PersistentVolume) (zones []string) {
	if volume.Spec.NodeAffinity == nil {
		return nil
	}
	for _, term := range volume.Spec.NodeAffinity.Required.NodeSelectorTerms {
		for _, label := range term.MatchExpressions {
			zones = append(zones, label.Values...)
		}
	}
	return zones
}

func testZones(w world) {
	w.addSimulatedNode("east", "0")
	w.addSimulatedNode("west", "0")
	w.addClass("late", bindLate)
	w.addClass("at-once", func(class *storagev1.StorageClass) { allowZones(class, "east", "west", "empty") })
	late := w.addClaim("late", "late", nil)
	w.addPod("late", "west")
	data0 := w.addClaim("data-db-0", "at-once", nil)
	data1 := w.addClaim("data-db-1", "at-once", nil)
	logs1 := w.addClaim("logs-db-1", "at-once", nil)
	share := w.addClaim("share", "at-once", func(claim *corev1.PersistentVolumeClaim) { claim.Spec.AccessModes[0] = corev1.ReadWriteMany })
	anywhere := w.addClaim("anywhere", csi.ClassName, nil)
	w.addClaim("stranded", "late", func(claim *corev1.PersistentVolumeClaim) {
		claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "deleted"}
	})

	w.Expect(zonesOf(w.awaitVolume(late))).To(gomega.ConsistOf("west"))
	w.Expect(append(zonesOf(w.awaitVolume(data0)), zonesOf(w.awaitVolume(data1))...)).To(gomega.ConsistOf("east", "west"))
	w.Expect(zonesOf(w.awaitVolume(logs1))).To(gomega.Equal(zonesOf(w.awaitVolume(data1))))
	w.Expect(zonesOf(w.awaitVolume(share))).To(gomega.ConsistOf("east", "west", "empty"))
	w.Expect(zonesOf(w.awaitVolume(anywhere))).To(gomega.BeEmpty())
	w.Eventually(w.claim).WithArguments("stranded").ShouldNot(gomega.HaveField("Annotations", gomega.HaveKey("volume.kubernetes.io/selected-node")))
	w.Eventually(w.reasons).WithArguments("late").Should(gomega.ContainElements("Provisioning", "ProvisioningSucceeded"))
}

func testAnotherProvisioner(w world) {
	w.addSimulatedNode("cloud", "0")
	for name, provisioner := range map[string]string{"gp3": ebs, "gp2": "kubernetes.io/aws-ebs"} {
		w.addClass(name, func(class *storagev1.StorageClass) {
			class.Provisioner = provisioner
			bindLate(class)
		})
	}
	onReal := w.addClaim("on-real", "gp3", nil)
	w.addPod("on-real", nodeName)
	w.addVolume("real-disk", ebs)
	w.addAttachment("on-real", ebs, "real-disk")
	for _, class := range []string{"gp3", "gp2"} {
		claim := w.addClaim(class, class, nil)
		w.addPod(class, "cloud")
		volume := w.awaitVolume(claim)
		w.Expect(volume.Spec.CSI.Driver).To(gomega.Equal(ebs))
		w.Eventually(func() (*corev1.Node, error) { return w.CoreV1().Nodes().Get(w.ctx, "cloud", get) }).
			Should(gomega.HaveField("Status.VolumesAttached", gomega.ContainElement(gomega.HaveField("Name", gomega.BeEquivalentTo("kubernetes.io/csi/"+ebs+"^"+volume.Name)))))
	}

	// Nothing is made up for a real Node.
	w.Eventually(w.claim).WithArguments("on-real").Should(gomega.HaveField("Annotations", gomega.HaveKey("volume.kubernetes.io/storage-provisioner")))
	w.Consistently(w.volumeExists).WithArguments("pvc-" + string(onReal.UID)).Should(gomega.BeFalse())
	w.Expect(w.isAttached("on-real")).To(gomega.BeFalse())
	_, err := w.StorageV1().CSINodes().Get(w.ctx, nodeName, get)
	w.Expect(err).To(gomega.Satisfy(apierrors.IsNotFound))
}

func testLimit(w world) {
	w.addSimulatedNode("small", "1")
	w.Eventually(w.limits).WithArguments("small").Should(gomega.Equal(map[string]int32{csi.DriverName: 1, ebs: 1}))
	w.awaitVolume(w.addClaim("first", csi.ClassName, nil))
	w.awaitVolume(w.addClaim("second", csi.ClassName, nil))
	w.addPod("first", "small")
	w.Eventually(w.pod).WithArguments("first").Should(gomega.HaveField("Spec.NodeName", "small"))
	w.addPod("second", "small")
	w.Eventually(w.pod).WithArguments("second").
		Should(gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.HaveField("Message", gomega.ContainSubstring("exceed max volume count")))))

	// With another zone too, the entries have to be written anew.
	w.patchNode("small", `{"annotations":{%q:"2"},"labels":{"topology.kubernetes.io/zone":null}}`, nodespec.MaxVolumesAnnotation)
	w.Eventually(w.limits).WithArguments("small").Should(gomega.Equal(map[string]int32{csi.DriverName: 2, ebs: 2}))
	w.Eventually(w.pod).WithArguments("second").Should(gomega.HaveField("Spec.NodeName", "small"))

	w.Expect(w.CoreV1().Nodes().Delete(w.ctx, "small", remove)).To(gomega.Succeed())
	w.Eventually(w.limits).WithArguments("small").Should(gomega.BeEmpty())
}

func testAdoptedCSINode(w world) {
	w.addNode("adopted", "adopted", map[string]string{nodespec.NodeIDAnnotation: `{"ebs.csi.aws.com": "i-123"}`})
	_, err := w.StorageV1().CSINodes().Create(w.ctx, &storagev1.CSINode{
		ObjectMeta: metav1.ObjectMeta{Name: "adopted"},
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: ebs, NodeID: "i-123", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(25))}},
		}},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())

	w.patchNode("adopted", `{"annotations":{%q:"sim/1/x",%q:"3"}}`, nodespec.OwnerAnnotation, nodespec.MaxVolumesAnnotation)
	w.Eventually(w.limits).WithArguments("adopted").Should(gomega.Equal(map[string]int32{csi.DriverName: 3, ebs: 25}))
	w.Eventually(w.nodeIDs).WithArguments("adopted").Should(gomega.MatchJSON(`{"csi.kubeletsim.dev": "kubeletsim://adopted", "ebs.csi.aws.com": "i-123"}`))
	w.patchNode("adopted", `{"annotations":{%q:%q}}`, nodespec.OwnerAnnotation, nodespec.Released)
	w.Eventually(w.limits).WithArguments("adopted").Should(gomega.Equal(map[string]int32{ebs: 25}))
	w.Eventually(w.nodeIDs).WithArguments("adopted").Should(gomega.MatchJSON(`{"ebs.csi.aws.com": "i-123"}`))
}

// The scheduler takes an in-tree volume for one of its CSI driver: it asks for that driver's label, and counts it against that limit.
func testInTreeVolumes(w world) {
	w.addSimulatedNode("legacy", "1")
	for _, name := range []string{"old-1", "old-2"} {
		zone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"legacy"}}
		_, err := w.CoreV1().PersistentVolumes().Create(w.ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-" + name}},
				Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("9Gi")},
				AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName:       "static",
				NodeAffinity: &corev1.VolumeNodeAffinity{
					Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{zone}}}},
				},
			},
		}, create)
		w.Expect(err).NotTo(gomega.HaveOccurred())
		w.addClaim(name, "static", func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeName = name })
	}
	w.addPod("old-1", "legacy")
	w.Eventually(w.pod).WithArguments("old-1").Should(gomega.HaveField("Spec.NodeName", "legacy"))
	w.addPod("old-2", "legacy")
	w.Eventually(w.pod).WithArguments("old-2").
		Should(gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.HaveField("Message", gomega.ContainSubstring("exceed max volume count")))))
}

func (w world) nodeIDs(name string) (string, error) {
	node, err := w.CoreV1().Nodes().Get(w.ctx, name, get)
	return node.Annotations[nodespec.NodeIDAnnotation], err
}

func testExpansion(w world) {
	w.addSimulatedNode("roomy", "0")
	disk := w.addClaim("growing", csi.ClassName, nil)
	block := w.addClaim("raw", csi.ClassName, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock) })
	w.awaitVolume(disk)
	w.awaitVolume(block)
	grow := func(name, size string) { w.patchClaim(name, `{"resources":{"requests":{"storage":%q}}}`, size) }
	settledAt := func(size string) gomega.OmegaMatcher {
		return gomega.And(
			gomega.HaveField("Status.Capacity", gomega.HaveKeyWithValue(corev1.ResourceStorage, gomega.BeComparableTo(resource.MustParse(size)))),
			unchanging(),
			gomega.HaveField("Status.AllocatedResourceStatuses", gomega.BeEmpty()))
	}

	grow("raw", "4Gi")
	w.Eventually(w.claim).WithArguments("raw").Should(settledAt("4Gi"))

	// With no pod, the volume grows and its file system waits.
	for _, size := range []string{"4Gi", "5Gi"} {
		grow("growing", size)
		w.Eventually(func() string { return w.awaitVolume(disk).Spec.Capacity.Storage().String() }).Should(gomega.Equal(size))
	}
	waits := gomega.HaveField("Status.Conditions", gomega.ContainElement(gomega.HaveField("Type", corev1.PersistentVolumeClaimFileSystemResizePending)))
	w.Eventually(w.claim).WithArguments("growing").Should(waits)
	w.Consistently(w.claim).WithArguments("growing").Should(waits)
	w.addPod("growing", "roomy")
	w.Eventually(w.claim).WithArguments("growing").Should(settledAt("5Gi"))
	w.Eventually(w.reasons).WithArguments("growing").Should(gomega.ContainElements("Resizing", "FileSystemResizeRequired", "FileSystemResizeSuccessful"))

	// So it does for a kubelet that has stopped.
	w.patchNode("roomy", `{"annotations":{"kubeletsim.dev/fault":"stop"}}`)
	w.Consistently(w.claim).WithArguments("growing").Should(settledAt("5Gi"))
	grow("growing", "6Gi")
	w.Eventually(w.claim).WithArguments("growing").Should(waits)
	w.Consistently(w.claim).WithArguments("growing").Should(waits)
	w.patchNode("roomy", `{"annotations":{"kubeletsim.dev/fault":null}}`)
	w.Eventually(w.claim).WithArguments("growing").Should(settledAt("6Gi"))
}

func testAttributes(w world) {
	addAttributes := func(name string) {
		_, err := w.StorageV1().VolumeAttributesClasses().Create(w.ctx, &storagev1.VolumeAttributesClass{
			ObjectMeta: metav1.ObjectMeta{Name: name}, DriverName: csi.DriverName, Parameters: map[string]string{"tier": name},
		}, create)
		w.Expect(err).NotTo(gomega.HaveOccurred())
	}
	claim := w.addClaim("tiered", csi.ClassName, func(claim *corev1.PersistentVolumeClaim) { claim.Spec.VolumeAttributesClassName = new("silver") })
	w.Eventually(w.reasons).WithArguments("tiered").Should(gomega.ContainElement("ProvisioningFailed"))
	w.Expect(w.volumeExists("pvc-" + string(claim.UID))).To(gomega.BeFalse())
	addAttributes("silver")
	w.awaitVolume(claim)

	w.patchClaim("tiered", `{"volumeAttributesClassName":"gold"}`)
	w.Eventually(w.claim).WithArguments("tiered").Should(gomega.HaveField("Status.ModifyVolumeStatus",
		gomega.Equal(&corev1.ModifyVolumeStatus{TargetVolumeAttributesClassName: "gold", Status: corev1.PersistentVolumeClaimModifyVolumePending})))
	addAttributes("gold")
	w.Eventually(w.claim).WithArguments("tiered").Should(gomega.And(
		gomega.HaveField("Status.CurrentVolumeAttributesClassName", gomega.Equal(new("gold"))),
		gomega.HaveField("Status.ModifyVolumeStatus", gomega.BeNil()),
		unchanging()))
	w.Expect(w.awaitVolume(claim).Spec.VolumeAttributesClassName).To(gomega.Equal(new("gold")))
}

func testClone(w world) {
	cloneOf := func(size string) func(*corev1.PersistentVolumeClaim) {
		return func(claim *corev1.PersistentVolumeClaim) {
			claim.Spec.DataSource = &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "source"}
			claim.Spec.Resources.Requests[corev1.ResourceStorage] = resource.MustParse(size)
		}
	}
	clone := w.addClaim("clone", csi.ClassName, cloneOf("3Gi"))
	small := w.addClaim("small-clone", csi.ClassName, cloneOf("1Gi"))
	classless := w.addClaim("classless", "missing", nil)
	w.Eventually(w.reasons).WithArguments("clone").Should(gomega.ContainElement("ProvisioningFailed"))
	w.Expect(w.volumeExists("pvc-" + string(clone.UID))).To(gomega.BeFalse())

	w.addClaim("source", csi.ClassName, nil)
	w.awaitVolume(clone)
	w.Consistently(w.volumeExists).WithArguments("pvc-" + string(small.UID)).Should(gomega.BeFalse())
	w.Expect(w.volumeExists("pvc-" + string(classless.UID))).To(gomega.BeFalse())
}

// addSimulatedNode makes a Node with a simulator's marks, in a zone of its own name, and waits until the drivers know it.
func (w world) addSimulatedNode(name, maxVolumes string) {
	w.addNode(name, name, map[string]string{nodespec.OwnerAnnotation: "sim/1/x", nodespec.MaxVolumesAnnotation: maxVolumes})
	w.Eventually(w.limits).WithArguments(name).ShouldNot(gomega.BeEmpty())
}

// limits returns those of a node's CSINode, by driver.
func (w world) limits(node string) (map[string]int32, error) {
	csiNode, err := w.StorageV1().CSINodes().Get(w.ctx, node, get)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	limits := map[string]int32{}
	for _, driver := range csiNode.Spec.Drivers {
		limits[driver.Name] = 0
		if driver.Allocatable != nil {
			limits[driver.Name] = *driver.Allocatable.Count
		}
	}
	return limits, err
}

func (w world) patchNode(name, metadata string, args ...any) {
	patch := `{"metadata":` + fmt.Sprintf(metadata, args...) + `}`
	_, err := w.CoreV1().Nodes().Patch(w.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) patchClaim(name, spec string, args ...any) {
	patch := `{"spec":` + fmt.Sprintf(spec, args...) + `}`
	_, err := w.CoreV1().PersistentVolumeClaims(namespace).Patch(w.ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) claim(name string) (*corev1.PersistentVolumeClaim, error) {
	return w.CoreV1().PersistentVolumeClaims(namespace).Get(w.ctx, name, get)
}

func (w world) pod(name string) (*corev1.Pod, error) {
	return w.CoreV1().Pods(namespace).Get(w.ctx, name, get)
}

// reasons returns those of a claim's events.
func (w world) reasons(claim string) (reasons []string, _ error) {
	events, err := w.CoreV1().Events(namespace).List(w.ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=PersistentVolumeClaim,involvedObject.name=" + claim})
	for _, event := range events.Items {
		reasons = append(reasons, event.Reason)
	}
	return reasons, err
}
