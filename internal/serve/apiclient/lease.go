package apiclient

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeletsim/kubeletsim/internal/core/podspec"
	"github.com/kubeletsim/kubeletsim/internal/core/request"
)

// renewLease is one PUT, once the Lease's version is known. Another's write makes that a conflict, and the next renewal reads the Lease.
// So does its deletion, since the PUT names its UID: without that, a late one would bring back the Lease of a node that has gone.
func (s *Sender) renewLease(ctx context.Context, r *request.RenewLease) (request.Result, error) {
	conn := s.client.heartbeats
	known := request.Result{Version: r.Version, LeaseUID: r.UID, SharedLease: r.Shared}
	if known.Version == 0 {
		old, err := conn.typed.CoordinationV1().Leases(v1.NamespaceNodeLease).Get(ctx, r.Node, metav1.GetOptions{})
		if IsGone(err) {
			return s.createLease(ctx, r)
		}
		if err != nil {
			return request.Result{}, err
		}
		known = request.Result{Version: podspec.ParseVersion(old.ResourceVersion), LeaseUID: old.UID, SharedLease: othersPart(old)}
	}
	lease := renewal(r, known.SharedLease)
	lease.UID = known.LeaseUID
	lease.ResourceVersion = strconv.FormatUint(known.Version, 10)
	var err error
	known.Version, err = conn.sendObject(ctx, http.MethodPut, LeasePath(r.Node), "coordination.k8s.io/v1", "Lease", lease)
	return known, err
}

func (s *Sender) createLease(ctx context.Context, r *request.RenewLease) (request.Result, error) {
	if s.BeforeNewLease != nil {
		if err := s.BeforeNewLease(ctx, r.Node); err != nil {
			return request.Result{}, err
		}
	}
	made, err := s.client.heartbeats.typed.CoordinationV1().Leases(v1.NamespaceNodeLease).Create(ctx, renewal(r, nil), metav1.CreateOptions{})
	if err != nil {
		return request.Result{}, err
	}
	return request.Result{Version: podspec.ParseVersion(made.ResourceVersion), LeaseUID: made.UID}, nil
}

// renewal returns a node's Lease, on top of what others have put on it.
func renewal(r *request.RenewLease, shared *coordinationv1.Lease) *coordinationv1.Lease {
	var lease coordinationv1.Lease
	if shared != nil {
		lease = *shared
	}
	lease.Namespace = v1.NamespaceNodeLease
	lease.Name = r.Node
	lease.OwnerReferences = append(OwnedBy(r.Node, r.NodeUID), lease.OwnerReferences...)
	lease.Spec.HolderIdentity = &r.Node
	lease.Spec.LeaseDurationSeconds = new(int32(r.Duration.Seconds()))
	lease.Spec.RenewTime = &metav1.MicroTime{Time: r.Time}
	return &lease
}

// othersPart returns what a renewal does not write of a Lease, or nil if there is none.
func othersPart(lease *coordinationv1.Lease) *coordinationv1.Lease {
	part := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Labels: lease.Labels, Annotations: lease.Annotations, Finalizers: lease.Finalizers},
		Spec:       lease.Spec,
	}
	part.OwnerReferences = slices.DeleteFunc(lease.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "Node" && o.Name == lease.Name })
	part.Spec.HolderIdentity = nil
	part.Spec.LeaseDurationSeconds = nil
	part.Spec.RenewTime = nil
	if len(part.Labels)+len(part.Annotations)+len(part.Finalizers)+len(part.OwnerReferences) == 0 && part.Spec == (coordinationv1.LeaseSpec{}) {
		return nil
	}
	return part
}
