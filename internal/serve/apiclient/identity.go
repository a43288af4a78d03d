package apiclient

import (
	"context"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

type nodeKey struct{}

// AsNode makes the requests under ctx impersonate a node's kubelet.
func AsNode(ctx context.Context, node string) context.Context {
	return context.WithValue(ctx, nodeKey{}, node)
}

func withIdentity(r *http.Request) *http.Request {
	node, ok := r.Context().Value(nodeKey{}).(string)
	if !ok {
		return r
	}
	r = r.Clone(r.Context())
	r.Header.Set(authenticationv1.ImpersonateUserHeader, rbac.NodeUserPrefix+node)
	r.Header.Set(authenticationv1.ImpersonateGroupHeader, rbac.NodesGroup)
	return r
}
