package csi

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	storageutil "k8s.io/kubernetes/pkg/apis/storage/util"
)

// install makes the CSIDriver and the StorageClass. It never changes one that
// exists, since that may be the user's doing.
func (d *Driver) install(ctx context.Context) error {
	_, err := d.client.StorageV1().CSIDrivers().Create(ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: DriverName},
		Spec:       storagev1.CSIDriverSpec{AttachRequired: new(true)},
	}, metav1.CreateOptions{})
	if err := ignoreExisting(err); err != nil {
		return err
	}

	if class, ok := cached[*storagev1.StorageClass](d.classes, ClassName); ok {
		if class.Provisioner != DriverName {
			klog.FromContext(ctx).Info("The StorageClass belongs to another provisioner; for simulated volumes, make a class that names the driver",
				"class", ClassName, "provisioner", class.Provisioner, "driver", DriverName)
		}
		return nil
	}
	class := &storagev1.StorageClass{
		ObjectMeta:           metav1.ObjectMeta{Name: ClassName},
		Provisioner:          DriverName,
		ReclaimPolicy:        new(corev1.PersistentVolumeReclaimDelete),
		AllowVolumeExpansion: new(true),
		// Every node reaches every volume, so there is nothing to wait for.
		VolumeBindingMode: new(storagev1.VolumeBindingImmediate),
	}
	if d.options.LocalCluster && !d.hasDefaultClass() {
		class.Annotations = map[string]string{storageutil.IsDefaultStorageClassAnnotation: "true"}
	}
	_, err = d.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	return ignoreExisting(err)
}

func (d *Driver) hasDefaultClass() bool {
	return slices.ContainsFunc(d.classes.GetStore().List(), func(object any) bool {
		return storageutil.IsDefaultAnnotation(object.(*storagev1.StorageClass).ObjectMeta)
	})
}

func ignoreExisting(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// ignoreOutdated drops the errors that mean the cache is behind. The watch
// will bring the newer object, and with it another try if one is needed.
func ignoreOutdated(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
