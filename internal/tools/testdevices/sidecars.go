package main

import (
	"context"
	"errors"
	"log"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/testing/scenario"
)

// runSidecars stands in for the CSI driver's external attacher and resizer, so that the kubelet gets its turn.
// The scenarios judge nothing that these write.
func runSidecars(ctx context.Context, client kubernetes.Interface) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := errors.Join(attach(ctx, client), resize(ctx, client))
		if err != nil {
			log.Printf("will try again: %v", err)
		}
	}, time.Second)
}

func attach(ctx context.Context, client kubernetes.Interface) error {
	api := client.StorageV1().VolumeAttachments()
	attachments, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, a := range attachments.Items {
		if a.Spec.Attacher != scenario.StorageDriver || a.Spec.NodeName != *nodeName || a.Status.Attached {
			continue
		}
		a.Status.Attached = true
		_, err := api.UpdateStatus(ctx, &a, metav1.UpdateOptions{})
		if err != nil {
			return err
		}
	}
	return nil
}

func resize(ctx context.Context, client kubernetes.Interface) error {
	volumes, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, volume := range volumes.Items {
		if volume.Spec.CSI != nil && volume.Spec.CSI.Driver == scenario.StorageDriver && volume.Status.Phase == v1.VolumeBound {
			err = errors.Join(err, grow(ctx, client, &volume))
		}
	}
	return err
}

// grow gives a volume the size that its claim asks for, and leaves the claim as the external resizer hands it to a node.
func grow(ctx context.Context, client kubernetes.Interface, volume *v1.PersistentVolume) error {
	claims := client.CoreV1().PersistentVolumeClaims(volume.Spec.ClaimRef.Namespace)
	claim, err := claims.Get(ctx, volume.Spec.ClaimRef.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	request := claim.Spec.Resources.Requests
	if claim.Status.Phase != v1.ClaimBound || claim.Status.AllocatedResourceStatuses != nil || request.Storage().Cmp(*claim.Status.Capacity.Storage()) <= 0 {
		return nil
	}
	volume.Spec.Capacity = request
	_, err = client.CoreV1().PersistentVolumes().Update(ctx, volume, metav1.UpdateOptions{})
	if err != nil {
		return err
	}
	claim.Status.AllocatedResources = request
	claim.Status.AllocatedResourceStatuses = map[v1.ResourceName]v1.ClaimResourceStatus{v1.ResourceStorage: v1.PersistentVolumeClaimNodeResizePending}
	claim.Status.Conditions = []v1.PersistentVolumeClaimCondition{
		{Type: v1.PersistentVolumeClaimResizing, Status: v1.ConditionTrue},
		{Type: v1.PersistentVolumeClaimFileSystemResizePending, Status: v1.ConditionTrue},
	}
	_, err = claims.UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}
