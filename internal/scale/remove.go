package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/csi"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
)

// Remove deletes a run's namespaces, nodes and volumes, and waits until they are gone. Now and then it tells progress what is left.
func Remove(ctx context.Context, c *Cluster, progress func(format string, args ...any)) error {
	if err := remove(ctx, c, progress); err != nil {
		return fmt.Errorf("cleaning up: %w. Finish with 'kubectl delete namespace -l %s=%s' and 'kubeletsim delete --group %s'", err, runLabel, c.ID, c.Group)
	}
	return nil
}

func remove(ctx context.Context, c *Cluster, progress func(format string, args ...any)) error {
	client, err := apiclient.New(apiclient.Config{REST: c.REST})
	if err != nil {
		return err
	}
	defer client.Close()
	api := client.Typed()
	_, err = deleteNamespaces(ctx, api, c.ID)
	// The nodes go at once: one that has been stopped would never finish its pods.
	exists, listErr := groupExists(ctx, api, c.Group)
	err = errors.Join(err, listErr)
	if exists {
		_, deleteErr := operate.Cluster{Client: client}.Delete(ctx, c.Group)
		err = errors.Join(err, deleteErr)
	}
	var toldAt time.Time
	for err == nil {
		var namespaces, volumes int
		namespaces, err = deleteNamespaces(ctx, api, c.ID)
		if err == nil && c.Storage {
			volumes, err = deleteVolumes(ctx, api, c.ID)
		}
		if err != nil || namespaces+volumes == 0 {
			break
		}
		if time.Since(toldAt) > tellEvery {
			progress("the nodes are gone; namespaces left: %d, volumes left: %d", namespaces, volumes)
			toldAt = time.Now()
		}
		err = sleep(ctx, time.Second)
	}
	return err
}

// deleteNamespaces returns how many there were.
func deleteNamespaces(ctx context.Context, client kubernetes.Interface, id string) (int, error) {
	api := client.CoreV1().Namespaces()
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: runLabel + "=" + id})
	if err != nil {
		return 0, err
	}
	return len(list.Items), inParallel(ctx, len(list.Items), func(ctx context.Context, i int) error {
		if ns := &list.Items[i]; ns.DeletionTimestamp == nil {
			return ignoreNotFound(api.Delete(ctx, ns.Name, *metav1.NewPreconditionDeleteOptions(string(ns.UID))))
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
		ours := v.Spec.ClaimRef != nil && strings.HasPrefix(v.Spec.ClaimRef.Namespace, id+"-")
		return !ours || v.Spec.PersistentVolumeReclaimPolicy != v1.PersistentVolumeReclaimDelete
	})
	left := len(volumes)
	volumes = slices.DeleteFunc(volumes, func(v v1.PersistentVolume) bool { return !csi.Reclaimable(&v) })
	err = detach(ctx, client, volumes)
	if err != nil {
		return left, err
	}
	return left, inParallel(ctx, len(volumes), func(ctx context.Context, i int) error {
		return ignoreNotFound(api.Delete(ctx, volumes[i].Name, *metav1.NewPreconditionDeleteOptions(string(volumes[i].UID))))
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
	err = inParallel(ctx, len(attachments), func(ctx context.Context, i int) error {
		return ignoreNotFound(api.Delete(ctx, attachments[i].Name, metav1.DeleteOptions{}))
	})
	if apierrors.IsForbidden(err) {
		return nil // The controller manager gets to them in the end.
	}
	return err
}
