package csi

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
)

func needsExpansion(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Status.Phase == corev1.ClaimBound &&
		(resizeStatus(claim) != "" || claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0)
}

func resizeStatus(claim *corev1.PersistentVolumeClaim) corev1.ClaimResourceStatus {
	return claim.Status.AllocatedResourceStatuses[corev1.ResourceStorage]
}

func setResizeStatus(claim *corev1.PersistentVolumeClaim, status corev1.ClaimResourceStatus) {
	claim.Status.AllocatedResourceStatuses = map[corev1.ResourceName]corev1.ClaimResourceStatus{corev1.ResourceStorage: status}
}

func storage(size resource.Quantity) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceStorage: size}
}

// expand takes the next step in growing a claim: first its volume, and then the file system on it.
func (d *Driver) expand(ctx context.Context, key string) error {
	claim, volume, err := d.toChange(key, needsExpansion)
	if claim == nil {
		return err
	}
	request := *claim.Spec.Resources.Requests.Storage()
	status := resizeStatus(claim)
	onNode := status == corev1.PersistentVolumeClaimNodeResizePending || status == corev1.PersistentVolumeClaimNodeResizeInProgress
	switch {
	case status == corev1.PersistentVolumeClaimControllerResizeInProgress:
		return d.growVolume(ctx, claim, volume)
	case onNode && request.Cmp(*claim.Status.AllocatedResources.Storage()) <= 0:
		return d.growFileSystem(ctx, claim, volume)
	}
	claim.Status.AllocatedResources = storage(request)
	setResizeStatus(claim, corev1.PersistentVolumeClaimControllerResizeInProgress)
	removeConditions(claim, corev1.PersistentVolumeClaimFileSystemResizePending)
	addCondition(claim, corev1.PersistentVolumeClaimResizing, "")
	return d.step(ctx, claim, "Resizing", "External resizer is resizing volume "+volume.Name)
}

// growVolume is the external resizer's part.
func (d *Driver) growVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	size := *claim.Status.AllocatedResources.Storage()
	if size.Cmp(*volume.Spec.Capacity.Storage()) > 0 {
		if err := d.patchVolume(ctx, volume, corev1.PersistentVolumeSpec{Capacity: storage(size)}); err != nil {
			return err
		}
	}
	needsNode, err := d.isFormattedDisk(ctx, volume)
	if err != nil {
		return err
	}
	if !needsNode {
		finishExpansion(claim)
		return d.step(ctx, claim, "VolumeResizeSuccessful", "Resize volume succeeded")
	}
	setResizeStatus(claim, corev1.PersistentVolumeClaimNodeResizePending)
	addCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending, "Waiting for user to (re-)start a pod to finish file system resize of volume on node.")
	return d.step(ctx, claim, "FileSystemResizeRequired", "Require file system resize of volume on node")
}

// isFormattedDisk reports whether a volume is attached to a node, which keeps a file system on it.
func (d *Driver) isFormattedDisk(ctx context.Context, volume *corev1.PersistentVolume) (bool, error) {
	if apiclient.IsShare(volume.Spec.AccessModes) || ptr.Deref(volume.Spec.VolumeMode, "") == corev1.PersistentVolumeBlock {
		return false, nil
	}
	driver, err := d.client.StorageV1().CSIDrivers().Get(ctx, volume.Spec.CSI.Driver, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return ptr.Deref(driver.Spec.AttachRequired, true), nil
}

// finishExpansion gives a claim the size that was allocated for it.
// It mirrors MarkNodeExpansionFinishedWithRecovery in pkg/volume/util/resize_util.go.
func finishExpansion(claim *corev1.PersistentVolumeClaim) {
	claim.Status.Capacity = storage(*claim.Status.AllocatedResources.Storage())
	claim.Status.AllocatedResourceStatuses = nil
	removeConditions(claim, corev1.PersistentVolumeClaimResizing, corev1.PersistentVolumeClaimFileSystemResizePending)
}

// growFileSystem is the kubelet's part. It is done here, since a pod that has settled does not read its claims again.
// It mirrors expandOnPlugin in pkg/volume/util/operationexecutor/node_expander.go.
func (d *Driver) growFileSystem(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) error {
	pods, err := d.usersOf(ctx, claim, volume)
	if pods == nil {
		return err
	}
	writer := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return accessOf(&pod, claim.Name) == writes })
	if writer < 0 {
		for i := range pods {
			d.recordOnNode(ctx, claim, &pods[i], corev1.Event{
				Type: corev1.EventTypeWarning, Reason: "FileSystemResizeFailed",
				Message: fmt.Sprintf("MountVolume.NodeExpandVolume failed for volume %q requested read-only file system", volume.Name),
			})
		}
		return errNotYet
	}
	if resizeStatus(claim) == corev1.PersistentVolumeClaimNodeResizePending {
		setResizeStatus(claim, corev1.PersistentVolumeClaimNodeResizeInProgress)
		_, err := d.writeStatus(ctx, claim)
		return err
	}
	finishExpansion(claim)
	written, err := d.writeStatus(ctx, claim)
	if !written {
		return err
	}
	pod := &pods[writer]
	d.recordOnNode(ctx, claim, pod, corev1.Event{
		Type: corev1.EventTypeNormal, Reason: "FileSystemResizeSuccessful",
		Message: fmt.Sprintf("MountVolume.NodeExpandVolume succeeded for volume %q %s", volume.Name, pod.Spec.NodeName),
	})
	return nil
}

// recordOnNode records an event of a pod's kubelet, about both the claim and the pod.
func (d *Driver) recordOnNode(ctx context.Context, claim *corev1.PersistentVolumeClaim, pod *corev1.Pod, event corev1.Event) {
	event.Source = corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName}
	d.record(ctx, claim, event)
	event.InvolvedObject = corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
	d.record(ctx, claim, event)
}

// usersOf returns the pods that have the claim, on simulated nodes whose kubelets work.
// With neither a pod nor an error, the volume is attached to no such node, and its attachment will bring the next try.
func (d *Driver) usersOf(ctx context.Context, claim *corev1.PersistentVolumeClaim, volume *corev1.PersistentVolume) (users []corev1.Pod, again error) {
	attachments, _ := d.attachments.GetIndexer().ByIndex(byVolume, volume.Name) // The index exists.
	for _, object := range attachments {
		attachment := object.(*storagev1.VolumeAttachment)
		n, known := cached[*node](d.nodes, attachment.Spec.NodeName)
		if !known || n.owner == "" || !attachment.Status.Attached {
			continue
		}
		again = errNotYet
		if !n.working() {
			continue
		}
		pods, err := d.client.CoreV1().Pods(claim.Namespace).List(ctx, metav1.ListOptions{FieldSelector: apiclient.OnNode(n.Name)})
		if err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			if accessOf(&pod, claim.Name) != none {
				users = append(users, pod)
			}
		}
	}
	if users != nil {
		return users, nil
	}
	return nil, again
}

// access is the most that a pod does with a claim.
type access uint8

const (
	none access = iota
	reads
	writes
)

func accessOf(pod *corev1.Pod, claim string) (most access) {
	if pod.DeletionTimestamp != nil || podspec.Terminal(pod.Status.Phase) {
		return none
	}
	for _, v := range pod.Spec.Volumes {
		source := v.PersistentVolumeClaim
		named := source != nil && source.ClaimName == claim
		switch {
		case named && source.ReadOnly:
			most = reads
		case named, v.Ephemeral != nil && ephemeral.VolumeClaimName(pod, &v) == claim:
			return writes
		}
	}
	return most
}
