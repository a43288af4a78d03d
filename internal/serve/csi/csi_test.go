package csi_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
	"github.com/kubeletsim/kubeletsim/internal/testing/testcluster"
)

const (
	namespace = metav1.NamespaceDefault
	nodeName  = "node"
)

var (
	create = metav1.CreateOptions{}
	get    = metav1.GetOptions{}
	remove = metav1.DeleteOptions{}
)

// world is a real control plane as one test sees it.
type world struct {
	*gomega.WithT
	kubernetes.Interface
	ctx context.Context
}

func TestDriver(t *testing.T) {
	cluster := testcluster.Start(t, testcluster.Options{SilentNodes: true})
	in := func(t *testing.T) world {
		g := gomega.NewWithT(t)
		g.SetDefaultEventuallyTimeout(time.Minute)
		g.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
		g.SetDefaultConsistentlyDuration(time.Second)
		g.SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
		return world{g, cluster.Client, t.Context()}
	}
	w := in(t)
	w.addNode(nodeName, "a", nil)

	// Two drivers run at once throughout, with only the declared permissions.
	config := cluster.RESTConfig()
	config.Impersonate.UserName = w.grantPermissions()
	limited := kubernetes.NewForConfigOrDie(config)
	startDrivers := func() (stop func()) {
		ctx, cancel := context.WithCancel(context.Background())
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() {
				if err := csi.New(limited, csi.Options{LocalCluster: true, Provisioners: csi.Provisioners{Names: []string{ebs}}}).Run(ctx); err != nil {
					t.Errorf("Run: %v", err)
				}
			})
		}
		return func() { cancel(); wg.Wait() }
	}
	stop := startDrivers()
	defer func() { stop() }()
	w.Expect(w.awaitClass().Annotations).To(gomega.HaveKeyWithValue("storageclass.kubernetes.io/is-default-class", "true"))

	t.Run("side by side", func(t *testing.T) {
		for name, test := range map[string]func(world){
			"life of a volume":           testLife,
			"wait for first consumer":    testDelayedBinding,
			"block and retain":           testBlockAndRetain,
			"selector":                   testSelector,
			"other drivers":              testOtherDrivers,
			"zones":                      testZones,
			"another provisioner":        testAnotherProvisioner,
			"limit of attachments":       testLimit,
			"CSINode of an adopted Node": testAdoptedCSINode,
			"in-tree volumes":            testInTreeVolumes,
			"expansion":                  testExpansion,
			"attributes":                 testAttributes,
			"clone":                      testClone,
			"attached volume is kept":    testAttachedVolumeIsKept,
			"attachment before volume":   testAnAttachmentWaitsForItsVolume,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(in(t))
			})
		}
	})

	t.Run("restart", func(t *testing.T) {
		w := in(t)
		released := w.awaitVolume(w.addClaim("before", csi.ClassName, nil))
		stop()
		w.Expect(w.CoreV1().PersistentVolumeClaims(namespace).Delete(w.ctx, "before", remove)).To(gomega.Succeed())
		claim := w.addClaim("meanwhile", csi.ClassName, nil)
		w.Expect(w.StorageV1().StorageClasses().Delete(w.ctx, csi.ClassName, remove)).To(gomega.Succeed())
		w.addClass("rival", func(class *storagev1.StorageClass) {
			class.Provisioner = "other.example"
			class.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
		})

		stop = startDrivers()
		w.Expect(w.awaitClass().Annotations).To(gomega.BeEmpty(), "the cluster has another default")
		w.awaitVolume(claim)
		w.Eventually(w.volumeExists).WithArguments(released.Name).Should(gomega.BeFalse())
	})
}

func testLife(w world) {
	volume := w.awaitVolume(w.addClaim("life", "", nil))
	w.Expect(volume.Spec.CSI.Driver).To(gomega.Equal(csi.DriverName))
	w.Expect(volume.Spec.Capacity.Storage().String()).To(gomega.Equal("3Gi"))

	w.addPod("life", nodeName)
	attached := func() ([]corev1.AttachedVolume, error) {
		node, err := w.CoreV1().Nodes().Get(w.ctx, nodeName, get)
		return node.Status.VolumesAttached, err
	}
	entry := gomega.HaveField("Name", gomega.BeEquivalentTo("kubernetes.io/csi/"+csi.DriverName+"^"+volume.Spec.CSI.VolumeHandle))
	w.Eventually(attached).Should(gomega.ContainElement(entry))

	w.Expect(w.CoreV1().Pods(namespace).Delete(w.ctx, "life", *metav1.NewDeleteOptions(0))).To(gomega.Succeed())
	w.Eventually(attached).ShouldNot(gomega.ContainElement(entry))
	w.Expect(w.CoreV1().PersistentVolumeClaims(namespace).Delete(w.ctx, "life", remove)).To(gomega.Succeed())
	w.Eventually(w.volumeExists).WithArguments(volume.Name).Should(gomega.BeFalse())
}

