package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/operate"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// CheckExisting finds out, before anything is made in somebody's cluster, whether a run could clean up after itself there.
func CheckExisting(ctx context.Context, c *Cluster) error {
	client, err := apiclient.New(apiclient.Config{REST: c.REST})
	if err != nil {
		return err
	}
	defer client.Close()
	grants := rbac.Needs{MakesNodes: true}.Required()
	for _, verb := range []string{"create", "list", "delete"} {
		grants = append(grants, rbac.Grant{Verb: verb, Resource: "namespaces"})
	}
	if err := client.Preflight(ctx, append(grants, rbac.Grant{Verb: "delete", Resource: "nodes"})); err != nil {
		return err
	}
	taken, err := groupExists(ctx, client.Typed(), c.Group)
	if taken {
		return fmt.Errorf("the cluster already has a group %s, and the test deletes its nodes when it ends; give another --group", c.Group)
	}
	return err
}

func groupExists(ctx context.Context, client kubernetes.Interface, group string) (bool, error) {
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: nodespec.GroupLabel + "=" + group})
	return err == nil && len(list.Items) > 0, err
}

// Remove deletes a run's namespaces and nodes, and waits until they are gone. The simulator should still run, for the volumes.
func Remove(ctx context.Context, c *Cluster) error {
	if err := remove(ctx, c); err != nil {
		return fmt.Errorf("cleaning up: %w. Finish with 'kubectl delete namespace -l %s=%s' and 'kubeletsim delete --group %s'", err, runLabel, c.ID, c.Group)
	}
	return nil
}

func remove(ctx context.Context, c *Cluster) error {
	client, err := apiclient.New(apiclient.Config{REST: c.REST})
	if err != nil {
		return err
	}
	defer client.Close()
	api := client.Typed()
	left, err := deleteNamespaces(ctx, api, c.ID)
	// The nodes go at once: one that has been stopped would never finish its pods.
	exists, listErr := groupExists(ctx, api, c.Group)
	if err = errors.Join(err, listErr); exists {
		_, deleteErr := operate.Cluster{Client: client}.Delete(ctx, c.Group)
		err = errors.Join(err, deleteErr)
	}
	for left && err == nil {
		if err = sleep(ctx, time.Second); err == nil {
			left, err = deleteNamespaces(ctx, api, c.ID)
		}
		if !left && err == nil && c.Storage {
			left, err = volumesLeft(ctx, api, c.ID)
		}
	}
	return err
}

// deleteNamespaces reports whether there were any.
func deleteNamespaces(ctx context.Context, client kubernetes.Interface, id string) (bool, error) {
	api := client.CoreV1().Namespaces()
	list, err := api.List(ctx, metav1.ListOptions{LabelSelector: runLabel + "=" + id})
	if err != nil {
		return false, err
	}
	return len(list.Items) > 0, inParallel(ctx, len(list.Items), func(ctx context.Context, i int) error {
		if ns := &list.Items[i]; ns.DeletionTimestamp == nil {
			return ignoreNotFound(api.Delete(ctx, ns.Name, *metav1.NewPreconditionDeleteOptions(string(ns.UID))))
		}
		return nil
	})
}

func volumesLeft(ctx context.Context, client kubernetes.Interface, id string) (bool, error) {
	list, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	return err == nil && slices.ContainsFunc(list.Items, func(v v1.PersistentVolume) bool {
		return v.Spec.ClaimRef != nil && strings.HasPrefix(v.Spec.ClaimRef.Namespace, id+"-") && v.Spec.PersistentVolumeReclaimPolicy == v1.PersistentVolumeReclaimDelete
	}), err
}
