package operate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/fault"
	"github.com/kubeletsim/kubeletsim/internal/core/nodespec"
	"github.com/kubeletsim/kubeletsim/internal/core/usertext"
	"github.com/kubeletsim/kubeletsim/internal/serve/apiclient"
	"github.com/kubeletsim/kubeletsim/internal/serve/rbac"
)

// Deleted counts what became of a group's nodes.
type Deleted struct {
	// Removed are those that the group made, and Released those that it adopted.
	Removed, Released int
	// PodsLeft counts the pods on the released ones that have not ended.
	PodsLeft int
}

var deleteGrants = []rbac.Grant{
	listNodes, patchNodes, listPods,
	{Verb: "delete", Resource: "nodes"},
	{Verb: "delete", Resource: "pods"},
	{Verb: "patch", Resource: "pods", Subresource: "status"},
	{Verb: "get", Group: "coordination.k8s.io", Resource: "leases", Namespace: v1.NamespaceNodeLease},
	{Verb: "delete", Group: "coordination.k8s.io", Resource: "leases", Namespace: v1.NamespaceNodeLease},
}

// Delete ends a group's simulator, removes the Nodes that the group made, and
// releases those that it adopted. If it is cut short, another call does the rest.
func (c Cluster) Delete(ctx context.Context, group string) (done Deleted, err error) {
	// A round finds what a simulator registered or adopted just before it saw its end.
	const rounds = 5
	if err := c.Preflight(ctx, deleteGrants); err != nil {
		return done, err
	}
	var last []*node
	for round := 0; ; round++ {
		all, _, err := c.nodes(ctx, metav1.ListOptions{})
		if err != nil {
			return done, err
		}
		own := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return !Simulated(n) || n.Owner.Group != group })
		switch {
		case len(own) == 0 && round == 0:
			return done, noSuchGroup(group, all)
		case len(own) == 0:
			// Until it saw its end, the simulator put back the slices that went.
			return done, c.removeSlices(ctx, last)
		case round == rounds:
			return done, fmt.Errorf("the group still has %s. Either something starts its simulator again and again, or a finalizer holds the Nodes; "+
				"stop that, and delete the group once more", Some(namesOf(own)))
		}
		last = own
		if err := c.deleteNodes(ctx, own, &done); err != nil {
			return done, fmt.Errorf("%w. Delete the group once more to finish", err)
		}
	}
}

func noSuchGroup(name string, nodes []*node) error {
	var groups []string
	for _, n := range nodes {
		if Simulated(n) && !slices.Contains(groups, n.Owner.Group) {
			groups = append(groups, n.Owner.Group)
		}
	}
	cure := "the cluster has no simulated nodes"
	if groups != nil {
		cure = usertext.Suggest(name, groups)
	}
	return fmt.Errorf("there is no group %s; %s", usertext.Quote(name), cure)
}

func (c Cluster) deleteNodes(ctx context.Context, nodes []*node, done *Deleted) error {
	if err := c.endSimulator(ctx, nodes); err != nil {
		return err
	}
	if err := c.removeSlices(ctx, nodes); err != nil {
		return err
	}
	var own, adopted []*node
	removed := map[string]bool{}
	for _, n := range nodes {
		if removed[n.Name] = made(n); made(n) {
			own = append(own, n)
		} else {
			adopted = append(adopted, n)
		}
	}
	if err := inParallel(ctx, own, c.remove); err != nil {
		return err
	}
	done.Removed += len(own)

	// The scheduler may have bound a pod to a Node just as that went.
	var ending []*v1.Pod
	err := c.eachBoundPod(ctx, func(pod *v1.Pod) {
		switch gone, ours := removed[pod.Spec.NodeName]; {
		case !ours:
		case gone || pod.DeletionTimestamp != nil:
			ending = append(ending, &v1.Pod{
				ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Finalizers: pod.Finalizers},
				Status:     v1.PodStatus{Phase: pod.Status.Phase},
			})
		case pod.Status.Phase != v1.PodSucceeded && pod.Status.Phase != v1.PodFailed:
			done.PodsLeft++
		}
	})
	if err == nil {
		err = inParallel(ctx, ending, func(ctx context.Context, pod *v1.Pod) error { return apiclient.FinishPod(ctx, c.Typed(), pod) })
	}
	if err == nil {
		err = inParallel(ctx, adopted, c.release)
	}
	if err == nil {
		done.Released += len(adopted)
	}
	return err
}

// endSimulator takes the group over, as a newer process would. A simulator's
// watch shows it this write before any of those that follow, so it fights none of them.
func (c Cluster) endSimulator(ctx context.Context, nodes []*node) error {
	owner := nodespec.Owner{Group: nodes[0].Owner.Group, ID: nodespec.Deleter}
	for _, n := range nodes {
		// A process that has only just started is one ahead of its Nodes.
		owner.Epoch = max(owner.Epoch, n.Owner.Epoch+2)
	}
	for _, n := range nodes {
		_, err := c.mark(ctx, n, func(*node) *marks {
			return &marks{annotations: map[string]string{nodespec.OwnerAnnotation: owner.String()}}
		})
		if !errors.Is(err, errLost) {
			return err
		}
	}
	return nil
}

func (c Cluster) remove(ctx context.Context, n *node) error {
	// A conflict means that the name is another Node's by now.
	if err := apiclient.RemoveNode(ctx, c.Typed(), n.Name, n.UID); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("removing Node %s: %w", n.Name, err)
	}
	return nil
}

func (c Cluster) release(ctx context.Context, n *node) error {
	if err := c.recoverDevices(ctx, n); err != nil {
		return err
	}
	_, err := c.mark(ctx, n, func(*node) *marks {
		return &marks{
			labels:      map[string]string{nodespec.GroupLabel: ""},
			annotations: map[string]string{nodespec.OwnerAnnotation: nodespec.Released, fault.Annotation: "", fault.SeenAnnotation: "", nodespec.DevicesAnnotation: ""},
		}
	})
	if errors.Is(err, errLost) {
		return nil
	}
	if err == nil {
		err = c.Typed().CoordinationV1().Leases(v1.NamespaceNodeLease).Delete(ctx, n.Name, metav1.DeleteOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("releasing Node %s: %w", n.Name, err)
	}
	return nil
}
