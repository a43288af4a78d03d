package apiclient

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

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

// Lacking describes the grants that the credentials do not have.
func (c *Client) Lacking(ctx context.Context, grants []rbac.Grant) (lacking []string, _ error) {
	if err := c.logIn(ctx, c.writes); err != nil {
		return nil, explain(c.writes.base.String(), err)
	}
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
		return nil, explain(c.writes.base.String(), err)
	}
	for i, g := range grants {
		if !allowed[i] {
			lacking = append(lacking, rbac.Describe(g))
		}
	}
	return lacking, nil
}

// explain adds the likely cure to the failure of a first request to a server.
func explain(host string, err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case isLoginError(err):
		return fmt.Errorf("the kubeconfig's credential plugin failed: %w. Mend it or log in again, or name another --kubeconfig or --context", err)
	case errors.Is(err, errRedirect):
		return fmt.Errorf("the server at %s redirects: %w. Name the API server's own address, or redirect with 307 or 308 to https", host, err)
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return fmt.Errorf("the API server at %s does not accept these credentials: %w. Log in again, or name another --kubeconfig or --context", host, err)
	case strings.Contains(err.Error(), "x509:"):
		return fmt.Errorf("the server at %s is not the one that the kubeconfig trusts: %w. Fetch the cluster's kubeconfig again", host, err)
	default:
		return fmt.Errorf("cannot reach the API server at %s: %w. Check that the cluster is running, and that --kubeconfig and --context name it", host, err)
	}
}
