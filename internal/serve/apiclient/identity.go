package apiclient

import (
	"context"
	"net/http"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

type nodeKey struct{}

// asNode makes the requests under ctx impersonate a node's kubelet.
func asNode(ctx context.Context, node string) context.Context {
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

// kubeletWouldSend is false for the requests that are the simulator's own, and that NodeRestriction may refuse a kubelet.
func kubeletWouldSend(r request.Request) bool {
	switch r := r.(type) {
	case *request.MarkNode, *request.RemoveNode, *request.RemoveLease:
		return false
	case *request.Register:
		for key := range r.Node.Labels {
			if isReserved(key) {
				return false
			}
		}
	}
	return true
}

// isReserved reports whether a label is one that a kubelet may not give its Node, such as node-role.kubernetes.io/worker.
func isReserved(key string) bool {
	domain, _, prefixed := strings.Cut("."+key, "/")
	return prefixed && (strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io")) && !kubeletapis.IsKubeletLabel(key)
}
