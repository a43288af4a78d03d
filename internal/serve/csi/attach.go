package csi

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

const (
	// byVolume indexes attachments by the name of their PersistentVolume.
	byVolume = "volume"
	// byNode indexes those that are out of step by the name of their Node.
	byNode = "node"
)

func awaitedNode(object any) ([]string, error) {
	if attachment := object.(*storagev1.VolumeAttachment); outOfStep(attachment) {
		return []string{attachment.Spec.NodeName}, nil
	}
	return nil, nil
}

func attachedVolume(object any) ([]string, error) {
	if name := object.(*storagev1.VolumeAttachment).Spec.Source.PersistentVolumeName; name != nil {
		return []string{*name}, nil
	}
	return nil, nil
}

// wantsAttached is false for an attachment that someone's finalizer holds back
// from deletion. Without one, deleting an attachment is what detaches it.
func wantsAttached(attachment *storagev1.VolumeAttachment) bool {
	return attachment.DeletionTimestamp == nil
}

func outOfStep(attachment *storagev1.VolumeAttachment) bool {
	return attachment.Status.Attached != wantsAttached(attachment)
}

func (d *Driver) attachmentChanged(attachment *storagev1.VolumeAttachment) {
	if outOfStep(attachment) {
		d.queue.Add(task{attach, attachment.Name})
	}
	name := attachment.Spec.Source.PersistentVolumeName
	if name == nil {
		return
	}
	d.contents.use(*name, d.ownerOf(attachment.Spec.NodeName))
	// The volume's file system may have been waiting for a node to grow on.
	volume, ok := cached[*corev1.PersistentVolume](d.volumes, *name)
	if ok && attachment.Status.Attached && volume.Spec.ClaimRef != nil {
		d.queue.Add(task{expand, claimKey(volume)})
	}
}

// attachesFor reports whether an attachment is this driver's to make. Another driver's never is on a real Node.
// Its volume is nil if that is inline or gone.
func (d *Driver) attachesFor(attachment *storagev1.VolumeAttachment, volume *corev1.PersistentVolume) bool {
	if attachment.Spec.Attacher == DriverName {
		return true
	}
	served := volume != nil && Made(volume) || d.options.Provisioners.serves(attachment.Spec.Attacher)
	return served && d.ownerOf(attachment.Spec.NodeName) != ""
}

// retryAttachments queues those of a volume, which may have been seen before it.
func (d *Driver) retryAttachments(volume string) {
	attachments, _ := d.attachments.GetIndexer().ByIndex(byVolume, volume) // The index exists.
	for _, object := range attachments {
		if attachment := object.(*storagev1.VolumeAttachment); outOfStep(attachment) {
			d.queue.Add(task{attach, attachment.Name})
		}
	}
}

func (d *Driver) attachmentDeleted(attachment *storagev1.VolumeAttachment) {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		d.queue.Add(task{reclaim, *name})
	}
}

// attach brings an attachment's status in step with what is wanted of it.
func (d *Driver) attach(ctx context.Context, name string) error {
	attachment, ok := cached[*storagev1.VolumeAttachment](d.attachments, name)
	if !ok || !outOfStep(attachment) {
		return nil
	}
	source := attachment.Spec.Source.PersistentVolumeName
	volume, known := cached[*corev1.PersistentVolume](d.volumes, ptr.Deref(source, ""))
	if !d.attachesFor(attachment, volume) {
		return nil
	}
	// No attacher could attach a PersistentVolume that is not there.
	if wantsAttached(attachment) && source != nil && !known {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"attached":%t}}`, attachment.ResourceVersion, wantsAttached(attachment))
	_, err := d.client.StorageV1().VolumeAttachments().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return ignoreOutdated(err)
}