func testDelayedBinding(w world) {
	w.addClass("delayed", func(class *storagev1.StorageClass) {
		class.VolumeBindingMode = new(storagev1.VolumeBindingWaitForFirstConsumer)
		class.AllowedTopologies = []corev1.TopologySelectorTerm{{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: []string{"a"}}},
		}}
	})
	claim := w.addClaim("delayed", "delayed", func(claim *corev1.PersistentVolumeClaim) {
		// So it is left when the scheduler takes back its choice of node.
		claim.Annotations = map[string]string{"volume.kubernetes.io/storage-provisioner": csi.DriverName}
	})
	w.Consistently(w.volumeExists).WithArguments("pvc-" + string(claim.UID)).Should(gomega.BeFalse())

	w.addPod("delayed", nodeName)
	w.Expect(w.awaitVolume(claim).Spec.NodeAffinity.Required.NodeSelectorTerms).To(gomega.Equal([]corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}},
	}}))
	w.Eventually(func() (*corev1.Pod, error) { return w.CoreV1().Pods(namespace).Get(w.ctx, "delayed", get) }).
		Should(gomega.HaveField("Spec.NodeName", nodeName))
}

func testBlockAndRetain(w world) {
	w.addClass("retain", func(class *storagev1.StorageClass) { class.ReclaimPolicy = new(corev1.PersistentVolumeReclaimRetain) })
	volume := w.awaitVolume(w.addClaim("block", "retain", func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeMode = new(corev1.PersistentVolumeBlock)
		claim.Spec.VolumeAttributesClassName = new("")
	}))
	w.Expect(*volume.Spec.VolumeMode).To(gomega.Equal(corev1.PersistentVolumeBlock))

	w.Expect(w.CoreV1().PersistentVolumeClaims(namespace).Delete(w.ctx, "block", remove)).To(gomega.Succeed())
	w.awaitReleased(volume.Name)
	w.Consistently(w.volumeExists).WithArguments(volume.Name).Should(gomega.BeTrue())

	_, err := w.CoreV1().PersistentVolumes().Patch(w.ctx, volume.Name, types.MergePatchType,
		[]byte(`{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`), metav1.PatchOptions{})
	w.Expect(err).NotTo(gomega.HaveOccurred())
	w.Eventually(w.volumeExists).WithArguments(volume.Name).Should(gomega.BeFalse())
}

func testSelector(w world) {
	claim := w.addClaim("picky", csi.ClassName, func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "gold"}}
	})
	w.Eventually(func() (*corev1.EventList, error) {
		return w.CoreV1().Events(namespace).List(w.ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=picky,reason=ProvisioningFailed"})
	}).Should(gomega.HaveField("Items", gomega.ConsistOf(gomega.HaveField("Message", "claim Selector is not supported"))))
	w.Expect(w.volumeExists("pvc-" + string(claim.UID))).To(gomega.BeFalse())
}

func testOtherDrivers(w world) {
	const other = "other.example"
	w.addClass("other", func(class *storagev1.StorageClass) { class.Provisioner = other })
	claim := w.addClaim("other", "other", nil)
	_, err := w.CoreV1().PersistentVolumes().Create(w.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "other", Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": other}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: other, VolumeHandle: "other"}},
			Capacity:                      claim.Spec.Resources.Requests,
			AccessModes:                   claim.Spec.AccessModes,
			PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimDelete,
			ClaimRef:                      &corev1.ObjectReference{Namespace: namespace, Name: "gone", UID: "gone"},
		},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
	w.addVolume("elsewhere", other)
	w.addAttachment("other", other, "elsewhere")
	w.awaitReleased("other")

	w.Consistently(func(g gomega.Gomega) {
		g.Expect(w.volumeExists("pvc-" + string(claim.UID))).To(gomega.BeFalse())
		g.Expect(w.volumeExists("other")).To(gomega.BeTrue())
		g.Expect(w.isAttached("other")).To(gomega.BeFalse())
	}).Should(gomega.Succeed())
}

func testAnAttachmentWaitsForItsVolume(w world) {
	w.addAttachment("early", csi.DriverName, "tardy")
	w.Consistently(w.isAttached).WithArguments("early").Should(gomega.BeFalse())

	w.addVolume("tardy", csi.DriverName)
	w.Eventually(w.isAttached).WithArguments("early").Should(gomega.BeTrue())
}

