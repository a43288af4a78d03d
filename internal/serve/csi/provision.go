package csi

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// byClass indexes the claims that wait for this driver.
const byClass = "class"

// waiting reports whether the controller manager, having found no volume for a
// claim, has handed it to a provisioner that this driver serves.
func (d *Driver) waiting(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.DeletionTimestamp == nil &&
		d.options.Provisioners.serves(claim.Annotations[storagehelpers.AnnStorageProvisioner])
}

func (d *Driver) waitingClaimClass(object any) ([]string, error) {
	if claim := object.(*corev1.PersistentVolumeClaim); d.waiting(claim) {
		return []string{storagehelpers.GetPersistentVolumeClaimClass(claim)}, nil
	}
	return nil, nil
}

func (d *Driver) claimChanged(claim *corev1.PersistentVolumeClaim) {
	key := cache.MetaObjectToName(claim).String()
	if d.waiting(claim) {
		d.queue.Add(task{provision, key})
	}
	if needsExpansion(claim) {
		d.queue.Add(task{expand, key})
	}
	if needsModification(claim) {
		d.queue.Add(task{modify, key})
	}
}

// classChanged covers a claim that arrives before its class.
func (d *Driver) classChanged(class *storagev1.StorageClass) {
	if d.options.Provisioners.serves(class.Provisioner) {
		d.listOnNodes(driverOf(class.Provisioner))
	}
	keys, _ := d.claims.GetIndexer().IndexKeys(byClass, class.Name) // The index exists.
	for _, key := range keys {
		d.queue.Add(task{provision, key})
	}
}

// refusal is why a claim cannot be served as things stand. It is for the user, in an event, and in the words
// of external-provisioner v6.4.1 or external-resizer v2.3.1.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// provision makes a volume that is reserved for a claim. Binding the two is the
// controller manager's work.
func (d *Driver) provision(ctx context.Context, key string) error {
	claim, ok := cached[*corev1.PersistentVolumeClaim](d.claims, key)
	if !ok || !d.waiting(claim) {
		return nil
	}
	class, ok := cached[*storagev1.StorageClass](d.classes, storagehelpers.GetPersistentVolumeClaimClass(claim))
	if !ok || !d.options.Provisioners.serves(class.Provisioner) {
		return nil
	}
	if _, made := cached[*corev1.PersistentVolume](d.volumes, volumeName(claim)); made {
		return nil
	}
	var selected *node
	if bindsLate(class) {
		var err error
		selected, err = d.selectedNode(ctx, claim, class)
		if selected == nil {
			return err
		}
	}
	d.tell(ctx, claim, "Provisioning", fmt.Sprintf("External provisioner is provisioning volume for claim %q", key))
	if populatedByOthers(claim) {
		d.tell(ctx, claim, "Provisioning", "Assuming an external populator will provision the volume")
		return nil
	}
	err := d.makeVolume(ctx, claim, class, selected)
	if why, refused := errors.AsType[refusal](err); refused {
		d.warn(ctx, claim, "ProvisioningFailed", string(why))
		return errNotYet
	}
	return err
}

func bindsLate(class *storagev1.StorageClass) bool {
	return ptr.Deref(class.VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer
}

// selectedNode returns the scheduler's choice for a claim, or nil if there is none that the driver can act on.
func (d *Driver) selectedNode(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) (*node, error) {
	name := claim.Annotations[storagehelpers.AnnSelectedNode]
	if name == "" {
		return nil, nil
	}
	selected, known := cached[*node](d.nodes, name)
	switch {
	case !known:
		return nil, d.unselectIfGone(ctx, claim, name)
	case selected.owner == "" && class.Provisioner != DriverName:
		// A pod on a real Node needs the real driver's volume. But the Node may yet be adopted.
		return nil, errNotYet
	default:
		return selected, nil
	}
}

// unselectIfGone has the scheduler choose again if its node has been deleted.
func (d *Driver) unselectIfGone(ctx context.Context, claim *corev1.PersistentVolumeClaim, name string) error {
	_, err := d.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return errNotYet
	}
	d.warn(ctx, claim, "ProvisioningFailed", fmt.Sprintf("failed to get selected CSINode %s: csinode.storage.k8s.io %[1]q not found", name))
	claim = claim.DeepCopy()
	delete(claim.Annotations, storagehelpers.AnnSelectedNode)
	_, err = d.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{})
	return ignoreOutdated(err)
}

