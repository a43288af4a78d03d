package podspec

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Disk is what a kubelet learns of the PersistentVolume behind a claim, or of an inline volume's driver. It is immutable.
type Disk struct {
	// Name is the kubelet's for the volume, in its messages.
	Name string
	// Controller is that of the claim. For a generic ephemeral volume it must be the pod.
	Controller types.UID
	// Mode is empty for an inline volume.
	Mode v1.PersistentVolumeMode
	// SinglePod is set for the access mode ReadWriteOncePod.
	SinglePod bool
	// Unsupported is set if no plugin of a kubelet can mount it.
	Unsupported  bool
	MountOptions bool
	NodeAffinity *v1.VolumeNodeAffinity
	HostPath     *v1.HostPathVolumeSource
	// Refusal is why its plugin will not set it up, or empty.
	Refusal string
	// Content is nil if the files on it are unknown.
	Content *Content
}

// IsDisk reports whether the volume is made from a claim or by a driver, and so has the one Ref that tells of its Disk.
func (v *Volume) IsDisk() bool { return v.Projections == nil && len(v.Refs) > 0 }

// hasDriver reports whether a volume in a pod's spec is attached, or left to a CSI driver.
func hasDriver(v *v1.Volume) bool {
	return v.CSI != nil || v.ISCSI != nil || v.FC != nil || v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil ||
		v.AzureDisk != nil || v.AzureFile != nil || v.Cinder != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
}

// Unsupported reports whether the volume is of a kind that the API still has, and whose plugin is gone from the kubelet.
func (v *Volume) Unsupported() bool {
	return v.CephFS != nil || v.RBD != nil || v.Glusterfs != nil || v.Flocker != nil || v.Quobyte != nil ||
		v.ScaleIO != nil || v.StorageOS != nil || v.PhotonPersistentDisk != nil
}
