package scale

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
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
