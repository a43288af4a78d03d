package kubeapi

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Grant is one thing that the API server must allow.
type Grant = authorizationv1.ResourceAttributes

// NeededGrants returns what no group can run without.
func NeededGrants(makesNodes bool) []Grant {
	var grants []Grant
	add := func(g Grant, verbs ...string) {
		for _, g.Verb = range verbs {
			grants = append(grants, g)
		}
	}
	add(Grant{Resource: "nodes"}, "list", "watch")
	add(Grant{Resource: "nodes", Subresource: "status"}, "patch")
	add(Grant{Resource: "pods"}, "list", "watch", "delete")
	add(Grant{Resource: "pods", Subresource: "status"}, "patch")
	add(Grant{Group: "coordination.k8s.io", Resource: "leases", Namespace: v1.NamespaceNodeLease}, "get", "create", "update")
	if makesNodes {
		add(Grant{Resource: "nodes"}, "create")
	}
	return grants
}

// Typed returns a clientset on the client's credentials, for rare requests.
func (c *Client) Typed() kubernetes.Interface { return c.writes.patient }

const preflightTimeout = 10 * time.Second

// Preflight finds, before anything is written, what would keep the group from running.
func (c *Client) Preflight(ctx context.Context, grants []Grant) error {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	allowed := make([]bool, len(grants))
	review := func(i int) error {
		answer, err := c.writes.patient.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
			Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &grants[i]},
		}, metav1.CreateOptions{})
		allowed[i] = err == nil && answer.Status.Allowed
		return err
	}
	// The first alone, so that the others find the connection open.
	err := review(0)
	if err == nil {
		var reviews errgroup.Group
		for i := 1; i < len(grants); i++ {
			reviews.Go(func() error { return review(i) })
		}
		err = reviews.Wait()
	}
	if err != nil {
		return Explain(c.config.REST.Host, err)
	}
	var lacking []string
	for i, g := range grants {
		if !allowed[i] {
			lacking = append(lacking, describe(g))
		}
	}
	if lacking != nil {
		return fmt.Errorf("these credentials are not allowed to %s. Use an administrator's kubeconfig, or bind a ClusterRole with those rules to this user",
			strings.Join(lacking, ", "))
	}
	return nil
}

func describe(g Grant) string {
	text := g.Verb + " " + g.Resource
	if g.Subresource != "" {
		text += "/" + g.Subresource
	}
	if g.Group != "" {
		text += " (" + g.Group + ")"
	}
	if g.Namespace != "" {
		text += " in namespace " + g.Namespace
	}
	return text
}

// Explain adds the likely cure to the failure of a first request to a server.
func Explain(host string, err error) error {
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return fmt.Errorf("the API server at %s does not accept these credentials: %w. Log in again, or name another --kubeconfig or --context", host, err)
	case strings.Contains(err.Error(), "x509:"):
		return fmt.Errorf("the server at %s is not the one that the kubeconfig trusts: %w. Fetch the cluster's kubeconfig again", host, err)
	default:
		return fmt.Errorf("cannot reach the API server at %s: %w. Check that the cluster is running, and that --kubeconfig and --context name it", host, err)
	}
}
