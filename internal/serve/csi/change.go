package csi

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// What follows is common to expanding a bound claim and to modifying it. Each takes one
// step at a time: a step ends in a write of the claim's status, and its echo brings the next.

// resizer is the source of the events about those steps.
var resizer = corev1.EventSource{Component: "external-resizer " + DriverName}

func claimKey(volume *corev1.PersistentVolume) string {
	return cache.NewObjectName(volume.Spec.ClaimRef.Namespace, volume.Spec.ClaimRef.Name).String()
}

// toChange returns a copy of a claim that needs a change, and its volume. The claim is nil unless that is this driver's work.
func (d *Driver) toChange(key string, needs func(*corev1.PersistentVolumeClaim) bool) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume, error) {
	claim, exists := cached[*corev1.PersistentVolumeClaim](d.claims, key)
	if !exists || !needs(claim) {
		return nil, nil, nil
	}
	volume, known := cached[*corev1.PersistentVolume](d.volumes, claim.Spec.VolumeName)
	if !known {
		return nil, nil, errNotYet
	}
	source := volume.Spec.CSI
	if source == nil {
		return nil, nil, nil
	}
	simulated := Made(volume) || source.Driver == DriverName || d.options.LocalCluster && d.options.Provisioners.serves(source.Driver)
	if !simulated {
		return nil, nil, nil
	}
	return claim.DeepCopy(), volume, nil
}

// writeStatus reports whether the step was this call's to take. It was not if the claim has changed since.
func (d *Driver) writeStatus(ctx context.Context, claim *corev1.PersistentVolumeClaim) (written bool, _ error) {
	_, err := d.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err == nil, ignoreOutdated(err)
}

// step writes a claim's status, and tells of it.
func (d *Driver) step(ctx context.Context, claim *corev1.PersistentVolumeClaim, reason, message string) error {
	written, err := d.writeStatus(ctx, claim)
	if written {
		d.record(ctx, claim, corev1.Event{Type: corev1.EventTypeNormal, Reason: reason, Message: message, Source: resizer})
	}
	return err
}

// patchVolume sets the fields that spec has. A volume that has changed since is left for the next try.
func (d *Driver) patchVolume(ctx context.Context, volume *corev1.PersistentVolume, spec corev1.PersistentVolumeSpec) error {
	patch, err := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{ResourceVersion: volume.ResourceVersion}, "spec": spec})
	if err != nil {
		return err
	}
	_, err = d.client.CoreV1().PersistentVolumes().Patch(ctx, volume.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsConflict(err) {
		return errNotYet
	}
	return err
}

func addCondition(claim *corev1.PersistentVolumeClaim, kind corev1.PersistentVolumeClaimConditionType, message string) {
	removeConditions(claim, kind)
	claim.Status.Conditions = append(claim.Status.Conditions,
		corev1.PersistentVolumeClaimCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(), Message: message})
}

func removeConditions(claim *corev1.PersistentVolumeClaim, kinds ...corev1.PersistentVolumeClaimConditionType) {
	claim.Status.Conditions = slices.DeleteFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return slices.Contains(kinds, c.Type)
	})
}
