package csi

import (
	"context"
	"fmt"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// byVolume indexes attachments by the name of their PersistentVolume.
const byVolume = "volume"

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
	return attachment.Spec.Attacher == DriverName && attachment.Status.Attached != wantsAttached(attachment)
}

func (d *driver) attachmentChanged(attachment *storagev1.VolumeAttachment) {
	if outOfStep(attachment) {
		d.queue.Add(task{attach, attachment.Name})
	}
}

func (d *driver) attachmentDeleted(attachment *storagev1.VolumeAttachment) {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		d.queue.Add(task{reclaim, *name})
	}
}

// attach brings an attachment's status in step with what is wanted of it.
func (d *driver) attach(ctx context.Context, name string) error {
	attachment, ok := cached[*storagev1.VolumeAttachment](d.attachments, name)
	if !ok || !outOfStep(attachment) {
		return nil
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"attached":%t}}`, attachment.ResourceVersion, wantsAttached(attachment))
	_, err := d.client.StorageV1().VolumeAttachments().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return ignoreOutdated(err)
}
