package csi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

// byClass indexes the claims that wait for this driver.
const byClass = "class"

// waiting reports whether the controller manager, having found no volume for a
// claim, has handed it to this driver.
func waiting(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil &&
		claim.Annotations[storagehelpers.AnnStorageProvisioner] == DriverName
}

func waitingClaimClass(object any) ([]string, error) {
	if claim := object.(*corev1.PersistentVolumeClaim); waiting(claim) {
		return []string{storagehelpers.GetPersistentVolumeClaimClass(claim)}, nil
	}
	return nil, nil
}

func (d *driver) claimChanged(claim *corev1.PersistentVolumeClaim) {
	if waiting(claim) {
		d.queue.Add(task{provision, cache.MetaObjectToName(claim).String()})
	}
}

// classChanged covers a claim that arrives before its class.
func (d *driver) classChanged(class *storagev1.StorageClass) {
	keys, _ := d.claims.GetIndexer().IndexKeys(byClass, class.Name) // The index exists.
	for _, key := range keys {
		d.queue.Add(task{provision, key})
	}
}

// provision makes a volume that is reserved for a claim. Binding the two is the
// controller manager's work.
func (d *driver) provision(ctx context.Context, key string) error {
	claim, ok := cached[*corev1.PersistentVolumeClaim](d.claims, key)
	if !ok || !waiting(claim) || populatedByOthers(claim) {
		return nil
	}
	class, ok := cached[*storagev1.StorageClass](d.classes, storagehelpers.GetPersistentVolumeClaimClass(claim))
	if !ok || class.Provisioner != DriverName {
		return nil
	}
	delayed := class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	if delayed && claim.Annotations[storagehelpers.AnnSelectedNode] == "" {
		return nil
	}
	if claim.Spec.Selector != nil {
		return d.refuse(ctx, claim, "a claim with a selector cannot be provisioned; remove the selector, or make a volume that matches it")
	}
	volume := newVolume(claim, class)
	if _, ok := cached[*corev1.PersistentVolume](d.volumes, volume.Name); ok {
		return nil
	}
	_, err := d.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	return ignoreExisting(err)
}

// populatedByOthers reports whether a volume populator is to supply the volume.
// A clone or a restored snapshot is a driver's job, and as empty as any other.
func populatedByOthers(claim *corev1.PersistentVolumeClaim) bool {
	source := claim.Spec.DataSourceRef
	return source != nil && source.Kind != "PersistentVolumeClaim" && source.Kind != "VolumeSnapshot"
}

func claimReference(claim *corev1.PersistentVolumeClaim) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

// newVolume names the volume after the claim's UID, so that two processes, or
// two tries, cannot make two.
func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	name := "pvc-" + string(claim.UID)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: DriverName}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: DriverName, VolumeHandle: name}},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: claim.Spec.Resources.Requests[corev1.ResourceStorage]},
			AccessModes:            claim.Spec.AccessModes,
			VolumeMode:             claim.Spec.VolumeMode,
			ClaimRef:               new(claimReference(claim)),
			StorageClassName:       class.Name,
			MountOptions:           class.MountOptions,
			NodeAffinity:           nodeAffinity(class.AllowedTopologies),
		},
	}
	if class.ReclaimPolicy != nil {
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
	}
	// A claim may say "none" with an empty name, but a volume may not.
	if attributes := claim.Spec.VolumeAttributesClassName; attributes != nil && *attributes != "" {
		volume.Spec.VolumeAttributesClassName = attributes
	}
	return volume
}

func nodeAffinity(topologies []corev1.TopologySelectorTerm) *corev1.VolumeNodeAffinity {
	if len(topologies) == 0 {
		return nil
	}
	selector := &corev1.NodeSelector{}
	for _, topology := range topologies {
		var term corev1.NodeSelectorTerm
		for _, label := range topology.MatchLabelExpressions {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values})
		}
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, term)
	}
	return &corev1.VolumeNodeAffinity{Required: selector}
}

// refuse says why a claim stays pending, in one event however often it is called.
func (d *driver) refuse(ctx context.Context, claim *corev1.PersistentVolumeClaim, message string) error {
	now := metav1.Now()
	_, err := d.client.CoreV1().Events(claim.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: "pvc-" + string(claim.UID) + ".refused"},
		InvolvedObject: claimReference(claim),
		Type:           corev1.EventTypeWarning,
		Reason:         "ProvisioningFailed",
		Message:        message,
		Source:         corev1.EventSource{Component: DriverName},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}, metav1.CreateOptions{})
	return ignoreExisting(err)
}

// Reclaimable reports whether a volume is one that the driver has made, and is to delete now that its claim is gone.
func Reclaimable(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil && volume.Spec.CSI.Driver == DriverName &&
		volume.Annotations[storagehelpers.AnnDynamicallyProvisioned] == DriverName &&
		volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete &&
		volume.Status.Phase == corev1.VolumeReleased && volume.DeletionTimestamp == nil
}

func (d *driver) volumeChanged(volume *corev1.PersistentVolume) {
	if Reclaimable(volume) {
		d.queue.Add(task{reclaim, volume.Name})
	}
}

// reclaim deletes a released volume, once it is attached nowhere.
func (d *driver) reclaim(ctx context.Context, name string) error {
	volume, ok := cached[*corev1.PersistentVolume](d.volumes, name)
	if !ok || !Reclaimable(volume) {
		return nil
	}
	if attachments, err := d.attachments.GetIndexer().IndexKeys(byVolume, name); err != nil || len(attachments) > 0 {
		return err
	}
	// The precondition saves a volume whose policy has just become Retain.
	return ignoreOutdated(d.client.CoreV1().PersistentVolumes().Delete(ctx, name, metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: &volume.UID, ResourceVersion: &volume.ResourceVersion},
	}))
}
