package csi

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// wantedAttributes returns the name of a claim's VolumeAttributesClass, or "".
func wantedAttributes(claim *corev1.PersistentVolumeClaim) string {
	return ptr.Deref(claim.Spec.VolumeAttributesClassName, "")
}

func hasWantedAttributes(claim *corev1.PersistentVolumeClaim) bool {
	wanted := wantedAttributes(claim)
	return wanted == "" || wanted == ptr.Deref(claim.Status.CurrentVolumeAttributesClassName, "")
}

func needsModification(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound && (claim.Status.ModifyVolumeStatus != nil || !hasWantedAttributes(claim))
}

// checkAttributes refuses a VolumeAttributesClass that is missing, or is another driver's. One that may not be read is taken to fit.
// ifMissing is a format for its name, since the provisioner and the resizer word that differently.
func (d *Driver) checkAttributes(ctx context.Context, name, driver, ifMissing string) error {
	if name == "" {
		return nil
	}
	class, err := d.client.StorageV1().VolumeAttributesClasses().Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return refusef(ifMissing, name)
	case apierrors.IsForbidden(err):
		return nil
	case err != nil:
		return err
	// A twin's classes name this driver, and its VolumeAttributesClasses the original one.
	case class.DriverName != driver && (driver != DriverName || !d.options.Provisioners.serves(class.DriverName)):
		return refusef("VAC %s referenced in PVC is for driver %s which does not match driver name %s", name, class.DriverName, driver)
	default:
		return nil
	}
}

// modify takes the next step in giving a claim's volume another VolumeAttributesClass.
func (d *Driver) modify(ctx context.Context, key string) error {
	claim, volume, err := d.toChange(key, needsModification)
	if claim == nil {
		return err
	}
	if hasWantedAttributes(claim) {
		// The user has taken the change back.
		endModification(claim)
		_, err := d.writeStatus(ctx, claim)
		return err
	}
	wanted := wantedAttributes(claim)
	err = d.checkAttributes(ctx, wanted, volume.Spec.CSI.Driver, "VAC %q does not exist.")
	if why, refused := errors.AsType[refusal](err); refused {
		return d.postponeModification(ctx, claim, why)
	}
	if err != nil {
		return err
	}
	if setModifyStatus(claim, corev1.PersistentVolumeClaimModifyVolumeInProgress) {
		addCondition(claim, corev1.PersistentVolumeClaimVolumeModifyingVolume, fmt.Sprintf("Modifying volume to %q is in progress.", wanted))
		return d.step(ctx, claim, "VolumeModify", fmt.Sprintf("external resizer is modifying volume %s with vac %s", claim.Name, wanted))
	}
	if err := d.patchVolume(ctx, volume, corev1.PersistentVolumeSpec{VolumeAttributesClassName: &wanted}); err != nil {
		return err
	}
	claim.Status.CurrentVolumeAttributesClassName = &wanted
	endModification(claim)
	return d.step(ctx, claim, "VolumeModifySuccessful", fmt.Sprintf("external resizer modified volume %s with vac %s successfully", claim.Name, wanted))
}

func (d *Driver) postponeModification(ctx context.Context, claim *corev1.PersistentVolumeClaim, why refusal) error {
	if !setModifyStatus(claim, corev1.PersistentVolumeClaimModifyVolumePending) {
		return errNotYet
	}
	d.record(ctx, claim, corev1.Event{Type: corev1.EventTypeWarning, Reason: "VolumeModifyFailed", Message: string(why), Source: resizer})
	_, err := d.writeStatus(ctx, claim)
	return err
}

func setModifyStatus(claim *corev1.PersistentVolumeClaim, status corev1.PersistentVolumeClaimModifyVolumeStatus) (changed bool) {
	old := claim.Status.ModifyVolumeStatus
	claim.Status.ModifyVolumeStatus = &corev1.ModifyVolumeStatus{TargetVolumeAttributesClassName: wantedAttributes(claim), Status: status}
	return !equality.Semantic.DeepEqual(old, claim.Status.ModifyVolumeStatus)
}

func endModification(claim *corev1.PersistentVolumeClaim) {
	claim.Status.ModifyVolumeStatus = nil
	removeConditions(claim, corev1.PersistentVolumeClaimVolumeModifyingVolume)
}
