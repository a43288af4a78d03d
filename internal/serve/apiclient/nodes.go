package apiclient

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/patch"
	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// LeasePath returns the path of a node's Lease.
func LeasePath(node string) string {
	return "/apis/coordination.k8s.io/v1/namespaces/" + v1.NamespaceNodeLease + "/leases/" + node
}

// OwnedBy returns the owners of an object that goes with its Node.
func OwnedBy(node string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node, UID: uid}}
}

// sendNode carries out the requests whose answer is a Node.
func (s *Sender) sendNode(ctx context.Context, r request.Request) (*nodespec.Node, error) {
	nodes := s.client.heartbeats.typed.CoreV1().Nodes()
	var node *v1.Node
	var body []byte
	var err error
	switch r := r.(type) {
	case *request.Register:
		node, err = nodes.Create(ctx, r.Node, metav1.CreateOptions{})
	case *request.GetNode:
		node, err = s.client.writes.typed.CoreV1().Nodes().Get(ctx, r.Name, metav1.GetOptions{})
	case *request.NodeStatus:
		body, err = patch.NodeStatus(r)
		if err == nil {
			node, err = nodes.PatchStatus(ctx, r.Name, body)
		}
	case *request.MarkNode:
		// The status subresource takes labels and annotations too, and needs a smaller grant.
		subresource := []string{"status"}
		if r.Taints != nil || r.ProviderID != "" {
			subresource = nil
		}
		body, err = patch.MarkNode(r)
		if err == nil {
			node, err = nodes.Patch(ctx, r.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, subresource...)
		}
	default:
		err = fmt.Errorf("unknown request %T", r)
	}
	if err != nil {
		return nil, err
	}
	return s.node(node), nil
}

// RemoveNode deletes a simulated Node, and then its pods and its Lease. The
// pods go without a grace period, because no kubelet is left to end it. The Node
// goes first, so that the scheduler does not put their successors on it.
func RemoveNode(ctx context.Context, client kubernetes.Interface, name string, uid types.UID) error {
	err := client.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}})
	if err != nil && !IsGone(err) {
		return err
	}
	pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: OnNode(name)})
	if err != nil {
		return err
	}
	for i := range pods.Items {
		if err := FinishPod(ctx, client, &pods.Items[i]); err != nil {
			return err
		}
	}
	return removeLease(ctx, client, name, uid)
}

// FinishPod deletes a pod whose kubelet is gone. If a finalizer holds it, it
// is failed first, since that is what the Job controller waits for.
func FinishPod(ctx context.Context, client kubernetes.Interface, pod *v1.Pod) error {
	pods := client.CoreV1().Pods(pod.Namespace)
	var err error
	if len(pod.Finalizers) > 0 && !podspec.Terminal(pod.Status.Phase) {
		body := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"phase":%q}}`, pod.UID, v1.PodFailed)
		_, err = pods.Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
	}
	if err == nil {
		err = pods.Delete(ctx, pod.Name, *deleteNow(pod.UID))
	}
	if IsGone(err) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) {
		return nil // it is gone, or is another pod by now
	}
	return err
}

// OnNode returns the field selector for the pods, or the like, of a node.
func OnNode(name string) string { return fields.OneTermEqualSelector("spec.nodeName", name).String() }

func removeLease(ctx context.Context, client kubernetes.Interface, node string, uid types.UID) error {
	leases := client.CoordinationV1().Leases(v1.NamespaceNodeLease)
	lease, err := leases.Get(ctx, node, metav1.GetOptions{})
	if err == nil && slices.ContainsFunc(lease.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == uid }) {
		err = leases.Delete(ctx, node, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &lease.ResourceVersion}})
	}
	if IsGone(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
