package apiclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Typed returns a clientset on the client's credentials, for rare requests.
func (c *Client) Typed() kubernetes.Interface { return c.writes.patient }

const preflightTimeout = 10 * time.Second

// Preflight finds, before anything is written, what would keep the group from running.
func (c *Client) Preflight(ctx context.Context, grants []rbac.Grant) error {
	lacking, err := c.Lacking(ctx, grants)
	if lacking != nil {
		return fmt.Errorf("these credentials are not allowed to %s. Use an administrator's kubeconfig, or bind a ClusterRole with those rules to this user",
			strings.Join(lacking, ", "))
	}
	return err
}

// PreflightAs finds out whether the API server gives a node what it gives kubelets.
func (c *Client) PreflightAs(ctx context.Context, node string) error {
	lacking, err := c.Lacking(asNode(ctx, node), []rbac.Grant{{Verb: "create", Resource: "nodes"}})
	if lacking != nil {
		return fmt.Errorf("the API server does not let %s%s do what a kubelet does, which the wire profile needs. "+
			"Start it with --authorization-mode=Node,RBAC, or use the profile faithful", rbac.NodeUserPrefix, node)
	}
	return err
}

// Lacking describes the grants that the credentials do not have.
func (c *Client) Lacking(ctx context.Context, grants []rbac.Grant) (lacking []string, _ error) {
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
		return nil, Explain(c.config.REST.Host, err)
	}
	for i, g := range grants {
		if !allowed[i] {
			lacking = append(lacking, rbac.Describe(g))
		}
	}
	return lacking, nil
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
