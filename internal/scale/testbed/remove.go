package testbed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/scale/cost"
	"github.com/kubeletsim/kubeletsim/internal/scale/testfile"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// remove deletes the run's namespaces, nodes and volumes, and waits until they are gone.
func (e *Existing) remove(ctx context.Context) error {
	api := e.client.Typed()
	_, err := deleteNamespaces(ctx, api, e.Params.RunID)
	// The nodes go at once: one that has been stopped would never finish its pods.
	exists, listErr := groupExists(ctx, api, e.Params.Group)
	err = errors.Join(err, listErr)
	if exists {
		_, deleteErr := operate.Cluster{Client: e.client}.Delete(ctx, e.Params.Group)
		err = errors.Join(err, deleteErr)
	}
	if err != nil {
		return err
	}
	return e.removeLoad(ctx)
}

// removeLoad deletes the run's namespaces and volumes, and waits until they are gone. Now and then it tells what is left.
func (e *Existing) removeLoad(ctx context.Context) error {
	const tellEvery = 10 * time.Second
	var toldAt time.Time
	for {
		volumes := 0
		namespaces, err := deleteNamespaces(ctx, e.client.Typed(), e.Params.RunID)
		if err == nil && e.Storage {
			volumes, err = deleteVolumes(ctx, e.client.Typed(), e.Params.RunID)
		}
		if err != nil || namespaces+volumes == 0 {
			return err
		}
		if time.Since(toldAt) > tellEvery {
			e.Progress("namespaces left: %d, volumes left: %d", namespaces, volumes)
			toldAt = time.Now()
		}
		err = cost.Sleep(ctx, time.Second)
		if err != nil {
			return err
		}
	}
}

// deleteNamespaces returns how many there were.
func deleteNamespaces(ctx context.Context, client kubernetes.Interface, id string) (int, error) {
	api := client.CoreV1().Namespaces()
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: testfile.RunLabel + "=" + id})
	if err != nil {
		return 0, err
	}
	return len(list.Items), operate.InParallel(ctx, len(list.Items), parallel, func(ctx context.Context, i int) error {
		if ns := &list.Items[i]; ns.DeletionTimestamp == nil {
			return operate.IgnoreNotFound(api.Delete(ctx, ns.Name, *metav1.NewPreconditionDeleteOptions(string(ns.UID))))
		}
		return nil
	})
}

// deleteVolumes returns how many volumes of the run's claims have yet to go. It
// deletes those of the simulated driver itself, since that may end with its nodes.
func deleteVolumes(ctx context.Context, client kubernetes.Interface, id string) (int, error) {
	api := client.CoreV1().PersistentVolumes()
	list, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	volumes := slices.DeleteFunc(list.Items, func(v v1.PersistentVolume) bool {
		ours := v.Spec.ClaimRef != nil && strings.HasPrefix(v.Spec.ClaimRef.Namespace+"-", id+"-")
		return !ours || v.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete
	})
	left := len(volumes)
	volumes = slices.DeleteFunc(volumes, func(v v1.PersistentVolume) bool { return !csi.Reclaimable(&v) })
	err = detach(ctx, client, volumes)
	if err != nil {
		return left, err
	}
	return left, operate.InParallel(ctx, len(volumes), parallel, func(ctx context.Context, i int) error {
		return operate.IgnoreNotFound(api.Delete(ctx, volumes[i].Name, *metav1.NewPreconditionDeleteOptions(string(volumes[i].UID))))
	})
}

// detach deletes the volumes' attachments. No kubelet is left to say that they
// are unmounted, so the controller manager would wait six minutes before it did.
func detach(ctx context.Context, client kubernetes.Interface, volumes []v1.PersistentVolume) error {
	names := map[string]bool{}
	for i := range volumes {
		names[volumes[i].Name] = true
	}
	api := client.StorageV1().VolumeAttachments()
	list, err := api.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	attachments := slices.DeleteFunc(list.Items, func(a storagev1.VolumeAttachment) bool {
		return a.Spec.Source.PersistentVolumeName == nil || !names[*a.Spec.Source.PersistentVolumeName]
	})
	err = operate.InParallel(ctx, len(attachments), parallel, func(ctx context.Context, i int) error {
		return operate.IgnoreNotFound(api.Delete(ctx, attachments[i].Name, metav1.DeleteOptions{}))
	})
	if apierrors.IsForbidden(err) {
		return nil // The controller manager gets to them in the end.
	}
	return err
}

// parallel is how many requests are in flight while a load is made or removed.
const parallel = 16
