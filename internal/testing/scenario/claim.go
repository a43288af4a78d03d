package scenario

import (
	"path"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// VolumeFolder is the folder on the node that holds the volumes of claims.
const VolumeFolder = "/tmp/kubeletsim-scenarios"

// Bind returns a scenario's claim as it is to be created, and a volume that is reserved for it. The volume is a new
// folder on the node, since every kubelet can mount that with no driver.
func Bind(claim *v1.PersistentVolumeClaim, namespace string) (*v1.PersistentVolumeClaim, *v1.PersistentVolume) {
	name := namespace + "-" + claim.Name
	size := v1.ResourceList{v1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []v1.PersistentVolumeAccessMode{v1.ReadWriteOnce}
	claim = claim.DeepCopy()
	claim.Spec = v1.PersistentVolumeClaimSpec{
		AccessModes: modes, Resources: v1.VolumeResourceRequirements{Requests: size}, StorageClassName: new(""), VolumeName: name,
	}
	return claim, &v1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: v1.PersistentVolumeSpec{
			AccessModes: modes, Capacity: size, ClaimRef: &v1.ObjectReference{Namespace: namespace, Name: claim.Name},
			PersistentVolumeSource: v1.PersistentVolumeSource{
				HostPath: &v1.HostPathVolumeSource{Path: path.Join(VolumeFolder, name), Type: new(v1.HostPathDirectoryOrCreate)},
			},
		},
	}
}