func testAttachedVolumeIsKept(w world) {
	volume := w.awaitVolume(w.addClaim("held", csi.ClassName, nil))
	w.addAttachment("held", csi.DriverName, volume.Name, "test.example/hold")
	w.Eventually(w.isAttached).WithArguments("held").Should(gomega.BeTrue())

	w.Expect(w.CoreV1().PersistentVolumeClaims(namespace).Delete(w.ctx, "held", remove)).To(gomega.Succeed())
	w.awaitReleased(volume.Name)
	w.Consistently(w.volumeExists).WithArguments(volume.Name).Should(gomega.BeTrue())

	w.Expect(w.StorageV1().VolumeAttachments().Delete(w.ctx, "held", remove)).To(gomega.Succeed())
	w.Eventually(w.isAttached).WithArguments("held").Should(gomega.BeFalse())
	_, err := w.StorageV1().VolumeAttachments().Patch(w.ctx, "held", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	w.Expect(err).NotTo(gomega.HaveOccurred())
	w.Eventually(w.volumeExists).WithArguments(volume.Name).Should(gomega.BeFalse())
}

func (w world) grantPermissions() (user string) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "driver"}}
	for _, p := range slices.Concat(rbac.Storage(), rbac.StorageExtras(), rbac.Needs{}.Required(), rbac.Needs{}.Useful()) {
		if p.Subresource != "" {
			p.Resource += "/" + p.Subresource
		}
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{p.Group}, Resources: []string{p.Resource}, Verbs: []string{p.Verb}})
	}
	_, err := w.RbacV1().ClusterRoles().Create(w.ctx, role, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
	_, err = w.RbacV1().ClusterRoleBindings().Create(w.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
	return role.Name
}

// addNode makes a Node with no kubelet. Pods tolerate whatever taints it gets.
func (w world) addNode(name, zone string, annotations map[string]string) {
	annotations = labels.Merge(annotations, labels.Set{"volumes.kubernetes.io/controller-managed-attach-detach": "true"})
	_, err := w.CoreV1().Nodes().Create(w.ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelHostname: name},
			Annotations: annotations,
		},
		Status: corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")}, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) addClass(name string, change func(*storagev1.StorageClass)) {
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: csi.DriverName}
	change(class)
	_, err := w.StorageV1().StorageClasses().Create(w.ctx, class, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) addClaim(name, class string, change func(*corev1.PersistentVolumeClaim)) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("3Gi")}},
		},
	}
	if class != "" {
		claim.Spec.StorageClassName = &class
	}
	if change != nil {
		change(claim)
	}
	claim, err := w.CoreV1().PersistentVolumeClaims(namespace).Create(w.ctx, claim, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
	return claim
}

// addPod makes a pod that mounts the claim of the same name.
func (w world) addPod(name, node string) {
	_, err := w.CoreV1().Pods(namespace).Create(w.ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: node},
			Tolerations:  []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			Containers:   []corev1.Container{{Name: "main", Image: "pause", VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}}},
			Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
			}}},
		},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

// addVolume adds one that somebody made by hand, and that no claim matches.
func (w world) addVolume(name, driver string) {
	_, err := w.CoreV1().PersistentVolumes().Create(w.ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName:       "by-hand",
		},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) addAttachment(name, driver, volume string, finalizers ...string) {
	_, err := w.StorageV1().VolumeAttachments().Create(w.ctx, &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: finalizers},
		Spec:       storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: nodeName, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
	}, create)
	w.Expect(err).NotTo(gomega.HaveOccurred())
}

func (w world) awaitClass() (class *storagev1.StorageClass) {
	w.Eventually(func() (err error) {
		class, err = w.StorageV1().StorageClasses().Get(w.ctx, csi.ClassName, get)
		return err
	}).Should(gomega.Succeed())
	w.Expect(w.StorageV1().CSIDrivers().Get(w.ctx, csi.DriverName, get)).To(gomega.HaveField("Spec.AttachRequired", gomega.HaveValue(gomega.BeTrue())))
	return class
}

// awaitVolume waits until a claim is bound.
func (w world) awaitVolume(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	w.Eventually(func() (*corev1.PersistentVolumeClaim, error) {
		return w.CoreV1().PersistentVolumeClaims(namespace).Get(w.ctx, claim.Name, get)
	}).Should(gomega.HaveField("Status.Phase", corev1.ClaimBound))
	volume, err := w.CoreV1().PersistentVolumes().Get(w.ctx, "pvc-"+string(claim.UID), get)
	w.Expect(err).NotTo(gomega.HaveOccurred())
	return volume
}

func (w world) awaitReleased(volume string) {
	w.Eventually(func() (*corev1.PersistentVolume, error) {
		return w.CoreV1().PersistentVolumes().Get(w.ctx, volume, get)
	}).
		Should(gomega.HaveField("Status.Phase", corev1.VolumeReleased))
}

func (w world) volumeExists(name string) (bool, error) {
	_, err := w.CoreV1().PersistentVolumes().Get(w.ctx, name, get)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return true, err
}

func (w world) isAttached(name string) (bool, error) {
	attachment, err := w.StorageV1().VolumeAttachments().Get(w.ctx, name, get)
	return attachment.Status.Attached, err
}
