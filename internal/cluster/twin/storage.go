package twin

import (
	"cmp"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	csitranslation "k8s.io/csi-translation-lib"

	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

// standInDriver is that of the volumes that the dump lacks.
const standInDriver = "stand-in.kubeletsim.dev"

type storage struct {
	// volumes has, by claim, the volumes in the dump that are bound to one.
	volumes map[key]boundVolume
}

type boundVolume struct {
	name  string
	claim corev1.PersistentVolumeClaimSpec
}

func newStorage() storage { return storage{volumes: map[key]boundVolume{}} }

func (s *storage) index(volume *corev1.PersistentVolume) {
	ref := volume.Spec.ClaimRef
	if ref == nil || volume.Status.Phase == corev1.VolumeReleased || volume.Status.Phase == corev1.VolumeFailed {
		return
	}
	s.volumes[key{claimKind, ref.Namespace, ref.Name}] = boundVolume{volume.Name, corev1.PersistentVolumeClaimSpec{
		AccessModes: volume.Spec.AccessModes, VolumeMode: volume.Spec.VolumeMode, StorageClassName: &volume.Spec.StorageClassName,
		Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
	}}
}

func standInClaimSpec() corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
	}
}

// needClaims stands in for the claims of a pod that has a node. One without a node may be waiting for just those.
func (t *Twin) needClaims(pod *corev1.Pod) {
	for _, volume := range pod.Spec.Volumes {
		k := key{claimKind, pod.Namespace, pod.Name + "-" + volume.Name}
		switch {
		case volume.PersistentVolumeClaim != nil:
			k.name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral == nil:
			continue
		}
		if t.has(k) || t.needs[k] != nil {
			continue
		}
		claim := need(t, k, func() *corev1.PersistentVolumeClaim { return &corev1.PersistentVolumeClaim{Spec: standInClaimSpec()} })
		claim.Spec.VolumeName = "pvc-" + string(t.uidOf(k))
		if bound, found := t.storage.volumes[k]; found {
			claim.Spec = bound.claim
			claim.Spec.VolumeName = bound.name
		}
		if volume.Ephemeral != nil {
			claim.OwnerReferences = t.controllerRef(key{podKind, pod.Namespace, pod.Name}, "v1")
		}
		t.adaptClaim(k, claim)
	}
}

// adaptClaim keeps a bound claim from being lost for want of its volume.
func (t *Twin) adaptClaim(k key, claim *corev1.PersistentVolumeClaim) {
	if claim.Spec.VolumeName == "" || claim.Status.Phase == corev1.ClaimLost {
		return
	}
	class := storagehelpers.GetPersistentVolumeClaimClass(claim)
	need(t, key{storageClassKind, "", class}, func() *storagev1.StorageClass {
		return &storagev1.StorageClass{Provisioner: csi.DriverName, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	})
	if claim.Status.Phase != corev1.ClaimBound {
		claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound, AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests}
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, storagehelpers.AnnBindCompleted, "yes")
	volumeKey := key{volumeKind, "", claim.Spec.VolumeName}
	if t.has(volumeKey) {
		return
	}
	t.Report.add(noted, k, "the dump lacks their volumes, so their pods can move to any node and zone")
	t.needDriver(standInDriver)
	need(t, volumeKey, func() *corev1.PersistentVolume {
		return &corev1.PersistentVolume{
			Spec: corev1.PersistentVolumeSpec{
				PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: standInDriver, VolumeHandle: volumeKey.name}},
				ClaimRef:               &corev1.ObjectReference{APIVersion: "v1", Kind: k.Kind, Namespace: k.namespace, Name: k.name, UID: t.uidOf(k)},
				Capacity:               claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode,
				StorageClassName: class,
			},
			Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
		}
	})
}

func (t *Twin) adaptVolume(volume *corev1.PersistentVolume) {
	if ref := volume.Spec.ClaimRef; ref != nil {
		claim := key{claimKind, ref.Namespace, ref.Name}
		if t.storage.volumes[claim].name == volume.Name {
			ref.UID = t.uidOf(claim)
		}
	}
	// Recycling runs a pod.
	if volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRecycle {
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	}
	if source := volume.Spec.CSI; source != nil {
		t.needDriver(source.Driver)
	} else if migrated, err := csitranslation.New().TranslateInTreePVToCSI(logr.Discard(), volume); err == nil {
		t.needDriver(migrated.Spec.CSI.Driver)
	}
}

// needDriver says that a driver's volumes need no attaching. Without a CSIDriver they would wait for it for ever.
func (t *Twin) needDriver(name string) {
	if name != csi.DriverName {
		need(t, key{driverKind, "", name}, func() *storagev1.CSIDriver {
			return &storagev1.CSIDriver{Spec: storagev1.CSIDriverSpec{AttachRequired: new(false)}}
		})
	}
}

func (t *Twin) adaptDriver(k key, driver *storagev1.CSIDriver) {
	if k.name != csi.DriverName && *cmp.Or(driver.Spec.AttachRequired, new(true)) {
		driver.Spec.AttachRequired = new(false)
		t.Report.add(changed, k, "their volumes need no attaching")
	}
}

func (t *Twin) adaptStorageClass(k key, class *storagev1.StorageClass) {
	if class.Provisioner != csi.DriverName && class.Provisioner != storagehelpers.NotSupportedProvisioner {
		class.Provisioner = csi.DriverName
		t.Report.add(changed, k, "the simulated driver provisions for them")
	}
}
