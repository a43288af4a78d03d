package apiclient

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	csitranslation "k8s.io/csi-translation-lib"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
)

// ContentSource returns what a node finds on a PersistentVolume, or nil if that is
// unknown. exclusive says that the volume is attached to one node at a time.
type ContentSource func(volume, node string, exclusive bool) *podspec.Content

const claimProtection = "kubernetes.io/pvc-protection"

func unusable(format string, args ...any) *podspec.Object {
	return &podspec.Object{Problem: fmt.Sprintf(format, args...)}
}

// IsShare reports whether a volume with those modes is a file share, which many nodes reach at once, and no disk.
func IsShare(modes []v1.PersistentVolumeAccessMode) bool {
	return slices.Contains(modes, v1.ReadWriteMany) || slices.Contains(modes, v1.ReadOnlyMany)
}

// readClaim reads a claim and its volume.
// It mirrors createVolumeSpec in pkg/kubelet/volumemanager/populator/desired_state_of_world_populator.go.
func (o *Objects) readClaim(ctx context.Context, key ObjectKey, node string) (*podspec.Object, error) {
	core := o.api.CoreV1()
	claim, err := core.PersistentVolumeClaims(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	switch {
	case err != nil:
		return nil, err
	case claim.DeletionTimestamp != nil && !slices.Contains(claim.Finalizers, claimProtection):
		return unusable("PVC is being deleted"), nil
	case claim.Status.Phase != v1.ClaimBound || claim.Spec.VolumeName == "":
		return unusable("PVC is not bound"), nil
	}
	name := claim.Spec.VolumeName
	volume, err := core.PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case IsGone(err):
		return unusable("failed to fetch PV %s from API server: %v", name, err), nil
	case err != nil:
		return nil, err
	case volume.Spec.ClaimRef == nil:
		return unusable("found PV object %s but it has a nil pv.Spec.ClaimRef indicating it is not yet bound to the claim", name), nil
	case volume.Spec.ClaimRef.UID != claim.UID:
		return unusable("found PV object %s but its pv.Spec.ClaimRef.UID %s does not point to claim.UID %s", name, volume.Spec.ClaimRef.UID, claim.UID), nil
	}
	if translator := csitranslation.New(); translator.IsPVMigratable(volume) {
		volume, err = translator.TranslateInTreePVToCSI(logr.Discard(), volume)
		if err != nil {
			return unusable("failed to translate in-tree pv to CSI: %v", err), nil
		}
	}
	object, err := o.describe(ctx, volume)
	if err != nil {
		return nil, err
	}
	if controller := metav1.GetControllerOf(claim); controller != nil {
		object.Disk.Controller = controller.UID
	}
	if o.contentOf != nil {
		shared := IsShare(volume.Spec.AccessModes)
		object.Disk.Content = o.contentOf(name, node, object.Attachment != "" && !shared)
	}
	return object, nil
}

// readInline answers for a volume that a pod's spec leaves to a driver.
func (o *Objects) readInline(ctx context.Context, pod *podspec.Pod, name string) (*podspec.Object, error) {
	volumes := pod.Template.Spec.Volumes
	volume := &volumes[slices.IndexFunc(volumes, func(v v1.Volume) bool { return v.Name == name })]
	object := &podspec.Object{Disk: &podspec.Disk{Name: name}}
	switch {
	case volume.CSI != nil:
		driver, err := o.driver(ctx, volume.CSI.Driver)
		if driver != nil {
			object.Disk.Refusal = lifecycleRefusal(driver, storagev1.VolumeLifecycleEphemeral)
		}
		return object, err
	case volume.ISCSI != nil:
		object.Attachment = iscsiName(volume.ISCSI.TargetPortal, volume.ISCSI.IQN, volume.ISCSI.Lun)
		return object, nil
	case volume.FC != nil:
		object.Attachment = fibreChannelName(volume.FC)
		return object, nil
	}
	migrated, err := csitranslation.New().TranslateInTreeInlineVolumeToCSI(logr.Discard(), volume.DeepCopy(), pod.Namespace)
	if err != nil {
		return unusable("failed to translate in-tree pv to CSI: %v", err), nil
	}
	object, err = o.describe(ctx, migrated)
	if err == nil {
		object.Disk.Mode = ""
	}
	return object, err
}