func (d *Driver) makeVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, selected *node) error {
	if claim.Spec.Selector != nil {
		return refusal("claim Selector is not supported")
	}
	if err := d.checkCloneSource(claim); err != nil {
		return err
	}
	if err := d.checkAttributes(ctx, wantedAttributes(claim), driverOf(class.Provisioner), "volumeattributesclasses.storage.k8s.io %q not found"); err != nil {
		return err
	}
	affinity, err := d.chooseAffinity(claim, class, selected)
	if err != nil {
		return err
	}
	volume := newVolume(claim, class, affinity)
	// The entry comes first, since a pod may ask for it before the server's answer is here.
	added := claim.Spec.DataSourceRef == nil && d.contents.add(volume.Name)
	_, err = d.client.CoreV1().PersistentVolumes().Create(ctx, volume, metav1.CreateOptions{})
	if err != nil {
		if added {
			d.contents.drop(volume.Name)
		}
		return ignoreExisting(err)
	}
	d.tell(ctx, claim, "ProvisioningSucceeded", "Successfully provisioned volume "+volume.Name)
	return nil
}

// checkCloneSource refuses a clone of a claim that a real driver could not copy.
func (d *Driver) checkCloneSource(claim *corev1.PersistentVolumeClaim) error {
	ref := claim.Spec.DataSourceRef
	if ref == nil || ref.Kind != "PersistentVolumeClaim" {
		return nil
	}
	key := cache.NewObjectName(ptr.Deref(ref.Namespace, claim.Namespace), ref.Name)
	source, exists := cached[*corev1.PersistentVolumeClaim](d.claims, key.String())
	var why string
	switch requested := claim.Spec.Resources.Requests.Storage().Value(); {
	case !exists:
		why = fmt.Sprintf("error getting PVC %s (namespace %q) from api server: persistentvolumeclaim %[1]q not found", ref.Name, claim.Namespace)
	case source.Status.Phase != corev1.ClaimBound:
		// The provisioner prints the whole status here.
		why = fmt.Sprintf("the PVC DataSource %s must have a status of Bound.  Got %s", ref.Name, source.Status.Phase)
	case source.DeletionTimestamp != nil:
		why = fmt.Sprintf("the PVC DataSource %s is currently being deleted", ref.Name)
	case requested < source.Spec.Resources.Requests.Storage().Value():
		why = fmt.Sprintf("error, new PVC request must be greater than or equal in size to the specified PVC data source, requested %d but source is %d",
			requested, source.Spec.Resources.Requests.Storage().Value())
	case volumeMode(claim) != volumeMode(source):
		why = fmt.Sprintf("the source PVC and destination PVCs must have the same volume mode for cloning.  Source is %s, but new PVC requested %s",
			volumeMode(source), volumeMode(claim))
	default:
		return nil
	}
	return refusef("error getting handle for DataSource Type PersistentVolumeClaim by Name %s: %s", ref.Name, why)
}

func volumeMode(claim *corev1.PersistentVolumeClaim) corev1.PersistentVolumeMode {
	return ptr.Deref(claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
}

// populatedByOthers reports whether a volume populator is to supply the volume.
// A clone or a restored snapshot is a driver's job.
func populatedByOthers(claim *corev1.PersistentVolumeClaim) bool {
	source := claim.Spec.DataSourceRef
	return source != nil && source.Kind != "PersistentVolumeClaim" && source.Kind != "VolumeSnapshot"
}

func claimReference(claim *corev1.PersistentVolumeClaim) corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
}

// volumeName follows from the claim's UID, so that two processes, or two tries, cannot make two volumes.
func volumeName(claim *corev1.PersistentVolumeClaim) string { return "pvc-" + string(claim.UID) }

func newVolume(claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass, affinity *corev1.VolumeNodeAffinity) *corev1.PersistentVolume {
	name := volumeName(claim)
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: DriverName}},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverOf(class.Provisioner), VolumeHandle: name}},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: claim.Spec.Resources.Requests[corev1.ResourceStorage]},
			AccessModes:            claim.Spec.AccessModes,
			VolumeMode:             claim.Spec.VolumeMode,
			ClaimRef:               new(claimReference(claim)),
			StorageClassName:       class.Name,
			MountOptions:           class.MountOptions,
			NodeAffinity:           affinity,
		},
	}
	if class.ReclaimPolicy != nil {
		volume.Spec.PersistentVolumeReclaimPolicy = *class.ReclaimPolicy
	}
	// A claim may say "none" with an empty name, but a volume may not.
	if name := wantedAttributes(claim); name != "" {
		volume.Spec.VolumeAttributesClassName = &name
	}
	return volume
}
