package csi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
)

// Made reports whether the driver has made a volume, for a class of its own or of another provisioner.
func Made(volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil && volume.Annotations[storagehelpers.AnnDynamicallyProvisioned] == DriverName
}

// Reclaimable reports whether a volume is one that the driver has made, and is to delete now that its claim is gone.
func Reclaimable(volume *corev1.PersistentVolume) bool {
	return Made(volume) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete &&
		volume.Status.Phase == corev1.VolumeReleased && volume.DeletionTimestamp == nil
}

func (d *Driver) volumeChanged(volume *corev1.PersistentVolume) {
	d.listDriverOf(volume)
	d.retryAttachments(volume.Name)
	if Reclaimable(volume) {
		d.queue.Add(task{reclaim, volume.Name})
	}
}

func (d *Driver) volumeDeleted(volume *corev1.PersistentVolume) { d.contents.drop(volume.Name) }

// reclaim deletes a released volume, once it is attached nowhere.
func (d *Driver) reclaim(ctx context.Context, name string) error {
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