// describe returns what the plugin of a volume makes of it.
func (o *Objects) describe(ctx context.Context, volume *v1.PersistentVolume) (*podspec.Object, error) {
	spec := &volume.Spec
	object := &podspec.Object{Disk: &podspec.Disk{
		Name:         volume.Name,
		Mode:         ptr.Deref(spec.VolumeMode, v1.PersistentVolumeFilesystem),
		SinglePod:    slices.Contains(spec.AccessModes, v1.ReadWriteOncePod),
		MountOptions: len(spec.MountOptions) > 0 || volume.Annotations[v1.MountOptionAnnotation] != "",
		NodeAffinity: spec.NodeAffinity,
		HostPath:     spec.HostPath,
	}}
	switch {
	case spec.CSI != nil:
		driver, err := o.driver(ctx, spec.CSI.Driver)
		if err != nil {
			return nil, err
		}
		if driver != nil {
			object.Disk.Refusal = lifecycleRefusal(driver, storagev1.VolumeLifecyclePersistent)
		}
		// A driver's volumes must be attached, unless it says otherwise.
		if driver == nil || ptr.Deref(driver.Spec.AttachRequired, true) {
			object.Attachment = v1.UniqueVolumeName("kubernetes.io/csi/" + spec.CSI.Driver + "^" + spec.CSI.VolumeHandle)
		}
	case spec.ISCSI != nil:
		object.Attachment = iscsiName(spec.ISCSI.TargetPortal, spec.ISCSI.IQN, spec.ISCSI.Lun)
	case spec.FC != nil:
		object.Attachment = fibreChannelName(spec.FC)
	default:
		object.Disk.Unsupported = spec.HostPath == nil && spec.Local == nil && spec.NFS == nil && spec.FlexVolume == nil
	}
	return object, nil
}

// iscsiName returns the volume's name in a Node's status.
// It mirrors GetVolumeName in pkg/volume/iscsi/iscsi.go.
func iscsiName(portal, iqn string, lun int32) v1.UniqueVolumeName {
	return v1.UniqueVolumeName(fmt.Sprintf("kubernetes.io/iscsi/%v:%v:%v", portal, iqn, lun))
}

// fibreChannelName returns the volume's name in a Node's status.
// It mirrors GetVolumeName in pkg/volume/fc/fc.go.
func fibreChannelName(source *v1.FCVolumeSource) v1.UniqueVolumeName {
	if len(source.TargetWWNs) > 0 && source.Lun != nil {
		return v1.UniqueVolumeName(fmt.Sprintf("kubernetes.io/fc/%v:%v", source.TargetWWNs, *source.Lun))
	}
	return v1.UniqueVolumeName(fmt.Sprintf("kubernetes.io/fc/%v", source.WWIDs))
}

// lifecycleRefusal says why a driver cannot be used in that way, or returns "".
// It mirrors supportsVolumeLifecycleMode in pkg/volume/csi/csi_mounter.go.
func lifecycleRefusal(driver *storagev1.CSIDriver, mode storagev1.VolumeLifecycleMode) string {
	modes := driver.Spec.VolumeLifecycleModes
	if len(modes) == 0 || slices.Contains(modes, mode) {
		return ""
	}
	return fmt.Sprintf("kubernetes.io/csi: mounter.SetupAt failed to check volume lifecycle mode: volume mode %q not supported by driver %s (only supports %q)",
		mode, driver.Name, modes)
}

type driverKey string

// driver returns nil if there is no such CSIDriver. The driver itself is then still taken to be on the node.
func (o *Objects) driver(ctx context.Context, name string) (*storagev1.CSIDriver, error) {
	if known, ok := o.recent.Get(driverKey(name)); ok {
		return known.(*storagev1.CSIDriver), nil
	}
	driver, err := o.api.StorageV1().CSIDrivers().Get(ctx, name, metav1.GetOptions{})
	if IsGone(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	o.recent.Add(driverKey(name), driver, recentFor)
	return driver, nil
}
