// Package wire is the wire profile: it makes the core's requests with each node's
// identity, and adds all others that a real kubelet would make.
package wire

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	kubeletapis "k8s.io/kubelet/pkg/apis"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Kubelets is the loop.Server of the wire profile. The engine tells it its roster.
type Kubelets struct {
	*apiclient.Shard
	client *apiclient.Client
}

// NewKubelets makes no request.
func NewKubelets(client *apiclient.Client, view apiclient.View) *Kubelets {
	shard := apiclient.NewShard(client, view)
	shard.BeforeNewLease = func(ctx context.Context, node string) error { return readLeaseOwner(ctx, client, node) }
	shard.Join = func(ctx context.Context, node string) (context.Context, apiclient.Companion) {
		ctx = apiclient.AsNode(ctx, node)
		return ctx, &kubelet{client: client, shard: shard, node: node, ctx: ctx, pods: map[types.UID]*podspec.Pod{}}
	}
	return &Kubelets{Shard: shard, client: client}
}

// Preflight finds out whether the API server gives a node what it gives kubelets.
func (w *Kubelets) Preflight(ctx context.Context, node string) error {
	lacking, err := w.client.Lacking(apiclient.AsNode(ctx, node), []rbac.Grant{{Verb: "create", Resource: "nodes"}})
	if lacking != nil {
		return fmt.Errorf("the API server does not let %s%s do what a kubelet does, which the wire profile needs. "+
			"Start it with --authorization-mode=Node,RBAC, or use the profile faithful", rbac.NodeUserPrefix, node)
	}
	return err
}

// Do implements loop.Server.
func (w *Kubelets) Do(ctx context.Context, node string, r request.Request) request.Result {
	if node != "" && kubeletWouldSend(r) {
		ctx = apiclient.AsNode(ctx, node)
	}
	return w.client.Carry(ctx, r, func(ctx context.Context) (request.Result, error) {
		switch r := r.(type) {
		case *request.Register:
			return w.register(ctx, node, r)
		case *request.PodStatus:
			return w.patchStatus(ctx, node, r)
		case *request.LookUp:
			object, err := w.lookUp(ctx, node, r)
			return request.Result{Object: object}, err
		}
		return w.Send(ctx, node, r)
	})
}

func (w *Kubelets) register(ctx context.Context, node string, r *request.Register) (request.Result, error) {
	result, err := w.Send(ctx, node, r)
	if err == nil {
		// A kubelet's first cycle follows at once, and writes though it has no news.
		first := &request.NodeStatus{Name: result.Node.Name, UID: result.Node.UID, Status: v1.NodeStatus{Conditions: r.Node.Status.Conditions}}
		_, _ = w.Send(apiclient.AsNode(ctx, first.Name), node, first)
	}
	return result, err
}

// patchStatus reads the pod first, as the status manager's syncPod does.
func (w *Kubelets) patchStatus(ctx context.Context, node string, r *request.PodStatus) (request.Result, error) {
	path := apiclient.PodPath(r.Pod)
	if err := w.client.Touch(ctx, r.Lane(), path); err != nil {
		return request.Result{}, err
	}
	result, err := w.Send(ctx, node, r)
	if err == nil && podspec.Terminal(r.Status.Phase) && !podspec.Terminal(r.Pod.Phase) {
		// When a kubelet has cleaned up after a pod it syncs the status once more, and finds nothing to patch.
		_ = w.client.Touch(ctx, r.Lane(), path)
	}
	return result, err
}

// lookUp returns nil if there is no answer yet.
func (w *Kubelets) lookUp(ctx context.Context, node string, r *request.LookUp) (*podspec.Object, error) {
	key := apiclient.KeyOf(r)
	if isWatched(key.Kind) && key.Name != "" {
		if k, ok := w.CompanionOf(node).(*kubelet); ok {
			return k.read(ctx, key)
		}
		return nil, nil
	}
	object, err := w.Objects.LookUp(ctx, node, r)
	if apierrors.IsForbidden(err) {
		return nil, nil // The Node authorizer has yet to learn of the pod.
	}
	return object, err
}

// kubeletWouldSend is false for the requests that are the simulator's own, and that NodeRestriction may refuse a kubelet.
func kubeletWouldSend(r request.Request) bool {
	switch r := r.(type) {
	case *request.MarkNode, *request.MarkPod, *request.RemoveNode, *request.RemoveLease:
		return false
	case *request.Register:
		return !slices.ContainsFunc(slices.Collect(maps.Keys(r.Node.Labels)), isReserved)
	}
	return true
}

// isReserved reports whether a label is one that a kubelet may not give its Node, such as node-role.kubernetes.io/worker.
func isReserved(key string) bool {
	domain, _, prefixed := strings.Cut("."+key, "/")
	return prefixed && (strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io")) && !kubeletapis.IsKubeletLabel(key)
}
