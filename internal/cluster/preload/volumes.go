package preload

import (
	"crypto/sha256"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
)

// claimsOf returns the names of a pod's claims.
func claimsOf(pod *v1.Pod) (names []string) {
	for i, volume := range pod.Spec.Volumes {
		switch {
		case volume.PersistentVolumeClaim != nil:
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		case volume.Ephemeral != nil:
			names = append(names, ephemeral.VolumeClaimName(pod, &pod.Spec.Volumes[i]))
		}
	}
	return names
}

// volumesOf returns the volumes that a pod's claims are bound to.
func volumesOf(pod *v1.Pod, objects []runtime.Object) (volumes []*v1.PersistentVolume) {
	claims := claimsOf(pod)
	if len(claims) == 0 {
		return nil
	}
	for _, volume := range only[*v1.PersistentVolume](objects) {
		claim := volume.Spec.ClaimRef
		if claim != nil && claim.Namespace == pod.Namespace && slices.Contains(claims, claim.Name) {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// attaches reports whether the simulated driver is to attach a CSI volume.
func (v view) attaches(volume *v1.PersistentVolume) bool {
	name := volume.Spec.CSI.Driver
	needless := slices.ContainsFunc(only[*storagev1.CSIDriver](v), func(driver *storagev1.CSIDriver) bool {
		return driver.Name == name && !ptr.Deref(driver.Spec.AttachRequired, true)
	})
	return !needless && (name == csi.DriverName || csi.Made(volume))
}

// zonalClassOf returns the class of a volume that the simulated driver has made in a zone of its choice, and otherwise nil.
func (o *original) zonalClassOf(volume *v1.PersistentVolume) *storagev1.StorageClass {
	if !csi.Made(volume) {
		return nil
	}
	for _, class := range only[*storagev1.StorageClass](o.objects[Once]) {
		if class.Name == volume.Spec.StorageClassName && csi.IsZonal(class, volume.Spec.AccessModes) {
			return class
		}
	}
	return nil
}

// unplacedVolumesOf returns a pod's volumes as they are before a copy has its own. A zonal one can then still go wherever its class allows.
func (p *plan) unplacedVolumesOf(pod *v1.Pod) []*v1.PersistentVolume {
	volumes := volumesOf(pod, p.original.objects[PerCopy])
	for i, volume := range volumes {
		if class := p.original.zonalClassOf(volume); class != nil {
			volumes[i] = volume.DeepCopy()
			volumes[i].Spec.NodeAffinity = csi.Allowed(class)
		}
	}
	return volumes
}

// moveVolume puts a copy's zonal volume in the zone of its pod.
func (c *stamping) moveVolume(volume *v1.PersistentVolume) {
	class := c.original.zonalClassOf(volume)
	claim := volume.Spec.ClaimRef
	if class == nil || claim == nil {
		return
	}
	if n := c.claimNodes[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}]; n != nil {
		volume.Spec.NodeAffinity = csi.Beside(class, n.Labels)
	}
}

// drivers returns those that each node lists in its CSINode.
func (o *original) drivers() (names []string) {
	if o.csiNode == nil {
		return nil
	}
	for _, driver := range o.csiNode.Spec.Drivers {
		names = append(names, driver.Name)
	}
	return names
}

func (w *press) putCSINodes() error {
	model := w.original.csiNode
	if model == nil {
		return nil
	}
	for _, n := range w.fleet {
		csiNode := csi.Register(n.Node, model)
		csiNode.UID = uuid.NewUUID()
		csiNode.CreationTimestamp = model.CreationTimestamp
		if err := w.put(csiNode); err != nil {
			return err
		}
	}
	return nil
}

// plannedVolume is a volume that is attached to the node of a pod.
type plannedVolume struct {
	driver     string
	handle     pattern
	attachment stencil
}

func (p *plan) planVolumes(pod *v1.Pod) (planned []plannedVolume) {
	for _, volume := range volumesOf(pod, p.original.objects[PerCopy]) {
		attachment := p.original.attachments[volume.Name]
		if attachment != nil && volume.Spec.CSI != nil && isRunning(pod) {
			source := volume.Spec.CSI
			planned = append(planned, plannedVolume{driver: source.Driver, handle: p.ids.cut(source.VolumeHandle), attachment: p.ids.stencil(attachment)})
		}
	}
	return planned
}

// attach notes a volume on a node, and returns its attachment. That is nil if another pod there has brought it already.
func (n *node) attach(volume plannedVolume, v values) *storagev1.VolumeAttachment {
	handle := volume.handle.fill(v)
	// The attach-detach controller looks for both names, and exports neither formula.
	unique := v1.UniqueVolumeName("kubernetes.io/csi/" + volume.driver + "^" + handle)
	name := fmt.Sprintf("csi-%x", sha256.Sum256([]byte(handle+volume.driver+n.Name)))
	if n.volumes[unique] {
		return nil
	}
	n.volumes[unique] = true
	attachment := volume.attachment.stamp(v).(*storagev1.VolumeAttachment)
	attachment.Name = name
	attachment.UID = uuid.NewUUID()
	attachment.Spec.NodeName = n.Name
	if attachment.Status.Attached {
		n.Status.VolumesAttached = append(n.Status.VolumesAttached, v1.AttachedVolume{Name: unique})
	}
	if n.group.Profile.LookUps {
		n.Status.VolumesInUse = append(n.Status.VolumesInUse, unique)
	}
	return attachment
}
